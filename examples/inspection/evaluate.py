"""Measures the exported model through ONNX Runtime, with the recipe's thresholds."""

import os
from collections import Counter
from pathlib import Path

import tomllib
import torch
from torchvision.ops import batched_nms, box_convert, box_iou

from dataset import Sample, letterbox, to_input
from defects import NAMES
from render import render

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the runtime loads
import onnxruntime

HELD_OUT = range(1_000_000, 1_000_500)


class Model:
    def __init__(self, recipe: Path) -> None:
        keys = tomllib.loads(recipe.read_text())
        self.score, self.iou = keys["decode"]["score"], keys["decode"]["iou"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(recipe.parent / keys["model"]["path"], options)

    def detect(self, sample: Sample) -> list[tuple[int, float, torch.Tensor]]:
        """Class, score and box of each detection, best first."""
        (output,) = self.session.run(None, {"images": to_input([sample]).contiguous().numpy()})
        rows = torch.from_numpy(output[0].T)
        rows = rows[rows[:, 4:].amax(1) > self.score]
        boxes = box_convert(rows[:, :4], "cxcywh", "xyxy")
        scores, classes = rows[:, 4:].max(1)
        kept = batched_nms(boxes, scores, classes, self.iou)
        return [(int(classes[i]), float(scores[i]), boxes[i]) for i in kept]


def matches(detections: list[tuple[int, float, torch.Tensor]], sample: Sample) -> list[int]:
    """The classes of the defects found: same class, IoU of 0.5 or more, each at most once."""
    taken: set[int] = set()
    for kind, _, box in detections:
        overlaps = box_iou(box[None], torch.from_numpy(sample.boxes))[0].tolist()
        candidates = [i for i, c in enumerate(sample.classes) if c == kind and i not in taken]
        best = max(candidates, key=overlaps.__getitem__, default=None)
        if best is not None and overlaps[best] >= 0.5:
            taken.add(best)
    return [sample.classes[i] for i in taken]


def evaluate(recipe: Path) -> None:
    model = Model(recipe)
    present, reported, correct = Counter[int](), Counter[int](), Counter[int]()
    good_parts = rejected = 0
    for seed in HELD_OUT:
        sample = letterbox(render(seed))
        detections = model.detect(sample)
        present.update(sample.classes)
        reported.update(kind for kind, _, _ in detections)
        correct.update(matches(detections, sample))
        if not sample.classes:
            good_parts += 1
            rejected += bool(detections)

    rows = [(name, present[i], reported[i], correct[i]) for i, name in enumerate(NAMES)]
    rows.append(("all", present.total(), reported.total(), correct.total()))
    print("class    defects  detections  correct  precision  recall")
    for name, defects, found, hits in rows:
        precision, recall = hits / max(found, 1), hits / max(defects, 1)
        print(f"{name:8}{defects:8}{found:12}{hits:9}{precision:11.3f}{recall:8.3f}")
    print(f"{rejected} of {good_parts} good parts had a detection")


if __name__ == "__main__":
    evaluate(Path(__file__).with_name("recipe.toml"))
