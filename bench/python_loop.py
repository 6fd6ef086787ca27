"""Models as a user would run them in Python, with OpenCV or Pillow, NumPy and a runtime."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

SIDE, SCORE, IOU = 416, 0.3, 0.45

#: From a model's one input to its first output.
Infer = Callable[[NDArray[np.float32]], NDArray[np.float32]]


def on_onnxruntime(model: Path, threads: int) -> Infer:
    """All the threads work on one frame."""
    cv2.setNumThreads(threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    name = session.get_inputs()[0].name
    return lambda tensor: session.run(None, {name: tensor})[0]


def on_openvino(model: Path, threads: int) -> Infer:
    """At its default precision, for so many callers at once."""
    # It reports usage if it can import this.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    cv2.setNumThreads(1)
    properties = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": threads}
    compiled = openvino.Core().compile_model(model, "CPU", properties)
    own = threading.local()

    def infer(tensor: NDArray[np.float32]) -> NDArray[np.float32]:
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        own.request.start_async(tensor, share_inputs=True)
        own.request.wait()
        output: NDArray[np.float32] = own.request.get_output_tensor().data
        return output

    return infer


def _suppressed(
    corners: NDArray[np.float32],
    sizes: NDArray[np.float32],
    scores: NDArray[np.float32],
    classes: NDArray[np.intp],
    least: float,
) -> NDArray[np.float64]:
    """A row of class, score, x1, y1, x2 and y2 for each detection, best first."""
    boxes = np.hstack([corners, sizes]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(boxes, scores.tolist(), classes.tolist(), least, IOU)
    found: NDArray[np.float64] = np.column_stack([classes, scores, corners, corners + sizes])
    return found[list(kept)]


def _read(path: Path) -> cv2.typing.MatLike:
    image = cv2.imread(str(path))
    assert image is not None, path
    return image


class Timm:
    """timm's steps for its resnet18.a1_in1k."""

    def __init__(self, infer: Infer) -> None:
        self.infer = infer
        self.mean = 255 * np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
        self.std = 255 * np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)

    def __call__(self, path: Path) -> NDArray[np.float64]:
        """One row, of the best class and its score."""
        image = Image.open(path)
        width, height = (int(235 * side / min(image.size)) for side in image.size)
        left, top = round((width - 224) / 2), round((height - 224) / 2)
        resized = image.resize((width, height), Image.Resampling.BICUBIC)
        planes = np.asarray(resized.crop((left, top, left + 224, top + 224))).transpose(2, 0, 1)
        logits = self.infer(np.ascontiguousarray((planes - self.mean) / self.std)[None])[0]
        return np.array([[logits.argmax(), 1 / np.exp(logits - logits.max()).sum()]])


class Yolov8:
    """For the bundled detector."""

    SIDE, SCORE = 320, 0.4

    def __init__(self, infer: Infer) -> None:
        self.infer = infer

    def __call__(self, path: Path) -> NDArray[np.float64]:
        image = _read(path)
        ratio = self.SIDE / max(image.shape[:2])
        height, width = (round(side * ratio) for side in image.shape[:2])
        left, top = (self.SIDE - width) // 2, (self.SIDE - height) // 2
        padded = np.full((self.SIDE, self.SIDE, 3), 114, np.uint8)
        padded[top : top + height, left : left + width] = cv2.resize(image, (width, height))
        tensor = np.asarray(cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True), np.float32)
        table = self.infer(tensor)[0]
        rows = table[:, table[4:].max(0) > self.SCORE].T
        corners = (rows[:, :2] - rows[:, 2:4] / 2 - [left, top]) / ratio
        scores = rows[:, 4:]
        return _suppressed(
            corners, rows[:, 2:4] / ratio, scores.max(1), scores.argmax(1), self.SCORE
        )


class Yolox:
    def __init__(self, infer: Infer) -> None:
        self.infer = infer
        cells = [(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(SIDE // s, SIDE // s)]
        self.cells = np.array(cells, np.float32)

    def __call__(self, path: Path) -> NDArray[np.float64]:
        return self.detect(_read(path))

    def detect(self, image: cv2.typing.MatLike) -> NDArray[np.float64]:
        height, width = image.shape[:2]
        ratio = min(SIDE / height, SIDE / width)
        resized = cv2.resize(image, (int(width * ratio), int(height * ratio)))
        padded = np.full((SIDE, SIDE, 3), 114, np.uint8)
        padded[: resized.shape[0], : resized.shape[1]] = resized
        tensor = np.ascontiguousarray(padded.transpose(2, 0, 1)[None], np.float32)
        rows = self.infer(tensor)[0]

        likely = rows[:, 4] > SCORE
        rows, cells = rows[likely], self.cells[likely]
        classes, scores = rows[:, 5:].argmax(1), rows[:, 4] * rows[:, 5:].max(1)
        sizes = np.exp(rows[:, 2:4]) * cells[:, 2:] / ratio
        corners = (rows[:, :2] + cells[:, :2]) * cells[:, 2:] / ratio - sizes / 2
        found = _suppressed(corners, sizes, scores, classes, SCORE)
        found[:, 2:] = found[:, 2:].clip(0, [width, height] * 2)
        return found
