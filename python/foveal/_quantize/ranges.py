"""The values that each tensor's 256 levels are to cover."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
from onnxruntime import quantization

from foveal._quantize.layers import readers_of
from foveal._quantize.statistics import Spread

Ranges = dict[str, tuple[float, float]]

# Below this input, the operator gives 0, or for a sigmoid less than a 256th of any useful range.
_DEAD_BELOW = {"Sigmoid": -8.0, "HardSwish": -3.0}


def from_spreads(spreads: dict[str, Spread], calibration: str) -> Ranges:
    choose = Spread.average if calibration == "average" else Spread.widest
    return {name: choose(spread) for name, spread in spreads.items() if spread.is_finite()}


def by_percentile(
    model: onnx.ModelProto, feeds: Iterable[dict[str, Any]], percentile: float, scratch: Path
) -> Ranges:
    onnx.save(model, scratch / "float.onnx")
    # The calibrator prints as it goes.
    with contextlib.redirect_stdout(io.StringIO()):
        calibrator = quantization.create_calibrator(
            scratch / "float.onnx",
            augmented_model_path=str(scratch / "exposed.onnx"),
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"percentile": percentile},
        )
        # Given all at once, it would keep every image's tensors in memory.
        for feed in feeds:
            calibrator.collect_data(SimpleNamespace(get_next=iter([feed, None]).__next__))
        found = calibrator.compute_data()
    return {name: (float(one.lowest), float(one.highest)) for name, one in found.items()}


def without_dead_ends(ranges: Ranges, graph: onnx.GraphProto) -> Ranges:
    """Spends no levels on the negative values that an activation flattens, which may be most."""
    outputs = {value.name for value in graph.output}
    trimmed = dict(ranges)
    for name, readers in readers_of(graph).items():
        gates = [node for node in readers if node.op_type in _DEAD_BELOW]
        if len(gates) != 1 or name not in ranges or name in outputs:
            continue
        # SiLU is exported as x * sigmoid(x).
        product = {name, gates[0].output[0]}
        others = [node for node in readers if node is not gates[0]]
        if all(node.op_type == "Mul" and set(node.input) == product for node in others):
            low, high = ranges[name]
            trimmed[name] = max(low, _DEAD_BELOW[gates[0].op_type]), max(high, 0)
    return trimmed
