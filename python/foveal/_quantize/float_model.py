"""Brings a float model into the form that the quantiser works best on."""

from __future__ import annotations

from pathlib import Path

import onnx
from onnx import TensorProto, helper, version_converter

from foveal._onnxruntime import import_onnxruntime
from foveal.errors import ModelError

# The first that has a scale for each channel, and the IR version that came with it.
_OPSET = 13
_IR_VERSION = 7
_QUANTISED = ("QuantizeLinear", "DequantizeLinear", "QLinear", "Integer")


def load(path: Path) -> onnx.ModelProto:
    model = onnx.load(path, format="protobuf")
    if any(note.key == "foveal.baked" for note in model.metadata_props):
        raise ModelError(f"{path} is baked; quantise the original, and bake the result")
    require_f32(model, path)
    return model


def require_f32(model: onnx.ModelProto, path: Path) -> None:
    if any(word in node.op_type for node in model.graph.node for word in _QUANTISED):
        raise ModelError(f"{path} is quantised already; start from the f32 model")
    if any(weight.data_type == TensorProto.FLOAT16 for weight in model.graph.initializer):
        raise ModelError(f"{path} is in f16 already; start from the f32 model")


def prepare(model: onnx.ModelProto, scratch: Path) -> onnx.ModelProto:
    """The same function, with constants and batch normalisation folded and each node named."""
    _fix_weights(model)
    model = _folded(_upgraded(model), scratch)
    names: set[str] = set()
    for node in model.graph.node:
        node.name = node.name or node.output[0]
        while node.name in names:
            node.name += "_"
        names.add(node.name)
    return model


def _fix_weights(model: onnx.ModelProto) -> None:
    """A weight that is also an input may be replaced by the caller, so nothing would fold it."""
    weights = {weight.name for weight in model.graph.initializer}
    for value in [value for value in model.graph.input if value.name in weights]:
        model.graph.input.remove(value)
    model.ir_version = max(model.ir_version, _IR_VERSION)


def _upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    opset = next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    if opset >= _OPSET:
        return model
    upgraded = version_converter.convert_version(model, _OPSET)
    helper.set_model_props(upgraded, {each.key: each.value for each in model.metadata_props})
    # Opset 11 changed where Resize takes its samples, and the converter leaves that unsaid.
    old_ways = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for node in upgraded.graph.node:
        if opset < 11 and node.op_type == "Resize":
            for attribute in [each for each in node.attribute if each.name in old_ways]:
                node.attribute.remove(attribute)
            node.attribute.extend(helper.make_attribute(*pair) for pair in old_ways.items())
    return upgraded


def _folded(model: onnx.ModelProto, scratch: Path) -> onnx.ModelProto:
    """The basic level rewrites a graph into standard operators only."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(scratch / "folded.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    folded = onnx.load(options.optimized_model_filepath)
    # ONNX Runtime lists all its own domains, which other tools would refuse.
    domains = {"", "ai.onnx", *(node.domain for node in folded.graph.node)}
    for opset in [each for each in folded.opset_import if each.domain not in domains]:
        folded.opset_import.remove(opset)
    return folded
