"""Runs in the `exporters` environment: in_exporters.py MAKER ARGUMENT IMAGE

It leaves a model and its maker's results for the image, expected.npz, in the working folder, and
prints the model's path.
"""

import os
import sys

import numpy as np


def ultralytics_tflite(argument, image):
    os.environ.update(YOLO_CONFIG_DIR=os.getcwd(), YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    import ultralytics

    ultralytics.settings.update(sync=False)
    weights, form = argument.split(",")
    model = ultralytics.YOLO(weights)
    path = model.export(
        format="litert", imgsz=(128, 160), nms=False if form == "end-to-end" else None
    )
    [own] = ultralytics.YOLO(path, task=model.task)(
        image, imgsz=(128, 160), conf=0.1, retina_masks=True
    )
    found = {"corners": own.obb.xyxyxyxy} if own.obb is not None else {"boxes": own.boxes.xyxy}
    found |= {"keypoints": own.keypoints.data} if own.keypoints is not None else {}
    return path, found | ({"masks": own.masks.data > 0} if own.masks is not None else {})


def rf_detr(kind, image):
    import rfdetr
    import torch
    from PIL import Image

    torch.manual_seed(0)
    model = getattr(rfdetr, kind)(pretrain_weights=None, num_classes=3, device="cpu")
    # Seeded weights give every query one score.
    for name, weight in model.model.model.named_parameters():
        if "class_embed.weight" in name:
            weight.data *= 8
    own = model.predict(Image.open(image), threshold=0.5)
    path = model.export(output_dir=".", verbose=False)
    found = {"boxes": own.xyxy, "scores": own.confidence}
    return path, found | ({} if own.mask is None else {"masks": own.mask})


if __name__ == "__main__":
    model_path, arrays = globals()[sys.argv[1]](*sys.argv[2:])
    np.savez("expected.npz", **arrays)
    print(f"\n{model_path}")
