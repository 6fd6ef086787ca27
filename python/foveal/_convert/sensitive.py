"""The layers that must stay wider on an NPU, found on a CPU with the search of `quantize`."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from pathlib import Path

import onnx

from foveal._convert.job import Job
from foveal._flags import progress_bar
from foveal._quantize import float_model, keeping, to_int8
from foveal._quantize.calibrated import Calibrated
from foveal._quantize.layers import list_layers
from foveal._quantize.sampling import Sample
from foveal._quantize.search import Clock, Found, Search
from foveal.errors import Error, ModelError, _warn

# The compiler rounds in a way of its own, which this leaves room for.
_LEAST_AGREEING = 0.95


def find(job: Job, images: Sample, kept: Collection[str]) -> list[str]:
    """The names of their nodes, besides those that are `kept` already.

    It tries the original, which the recipe can run as it is. Its nodes have the same names.
    """
    if job.facts.takes_frames:
        _warn("a model that is baked for whole frames is not searched for layers that int8 harms")
        return []
    try:
        return _search(job, images, kept)
    except Error:
        raise
    except Exception as error:  # ONNX and its runtime raise many types, with no common base.
        raise ModelError(
            f"{job.source} cannot be searched for layers that int8 harms: {error}; "
            "--max-loss 1 leaves that out"
        ) from error


def _search(job: Job, images: Sample, kept: Collection[str]) -> list[str]:
    plan = job.plan.for_search()
    clock, scratch = begin(job)
    model = float_model.prepare(onnx.load(job.source, format="protobuf"), scratch)
    # What follows the last layers is in float on the board too, or is cut off.
    decoding = [node.name for node in keeping.find_head(model.graph)[0]]
    ranged = Calibrated(model, job.recipe, images, plan, to_int8.ON_AN_NPU, clock, scratch)
    layers = list_layers(model.graph, {*kept, *decoding, *ranged.unbounded_nodes()})
    search = Search(
        job.recipe, ranged.images, layers, ranged.convert, ["minmax"], plan.max_loss, clock, scratch
    )
    return [node for layer in finish(search).kept for node in layer]


def begin(job: Job) -> tuple[Clock, Path]:
    """A search's time, and an empty folder for it."""
    scratch = job.scratch / "search"
    scratch.mkdir()
    seconds = job.plan.for_search().seconds
    return Clock(seconds, lambda step, share: job.tell(progress_bar(step, share))), scratch


def finish(search: Search) -> Found:
    found = dataclasses.replace(search, min_agreeing=_LEAST_AGREEING).run()
    if found.is_cut_short:
        _warn("the time ended before the search for sensitive layers did; raise --seconds")
    return found
