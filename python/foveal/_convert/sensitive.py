"""The layers that must stay wider on an NPU, found on a CPU with the search of `quantize`."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from pathlib import Path

import onnx

from foveal._convert.job import Job
from foveal._files import spread
from foveal._flags import progress_bar
from foveal._quantize import float_model, keeping, to_int8
from foveal._quantize.calibrated import Calibrated
from foveal._quantize.layers import list_layers
from foveal._quantize.search import Clock, Search
from foveal.errors import _warn

# The compiler rounds in a way of its own, which this leaves room for.
_LEAST_AGREEING = 0.95


def find(job: Job, images: list[Path], kept: Collection[str]) -> list[str]:
    """The names of their nodes, besides those that are `kept` already.

    It tries the original, which the recipe can run as it is. Its nodes have the same names.
    """
    plan = job.plan.for_search()
    clock = Clock(plan.seconds, lambda step, share: job.tell(progress_bar(step, share)))
    scratch = job.scratch / "search"
    scratch.mkdir()
    model = float_model.prepare(onnx.load(job.source, format="protobuf"), scratch)
    # What follows the last layers is in float on the board too, or is cut off.
    decoding = [node.name for node in keeping.find_head(model.graph)[0]]
    layers = list_layers(model.graph, {*kept, *decoding})
    chosen = spread(images, plan.limit)
    ranged = Calibrated(model, job.recipe, chosen, plan, to_int8.ON_AN_NPU, clock, scratch)
    search = Search(
        job.recipe, ranged.images, layers, ranged.convert, ["minmax"], plan.max_loss, clock, scratch
    )
    found = dataclasses.replace(search, min_agreeing=_LEAST_AGREEING).run()
    if found.is_cut_short:
        _warn("the time ended before the search for sensitive layers did; raise --seconds")
    return [node for layer in found.kept for node in layer]
