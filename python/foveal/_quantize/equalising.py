"""Evens out a float model's channels, so that its tensors round better."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto

from foveal._quantize.layers import Weights
from foveal._quantize.statistics import Spread

# A channel that was all but dead on the calibration images may wake on another.
_MOST_GAIN = 16


@dataclass(frozen=True)
class Pair:
    """Two convolutions by name, the tensors between them, and the gain of each channel there."""

    first: str
    second: str
    tensors: list[str]
    gains: Any


def equalise(graph: GraphProto, spreads: dict[str, Spread]) -> list[Pair]:
    """Lifts the weak channels before and after each depthwise convolution.

    All channels of a tensor share one scale, so a weak one gets few of its levels. Where only a
    ReLU or its kin lies between two convolutions, a gain in the first is undone in the second.
    """
    # A branch or a loop may read any tensor.
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return []
    weights = Weights(graph)
    outputs = {value.name for value in graph.output}
    pairs = []
    for first in filter(weights.is_plain_convolution, graph.node):
        tensors, ceiling, second = _path_from(first, weights)
        if second is None or outputs.intersection(tensors) or tensors[-1] not in spreads:
            continue
        kernel = weights.constant(second.input[1])
        reach = spreads[tensors[-1]].reach()
        is_depthwise = kernel.shape[1] == 1
        if len(reach) != kernel.shape[0 if is_depthwise else 1] or not 0 < reach.max() < np.inf:
            continue
        # Between two dense convolutions, the weights lose more than the tensor gains.
        if not is_depthwise and weights.constant(first.input[1]).shape[1] > 1:
            continue
        # Just short of the ceiling, which no rounding may then pass.
        aim = 0.999 * min(reach.max(), ceiling)
        gains = np.clip(aim / np.maximum(reach, 1e-30), 1, _MOST_GAIN)
        # A dense convolution has one scale for all the channels that it sums, so its weights take
        # half of the imbalance.
        gains = gains if is_depthwise else np.sqrt(gains)
        _shift(weights, first, second, gains)
        for name in tensors:
            spreads[name].scale(gains)
        pairs.append(Pair(first.name, second.name, tensors, gains))
    return pairs


def keep_for(graph: GraphProto, pairs: list[Pair], quantised: Collection[str]) -> dict[str, str]:
    """Undoes each pair that stays in float, since a lifted channel meets a ReLU6's ceiling sooner.

    The tensors of the others get new names, which it returns: `compare` pairs layers by name, and
    these no longer hold the original's values.
    """
    weights, nodes = Weights(graph), {node.name: node for node in graph.node}
    names: dict[str, str] = {}
    for pair in pairs:
        if pair.first in quantised or pair.second in quantised:
            names |= {name: f"{name}_equalised" for name in pair.tensors}
        else:
            _shift(weights, nodes[pair.first], nodes[pair.second], 1 / pair.gains)
    for node in graph.node:
        for ends in (node.input, node.output):
            ends[:] = [names.get(name, name) for name in ends]
    for value in graph.value_info:
        value.name = names.get(value.name, value.name)
    return names


def _shift(weights: Weights, first: NodeProto, second: NodeProto, gains: Any) -> None:
    for name in first.input[1:]:
        values = weights.constant(name)
        weights.replace(name, values * gains.reshape(-1, *[1] * (values.ndim - 1)))
    kernel = weights.constant(second.input[1])
    by_input = gains.reshape((-1, 1, 1, 1) if kernel.shape[1] == 1 else (1, -1, 1, 1))
    weights.replace(second.input[1], kernel / by_input)


def _path_from(first: NodeProto, weights: Weights) -> tuple[list[str], float, NodeProto | None]:
    """The tensors up to the next convolution, their ceiling, and that one if it is alone."""
    tensors, ceiling = [first.output[0]], np.inf
    while len(readers := weights.readers[tensors[-1]]) == 1:
        [node] = readers
        if weights.is_plain_convolution(node):
            return tensors, ceiling, node
        if node.op_type == "Clip" and len(node.input) == 3:
            floor, top = map(weights.constant, node.input[1:])
            if floor != 0 or top is None:
                break
            ceiling = float(top)
        elif node.op_type not in ("Relu", "LeakyRelu", "MaxPool"):
            break
        tensors.append(node.output[0])
    return tensors, ceiling, None
