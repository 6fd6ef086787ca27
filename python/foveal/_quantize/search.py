"""Finds the layers that int8 harms most, and how many of them must stay wider."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from foveal import tools
from foveal._files import settled
from foveal._quantize.layers import WEIGHTED
from foveal._quantize.plan import Show
from foveal.pipeline import Pipeline
from foveal.recipe import Recipe

# The fewest and the most images that a mix of layers is judged on, and that one layer is.
_JUDGED_ON = (16, 96)
_RANKED_ON = (4, 12)
# About so many mixes are tried.
_TRIALS = 12
# The search's images have set the ranges too, so others will do a little worse.
_AIM = 0.9

#: The model with these nodes in int8, by the calibration of this name.
Convert = Callable[[Collection[str], str], onnx.ModelProto]


class Clock:
    """The time that is left, which a progress bar follows."""

    def __init__(self, seconds: float, show: Show) -> None:
        self._end = time.monotonic() + seconds
        self.show = show

    def left(self) -> float:
        return self._end - time.monotonic()


@dataclass(frozen=True)
class Trial:
    loss: float
    holds: bool
    seconds: float


@dataclass(frozen=True)
class Found:
    #: The most harmful first.
    kept: list[list[str]]
    calibration: str
    is_cut_short: bool = False

    def names(self, graph: onnx.GraphProto) -> list[str]:
        """Of each kept layer, that of its weighted operator."""
        weighted = {node.name for node in graph.node if node.op_type in WEIGHTED}
        return [min(layer, key=lambda name: name not in weighted) for layer in self.kept]


class Judge:
    """Compares models with the recipe's own, whose answers on some images it saves once."""

    def __init__(self, recipe: Recipe, images: list[Path], folder: Path) -> None:
        self._answers, self._model = folder / "answers", folder / "tried.onnx"
        tools.dump(recipe, images, self._answers)
        self._recipe = settled(recipe).set("model.path", self._model)

    def __call__(
        self, make: Callable[[], onnx.ModelProto], max_loss: float, min_agreeing: float
    ) -> Trial:
        begun = time.monotonic()
        onnx.save(make(), self._model)
        found = tools.compare(
            self._answers,
            self._recipe,
            precision="int8",
            min_agreeing=min_agreeing,
            layer_images=0,
        )
        # Where nothing is found on either side, only the outputs tell the layers apart.
        loss = found["relative"] if found["loss"] is None else found["loss"]
        loss = 1 if loss is None else loss
        return Trial(loss, found["pass"] and loss <= max_loss, time.monotonic() - begun)


@dataclass(frozen=True)
class Search:
    #: Without its fallbacks.
    recipe: Recipe
    #: The most telling first.
    images: list[Path]
    layers: list[list[str]]
    convert: Convert
    #: The first is the default.
    calibrations: Sequence[str]
    max_loss: float
    clock: Clock
    scratch: Path
    #: The share of the images whose answers must be the same.
    min_agreeing: float = 0.8

    def run(self) -> Found:
        if self.max_loss >= 1 or not self.layers:
            return Found([], self.calibrations[0])
        judge = self._judge_for("mixes", _TRIALS, self.clock.left() / 4, _JUDGED_ON)
        calibration, trial = self._best_calibration(judge, self.layers)
        if trial.holds or len(self.layers) == 1:
            return Found([], calibration)
        if self.clock.left() < 3 * trial.seconds:
            return Found([], calibration, is_cut_short=True)

        harms = self._harms(calibration, self.clock.left() / 2)
        order = sorted(range(len(harms)), key=lambda index: -harms[index])
        ranked = [self.layers[index] for index in order]
        # Those that break the limit on their own would hide how the calibrations differ.
        too_few = min(sum(harm > self.max_loss for harm in harms), len(ranked) - 1)
        if too_few:
            calibration, trial = self._best_calibration(judge, ranked[too_few:])
        enough = too_few if trial.holds else len(ranked) - 1
        while enough - too_few > max(1, len(ranked) // 50):
            if self.clock.left() < trial.seconds:
                return Found(ranked[:enough], calibration, is_cut_short=True)
            self.clock.show("choosing layers", 1 - math.log(enough - too_few, len(ranked)))
            count = (too_few + enough) // 2
            trial = self._try(judge, ranked[count:], calibration)
            too_few, enough = (too_few, count) if trial.holds else (count, enough)
        return Found(ranked[:enough], calibration)

    def _judge_for(self, name: str, trials: int, seconds: float, counts: tuple[int, int]) -> Judge:
        """With as many images as the time allows, since each makes a trial less noisy."""
        pipeline = Pipeline(self.recipe)
        begun = time.monotonic()
        pipeline(self.images[0])
        affordable = int(seconds / trials / (time.monotonic() - begun))
        count = min(max(affordable, counts[0]), counts[1])
        return Judge(self.recipe, self.images[:count], self.scratch / name)

    def _try(self, judge: Judge, layers: list[list[str]], calibration: str) -> Trial:
        nodes = [node for layer in layers for node in layer]
        return judge(
            lambda: self.convert(nodes, calibration), _AIM * self.max_loss, self.min_agreeing
        )

    def _best_calibration(self, judge: Judge, layers: list[list[str]]) -> tuple[str, Trial]:
        tried: list[tuple[str, Trial]] = []
        for calibration in self.calibrations:
            self.clock.show("trying int8", len(tried) / len(self.calibrations))
            trial = self._try(judge, layers, calibration)
            tried.append((calibration, trial))
            if trial.holds or self.clock.left() < trial.seconds:
                break
        return min(tried, key=lambda pair: (not pair[1].holds, pair[1].loss))

    def _harms(self, calibration: str, seconds: float) -> list[float]:
        """The loss with each layer alone in int8. Where time is short, neighbours share a trial."""
        judge = self._judge_for("layers", len(self.layers), seconds / 2, _RANKED_ON)
        end = time.monotonic() + seconds
        harms: list[float] = []
        count = 1
        while group := self.layers[len(harms) : len(harms) + count]:
            self.clock.show("measuring each layer's harm", len(harms) / len(self.layers))
            trial = self._try(judge, group, calibration)
            # Rounding errors add up as squares do.
            harms += [trial.loss / math.sqrt(len(group))] * len(group)
            affordable = max((end - time.monotonic()) / trial.seconds, 1)
            count = math.ceil((len(self.layers) - len(harms)) / affordable)
        return harms
