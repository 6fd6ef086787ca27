"""Brings an ONNX model into the form that a quantising compiler takes: one fixed f32 NCHW input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from foveal._convert.job import Facts
from foveal._onnxruntime import open_session
from foveal.errors import ModelError


def planar_shape(facts: Facts) -> list[int]:
    *batch, a, b, c = facts.fixed_shape
    if batch not in ([], [1]):
        raise ModelError(f"the model's batch is fixed at {batch[0]}; export it with a batch of 1")
    return [1, c, a, b] if facts.is_nhwc else [1, a, b, c]


def fix_input(model: onnx.ModelProto, facts: Facts) -> None:
    """A compiler takes the second axis for the channels, and folds the steps added here.

    Rockchip's has no u8 tensors, so such an input becomes f32 before the model's own Cast.
    """
    graph = model.graph
    steps: list[tuple[str, list[str], dict[str, Any]]] = []
    if facts.is_nhwc:
        steps.append(("Transpose", [], {"perm": [0, 2, 3, 1]}))
    if len(facts.shape) == 3:
        shape = numpy_helper.from_array(np.array(facts.fixed_shape), "foveal/shape")
        graph.initializer.append(shape)
        steps.append(("Reshape", [shape.name], {}))
    names = [*(f"foveal/input{i}" for i in range(len(steps))), facts.input]
    for i, (kind, others, attributes) in enumerate(steps):
        graph.node.insert(
            i, helper.make_node(kind, [names[i], *others], [names[i + 1]], **attributes)
        )
    given = next(value for value in graph.input if value.name == facts.input)
    given.CopyFrom(helper.make_tensor_value_info(names[0], TensorProto.FLOAT, planar_shape(facts)))
    # They may name the axes that were dynamic.
    del graph.value_info[:]


def fix_further_inputs(graph: onnx.GraphProto, values: dict[str, Any]) -> None:
    """At one size, they are constants."""
    for given in [one for one in graph.input if one.name in values]:
        graph.input.remove(given)
        graph.initializer.append(numpy_helper.from_array(values[given.name], given.name))


def evaluate(model: onnx.ModelProto, tensor: Any, inner: Sequence[str] = ()) -> dict[str, Any]:
    """The outputs and the `inner` tensors, by name."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    listed = {value.name for value in model.graph.output}
    exposed.graph.output.extend(onnx.ValueInfoProto(name=one) for one in inner if one not in listed)
    session = open_session(exposed.SerializeToString())
    values = session.run(None, {model.graph.input[0].name: tensor})
    return dict(zip((value.name for value in exposed.graph.output), values, strict=True))


def set_outputs(graph: onnx.GraphProto, examples: dict[str, Any]) -> None:
    """Makes these the outputs, with the examples' shapes, and drops what they do not need."""
    del graph.output[:]
    for name, example in examples.items():
        kind = helper.np_dtype_to_tensor_dtype(example.dtype)
        graph.output.append(helper.make_tensor_value_info(name, kind, example.shape))
    # A subgraph may read any tensor.
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return
    needed = set(examples)
    for index in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[index].output):
            needed.update(graph.node[index].input)
        else:
            del graph.node[index]
    for values in (graph.initializer, graph.value_info):
        for index in reversed(range(len(values))):
            if values[index].name not in needed:
                del values[index]
