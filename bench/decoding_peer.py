"""Gives Foveal and Ultralytics the same outputs, and prints the times of their decoding as JSON.

It runs in the environment that has Ultralytics.
"""

from __future__ import annotations

import json
import os
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

import foveal

SIDE = 640
OBJECTS = 20
#: The cells that fire for each object.
REPEATS = 10
#: The task, its classes and the further values of a box.
KINDS = {
    "Instance masks": ("segment", 80, 32),
    "Instance masks, against those of the input's size": ("segment", 80, 32),
    "Key points": ("pose", 1, 51),
    "Oriented boxes": ("obb", 15, 1),
    "Boxes": ("detect", 80, 0),
}


def outputs_for(task: str, classes: int, extras: int) -> list[Any]:
    """Discs of about 240 px in the frame, on a grid."""
    random = np.random.default_rng(0)
    head = random.uniform(0, 0.01, (1, 4 + classes + extras, 8400))
    head[0, :4] = random.uniform(10, 300, (4, 8400))
    prototypes = np.full((1, 32, SIDE // 4, SIDE // 4), -1.0)
    rows, columns = np.indices(prototypes.shape[2:]) * 4 + 2
    for index, cells in enumerate(
        random.permutation(8400)[: OBJECTS * REPEATS].reshape(OBJECTS, -1)
    ):
        x, y = 80 + 120 * (index % 5), 186 + 89 * (index // 5)
        prototypes[0, index] = (38 - np.hypot(columns - x, rows - y)) / 8
        further = {
            "segment": np.eye(32)[index],
            "pose": np.tile([x, y, 0.9], 17),
            "obb": [0.3],
            "detect": [],
        }[task]
        for cell in cells:
            head[0, :4, cell] = np.array([x, y, 80, 80]) + random.normal(0, 1, 4)
            head[0, 4 + index % classes, cell] = random.uniform(0.5, 0.95)
            head[0, 4 + classes :, cell] = further
    return [np.float32(one) for one in ([head, prototypes] if task == "segment" else [head])]


def save_model(path: Path, outputs: list[Any], notes: dict[str, str]) -> None:
    """It computes its outputs, so that they lie in the cache as a real model's do."""
    nodes = [helper.make_node("ReduceMin", ["image"], ["least"], keepdims=0)]
    nodes.append(helper.make_node("Sub", ["least", "least"], ["zero"]))
    nodes += [
        helper.make_node("Add", [f"kept{i}", "zero"], [f"out{i}"]) for i in range(len(outputs))
    ]
    graph = helper.make_graph(
        nodes,
        "planted",
        [helper.make_tensor_value_info("image", 1, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info(f"out{i}", 1, one.shape) for i, one in enumerate(outputs)],
        [numpy_helper.from_array(one, f"kept{i}") for i, one in enumerate(outputs)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, notes)
    onnx.save(model, path)


def predictor_for(task: str, names: dict[int, str], fills_frame: bool) -> Any:
    import ultralytics
    from ultralytics.models import yolo

    ultralytics.settings.update(sync=False)
    kind = {
        "segment": yolo.segment.SegmentationPredictor,
        "pose": yolo.pose.PosePredictor,
        "obb": yolo.obb.OBBPredictor,
        "detect": yolo.detect.DetectionPredictor,
    }[task]
    predictor = kind(overrides={"conf": 0.25, "retina_masks": fills_frame, "save": False})
    predictor.model = SimpleNamespace(names=names, kpt_shape=[17, 3], end2end=False)
    predictor.batch = [["frame"]]
    return predictor


def main(folder: Path) -> None:
    frame = np.zeros((1080, 1920, 3), np.uint8)
    tensor = torch.zeros(1, 3, SIDE, SIDE)
    memory = {}
    for job, (task, classes, extras) in KINDS.items():
        outputs, names = outputs_for(task, classes, extras), {i: str(i) for i in range(classes)}
        notes = {"author": "Ultralytics", "task": task, "names": str(names), "kpt_shape": "[17, 3]"}
        save_model(folder / "planted.onnx", outputs, notes | {"end2end": "False"})
        pipeline, predictor = (
            foveal.Pipeline(folder / "planted.onnx", threads=1),
            predictor_for(task, names, job == "Instance masks"),
        )
        torch.set_num_threads(1)
        ms: dict[str, list[float]] = {"Foveal": [], "Ultralytics": []}
        for _ in range(40):
            ours = pipeline(frame, format="bgr")
            ms["Foveal"].append(ours.ms.decode)
            given = [torch.from_numpy(one.copy()) for one in outputs]
            start = time.perf_counter()
            with torch.inference_mode():
                [theirs] = predictor.postprocess(
                    given if len(given) > 1 else given[0], tensor, [frame]
                )
            ms["Ultralytics"].append(1e3 * (time.perf_counter() - start))
        if not len(ours.scores) == len(theirs) == OBJECTS:
            raise SystemExit(
                f"{job}: Foveal has {len(ours.scores)} objects, and Ultralytics {len(theirs)}"
            )
        if job == "Instance masks":
            masks = theirs.masks.data.numpy()
            if (ours.masks != masks).sum() > 0.01 * masks.sum():
                raise SystemExit("the masks differ")
            memory = {
                "ours": sum(one.nbytes for one in ours.mask_runs + ours.polygon),
                "theirs": masks.nbytes,
            }
        print(json.dumps({"job": job, "ms": ms}))
    print(json.dumps(memory))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(YOLO_CONFIG_DIR=scratch, YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
        main(Path(scratch))
