"""The f32 ONNX model as a quantising compiler gets it, and what of it int8 would spoil."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from foveal._convert import onnx_form, rejections, sensitive, yolo_head
from foveal._convert.job import RUNTIME_KEYS, Facts, Job
from foveal._quantize import float_model, keeping, plan
from foveal._quantize.sampling import Sample
from foveal.errors import Error, ModelError, RecipeError

# The compiled model has an input of its own kind, whatever the original takes.
_INPUT_KEYS = tuple(f"preprocess.{key}" for key in ("layout", "dtype", "scale", "zero_point"))
_HEAD_KEYS = tuple(
    f"decode.{key}" for key in ("layout", "outputs", "coordinates", "activation", "boxes")
)


@dataclass(frozen=True)
class Prepared:
    graph: onnx.GraphProto
    file: Path
    #: Its one input takes (pixel - mean) / std, as NCHW of this shape.
    shape: list[int]
    mean: list[float]
    std: list[float]
    #: An example of each, by name.
    outputs: dict[str, Any]
    #: The tensors at which a YOLO's head was cut off.
    split_at: list[str]
    #: The names of the nodes that --head chooses, and of the others that stay wider.
    head: list[str]
    chosen: list[str]

    @property
    def kept(self) -> list[onnx.NodeProto]:
        return [node for node in self.graph.node if node.name in self.head + self.chosen]

    @property
    def left(self) -> tuple[str, ...]:
        """The keys that suit only the original."""
        head = _HEAD_KEYS if self.split_at else ()
        return (*RUNTIME_KEYS, "run.custom_ops", "model.inputs", *_INPUT_KEYS, *head)


def prepare(job: Job, compiler: str, images: Sample | None) -> Prepared:
    """With `images`, the layers that int8 harms on them are among the chosen."""
    job.tell("preparing")
    mean, std = _normalisation(job.facts)
    shape = onnx_form.planar_shape(job.facts)
    try:
        model = onnx.load(job.source, format="protobuf")
        float_model.require_f32(model, job.source)
        _refuse_custom_operators(model.graph, compiler)
        onnx_form.fix_further_inputs(model.graph, job.original.further_inputs(None))
        onnx_form.fix_input(model, job.facts)
        model = float_model.prepare(model, job.scratch)
        may_split = job.facts.can_split_head and job.plan.head in ("auto", "split")
        split_at = yolo_head.split(model, shape) if may_split else []
        outputs = onnx_form.evaluate(model, np.full(shape, 0.5, np.float32))
        onnx_form.set_outputs(model.graph, outputs)
    except Error:
        raise
    except Exception as error:  # ONNX and its runtime raise many types, with no common base.
        raise ModelError(f"{job.source} cannot be given an input of {shape}: {error}") from error
    if job.plan.head == "split" and not split_at:
        raise ModelError(
            f"--head split needs a YOLOv8's or YOLO11's head, and {job.source} has none"
        )
    file = job.scratch / "model.onnx"
    onnx.save(model, file)
    head, chosen = _held_back(job, model.graph, bool(split_at))
    if images and job.plan.to == "int8" and job.plan.max_loss < 1:
        own = {node.name for node in model.graph.node}
        chosen += [name for name in sensitive.find(job, images, head + chosen) if name in own]
    return Prepared(model.graph, file, shape, mean, std, outputs, split_at, head, chosen)


def _normalisation(facts: Facts) -> tuple[list[float], list[float]]:
    """The recipe's (pixel / divisor - mean) / std as (pixel - mean) / std."""
    if facts.keeps_depth:
        raise RecipeError("the NPU's model takes 8-bit pixels, so not preprocess.keep_depth")
    channels = onnx_form.planar_shape(facts)[1]
    mean, std = (
        [float(f"{values[i % 3] * facts.divisor:.7g}") for i in range(channels)]
        for values in (facts.mean, facts.std)
    )
    takes_pixels = set(mean) == {0} and set(std) == {1} and not facts.is_quantized
    if facts.dtype != "f32" and not (facts.dtype == "u8" and takes_pixels):
        raise ModelError(f"the model's input is {facts.dtype}; start from the f32 model")
    return mean, std


def _refuse_custom_operators(graph: onnx.GraphProto, compiler: str) -> None:
    for node in graph.node:
        if node.domain not in ("", "ai.onnx", "com.microsoft"):
            name, reason = node.name or node.output[0], f"it is of the domain {node.domain}"
            raise rejections.explain(compiler, graph, name, node.op_type, reason)


def _held_back(job: Job, graph: onnx.GraphProto, is_split: bool) -> tuple[list[str], list[str]]:
    asked = job.plan
    if asked.to == "f16":
        return [], []
    # Only a table that joins boxes to scores has no scale that suits all of it.
    usual = "decoding" if job.facts.joins_boxes and not is_split else "none"
    head = plan.Plan(head=usual if asked.head in ("auto", "split") else asked.head)
    chosen = keeping.kept_in_float(graph, asked.for_search())
    # A compiler may spread a first layer over what comes before it, as with YOLOX's slices.
    before = itertools.takewhile(lambda node: node.name not in chosen, graph.node)
    chosen += [node.name for node in before] if asked.keep_first else []
    return keeping.kept_in_float(graph, head), chosen
