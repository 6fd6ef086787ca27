"""A float model with the ranges of its tensors, from which any mix of int8 and f32 is made."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from foveal._quantize import equalising, ranges, rounding, statistics, to_int8
from foveal._quantize.plan import Plan
from foveal._quantize.search import Clock
from foveal.pipeline import Preprocessor
from foveal.recipe import Recipe

_SHARE_OF_TIME = 0.25
# However short the time is.
_FEWEST_IMAGES = 8


class Calibrated:
    def __init__(
        self,
        model: onnx.ModelProto,
        recipe: Recipe,
        images: list[Path],
        plan: Plan,
        form: to_int8.Form,
        clock: Clock,
        scratch: Path,
    ) -> None:
        self._model = onnx.shape_inference.infer_shapes(model)
        self._plan, self._form = plan, form
        self._preprocessor = Preprocessor(recipe)
        #: Those that there was time for.
        self.images: list[Path] = []
        self._spreads = statistics.measure(self._model, self._feeds_in_time(images, clock))
        self._rounded: dict[str, rounding.Rounded] = {}
        if form.is_ours and not plan.per_tensor:
            clock.show("rounding weights", 0)
            equalising.equalise(self._model.graph, self._spreads)
            self._rounded = rounding.round_convolutions(
                self._model.graph, self._spreads, avoids_overflow=plan.weight_bits == 7
            )
        names = ("minmax", "average") if plan.calibration == "auto" else (plan.calibration,)
        #: By the calibration's name.
        self.ranges = {name: self._ranges_by(name, scratch) for name in names}

    def convert(self, nodes: Collection[str], calibration: str) -> onnx.ModelProto:
        bounds = self.ranges[calibration]
        return to_int8.convert(self._model, nodes, bounds, self._rounded, self._form, self._plan)

    def _ranges_by(self, calibration: str, scratch: Path) -> ranges.Ranges:
        found = ranges.from_spreads(self._spreads, calibration)
        if calibration == "percentile":
            feeds, share = map(self._feed, self.images), self._plan.percentile or 99.999
            found |= ranges.by_percentile(self._model, feeds, share, scratch)
        return ranges.without_dead_ends(found, self._model.graph) if self._form.is_ours else found

    def _feeds_in_time(self, images: list[Path], clock: Clock) -> Iterator[dict[str, Any]]:
        reserve = (1 - _SHARE_OF_TIME) * clock.left()
        # In this order, the first few are spread over all of them too.
        for index in sorted(range(len(images)), key=lambda index: f"{index:032b}"[::-1]):
            if clock.left() < reserve and len(self.images) >= _FEWEST_IMAGES:
                return
            clock.show("calibrating", len(self.images) / len(images))
            self.images.append(images[index])
            yield self._feed(images[index])

    def _feed(self, image: Path) -> dict[str, Any]:
        given = self._model.graph.input[0]
        tensor = self._preprocessor(image)
        axes = given.type.tensor_type.shape.dim
        if len(axes) == 4 and axes[0].dim_value > 1:
            tensor = np.repeat(tensor, axes[0].dim_value, axis=0)
        return {given.name: tensor[0] if len(axes) == 3 else tensor}
