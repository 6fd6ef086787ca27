"""How a quantised model runs on this machine."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

from foveal import tools
from foveal._quantize.plan import Speed
from foveal.pipeline import Pipeline
from foveal.recipe import Recipe

_SECONDS = 1.0
_FEWEST_TURNS = 5
# As ONNX Runtime and OpenVINO call them once they have fused the graph.
_IN_INT8 = ("QLinearConv", "Convolution (int8)", "GroupConvolution (int8)")


def measure(in_float: Recipe, in_int8: Recipe, image: Path) -> Speed:
    """On one thread, as an engine's streams run, and in turns."""
    recipes = [Recipe(recipe, threads=1, **{"run.streams": 1}) for recipe in (in_float, in_int8)]
    pipelines = [Pipeline(recipe) for recipe in recipes]
    turns: list[list[float]] = []
    end = time.monotonic() + _SECONDS
    while len(turns) < _FEWEST_TURNS or time.monotonic() < end:
        turns.append([pipeline(image).ms.infer for pipeline in pipelines])
    float_ms, int8_ms = map(statistics.median, zip(*turns, strict=True))
    profile = tools.profile(recipes[1], image, frames=1, seconds=1e-3)
    counts = {entry["type"]: entry["count"] for entry in profile["types"]}
    fused = (
        round(sum(counts.get(kind, 0) for kind in _IN_INT8)) if profile["device"] == "cpu" else None
    )
    return Speed(profile["backend"], profile["device"], float_ms, int8_ms, fused)
