"""What `foveal tune` gains on photographs, and whether `profile` and `check` keep their figures."""

from __future__ import annotations

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import DATA, FOVEAL, ROOT, YOLOX, Contest, judge, output_of, show
from bench.python_loop import SCORE, Yolox
from bench.running import link_copies

PHOTOS = ["cat_1080p", "flower_2268x1512", "spacecraft_3000x1688", "pier_5470x3646"]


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


def _count_same_objects(line: str, expected: NDArray[np.float64]) -> int:
    detections = json.loads(line)["detections"]
    found = np.array([[d["class"], d["score"], *d["box"]] for d in detections]).reshape(-1, 6)
    for rows, others in [(found, expected), (expected, found)]:
        if not all(_has_twin(row, others) for row in rows if row[1] > SCORE + 0.1):
            raise SystemExit(f"the tuned recipe finds\n{found}\nand the Python loop\n{expected}")
    return int((expected[:, 1] > SCORE + 0.1).sum())


def tune() -> bool:
    """Foveal's time is that of its whole process, and the loop's is without its start-up."""
    photos = [DATA / "photos" / f"{name}.jpg" for name in PHOTOS]
    count, threads = 120, len(os.sched_getaffinity(0))
    loop = Yolox(YOLOX, threads)
    loop(photos[0])
    ms: dict[str, list[float]] = {"Tuned": [], "Python loop": [], "Untuned": []}
    with tempfile.TemporaryDirectory() as name:
        folder, recipe = Path(name), Path(name) / "tuned.toml"
        keys = _report("tune", YOLOX, *photos, "--preset=yolox", "-o", recipe)["keys"]
        images = link_copies(photos, count, folder)
        for _ in range(3):
            marks = [time.perf_counter()]
            lines = output_of(FOVEAL, "run", recipe, *images, "--json").splitlines()
            marks.append(time.perf_counter())
            expected = [loop(image) for image in images]
            marks.append(time.perf_counter())
            output_of(FOVEAL, "run", YOLOX, *images, "--preset=yolox")
            marks.append(time.perf_counter())
            for times, seconds in zip(ms.values(), np.diff(marks), strict=True):
                times.append(1e3 * seconds / count)
        profiles = {
            "tuned": _report("profile", recipe, *photos),
            "untuned": _report("profile", YOLOX, *photos, "--preset=yolox"),
        }
    same = sum(map(_count_same_objects, lines[: len(photos)], expected))
    contest = Contest(f"Each of {count} images", ms)
    show(f"Four photographs of 2 to 20 MP, YOLOX-nano, {threads} threads", [contest])
    print(f"- `tune` chose {json.dumps(keys)}, which finds the same {same} objects")
    verdicts = [judge("Throughput", contest.speedup("Python loop"), at_least=2.5)]
    for which, profile in profiles.items():
        what = f"The stages of the wall time, {which}"
        verdicts.append(judge(what, profile["accounted"], at_least=0.97, at_most=1.03))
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
