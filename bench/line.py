"""Cascades, text and tracks."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnx

import foveal
from bench.common import DATA, FOVEAL, ROOT, YOLOX, Contest, judge, native, show

BLOBS = """
model = { path = "blobs.onnx", labels = ["belt", "part"] }
preprocess = { fit = "stretch", channels = "gray", divisor = 255 }
decode = { type = "segment", activation = "none", blobs = true }
verdict = { allow_blank = true, pixels = [1, 30] }
count.gate.line = [[32, 0], [32, 16]]
"""


def cascade() -> bool:
    photo = DATA / "models" / "reference" / "cats_and_dogs.jpg"
    contests = native("cascade", YOLOX, YOLOX.with_name("SqueezeNet_fp16.onnx"), photo)
    show("YOLOX-nano, and SqueezeNet on 20 of its boxes", contests)
    return all(
        [judge(f"Time, {one.job}", 1 / one.speedup("Runs alone"), at_most=1.05) for one in contests]
    )


def ocr() -> bool:
    from rapidocr_onnxruntime import RapidOCR

    from bench.printed_labels import RECIPE, label, rows_read

    threads = len(os.sched_getaffinity(0))
    ours = foveal.Pipeline(foveal.Recipe.parse(RECIPE))

    def peer(**options: object) -> Callable[[Path], list[str]]:
        engine = RapidOCR(intra_op_num_threads=threads, **options)
        return lambda file: [text for _, text, _ in engine(file)[0] or []]

    readers: dict[str, Callable[[Path], list[str]]] = {
        "Foveal": lambda file: [one.text for one in ours(file).detections],
        "RapidOCR": peer(),
        "RapidOCR, not enlarging": peer(det_limit_side_len=480),
    }
    contests, holds = [], True
    with tempfile.TemporaryDirectory() as name:
        for job, turns in {"Upright": [0], "Turned": [7, -15, 30, -50, 90, 180, 270, 140]}.items():
            contest, right = Contest(job, {who: [] for who in readers}), dict.fromkeys(readers, 0)
            for seed in range(100, 148):
                frame, rows = label(seed, turns[seed % len(turns)])
                frame.save(file := Path(name) / "label.jpg", quality=90)
                for who, read in readers.items():
                    # ONNX Runtime's threads spin for a while after the peer's last run.
                    time.sleep(0.2)
                    start = time.perf_counter()
                    pieces = read(file)
                    contest.ms[who].append(1e3 * (time.perf_counter() - start))
                    right[who] += rows_read(rows, pieces)
            contests.append(contest)
            print(f"- {job}, rows right of {4 * 48}: {right}")
            holds &= right["Foveal"] >= right["RapidOCR"]
    show(f"A 640x480 JPEG of a label to its text, PP-OCRv4, {threads} threads", contests)
    return all([holds, *(judge(one.job, one.speedup("RapidOCR"), at_least=2) for one in contests)])


def _resident_megabytes_over(frames: int, marks: int) -> list[float]:
    """Of `foveal run`, with tracks, a count and verdicts, and a new part in every eighth frame."""
    strip = np.zeros((16, 16), np.uint8)
    strip[5:11, :4] = 255
    cycle = b"".join(np.roll(np.tile(strip, 4), 2 * i, axis=1).tobytes() for i in range(8))
    graph = "blobs (float[1,1,16,64] image) => (float[1,1,16,64] mask) { mask = Identity(image) }"
    sizes = []
    with tempfile.TemporaryDirectory() as name:
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
        onnx.save(model, Path(name) / "blobs.onnx")
        (recipe := Path(name) / "blobs.toml").write_text(BLOBS)
        command: list[str | Path] = [FOVEAL, "run", recipe, "-", "--raw=gray:64x16", "--json"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
            assert run.stdin
            for _ in range(marks):
                run.stdin.writelines([cycle] * (frames // marks // 8))
                status = Path(f"/proc/{run.pid}/status").read_text().split()
                sizes.append(int(status[status.index("VmRSS:") + 1]) / 1024)
    if run.returncode != 0:
        raise SystemExit(f"foveal run failed with status {run.returncode}")
    return sizes


def tracking() -> bool:
    [contest] = native("tracking", ROOT / "examples" / "inspection" / "recipe.toml")
    show("One frame's boxes", [contest])
    share = median(contest.ms["With two counts and verdicts"]) / 40
    sizes = _resident_megabytes_over(1_000_000, 10)
    print(f"{sizes[0]:.1f} MiB after 100,000 frames, and {sizes[-1]:.1f} MiB after a million.\n")
    return all(
        [
            judge("Of a frame at 25 Hz", share, at_most=0.01),
            judge("Growth", sizes[-1] / sizes[0], at_most=1.05),
        ]
    )


def mot_scores() -> bool:
    """The tracker's constants were chosen with other seeds."""
    from bench import mot

    lenient = partial(mot.bytetrack, track_activation_threshold=0.5, high_conf_det_threshold=0.5)
    makers: dict[str, Callable[[float], mot.Update]] = {
        "Foveal": mot.ours,
        "ByteTrack": mot.bytetrack,
        "ByteTrack, thresholds of 0.5": lenient,
    }
    print(f"\n### Tracks\n\n| MOTA, IDF1 | {' | '.join(makers)} |\n|---|{'--:|' * len(makers)}")
    holds = True
    for sequence in mot.SEQUENCES:
        for words, flaws, step in [
            ("", 1, 1),
            (", twice the flaws", 2, 1),
            (", 5 frames a second", 1, 5),
        ]:
            means = [
                np.mean(
                    [
                        mot.mota_and_idf1(make, sequence, flaws, seed, step)
                        for seed in range(100, 110)
                    ],
                    axis=0,
                )
                for make in makers.values()
            ]
            holds &= bool((means[0] >= means[1]).all())
            print(f"| {sequence}{words} | {' | '.join(f'{a:.3f}, {b:.3f}' for a, b in means)} |")
    return holds
