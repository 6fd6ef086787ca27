"""Static quantisation to QDQ form, by ONNX Runtime's quantiser, in the way that a runtime fuses."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.calibrate import TensorsData
from onnxruntime.quantization.quant_utils import add_infer_metadata
from onnxruntime.quantization.registry import QDQRegistry, QLinearOpsRegistry

from foveal._quantize import mixing
from foveal._quantize.layers import WEIGHTED, Weights, lasting_clips, readers_of
from foveal._quantize.plan import Plan
from foveal._quantize.ranges import Ranges
from foveal._quantize.rounding import Rounded


@dataclass(frozen=True)
class Form:
    """Which tensors are rounded."""

    types: Collection[str]
    #: Otherwise only an operator's inputs are.
    rounds_outputs: bool
    #: Otherwise it only stands for what a maker's compiler will do, and so improves nothing.
    is_ours: bool = True
    #: Every type is rounded, to 8 or to 16 bits, by QNN's rules.
    is_mixed: bool = False


#: An integer operator takes and gives integers, as in ONNX Runtime.
THROUGHOUT = Form(frozenset({*QDQRegistry, *QLinearOpsRegistry}), rounds_outputs=True)
#: A convolution and its activation give floats, which whatever reads them rounds.
AT_INPUTS = Form(frozenset({*WEIGHTED, "Add", "MaxPool"}), rounds_outputs=False)
ON_AN_NPU = Form(THROUGHOUT.types, rounds_outputs=True, is_ours=False)
FOR_QNN = Form((), rounds_outputs=True, is_mixed=True)


def form_for(backend: str) -> Form:
    return AT_INPUTS if backend == "openvino" else THROUGHOUT


def convert(
    model: onnx.ModelProto,
    nodes: Collection[str],
    ranges: Ranges,
    rounded: dict[str, Rounded],
    form: Form,
    plan: Plan,
    wide: Collection[str] = (),
) -> onnx.ModelProto:
    """Puts these nodes in int8. It changes `model`, which has its tensors' types inferred."""
    add_infer_metadata(model)
    kinds = quantization.QuantType
    weights, zero = Weights(model.graph), np.array(0, np.int8)
    steps: dict[str, list[dict[str, Any]]] = {}
    for layer in (rounded[node] for node in nodes if node in rounded):
        for name, values in layer.weights.items():
            weights.replace(name, values)
        steps[layer.kernel] = [
            {"scale": np.array(step), "zero_point": zero} for step in layer.steps
        ]
        steps[layer.kernel][0] |= {"axis": 0, "quant_type": kinds.QInt8}
    types = list(form.types)
    options = {
        "TensorQuantOverrides": steps,
        "ActivationSymmetric": plan.symmetric,
        "OpTypesToExcludeOutputQuantization": [] if form.rounds_outputs else types,
    }
    if form.is_mixed:
        types, options = mixing.settings_for_qnn(model, wide, ranges, steps)
    bounds = {name: (np.float32(low), np.float32(high)) for name, (low, high) in ranges.items()}
    quantiser = quantization.QDQQuantizer(
        model,
        per_channel=not plan.per_tensor,
        reduce_range=plan.weight_bits == 7,
        weight_qType=kinds.QInt8,
        # x86 multiplies unsigned bytes by signed ones.
        activation_qType=kinds.QInt8 if plan.symmetric else kinds.QUInt8,
        tensors_range=TensorsData(quantization.CalibrationMethod.MinMax, bounds),
        nodes_to_quantize=None,
        nodes_to_exclude={node.name for node in model.graph.node}.difference(nodes)
        | lasting_clips(model.graph),
        op_types_to_quantize=types,
        extra_options=options,
    )
    quantiser.quantize_model()
    done: onnx.ModelProto = quantiser.model.model
    if form.rounds_outputs:
        _shield_kept_layers(done.graph, nodes)
    quantiser.model.topological_sort()
    return done


def _shield_kept_layers(graph: onnx.GraphProto, quantised: Collection[str]) -> None:
    """ONNX Runtime rounds the weights of a float layer between two quantised tensors by itself, and
    coarsely. The maximum of one tensor changes nothing, and hides that pattern."""
    readers = readers_of(graph)
    restored = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}

    def is_rounded(tensor: str) -> bool:
        return any(
            node.op_type == "QuantizeLinear"
            or (node.op_type in ("Relu", "Clip") and is_rounded(node.output[0]))
            for node in readers[tensor]
        )

    for node in [node for node in graph.node if node.op_type in WEIGHTED]:
        if node.name not in quantised and node.input[0] in restored and is_rounded(node.output[0]):
            name = f"{node.name}_in_float"
            graph.node.append(onnx.helper.make_node("Max", [node.input[0]], [name], name))
            node.input[0] = name
