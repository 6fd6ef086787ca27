"""Tiny Ultralytics models, trained for some minutes on rendered parts and then kept."""

import shutil

import cv2
import numpy as np

from harness import BIN

NAMES = ["plate", "wedge"]
SIDE = 160
SUFFIXES = {"segment": "seg", "obb": "obb", "pose": "pose"}
OUTLINES = [[(-1, -1), (1, -1), (1, 1), (-1, 1)], [(-1, -1), (1, -0.2), (1, 0.2), (-1, 1)]]


def render(width, height, seed):
    """A BGR picture, and each part's class, outline and turned box. No two parts touch."""
    random = np.random.default_rng(seed)
    picture = random.normal(random.uniform(50, 90), 5, (height, width, 3)).astype(np.uint8)
    parts, circles = [], []
    for _ in range(12):
        length = random.uniform(0.1, 0.17) * max(width, height)
        centre = random.uniform(1.2 * length, np.subtract((width, height), 1.2 * length))
        if any(np.hypot(*(centre - other)) < 1.1 * (length + reach) for other, reach in circles):
            continue
        circles.append((centre, length))
        angle, kind = random.uniform(0, np.pi), int(random.integers(2))
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        outline, box = (
            centre + np.multiply(OUTLINES[i], (length, length / 2)) @ axes for i in (kind, 0)
        )
        colour = random.uniform(-25, 25, 3) + [(220, 170, 120), (110, 170, 230)][kind]
        cv2.fillPoly(picture, [np.int32(outline * 16 - 8)], colour.tolist(), cv2.LINE_AA, 4)
        parts.append((kind, outline, box))
    return picture, parts


def label(task, outline, box):
    if task == "pose":
        low, high = outline.min(axis=0), outline.max(axis=0)
        return [
            *(low + high) / 2,
            *high - low,
            *np.pad(outline[:3], [(0, 0), (0, 1)], constant_values=2).ravel(),
        ]
    return (box if task == "obb" else outline).ravel()


def write_data(folder, task, counts=(("train", 256), ("val", 8))):
    """Returns the data.yaml."""
    for split, count in counts:
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for number in range(count):
            picture, parts = render(SIDE, SIDE, [number, len(split)])
            cv2.imwrite(folder / "images" / split / f"{number}.png", picture)
            rows = [
                [kind, *label(task, outline / SIDE, box / SIDE)] for kind, outline, box in parts
            ]
            text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
            (folder / "labels" / split / f"{number}.txt").write_text(text)
    points = "kpt_shape: [3, 3]\n" if task == "pose" else ""
    (folder / "data.yaml").write_text(
        f"train: images/train\nval: images/val\nnames: {NAMES}\n{points}"
    )
    return folder / "data.yaml"


def trained(ultralytics, family, task, folder):
    """The path of a copy of the weights, in `folder`."""
    name = f"{family}-{SUFFIXES[task]}"
    kept = BIN.parent / "cache" / "trained" / f"{name}-{ultralytics.__version__}.pt"
    if not kept.exists():
        model = ultralytics.YOLO(f"{name}.yaml")
        steady = {"mosaic": 0, "fliplr": 0, "scale": 0.1, "hsv_h": 0, "warmup_epochs": 1, "nbs": 8}
        quick = {"workers": 0, "val": False, "plots": False, "amp": False, "cache": "ram"}
        data = write_data(folder / "data", task)
        model.train(data=data, imgsz=SIDE, epochs=12, batch=8, project=folder, **steady, **quick)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(model.trainer.last, kept)
    return shutil.copy(kept, folder / f"{name}.pt")
