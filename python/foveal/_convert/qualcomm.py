"""For Qualcomm's Hexagon: an ONNX model in 8 and 16 bits, which QNN compiles when it loads."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import Any

import onnx

from foveal import tools
from foveal._convert import images, sensitive
from foveal._convert.job import Job, missing
from foveal._convert.prepared import Prepared, prepare
from foveal._convert.report import Converted, Operator, Placement
from foveal._files import without_fallbacks
from foveal._quantize import to_int8
from foveal._quantize.calibrated import Calibrated
from foveal._quantize.layers import lasting_clips, list_layers
from foveal._quantize.sampling import Sample
from foveal._quantize.search import Search
from foveal.errors import ArgumentError, Error, ModelError
from foveal.recipe import Recipe

_NAME = "QNN"


def compile_model(job: Job) -> tuple[Converted, tuple[str, ...]]:
    if job.facts.takes_frames:
        raise ModelError(
            f"{job.source} is baked for whole frames; convert the original, or bake it with "
            "--normalize-only"
        )
    if job.plan.toolkit:
        raise ArgumentError("--toolkit is not for qnn; FOVEAL_QNN names another plugin")
    _require_plugin()
    calibrating, judged = images.listed(job)
    model = prepare(job, _NAME, None)
    try:
        wide, calibrated_on = _quantise(job, model, calibrating)
    except Error:
        raise
    except Exception as error:  # ONNX and its runtime raise many types, with no common base.
        raise ModelError(f"{job.source} cannot be quantised for {_NAME}: {error}") from error

    job.tell("compiling")
    on_npu = without_fallbacks(job.recipe_for(job.draft, model.left, job.plan.runtime_keys))
    about = tools.inspect(on_npu)
    job.tell("comparing")
    # This also leaves the compiled graph in the cache, under the model's content.
    tools.dump(on_npu, judged, job.dump)
    images.adopt_dump(job)
    done = job.report(
        _NAME,
        placement=_placement(about),
        precision=job.plan.to,
        split_at=model.split_at,
        kept=dict.fromkeys(wide if job.plan.to == "int8" else [], "int16"),
        calibrated_on=calibrated_on,
        unseen=calibrating.unseen,
        judge="npu" if about["device"] == "npu" else "emulator",
        comparison=images.compare(job),
    )
    return done, model.left


def _require_plugin() -> None:
    """It would otherwise be missed only after the search."""
    [plugin] = [one for one in tools.doctor()["libraries"] if one["name"] == "onnxruntime-qnn"]
    if plugin["state"] != "loads":
        raise missing(f"{plugin['title']} is {plugin['state']}: {plugin['remedy']}")


def _quantise(job: Job, model: Prepared, sample: Sample) -> tuple[list[str], int]:
    """Writes the draft. Returns the nodes that have 16 bits, and how many images set the ranges."""
    plan = dataclasses.replace(job.plan.for_search(), weight_bits=8)
    clock, scratch = sensitive.begin(job)
    recipe = _on_cpu(job, model)
    loaded = onnx.load(model.file)
    clips = _spell_out_clips(loaded.graph)
    ranged = Calibrated(loaded, recipe, sample, plan, to_int8.FOR_QNN, clock, scratch)
    unbounded = ranged.unbounded_nodes()
    nodes = [node.name for node in loaded.graph.node if node.name not in unbounded]

    def mix(narrow: Collection[str], calibration: str) -> onnx.ModelProto:
        return ranged.convert(nodes, calibration, wide=set(nodes).difference(narrow))

    layers = list_layers(loaded.graph, {*model.head, *model.chosen, *clips, *unbounded})
    layers = layers if job.plan.to == "int8" else []
    search = Search(recipe, ranged.images, layers, mix, ["minmax"], plan.max_loss, clock, scratch)
    found = sensitive.finish(search)
    narrow = {node for layer in layers if layer not in found.kept for node in layer}
    onnx.save(mix(narrow, found.calibration), job.draft)
    return [node for node in nodes if node not in narrow], len(ranged.images)


def _spell_out_clips(graph: onnx.GraphProto) -> list[str]:
    """QNN too leaves a quantised Clip to the range. Returns the nodes in their places."""
    clips, names = lasting_clips(graph), []
    for index, node in reversed(list(enumerate(graph.node))):
        if node.name not in clips:
            continue
        steps = [pair for pair in zip(("Max", "Min"), node.input[1:], strict=False) if pair[1]]
        tensors = [node.input[0], *[f"{node.name}_raised"] * (len(steps) - 1), node.output[0]]
        for i, (kind, bound) in enumerate(steps):
            names.append(f"{node.name}_{kind}")
            step = onnx.helper.make_node(kind, [tensors[i], bound], [tensors[i + 1]], names[-1])
            graph.node.insert(index + 1 + i, step)
        del graph.node[index]
    return names


def _on_cpu(job: Job, model: Prepared) -> Recipe:
    """Unfused, since the sums of a CPU's own integer kernels may overflow where an NPU's do not."""
    return without_fallbacks(job.recipe_for(model.file, model.left)).set("run.optimization", "none")


def _placement(about: dict[str, Any]) -> Placement:
    """Without the operators that only mark a tensor as quantised."""
    nodes = [one for one in about["placement"]["nodes"] if "uantizeLinear" not in one["type"]]
    on_cpu = [Operator(one["type"], one["name"] or "") for one in nodes if one["device"] == "cpu"]
    return Placement(len(nodes) - len(on_cpu), len(on_cpu), on_cpu)
