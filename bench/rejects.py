"""What saving a reject costs: beside another writer in a large folder, and to its answer."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import foveal
from bench.common import PHOTO_1080P, ROOT, Contest, judge, show

RECIPE = ROOT / "examples" / "inspection" / "recipe.toml"
REJECT_ALL = {"count": 99}


def _engine(**rejects: Any) -> foveal.Engine:
    return foveal.Engine(RECIPE, threads=1, verdict=REJECT_ALL, rejects=rejects)


def _fill(folder: Path, count: int) -> float:
    """With copies of one reject under further names. Returns the megabytes that they take."""
    image, result = (next(folder.glob(f"*.{kind}")).read_bytes() for kind in ("png", "json"))
    for serial in range(2, count + 1):
        start, checksum = f"{serial:010}-20260101T000000Z-frame", 2166136261
        for byte in f"{start}.png".encode():
            checksum = (checksum ^ byte) * 16777619 % 2**32
        (folder / f"{start}-{checksum:08x}.png").write_bytes(image)
        (folder / f"{start}-{checksum:08x}.json").write_bytes(result)
    return count * (len(image) + len(result)) / 1e6


def _cpu_ms_in_full_folder(held: int) -> list[float]:
    """For each frame of two engines that take turns. A round spans two of the folder's listings."""
    frame = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    rounds = []
    with tempfile.TemporaryDirectory() as name:
        with _engine(folder=name) as first:
            first(frame, "rgb")
        keys = {"folder": name, "quota_mb": _fill(Path(name), held)}
        with _engine(**keys) as one, _engine(**keys) as other:
            for _ in range(5):
                start = time.process_time()
                for engine in [one, other] * 160:
                    engine(frame, "rgb")
                rounds.append((time.process_time() - start) * 1e3 / 320)
    return rounds


def _answer_ms(**rejects: Any) -> list[float]:
    frame = foveal.read_image(PHOTO_1080P)
    times = []
    with _engine(**rejects) as engine:
        for _ in range(30):
            start = time.perf_counter()
            engine(frame, "rgb")
            times.append((time.perf_counter() - start) * 1e3)
    return times


def rejects() -> bool:
    with tempfile.TemporaryDirectory() as name:
        times = {"Not saved": _answer_ms(folder="")}
        times |= {kind.upper(): _answer_ms(folder=name, save_as=kind) for kind in ("jpeg", "png")}
    show("An NG's answer, the bundled example", [Contest("A 1080p photograph", times)])
    cpu = {f"{held:,} rejects": _cpu_ms_in_full_folder(held) for held in (160, 16_000)}
    contest = Contest("CPU time for each NG", cpu)
    show("Two writers in a full folder", [contest])
    return judge("Growth", contest.speedup("16,000 rejects"), at_most=1.2)
