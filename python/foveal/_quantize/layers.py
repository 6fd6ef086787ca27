"""A graph as the layers that are each quantised or kept as a whole."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, numpy_helper

WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}


def readers_of(graph: GraphProto) -> dict[str, list[NodeProto]]:
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


class Weights:
    """The constants that one node alone reads, and so may be changed for it."""

    def __init__(self, graph: GraphProto) -> None:
        self.readers = readers_of(graph)
        self._all = {weight.name: weight for weight in graph.initializer}

    def constant(self, name: str) -> Any:
        return numpy_helper.to_array(self._all[name]) if name in self._all else None

    def are_own(self, node: NodeProto) -> bool:
        return all(name in self._all and len(self.readers[name]) == 1 for name in node.input[1:])

    def is_plain_convolution(self, node: NodeProto) -> bool:
        return (
            node.op_type == "Conv" and self.are_own(node) and self.constant(node.input[1]).ndim == 4
        )

    def replace(self, name: str, values: Any) -> None:
        self._all[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))


def list_layers(graph: GraphProto, kept: set[str]) -> list[list[str]]:
    """The names of each weighted operator and of what follows it up to the next, but for `kept`.

    An operator with several inputs goes with the latest of them, and one that comes before all
    weights with the first layer.
    """
    layers: list[list[str]] = [[]]
    layer_of: dict[str, int] = {}
    has_first = False
    for node in graph.node:
        index = max((layer_of.get(name, 0) for name in node.input), default=0)
        if node.op_type in WEIGHTED:
            layers += [[]] if has_first else []
            index, has_first = len(layers) - 1, True
        layer_of.update(dict.fromkeys(node.output, index))
        layers[index] += [] if node.name in kept else [node.name]
    return [layer for layer in layers if layer]


def clip_bounds(node: NodeProto, weights: Weights) -> tuple[float, float]:
    """NaN for one that is computed."""
    bounds = [-np.inf, np.inf]
    for end, name in enumerate(node.input[1:]):
        if name:
            given = weights.constant(name)
            bounds[end] = np.nan if given is None else given.item()
    return bounds[0], bounds[1]


def lasting_clips(graph: GraphProto) -> set[str]:
    """The quantiser drops a Clip and leaves its work to the range, but a range always holds 0."""
    weights = Weights(graph)
    bounds = {one.name: clip_bounds(one, weights) for one in graph.node if one.op_type == "Clip"}
    return {name for name, (low, high) in bounds.items() if not low <= 0 <= high}
