"""The TUD sequences' tracks as a flawed detector would give them, and how well trackers do."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import motmetrics
import numpy as np
import supervision
from numpy.typing import NDArray
from trackers import ByteTrackTracker

import foveal

Array = NDArray[Any]
Update = Callable[[Array, Array], Array]
SEQUENCES = ["TUD-Campus", "TUD-Stadtmitte"]
FRAME_RATE = 25


def labelled_frames(sequence: str) -> list[tuple[Array, Array]]:
    """The ids and the boxes of each frame, as the MOTChallenge's authors labelled them."""
    rows = np.loadtxt(
        Path(motmetrics.__file__).parent / "data" / sequence / "gt.txt", delimiter=","
    )
    rows[:, 4:6] += rows[:, 2:4]
    frames = [rows[rows[:, 0] == number] for number in np.unique(rows[:, 0])]
    return [(frame[:, 1], frame[:, 2:6]) for frame in frames]


def detected(boxes: Array, flaws: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """With `flaws` of 1: sides are off by 4 %, a tenth are missed, and one false box is added."""
    kept = boxes[rng.random(len(boxes)) > 0.1 * flaws]
    sizes = np.tile(kept[:, 2:] - kept[:, :2], 2)
    noisy = kept + rng.normal(0, 0.04 * flaws, kept.shape) * sizes
    corners = rng.uniform(0, [560, 280], (rng.poisson(flaws), 2))
    false = np.hstack([corners, corners + rng.uniform([30, 90], [80, 220], corners.shape)])
    scores = np.hstack([rng.beta(6, 2, len(noisy)), rng.beta(2, 4, len(false))])
    return np.vstack([noisy, false]), scores


def ours(frame_rate: float) -> Update:
    return foveal.Tracker(frame_rate).update


def bytetrack(frame_rate: float, **options: float) -> Update:
    tracker = ByteTrackTracker(frame_rate=frame_rate, **options)

    def update(boxes: Array, scores: Array) -> Array:
        given = supervision.Detections(
            boxes, confidence=scores, data={"row": np.arange(len(boxes))}
        )
        tracked, ids = tracker.update(given), np.zeros(len(boxes), int)
        if len(tracked):
            ids[tracked.data["row"]] = tracked.tracker_id + 1
        return ids

    return update


def mota_and_idf1(
    make: Callable[[float], Update], sequence: str, flaws: float, seed: int, step: int = 1
) -> Array:
    rng, update = np.random.default_rng(seed), make(FRAME_RATE / step)
    tally = motmetrics.MOTAccumulator(auto_id=True)
    for truths, boxes in labelled_frames(sequence)[::step]:
        found, scores = detected(boxes, flaws, rng)
        ids = update(found, scores)
        distances = 1 - supervision.box_iou_batch(boxes, found[ids > 0])
        tally.update(truths, ids[ids > 0], np.where(distances > 0.5, np.nan, distances))
    with warnings.catch_warnings(action="ignore"):
        figures: Array = (
            motmetrics.metrics.create().compute(tally, metrics=["mota", "idf1"]).to_numpy()[0]
        )
    return figures
