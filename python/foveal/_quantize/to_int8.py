"""Static quantisation to QDQ form, calibrated through the recipe's preprocessing."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.quant_utils import add_pre_process_metadata

from foveal._quantize.plan import Plan
from foveal.pipeline import Preprocessor


class Feed:
    """Prepares each image as the calibrator asks for it, so that only one is in memory."""

    def __init__(
        self,
        model: onnx.ModelProto,
        preprocessor: Preprocessor,
        images: list[Path],
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._input = model.graph.input[0]
        self._preprocessor = preprocessor
        self._images = images
        self._progress = progress
        self.set_range(0, len(images))

    def __len__(self) -> int:
        return len(self._images)

    def set_range(self, start_index: int, end_index: int) -> None:
        self._waiting = iter(range(start_index, end_index))

    def get_next(self) -> dict[str, Any] | None:
        if (index := next(self._waiting, None)) is None:
            return None
        tensor = self._preprocessor(self._images[index])
        if self._progress:
            self._progress(index + 1, len(self))
        axes = self._input.type.tensor_type.shape.dim
        if len(axes) == 4 and axes[0].dim_value > 1:
            tensor = np.repeat(tensor, axes[0].dim_value, axis=0)
        return {self._input.name: tensor[0] if len(axes) == 3 else tensor}


def convert(
    model: onnx.ModelProto, kept: list[str], feed: Feed, plan: Plan, scratch: Path
) -> onnx.ModelProto:
    add_pre_process_metadata(model)
    onnx.save(model, scratch / "float.onnx")
    is_average = plan.calibration == "average"
    methods = quantization.CalibrationMethod
    # The calibrator prints as it goes.
    with contextlib.redirect_stdout(io.StringIO()):
        quantization.quantize_static(
            scratch / "float.onnx",
            scratch / "int8.onnx",
            feed,
            per_channel=not plan.per_tensor,
            reduce_range=plan.weight_bits == 7,
            nodes_to_exclude=kept,
            calibrate_method=(
                methods.Percentile if plan.calibration == "percentile" else methods.MinMax
            ),
            extra_options={
                "ActivationSymmetric": plan.symmetric,
                "CalibPercentile": plan.percentile or 99.999,
                "CalibMovingAverage": is_average,
                # Otherwise a histogram is made only once every image's layers are in memory. An
                # average keeps two numbers for each, and is a true mean only if taken at once.
                "CalibStridedMinMax": None if is_average else 1,
            },
        )
    return onnx.load(scratch / "int8.onnx")
