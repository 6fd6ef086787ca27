"""Chooses the operators that stay in f32."""

from __future__ import annotations

import math
from fnmatch import fnmatchcase

from onnx import GraphProto, NodeProto

from foveal._quantize.layers import WEIGHTED, readers_of
from foveal._quantize.plan import Plan
from foveal.errors import ArgumentError

_ACTIVATIONS = {"Relu", "Clip", "LeakyRelu", "PRelu", "Sigmoid", "HardSigmoid", "HardSwish"}
# A detector's last layers are far below this share of the weights, and a classifier's may be half.
_LIGHT_SHARE = 0.1


def kept_in_float(graph: GraphProto, plan: Plan) -> list[str]:
    """The names of the nodes, in the graph's order."""
    decoding, last_layers = find_head(graph)
    kept = decoding if plan.head != "none" else []
    if plan.head == "convolutions" or (plan.head == "auto" and _are_light(graph, last_layers)):
        kept += last_layers
    chosen = [node for node in graph.node if node.op_type in WEIGHTED][: plan.keep_first]
    for pattern in plan.keep:
        chosen += _matching(graph, pattern)
    names = {node.name for node in kept + chosen + _activations_of(graph, chosen)}
    if all(node.name in names for node in graph.node):
        raise ArgumentError("--head and --keep leave no operator to convert")
    return [node.name for node in graph.node if node.name in names]


def has_narrow_stem(graph: GraphProto) -> bool:
    """On a CPU, ONNX Runtime takes longer to gather such a layer's pixels than int8 saves."""
    shapes = {weight.name: weight.dims for weight in graph.initializer}
    layers = [node for node in graph.node if node.op_type in WEIGHTED]
    kernel = shapes.get(layers[0].input[1], []) if len(layers) > 1 else []
    return len(kernel) == 4 and kernel[0] < 32 and kernel[1] <= 4


def find_head(graph: GraphProto) -> tuple[list[NodeProto], list[NodeProto]]:
    """All that lies between the last weighted layers and the outputs, and those layers.

    A detector joins boxes in pixels to scores below 1 there, and no one scale suits both.
    """
    maker = {output: node for node in graph.node for output in node.output}
    weights = {weight.name for weight in graph.initializer}

    def is_expectation(node: NodeProto) -> bool:
        """YOLOv8 and its kin turn a softmax into a distance with a fixed convolution."""
        source = maker.get(node.input[0])
        while source and source.op_type in ("Transpose", "Reshape"):
            source = maker.get(source.input[0])
        return source is not None and source.op_type == "Softmax" and node.input[1] in weights

    decoding: list[NodeProto] = []
    last_layers: list[NodeProto] = []
    unvisited = dict(maker)
    wanted = [output.name for output in graph.output]
    while wanted:
        if (node := unvisited.pop(wanted.pop(), None)) is None:
            continue
        if node.op_type in WEIGHTED and not is_expectation(node):
            last_layers.append(node)
        else:
            decoding.append(node)
            wanted += node.input if node.op_type != "Shape" else []
    return decoding, last_layers


def _are_light(graph: GraphProto, layers: list[NodeProto]) -> bool:
    sizes = {weight.name: math.prod(weight.dims) for weight in graph.initializer}
    held = sum(sizes.get(name, 0) for node in layers for name in node.input)
    return held < _LIGHT_SHARE * sum(sizes.values())


def _matching(graph: GraphProto, pattern: str) -> list[NodeProto]:
    def matches(node: NodeProto) -> bool:
        names = (node.name, node.op_type, *node.output)
        return any(name == pattern or fnmatchcase(name, pattern) for name in names)

    if found := [node for node in graph.node if matches(node)]:
        return found
    raise ArgumentError(
        f"--keep {pattern!r} matches no operator's name, type or output; "
        f"the names are like {graph.node[0].name!r}"
    )


def _activations_of(graph: GraphProto, layers: list[NodeProto]) -> list[NodeProto]:
    """A layer's output would be rounded all the same if these were quantised."""
    readers = readers_of(graph)
    found = []
    for layer in layers:
        after = readers[layer.output[0]]
        activations = [node for node in after if node.op_type in _ACTIVATIONS]
        # SiLU is exported as x * sigmoid(x).
        gates = {node.output[0] for node in activations}
        found += activations
        found += [node for node in after if node.op_type == "Mul" and gates & set(node.input)]
    return found
