"""Whole jobs with YOLOX-nano: one frame, a camera, a folder, and memory over many images."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.common import (
    FOVEAL,
    NATIVE,
    PHOTO_1080P,
    ROOT,
    YOLOX,
    Contest,
    judge,
    native,
    one_cpu,
    output_of,
    show,
)
from bench.python_loop import Yolox, on_onnxruntime


def frame() -> bool:
    contests = native("pipeline", YOLOX, PHOTO_1080P)
    show("A decoded 1080p frame to boxes, YOLOX-nano", contests)
    overheads = {contest.job: 1 / contest.speedup("Run alone") for contest in contests}
    verdicts = [judge(f"Time, {job}", time, at_most=1.05) for job, time in overheads.items()]
    return all(verdicts)


def jpeg() -> bool:
    with one_cpu():
        contests = native("jpeg", PHOTO_1080P)
    show("A 1080p JPEG to each preset's tensor, one thread", contests)
    return judge("For YOLOX", contests[0].speedup("Decoded whole"), at_least=1.2)


def chain() -> bool:
    """One model's idle threads must not slow the other."""
    [contest] = native("chain", YOLOX, YOLOX.with_name("SqueezeNet_fp16.onnx"), PHOTO_1080P)
    show("YOLOX-nano and then SqueezeNet, each with all threads", [contest])
    apart = contest.speedup("Detector") + contest.speedup("Classifier")
    return judge("Time against the sum of their own", 1 / apart, at_most=1.2)


def camera() -> bool:
    ms = np.array(json.loads(output_of(NATIVE, "camera", YOLOX, PHOTO_1080P, "300")))
    answered = ms[ms >= 0]
    p50, p99, longest = np.percentile(answered, [50, 99, 100], method="inverted_cdf")
    dropped = len(ms) - len(answered)
    holds = bool(p99 < 50 and dropped == 0)
    print("\n### 1080p NV12 at 25 frames a second for 5 minutes, YOLOX-nano\n")
    print(f"{len(ms):,} frames: p50 {p50:.1f} ms, and {longest:.1f} ms at most.\n")
    print(
        f"- p99 {p99:.1f} ms, {dropped} dropped; the target is under 50 ms with none dropped"
        + ("" if holds else ": MISSED")
    )
    return holds


def link_copies(images: list[Path], count: int, folder: Path) -> list[Path]:
    links = [folder / f"{i}{images[i % len(images)].suffix}" for i in range(count)]
    for i, link in enumerate(links):
        link.symlink_to(images[i % len(images)].resolve())
    return links


def run_folder(folder: str, threads: int) -> tuple[list[str], float, float]:
    """The results, the seconds for each image once they flow, and the whole process's seconds."""
    flags = ["--preset", "yolox", "--threads", str(threads), "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [FOVEAL, "run", YOLOX, folder, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as run:
        arrivals = [(line, time.perf_counter()) for line in run.stdout or []]
    # When the first result arrives, each thread has all but finished an image.
    each = (arrivals[-1][1] - arrivals[0][1]) / (len(arrivals) - threads)
    return [line for line, _ in arrivals], each, time.perf_counter() - start


def folder() -> bool:
    """Neither side's start-up counts. Foveal's time with its own is shown too."""
    count, threads = 200, len(os.sched_getaffinity(0))
    loop = Yolox(on_onnxruntime(YOLOX, threads))
    loop(PHOTO_1080P)
    ours, theirs, with_start_up = [], [], []
    with tempfile.TemporaryDirectory() as name:
        images = link_copies([PHOTO_1080P], count, Path(name))
        for _ in range(5):
            lines, each, whole = run_folder(name, threads)
            ours.append(1e3 * each)
            with_start_up.append(1e3 * whole / count)
            start = time.perf_counter()
            expected = [loop(image) for image in images]
            theirs.append(1e3 * (time.perf_counter() - start) / count)
    contest = Contest(
        f"Each of {count} images",
        {"Foveal": ours, "Python loop": theirs, "Foveal with start-up": with_start_up},
    )
    for line, rows in zip(lines, expected, strict=True):
        found = [[d["class"], d["score"], *d["box"]] for d in json.loads(line)["detections"]]
        np.testing.assert_allclose(found, rows, atol=0.01)
    show(f"A folder of 1080p JPEGs, YOLOX-nano, {threads} threads", [contest])
    return judge("Throughput", contest.speedup("Python loop"), at_least=1.5)


def _peak_megabytes(count: int) -> float:
    example = ROOT / "examples" / "inspection"
    with tempfile.TemporaryDirectory() as name:
        link_copies(sorted((example / "images").iterdir()), count, Path(name))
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
    peaks = [(_peak_megabytes(1_000), _peak_megabytes(10_000)) for _ in range(3)]
    few, many = np.median(peaks, axis=0)
    print("\n### Peak memory, the bundled example\n")
    print(f"{few:.1f} MiB for 1,000 images, and {many:.1f} MiB for 10,000.\n")
    return judge("Growth", many / few, at_most=1.05)
