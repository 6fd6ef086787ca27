"""YOLOX as a user would run it in Python, with OpenCV, NumPy and onnxruntime."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

SIDE, SCORE, IOU = 416, 0.3, 0.45


class Yolox:
    def __init__(self, model: Path, threads: int) -> None:
        cv2.setNumThreads(threads)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(model, options)
        self.input = self.session.get_inputs()[0].name
        cells = [(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(SIDE // s, SIDE // s)]
        self.cells = np.array(cells, np.float32)

    def __call__(self, path: Path) -> NDArray[np.float64]:
        image = cv2.imread(str(path))
        assert image is not None, path
        return self.detect(image)

    def detect(self, image: cv2.typing.MatLike) -> NDArray[np.float64]:
        """A row of class, score, x1, y1, x2 and y2 for each detection, best first."""
        height, width = image.shape[:2]
        ratio = min(SIDE / height, SIDE / width)
        resized = cv2.resize(image, (int(width * ratio), int(height * ratio)))
        padded = np.full((SIDE, SIDE, 3), 114, np.uint8)
        padded[: resized.shape[0], : resized.shape[1]] = resized
        tensor = np.ascontiguousarray(padded.transpose(2, 0, 1)[None], np.float32)
        rows = self.session.run(None, {self.input: tensor})[0][0]

        likely = rows[:, 4] > SCORE
        rows, cells = rows[likely], self.cells[likely]
        classes, scores = rows[:, 5:].argmax(1), rows[:, 4] * rows[:, 5:].max(1)
        sizes = np.exp(rows[:, 2:4]) * cells[:, 2:] / ratio
        corners = (rows[:, :2] + cells[:, :2]) * cells[:, 2:] / ratio - sizes / 2
        kept = cv2.dnn.NMSBoxesBatched(
            np.hstack([corners, sizes]).tolist(), scores, classes, SCORE, IOU
        )
        boxes = np.hstack([corners, corners + sizes]).clip(0, [width, height] * 2)
        found: NDArray[np.float64] = np.column_stack([classes, scores, boxes])[list(kept)]
        return found
