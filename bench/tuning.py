"""From 1080p JPEGs to answers after one `foveal tune`, and whether `check` keeps its time."""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import foveal
from bench.common import (
    FOVEAL,
    ROOT,
    Contest,
    has_vnni_and_bf16,
    judge,
    mean_speedup,
    native,
    one_cpu,
    output_of,
    show,
)
from bench.models import Subject, operations, subjects
from bench.python_loop import on_onnxruntime, on_openvino

ON_OPENVINO, PLAIN = "Python on OpenVINO", "Plain Python loop"
ROUNDS, PASSES = 5, 3
# Above each model's threshold by `tune`'s margin.
CLEAR_SCORE = 0.5


def _report(*arguments: str | Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(output_of(FOVEAL, *arguments, "--json"))
    return report


def _has_twin(row: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    """Rows are a class, a score and a box. A twin has the class, and an IoU of 0.7."""
    boxes = others[others[:, 0] == row[0], 2:]
    sides = np.minimum(boxes[:, 2:], row[4:]) - np.maximum(boxes[:, :2], row[2:4])
    shared = sides.clip(0).prod(1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1) + (row[4:] - row[2:4]).prod()
    return bool((shared / (areas - shared) >= 0.7).any())


def _require_same(result: foveal.Result, expected: NDArray[np.float64]) -> None:
    if result.classes:
        [[best, score]] = expected
        is_same = score < CLEAR_SCORE or result.classes[0].class_id == best
    else:
        found = np.column_stack([result.class_ids, result.scores, result.boxes])
        pairs = [(found, expected), (expected, found)]
        is_same = all(_has_twin(row, b) for a, b in pairs for row in a if row[1] > CLEAR_SCORE)
    if not is_same:
        raise SystemExit(f"the tuned recipe gives {result.to_dict()}, and Python {expected}")


def _through(engine: foveal.Engine, images: list[Path]) -> list[foveal.Result]:
    return [future.result() for future in [engine.submit(image) for image in images]]


def _race(subject: Subject, tuned: Path) -> Contest:
    """No one's start-up counts."""
    threads = len(os.sched_getaffinity(0))
    images = subject.images * PASSES
    plain = subject.in_python(on_onnxruntime(subject.model, threads))
    expected = [plain(image) for image in subject.images]
    on_each_core = subject.in_python(on_openvino(subject.model, threads))
    with (
        foveal.Engine(tuned) as ours,
        foveal.Engine(subject.recipe) as untuned,
        ThreadPoolExecutor(threads) as pool,
    ):
        for result, rows in zip(_through(ours, subject.images), expected, strict=True):
            _require_same(result, rows)
        contenders: dict[str, tuple[int, Callable[[], object]]] = {
            "Tuned": (1, partial(_through, ours, images)),
            ON_OPENVINO: (1, lambda: list(pool.map(on_each_core, images))),
            PLAIN: (threads, lambda: list(map(plain, images))),
            "Untuned": (1, partial(_through, untuned, images)),
        }
        contest = Contest(subject.name, {name: [] for name in contenders})
        for _ in range(ROUNDS):
            for name, (opencv_threads, run) in contenders.items():
                cv2.setNumThreads(opencv_threads)
                start = time.perf_counter()
                run()
                contest.ms[name].append(1e3 * (time.perf_counter() - start) / len(images))
    return contest


def _share_of_peak(subject: Subject, tuned: Path) -> str:
    with one_cpu():
        profile = foveal.profile(
            tuned, subject.images, threads=1, seconds=1, frames=10, run={"streams": 1}
        )
        [peak] = native("peak")
    stages = profile["stages"]
    rate = operations(subject.model) / stages["infer"]["p50"] / 1e6
    most = 1e3 / min(peak.ms["Billion"])
    return (
        f"the model has {stages['infer']['share']:.0%} of the time, at {rate:.0f} billion "
        f"operations a second: {rate / most:.0%} of one core's peak of {most:.0f} in f32"
    )


def tune() -> bool:
    contests, notes = [], []
    with tempfile.TemporaryDirectory() as folder:
        for subject in subjects(Path(folder)):
            tuned = Path(folder) / "tuned.toml"
            keys = foveal.tune(subject.recipe, subject.images, tuned)["keys"]
            contests.append(_race(subject, tuned))
            keys |= {"model.path": "int8"} if "model.path" in keys else {}
            notes.append(f"- {subject.name}: {json.dumps(keys)}; {_share_of_peak(subject, tuned)}")
    show(f"Each 1080p JPEG to its answer, {len(os.sched_getaffinity(0))} threads", contests)
    print("\n".join(notes))
    over_openvino, over_plain = (1.4, 4) if has_vnni_and_bf16() else (1.25, 3)
    least = min(contest.speedup(ON_OPENVINO) for contest in contests)
    verdicts = [
        judge("Against OpenVINO", mean_speedup(contests, ON_OPENVINO), at_least=over_openvino),
        judge("The least of those", least, at_least=1.1),
        judge("Against the plain loop", mean_speedup(contests, PLAIN), at_least=over_plain),
    ]
    return all(verdicts)


def check() -> bool:
    example = ROOT / "examples" / "inspection"
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        flags = ["--data", str(example), "--budget=50", f"--report={folder}/report.html"]
        _report("check", example / "recipe.toml", example / "images", *flags)
        seconds = time.perf_counter() - start
    print(f"\n### `check` on the bundled example\n\n{seconds:.1f} s, with its report.\n")
    return judge("Time over 30 s", seconds / 30, at_most=1)
