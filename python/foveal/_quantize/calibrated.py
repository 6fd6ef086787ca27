"""A float model with the ranges of its tensors, from which any mix of int8 and f32 is made."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from foveal import _core
from foveal._quantize import equalising, ranges, rounding, statistics, to_int8
from foveal._quantize.plan import Plan
from foveal._quantize.sampling import Sample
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
        sample: Sample,
        plan: Plan,
        form: to_int8.Form,
        clock: Clock,
        scratch: Path,
    ) -> None:
        self._model = onnx.shape_inference.infer_shapes(model)
        self._plan, self._form = plan, form
        self._preprocessor = Preprocessor(recipe)
        self._original = _core.Original(recipe._native) if len(model.graph.input) > 1 else None
        #: Those that there was time for.
        self.images: list[Path] = []
        self._spreads = statistics.measure(self._model, self._feeds_in_time(sample, clock))
        self._pairs: list[equalising.Pair] = []
        self._rounded: dict[str, rounding.Rounded] = {}
        if form.is_ours and not plan.per_tensor:
            clock.show("rounding weights", 0)
            self._pairs = equalising.equalise(self._model.graph, self._spreads)
            self._rounded = rounding.round_convolutions(
                self._model.graph, self._spreads, avoids_overflow=plan.weight_bits == 7
            )
        # An average would clip the rare, strong responses that defects are.
        automatic = ["minmax"] if sample.has_verdicts else ["minmax", "average"]
        names = automatic if plan.calibration == "auto" else [plan.calibration]
        #: By the calibration's name.
        self.ranges = {name: self._ranges_by(name, scratch) for name in names}

    def unbounded_nodes(self) -> set[str]:
        """Those that meet a NaN or an infinity, which no integer holds."""
        tensors = {name for name, spread in self._spreads.items() if not spread.is_finite()}
        nodes = self._model.graph.node
        return {node.name for node in nodes if tensors.intersection([*node.input, *node.output])}

    def convert(
        self, nodes: Collection[str], calibration: str, wide: Collection[str] = ()
    ) -> onnx.ModelProto:
        """Those of `nodes` that are `wide` compute in 16 bits, if the form mixes the two."""
        copy = onnx.ModelProto()
        copy.CopyFrom(self._model)
        names = equalising.keep_for(copy.graph, self._pairs, nodes)
        bounds = {names.get(name, name): ends for name, ends in self.ranges[calibration].items()}
        return to_int8.convert(copy, nodes, bounds, self._rounded, self._form, self._plan, wide)

    def _ranges_by(self, calibration: str, scratch: Path) -> ranges.Ranges:
        found = ranges.from_spreads(self._spreads, calibration)
        if calibration == "percentile":
            feeds, share = map(self._feed, self.images), self._plan.percentile or 99.999
            found |= ranges.by_percentile(self._model, feeds, share, scratch)
        return ranges.without_dead_ends(found, self._model.graph) if self._form.is_ours else found

    def _feeds_in_time(self, sample: Sample, clock: Clock) -> Iterator[dict[str, Any]]:
        reserve = (1 - _SHARE_OF_TIME) * clock.left()
        for done, image in enumerate(sample.calibrating):
            if clock.left() < reserve and done >= max(_FEWEST_IMAGES, sample.essential):
                return
            clock.show("calibrating", done / len(sample.calibrating))
            self.images.append(image)
            yield self._feed(image)

    def _feed(self, image: Path) -> dict[str, Any]:
        further = {}
        if self._original:
            height, width = _core.read_image(image).shape[:2]
            further = self._original.further_inputs((width, height))
        given = next(one for one in self._model.graph.input if one.name not in further)
        tensor = self._preprocessor(image)
        axes = given.type.tensor_type.shape.dim
        if len(axes) == 4 and axes[0].dim_value > 1:
            tensor = np.repeat(tensor, axes[0].dim_value, axis=0)
        return {given.name: tensor[0] if len(axes) == 3 else tensor, **further}
