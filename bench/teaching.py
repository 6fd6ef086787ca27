"""`foveal teach` beside anomalib's PatchCore, with the same ResNet-18 and the same images."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

import foveal
from bench.common import FOVEAL, ROOT, Contest, judge, output_of, show
from bench.models import EXAMPLE, resnet18
from bench.textures import SURFACES, write_texture
from tools.environments import prefix

# The defaults were tuned on the products 0 and 1, and on the textures of seed 0.
PRODUCTS = {"gear": 2, "link": 3}
TEXTURE_SEED = 1
COOKIE_FOLDS = 3


def run_anomalib(data: Path, out: Path, *flags: str) -> dict[str, Any]:
    python = prefix("anomalib") / "bin" / "python"
    command: list[str | Path] = [
        python,
        "-I",
        ROOT / "bench" / "anomalib_peer.py",
        data,
        out,
        *flags,
    ]
    env = os.environ | {"LD_PRELOAD": str(prefix("tcmalloc") / "lib" / "libtcmalloc_minimal.so")}
    done = subprocess.run(command, env=env, capture_output=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr.decode())
    result: dict[str, Any] = json.loads((out / "result.json").read_text())
    return result


def write_product(folder: Path, product: int, taught: int, good: int, bad: int) -> Path:
    counts = [f"--product={product}", f"--taught={taught}", f"--good={good}", f"--bad={bad}"]
    output_of(sys.executable, EXAMPLE / "products.py", folder, *counts)
    return folder


def _auroc(scores: dict[str, float]) -> float:
    is_good = np.array([Path(path).parent.name == "good" for path in scores])
    values = np.array(list(scores.values()))
    good, bad = values[is_good], values[~is_good, None]
    return float(np.mean((bad > good) + (bad == good) / 2))


def _cookie_folds(source: Path, folder: Path) -> Iterator[Path]:
    """Each good cookie is tested once, by a bank of the others."""
    good = sorted(source.rglob("*normal-*.jpg"))
    for fold in range(COOKIE_FOLDS):
        tested = good[fold::COOKIE_FOLDS]
        places = {"train/good": set(good) - set(tested), "test/good": set(tested)}
        places["test/cracked"] = set(source.rglob("*anomaly-*.jpg"))
        for place, files in places.items():
            (target := folder / f"cookies-{fold}" / place).mkdir(parents=True)
            for file in files:
                shutil.copy(file, target)
        yield folder / f"cookies-{fold}"


def _data_sets(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    if cookies := os.environ.get("FOVEAL_COOKIES"):
        yield "cookies", list(_cookie_folds(Path(cookies), folder))
    else:
        print("| cookies | skipped: set FOVEAL_COOKIES |")
    for name, product in PRODUCTS.items():
        yield name, [write_product(folder / name, product, 40, 100, 60)]
    for surface in SURFACES:
        write_texture(folder / surface, surface, TEXTURE_SEED, 40, 100, 60)
        yield surface, [folder / surface]


def _teach(data: Path) -> list[str | Path]:
    good, recipe = data / "train" / "good", data / "part.toml"
    return [FOVEAL, "teach", good, "-o", recipe, "--backbone", resnet18(), "--json"]


def _row(data: Path) -> tuple[float, float, bool]:
    """Prints it, and returns both AUROCs and whether the false rejects fit the stated interval."""
    low, high = json.loads(output_of(*_teach(data)))["false_reject_interval"]
    ours = foveal.evaluate(data / "part.toml", data)
    theirs = _auroc(run_anomalib(data, data / "anomalib")["scores"])
    # The test parts are a sample too.
    least, most = ours["false_reject_interval"]
    print(
        f"| {data.name} | {ours['auroc']:.3f} | {theirs:.3f} | {ours['escapes']} of {ours['bad']} "
        f"| {ours['false_rejects']} of {ours['good']} | {100 * low:.2f} to {100 * high:.1f} % |",
        flush=True,
    )
    return ours["auroc"], theirs, least <= high and low <= most


def anomalies() -> bool:
    print(
        "\n### Anomalies found\n\n| Data | AUROC | PatchCore's | Escapes | False rejects | Stated |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        sets = {title: [_row(data) for data in folds] for title, folds in _data_sets(Path(name))}
    print()
    holds = True
    for title, rows in sets.items():
        ours, theirs, fits = np.mean(rows, axis=0)
        goal = "halves" if 1 - ours <= (1 - theirs) / 2 else "does not halve"
        print(f"- {title}: {ours:.4f} against {theirs:.4f}, which {goal} the distance from 1")
        holds &= judge("AUROC over PatchCore's", ours / theirs, at_least=1)
        holds &= judge("Runs whose false rejects fit the interval", fits, at_least=1)
    return holds


def _timed_lesson(data: Path) -> tuple[float, float, dict[str, Any]]:
    """Its seconds, its peak in MB, and its report."""
    # A child of this large process would start with its memory.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = _teach(data)
    start = time.perf_counter()
    report, peak = output_of(sys.executable, "-I", "-c", measure, *command).splitlines()
    return time.perf_counter() - start, int(peak) * 1024 / 1e6, json.loads(report)


def _frames(data: Path, export: str) -> tuple[Contest, float]:
    """From file to verdict with all cores, and Foveal's search over its backbone's time."""
    pipeline = foveal.Pipeline(data / "part.toml")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(export, options)

    def theirs(path: Path) -> None:
        small = Image.open(path).resize((256, 256), Image.Resampling.BILINEAR)
        session.run(None, {"input": np.asarray(small, np.float32).transpose(2, 0, 1)[None] / 255})

    shares = []

    def ours(path: Path) -> None:
        ms = pipeline(path).ms
        shares.append(ms.decode / ms.infer)

    contest = Contest("960x720 JPEG to verdict", {"Foveal": [], "anomalib's export": []})
    images = sorted((data / "test").rglob("*.jpg"))
    for turn in range(4):
        for run, times in zip((ours, theirs), contest.ms.values()):
            # The other's threads spin for a while.
            time.sleep(0.5)
            for path in images[turn::20]:
                start = time.perf_counter()
                run(path)
                times.append(1000 * (time.perf_counter() - start))
    return contest, statistics.median(shares)


def teach() -> bool:
    with tempfile.TemporaryDirectory() as name:
        data = write_product(Path(name) / "gear", PRODUCTS["gear"], 200, 300, 60)
        seconds, megabytes, report = _timed_lesson(data)
        scores = foveal.evaluate(data / "part.toml", data)
        peer = run_anomalib(data, data / "anomalib", "--export=fixed", "--no-scores")
        contest, search = _frames(data, peer["fixed"])
    show("A taught inspection", [contest])
    low, high = report["false_reject_interval"]
    print(
        f"- Teaching from 200 images: {seconds:.1f} s and {megabytes:.0f} MB; anomalib "
        f"{peer['seconds']:.0f} s\n- {scores['escapes']} of {scores['bad']} escape, and "
        f"{scores['false_rejects']} of {scores['good']} are rejected falsely; teach stated "
        f"{100 * low:.2f} to {100 * high:.1f} %"
    )
    return all(
        [
            judge("Its time over 60 s", seconds / 60, at_most=1),
            judge("Its memory over 500 MB", megabytes / 500, at_most=1),
            judge("anomalib's time over it", peer["seconds"] / seconds, at_least=5),
            judge("A frame", contest.speedup("anomalib's export"), at_least=3),
            judge("The search, the map and the regions over the backbone", search, at_most=0.25),
        ]
    )
