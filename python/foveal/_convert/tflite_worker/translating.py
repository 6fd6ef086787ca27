"""From ONNX to an f32 TFLite model that takes NHWC, and has the original's outputs."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import onnx2tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from interpreting import Model


def run(source: str, output: str, example: str, any_layout: bool) -> dict[str, Any]:
    """`example` holds an input and its outputs, which the new model must give too."""
    onnx2tf.convert(
        source,
        output_folder_path="translated",
        tflite_backend="flatbuffer_direct",
        # The model is folded already, and its names tell what to hold back.
        not_use_onnxsim=True,
        not_use_opname_auto_generate=True,
        verbosity="warn",
    )
    translated = f"translated/{Path(source).stem}_float32.tflite"
    model = flatbuffer_utils.read_model(translated)
    graph = model.subgraphs[0]
    planes, *wanted = np.load(example).values()
    loaded = Model(translated)
    values = loaded.run(planes, {tensor.name.decode() for tensor in graph.tensors})
    _fix_shapes(graph, values, loaded.run(np.zeros_like(planes), values))
    for number, (name, expected) in enumerate(zip(loaded.outputs, wanted, strict=True)):
        axes = _axes_to_restore(name, values[name], expected)
        if list(axes) != sorted(axes) and not any_layout:
            _transpose_output(model, number, axes)
    flatbuffer_utils.write_model(model, output)
    made = [index for operator in graph.operators for index in operator.outputs]
    return {"tensors": [graph.tensors[index].name.decode() for index in made]}


def _fix_shapes(graph: Any, values: dict[str, Any], others: dict[str, Any]) -> None:
    """onnx2tf leaves many open, which Vela refuses. One that differs between two runs stays so."""
    for tensor in graph.tensors:
        name = tensor.name.decode()
        if name in values and values[name].shape == others[name].shape:
            tensor.shape, tensor.shapeSignature = list(values[name].shape), None


def _axes_to_restore(name: str, made: Any, wanted: Any) -> tuple[int, ...]:
    """onnx2tf moves the axes of an output that it takes for an image or a sequence."""
    slack = 1e-3 * max(float(np.abs(wanted).max(initial=0)), 1e-3)
    for axes in itertools.permutations(range(made.ndim)):
        moved = made.transpose(axes)
        if moved.shape == wanted.shape and np.allclose(moved, wanted, rtol=1e-2, atol=slack):
            return axes
    raise ValueError(f"its f32 model gives other values than the original in the output {name!r}")


def _transpose_output(model: Any, number: int, axes: tuple[int, ...]) -> None:
    graph = model.subgraphs[0]

    def add_tensor(name: bytes, kind: int, shape: list[int], data: Any = None) -> int:
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = data
        graph.tensors.append(schema.TensorT())
        tensor = graph.tensors[-1]
        tensor.name, tensor.type, tensor.shape = name, kind, shape
        tensor.buffer = len(model.buffers) - 1
        return len(graph.tensors) - 1

    source = graph.outputs[number]
    moved = graph.tensors[source]
    name, moved.name = moved.name, moved.name + b"_moved"
    order = np.array(axes, np.int32).view(np.uint8)
    model.operatorCodes.append(schema.OperatorCodeT())
    code = model.operatorCodes[-1]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.TRANSPOSE
    graph.operators.append(schema.OperatorT())
    operator = graph.operators[-1]
    operator.opcodeIndex = len(model.operatorCodes) - 1
    operator.inputs = [
        source,
        add_tensor(name + b"_axes", schema.TensorType.INT32, [len(axes)], order),
    ]
    operator.outputs = [add_tensor(name, moved.type, [moved.shape[axis] for axis in axes])]
    graph.outputs = [operator.outputs[0] if one == source else one for one in graph.outputs]
    for entry in model.signatureDefs[0].outputs:
        if entry.tensorIndex == source:
            entry.tensorIndex = operator.outputs[0]
