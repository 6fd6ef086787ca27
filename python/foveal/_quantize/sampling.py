"""Which images calibrate an int8 model, and which judge it.

int8 clips each tensor to the range that it had on the first. A defect that none of them shows may
lie beyond that range, and then passes for a good part.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from foveal import _core
from foveal._files import spread
from foveal.errors import _warn
from foveal.pipeline import Pipeline
from foveal.recipe import Recipe
from foveal.results import Result

_MOST_HELD_OUT = 100
# With more, classes share their features, and no one has an image of each at hand.
_MOST_CLASSES = 16
_NG = "an NG part"


@dataclass(frozen=True)
class Sample:
    #: However few are taken from the start, they are spread over the inputs.
    calibrating: list[Path]
    #: So many of the first are needed to show every kind of answer.
    essential: int
    held_out: list[Path]
    #: The kinds of answer that no input gives.
    unseen: list[str]
    has_verdicts: bool


def choose(recipe: Recipe, inputs: list[Path], compare_on: list[Path], limit: int) -> Sample:
    """Without `compare_on`, up to a third of the inputs is held out."""
    pipeline = Pipeline(recipe)
    images = _scattered(list(dict.fromkeys(inputs)))
    has_verdicts = pipeline(images[0]).verdict is not None
    labels = pipeline.labels if len(pipeline.labels) <= _MOST_CLASSES else []
    unseen = [f"'{label}'" for label in labels if not _core.names_background(label)]
    unseen += [_NG] * has_verdicts
    essential = []
    for image in images:
        if not unseen:
            break
        if shown := _kinds_in(pipeline(image)).intersection(unseen):
            essential.append(image)
            unseen = [kind for kind in unseen if kind not in shown]

    others = sorted(set(images[1:] if not essential else images).difference(essential))
    held_out = compare_on or spread(others, min(max(len(images) // 3, 1), _MOST_HELD_OUT))
    taken = {*essential, *([] if compare_on else held_out)}
    calibrating = essential + [image for image in images if image not in taken]
    if not held_out:
        _warn("the same images must calibrate the model and judge it, which proves little")
    count = max(limit, len(essential))
    return Sample(calibrating[:count], len(essential), held_out or images, unseen, has_verdicts)


def unseen_fault(unseen: list[str]) -> list[str]:
    """The reason to fail for them, if there are any."""
    advice = "which int8 may then miss; add such images, or pass --allow-unseen"
    return [f"no image to calibrate on shows {' or '.join(unseen)}, {advice}"] if unseen else []


def _scattered(images: list[Path]) -> list[Path]:
    """The first, the one in the middle, those at the quarters and so on."""
    return [images[i] for i in sorted(range(len(images)), key=lambda i: f"{i:032b}"[::-1])]


def _kinds_in(result: Result) -> set[str]:
    # A classifier also lists its runners-up.
    runners_up = {one.label for one in result.classes[1:] if one.score < 0.5}
    kinds = {f"'{label}'" for label in result.labels if label not in runners_up}
    return kinds | ({_NG} if result.verdict is not None and not result.verdict.ok else set())
