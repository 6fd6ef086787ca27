"""What the benchmarks share: where things are, and how figures are shown."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOVEAL = ROOT / "build" / "bin" / "foveal"
NATIVE = ROOT / "build" / "bin" / "foveal_bench"
DATA = Path(os.environ.get("FOVEAL_TEST_DATA", ROOT.parent / "shared" / "data"))
YOLOX = DATA / "models" / "onnx" / "yolox_nano.onnx"
PHOTO_1080P = DATA / "photos" / "cat_1080p.jpg"


@dataclass
class Contest:
    """Every timed run of each contender at one job. Foveal comes first."""

    job: str
    ms: dict[str, list[float]]

    def speedup(self, peer: str) -> float:
        return statistics.median(self.ms[peer]) / statistics.median(next(iter(self.ms.values())))


@contextmanager
def one_cpu() -> Iterator[None]:
    """Keeps this thread and its child processes on one CPU: a cloud's can differ in speed."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def has_vnni_and_bf16() -> bool:
    """Such a CPU is held to higher targets than one with AVX2 alone."""
    flags = Path("/proc/cpuinfo").read_text()
    return "vnni" in flags and "bf16" in flags


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def native(*arguments: str | Path) -> list[Contest]:
    return [Contest(**json.loads(line)) for line in output_of(NATIVE, *arguments).splitlines()]


def show(title: str, contests: list[Contest]) -> None:
    """Prints a Markdown table of medians, each with half of its interquartile range."""
    names = list(contests[0].ms)
    print(f"\n### {title}\n\n| ms | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for contest in contests:
        cells = []
        for name in names:
            low, median, high = statistics.quantiles(contest.ms[name])
            ratio = "" if name == names[0] else f" (**{contest.speedup(name):.2f}x**)"
            cells.append(f"{median:.3f} ± {(high - low) / 2:.3f}{ratio}")
        print(f"| {contest.job} | {' | '.join(cells)} |")
    print(flush=True)


def mean_speedup(contests: list[Contest], peer: str) -> float:
    return statistics.geometric_mean(contest.speedup(peer) for contest in contests)


def judge(what: str, value: float, *, at_least: float = 0, at_most: float = float("inf")) -> bool:
    holds = at_least <= value <= at_most
    target = f"at least {at_least}" if at_least else f"at most {at_most}"
    print(f"- {what}: {value:.3f}x; the target is {target}x{'' if holds else ': MISSED'}")
    return holds
