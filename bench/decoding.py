"""From a model's outputs to results, against Ultralytics' own postprocessing."""

from __future__ import annotations

import json

from bench.common import Contest, judge, one_cpu, output_of, show
from tools.environments import prefix


def decoding() -> bool:
    python = prefix("all") / "bin" / "python"
    with one_cpu():
        lines = output_of(python, "-m", "bench.decoding_peer").splitlines()
    *rows, memory = [json.loads(line) for line in lines if line.startswith("{")]
    contests = [Contest(**row) for row in rows]
    show("From outputs to 20 objects on a 1080p frame, one thread", contests)
    holds = [
        judge(one.job, one.speedup("Ultralytics"), at_least=10 if "masks" in one.job else 5)
        for one in contests
    ]
    ours, theirs = (memory[side] / 1e3 for side in ("ours", "theirs"))
    print(f"- The masks take {ours:.0f} kB, and Ultralytics' {theirs:.0f} kB")
    return all(holds)
