"""Tells ONNX Runtime's quantiser which tensors have 16 bits, where an NPU has no floats."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import QuantType
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

from foveal._quantize.layers import WEIGHTED, Weights, clip_bounds
from foveal._quantize.ranges import Ranges

Overrides = dict[str, list[dict[str, Any]]]

# With 16 bits it costs nothing, and a later image may go beyond those that set the range.
_HEADROOM = 2
_FIXED_RANGE = {"Sigmoid", "Tanh", "Softmax"}


def settings_for_qnn(
    model: onnx.ModelProto, wide: Collection[str], ranges: Ranges, given: Overrides
) -> tuple[list[str], dict[str, Any]]:
    """The types of operator to quantise, and the quantiser's extra options."""
    overrides = {**_for_constants(model.graph, wide), **_for_tensors(model.graph, wide, ranges)}
    config = get_qnn_qdq_config(
        model,
        None,
        weight_type=QuantType.QInt8,
        per_channel=True,
        init_overrides=overrides | given,
        add_qtype_converts=False,
    )
    return config.op_types_to_quantize, config.extra_options


def _for_tensors(graph: onnx.GraphProto, wide: Collection[str], ranges: Ranges) -> Overrides:
    """Each has the bits of the node that makes it, and is converted for readers with others."""
    weights = Weights(graph)
    readers = weights.readers
    makers = {output: node for node in graph.node for output in node.output}
    overrides: Overrides = {}
    for name, (low, high) in ranges.items():
        maker = makers.get(name)
        is_wide = any(node.name in wide for node in ([maker] if maker else readers[name]))
        kinds: list[dict[str, Any]] = [
            {"quant_type": QuantType.QUInt8},
            {"quant_type": QuantType.QUInt16},
        ]
        if not maker or maker.op_type not in _FIXED_RANGE:
            floor, top = -np.inf, np.inf
            if maker and maker.op_type == "Clip":  # It becomes its range.
                floor, top = clip_bounds(maker, weights)
            kinds[0] |= _between(low, high)
            kinds[1] |= _between(
                max(_HEADROOM * min(low, 0), floor), min(_HEADROOM * max(high, 0), top)
            )
        own, other = reversed(kinds) if is_wide else kinds
        if others := {node.name for node in readers[name] if (node.name in wide) != is_wide}:
            own["convert"] = {**other, "recv_nodes": others}
        if is_wide or others:
            overrides[name] = [own]
    return overrides


def _between(low: float, high: float) -> dict[str, Any]:
    return {"rmin": np.float32(low), "rmax": np.float32(high)}


def _for_constants(graph: onnx.GraphProto, wide: Collection[str]) -> Overrides:
    """An operator's two operands must have the same bits, so a wide one gets its own copies."""
    floats = {one.name: one for one in graph.initializer if one.data_type == one.FLOAT}
    overrides: Overrides = {}
    for node in graph.node:
        if node.name not in wide or node.op_type in (*WEIGHTED, "Clip") or "Norm" in node.op_type:
            continue
        for index, name in enumerate(node.input):
            if name in floats:
                copy = graph.initializer.add()
                copy.CopyFrom(floats[name])
                node.input[index] = copy.name = f"{name}_in_16_bits"
                if copy.name in overrides:
                    del graph.initializer[-1]
                overrides[copy.name] = [{"quant_type": QuantType.QUInt16}]
    return overrides
