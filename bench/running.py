"""Whole jobs with YOLOX-nano: one frame, a folder, and memory over many images."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.common import FOVEAL, PHOTO_1080P, ROOT, YOLOX, Contest, judge, native, output_of, show
from bench.python_loop import Yolox


def frame() -> bool:
    contests = native("pipeline", YOLOX, PHOTO_1080P)
    show("A decoded 1080p frame to boxes, YOLOX-nano", contests)
    overheads = {contest.job: 1 / contest.speedup("Run alone") for contest in contests}
    verdicts = [judge(f"Time, {job}", time, at_most=1.05) for job, time in overheads.items()]
    return all(verdicts)


def _link_copies(images: list[Path], count: int, folder: Path) -> list[Path]:
    links = [folder / f"{i}{images[i % len(images)].suffix}" for i in range(count)]
    for i, link in enumerate(links):
        link.symlink_to(images[i % len(images)].resolve())
    return links


def folder() -> bool:
    """Foveal's time is its whole process's. Python's leaves out imports and loading the model."""
    count, threads = 200, len(os.sched_getaffinity(0))
    loop = Yolox(YOLOX, threads)
    loop(PHOTO_1080P)
    contest = Contest(f"Each of {count} images", {"Foveal": [], "Python loop": []})
    with tempfile.TemporaryDirectory() as name:
        images = _link_copies([PHOTO_1080P], count, Path(name))
        flags = ["--preset", "yolox", "--threads", str(threads), "--json"]
        for _ in range(5):
            start = time.perf_counter()
            lines = output_of(FOVEAL, "run", YOLOX, name, *flags).splitlines()
            middle = time.perf_counter()
            expected = [loop(image) for image in images]
            contest.ms["Foveal"].append(1e3 * (middle - start) / count)
            contest.ms["Python loop"].append(1e3 * (time.perf_counter() - middle) / count)
    for line, rows in zip(lines, expected, strict=True):
        found = [[d["class"], d["score"], *d["box"]] for d in json.loads(line)["detections"]]
        np.testing.assert_allclose(found, rows, atol=0.01)
    show(f"A folder of 1080p JPEGs, YOLOX-nano, {threads} threads", [contest])
    return judge("Throughput", contest.speedup("Python loop"), at_least=1.5)


def _peak_megabytes(count: int) -> float:
    example = ROOT / "examples" / "inspection"
    with tempfile.TemporaryDirectory() as name:
        _link_copies(sorted((example / "images").iterdir()), count, Path(name))
        command: list[str | Path] = [FOVEAL, "run", example / "recipe.toml", name, "--json"]
        # The exit status's own figure would include this Python's memory from before the exec.
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            peak = 0
            while run.poll() is None:
                status = Path(f"/proc/{run.pid}/status").read_text().split()
                peak = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak
                time.sleep(0.01)
    if run.returncode != 0:
        raise SystemExit(f"foveal run failed with status {run.returncode}")
    return peak / 1024


def memory() -> bool:
    few, many = _peak_megabytes(1_000), _peak_megabytes(10_000)
    print("\n### Peak memory, the bundled example\n")
    print(f"{few:.1f} MiB for 1,000 images, and {many:.1f} MiB for 10,000.\n")
    return judge("Growth", many / few, at_most=1.05)
