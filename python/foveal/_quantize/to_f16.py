"""Half precision inside, with the inputs and outputs as they were."""

from __future__ import annotations

import onnx
from onnx import NodeProto, TensorProto
from onnxruntime.quantization.onnx_model import ONNXModel
from onnxruntime.transformers.float16 import convert_float_to_float16


def convert(model: onnx.ModelProto, kept: list[str]) -> onnx.ModelProto:
    own = {node.name for node in model.graph.node}
    half: onnx.ModelProto = convert_float_to_float16(
        model, keep_io_types=True, node_block_list=kept
    )
    _remove_round_trips(half.graph, own)
    ONNXModel(half).topological_sort()
    return half


def _remove_round_trips(graph: onnx.GraphProto, own: set[str]) -> None:
    """The converter casts to f16 and back between two f32 nodes, which rounds what they pass."""

    def added_casts(to: int) -> list[NodeProto]:
        casts = [node for node in graph.node if node.op_type == "Cast" and node.name not in own]
        return [node for node in casts if node.attribute[0].i == to]

    narrowing = {node.output[0]: node for node in added_casts(TensorProto.FLOAT16)}
    trips = [node for node in added_casts(TensorProto.FLOAT) if node.input[0] in narrowing]
    outputs = {output.name for output in graph.output}
    renamed = {}
    for cast in trips:
        before, after = narrowing[cast.input[0]].input[0], cast.output[0]
        renamed.update({before: after} if after in outputs else {after: before})
        graph.node.remove(cast)
    for node in graph.node:
        for names in (node.input, node.output):
            once = [renamed.get(name, name) for name in names]
            names[:] = [renamed.get(name, name) for name in once]
    read = {name for node in graph.node for name in node.input}
    for cast in narrowing.values():
        if cast.output[0] not in read:
            graph.node.remove(cast)
    # Those of the tensors that are gone would be stale, and inference restores the rest.
    del graph.value_info[:]
