"""From an f32 TFLite model to one with int8 weights and an int8 input."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Container, Iterable
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import BuiltinOperator
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import Quantizer, qtyping
from interpreting import Model

_LIKE_RELU = (BuiltinOperator.LEAKY_RELU, BuiltinOperator.RELU6, BuiltinOperator.RELU_0_TO_1)
# In int16 this costs one bit, and keeps new images from being clipped.
_HEADROOM = 2


def run(
    source: str,
    output: str,
    output_names: list[str],
    samples: list[str],
    mean: list[float],
    std: list[float],
    precisions: dict[str, str],
) -> dict[str, Any]:
    """`precisions` has int8, int16 or f32 for each tensor that an operator makes, by name."""

    def normalised(pixels: Any) -> Any:
        return np.float32((pixels - np.reshape(mean, (-1, 1, 1))) / np.reshape(std, (-1, 1, 1)))

    in_f32 = Model(source)
    ranges = _ranges(in_f32, (normalised(np.load(file)) for file in samples), precisions)
    # Beside int8 layers, an int8 copy of the tensor would get the wider range too.
    if "int8" not in precisions.values():
        ranges = {name: (_HEADROOM * a, _HEADROOM * b) for name, (a, b) in ranges.items()}
    # With all that a pixel can be as the input's range, each level keeps a value of its own.
    ends = normalised(np.array([0, 255]).reshape(1, 1, 1, 2))
    ranges[in_f32.input] = ends.min(), ends.max()
    bounds = {name: {"min": np.array(a), "max": np.array(b)} for name, (a, b) in ranges.items()}

    model = flatbuffer_utils.read_model(source)
    codes = _disguise_activations(model)
    flatbuffer_utils.write_model(model, "disguised.tflite")
    quantiser = _quantiser("disguised.tflite", precisions, in_f32.outputs)
    model = flatbuffer_utils.read_model_from_bytearray(quantiser.quantize(bounds).quantized_model)
    for index, code in codes.items():
        model.operatorCodes[index] = code
    _rename_outputs(model.subgraphs[0], output_names)
    flatbuffer_utils.write_model(model, output)
    return {}


def _ranges(model: Model, inputs: Iterable[Any], wanted: Container[str]) -> dict[str, Any]:
    """The quantiser's own calibration takes a moving average, which favours the first image."""
    ranges: dict[str, tuple[float, float]] = {}
    for planes in inputs:
        for name, values in model.run(planes, wanted).items():
            if values.dtype.kind == "f" and values.size:
                low, high = ranges.get(name, (math.inf, -math.inf))
                ranges[name] = min(low, values.min()), max(high, values.max())
    return ranges


def _quantiser(source: str, precisions: dict[str, str], outputs: list[str]) -> Any:
    quantiser = Quantizer(source)
    kinds = qtyping.TFLOperationName
    for precision, bits in (("int8", 8), ("int16", 16)):
        if names := [re.escape(name) for name, own in precisions.items() if own == precision]:
            scope = f"^({'|'.join(names)});"
            quantiser.add_static_config(scope, kinds.ALL_SUPPORTED, bits, weight_num_bits=8)
    quantiser.add_static_config(".*", kinds.INPUT, 8, weight_num_bits=8)
    if all(precisions.get(name) == "int8" for name in outputs):
        quantiser.add_static_config(".*", kinds.OUTPUT, 8, weight_num_bits=8)
    else:
        quantiser.update_quantization_recipe(".*", kinds.OUTPUT, algorithm_key="no_quantize")
    return quantiser


def _disguise_activations(model: Any) -> dict[int, Any]:
    """Returns the operator codes that it has replaced, by index.

    The quantiser would leave these in f32, and so on the CPU after every layer. It treats a RELU
    as they need, and their ranges were taken from the real ones.
    """
    replaced = {}
    for index, code in enumerate(model.operatorCodes):
        if code.builtinCode in _LIKE_RELU:
            replaced[index] = copy.copy(code)
            code.builtinCode = code.deprecatedBuiltinCode = BuiltinOperator.RELU
    return replaced


def _rename_outputs(graph: Any, names: list[str]) -> None:
    """A recipe and a later stage know them by name, which both tools may have changed."""
    for index, name in zip(graph.outputs, map(str.encode, names), strict=True):
        for tensor in graph.tensors:
            if tensor.name == name:
                tensor.name += b"_inner"
        graph.tensors[index].name = name
