"""Rebuilds this example: trains, exports, writes the sample images, and evaluates."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import torch

from dataset import CROP, SIZE, Sample, crop, letterbox, to_input
from defects import NAMES
from evaluate import HELD_OUT, evaluate, save
from loss import detection_loss
from network import Detector, anchors
from render import render

HERE = Path(__file__).parent
TRAINING = range(1200)
STEPS, BATCH = 6000, 16
SAMPLE_CLASSES = (4, 3, 3, 2, 1, 0)  # how many kinds of defect each sample image shows


def train(samples: list[Sample]) -> Detector:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = Detector(len(NAMES), CROP)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, STEPS, pct_start=0.1)
    for step in range(STEPS):
        batch = [crop(rng, samples[i]) for i in rng.integers(len(samples), size=BATCH)]
        images = to_input(batch) * (0.85 + 0.3 * torch.rand(BATCH, 1, 1, 1))
        loss = detection_loss(*model.boxes_and_logits(images), model.anchors, batch)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step} of {STEPS}: loss {loss.item():.3f}", flush=True)
    return model


def export(model: Detector, folder: Path) -> None:
    model.anchors = anchors(SIZE)
    path = folder / "model.onnx"
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 3, SIZE, SIZE),),
        str(path),
        input_names=["images"],
        output_names=["output0"],
        opset_version=17,
        dynamo=False,
    )
    exported = onnx.load(path)
    exported.ir_version = 8
    onnx.helper.set_model_props(exported, {"names": str(dict(enumerate(NAMES)))})
    onnx.checker.check_model(exported, full_check=True)
    onnx.save(exported, path)
    (folder / "labels.txt").write_text("".join(f"{name}\n" for name in NAMES))


def write_samples(folder: Path) -> None:
    """Takes the first held-out scenes that fit SAMPLE_CLASSES, whatever the model makes of them."""
    scenes = map(render, HELD_OUT)
    for number, kinds in enumerate(SAMPLE_CLASSES, 1):
        scene = next(s for s in scenes if len({kind for kind, _ in s.defects}) == kinds)
        save(scene, folder, f"part-{number}")


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    print(f"rendering {len(TRAINING)} parts", flush=True)
    samples = [letterbox(render(seed, defects=3 + seed % 7)) for seed in TRAINING]
    export(train(samples), HERE)
    write_samples(HERE)
    evaluate(HERE / "recipe.toml")


if __name__ == "__main__":
    main()
