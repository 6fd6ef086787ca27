"""The bring-up tools. Each returns what its command prints with --json.

A `recipe` is what Recipe takes, and further keywords are its keys. `inputs` are images and folders,
or one of them. A verdict is in the result, and is never an exception.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from foveal import _core
from foveal._secrets import refusing_secrets
from foveal.errors import ArgumentError
from foveal.pipeline import _find_runtimes_on_sys_path
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal._types import DLPack, Image, Path

Report = dict[str, Any]


def _report(text: str) -> Report:
    report: Report = json.loads(text)
    return report


def _native(recipe: Path | Recipe, keys: Mapping[str, object]) -> _core.Recipe:
    _find_runtimes_on_sys_path()
    return Recipe(recipe, **keys)._native


def _refuse_to_overwrite(recipe: Path | Recipe | None, output: Path | None) -> None:
    if (
        output
        and recipe
        and not isinstance(recipe, Recipe)
        and os.path.realpath(output) == os.path.realpath(recipe)
    ):
        raise ArgumentError(f"the output would overwrite {recipe}; choose another name")


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, (str, os.PathLike)) else list(items)


def _limits(given: Mapping[str, object]) -> _core.Limits:
    limits = _core.Limits()
    for name, value in given.items():
        if not hasattr(limits, name):
            known = ", ".join(each for each in dir(limits) if not each.startswith("_"))
            raise TypeError(f"{name} is no limit; use {known}")
        if value is not None:
            setattr(limits, name, _listed(value) if name in ("layers", "types") else value)
    return limits


@refusing_secrets
def doctor(sysroot: Path | None = None) -> Report:
    """What this box can run, or the tree at `sysroot`. Libraries are tried in child processes."""
    _find_runtimes_on_sys_path()
    return _report(_core.doctor(sysroot or ""))


@refusing_secrets
def inspect(recipe: Path | Recipe, /, **keys: object) -> Report:
    """What a model is, and which of its operators run where."""
    return _report(_core.inspect(_native(recipe, keys)))


@refusing_secrets
def split(
    recipe: Path | Recipe,
    /,
    at: str | Iterable[str] = (),
    output: Path | None = None,
    **keys: object,
) -> Report:
    """Cuts an ONNX model at these tensors, or where `inspect` suggests.

    `output` is the recipe to write, which runs the two parts in turn; they go beside it.
    """
    return _report(_core.split(_native(recipe, keys), _listed(at), output or ""))


@refusing_secrets
def match(
    image: Image,
    tensor: Path | DLPack,
    /,
    *,
    format: str | None = None,
    recipe: Path | Recipe | None = None,
    output: Path | None = None,
) -> Report:
    """Which preprocessing made `tensor`, an array or a .npy file, and how `recipe` differs."""
    _refuse_to_overwrite(recipe, output)
    given = None if recipe is None else _native(recipe, {})
    return _report(_core.match(image, format, tensor, given, output or ""))


@refusing_secrets
def dump(
    recipe: Path | Recipe,
    inputs: Path | Iterable[Path],
    /,
    output: Path,
    *,
    layers: str | Iterable[str] = (),
    types: str | Iterable[str] = (),
    max_bytes: float | None = None,
    **keys: object,
) -> Report:
    """Saves the input, the outputs, and layers by pattern or operator, in the folder `output`."""
    chosen = _listed(layers), _listed(types)
    return _report(_core.dump(_native(recipe, keys), _listed(inputs), output, *chosen, max_bytes))


def _is_tensor(side: object) -> bool:
    if isinstance(side, (str, os.PathLike)):
        return os.fspath(side).lower().endswith(".npy")
    return not isinstance(side, Recipe)


@refusing_secrets
def compare(
    a: Path | Recipe | DLPack,
    b: Path | Recipe | DLPack,
    /,
    inputs: Path | Iterable[Path] = (),
    **limits: object,
) -> Report:
    """Where `b` parts from `a`: two arrays or .npy files, or recipes and dumps.

    The keywords are the command's limits, such as `min_cosine`, and `layers` and `types`.
    """
    sides: list[Any] = [a, b]
    paths = _listed(inputs)
    if any(map(_is_tensor, sides)):
        if paths or not all(map(_is_tensor, sides)):
            raise ArgumentError("a tensor is compared with another tensor, and on no inputs")
        return _report(_core.compare_tensors(sides[0], sides[1], _limits(limits)))
    first, second = (
        side if not isinstance(side, Recipe) and _core.is_dump(side) else _native(side, {})
        for side in sides
    )
    return _report(_core.compare(first, second, paths, _limits(limits)))


@refusing_secrets
def evaluate(
    recipe: Path | Recipe,
    data: Path,
    /,
    *,
    images: Path | None = None,
    classes: Path | None = None,
    map: Mapping[str, str] | None = None,
    offset: int | None = None,
    split: str = "",
    map_score: float | None = None,
    min: float | Mapping[str, float] | None = None,
    false_reject: float = 0.01,
    max_escapes: float | None = None,
    max_false_rejects: float | None = None,
    **keys: object,
) -> Report:
    """`foveal eval`: top-1, mAP, the mean IoU or escapes. `min` is for the headline, or by name."""
    floors = {} if min is None else min if isinstance(min, Mapping) else {"": min}
    native = _native(recipe, keys)
    labels = images or "", classes or "", map or {}, offset
    ceilings = max_escapes, max_false_rejects
    return _report(
        _core.evaluate(native, data, *labels, map_score, floors, split, false_reject, ceilings)
    )


def profile(
    recipe: Path | Recipe,
    inputs: Path | Iterable[Path],
    /,
    *,
    rate: float = 0,
    budget: float | None = None,
    frames: int = 0,
    seconds: float | None = None,
    raw: str = "",
    trace: Path | None = None,
    **keys: object,
) -> Report:
    """Where the time goes. `rate` is in frames a second, and `budget` in milliseconds."""
    timing = _core.Timing(_listed(inputs), raw, rate, budget, frames, seconds, trace or "")
    return _report(_core.profile(_native(recipe, keys), timing))


@refusing_secrets
def tune(
    recipe: Path | Recipe,
    inputs: Path | Iterable[Path],
    /,
    output: Path | None = None,
    *,
    goal: str = "throughput",
    seconds: float = 60,
    raw: str = "",
    limits: Mapping[str, object] | None = None,
    same_model: bool = False,
    **keys: object,
) -> Report:
    """The fastest settings that keep the answers. Recipe.parse takes the result's "recipe"."""
    _refuse_to_overwrite(recipe, output)
    native, chosen = _native(recipe, keys), _limits(limits or {})
    saved_at, python = output or "", "" if same_model else sys.executable
    return _report(
        _core.tune(native, _listed(inputs), raw, goal, seconds, chosen, saved_at, python)
    )


@refusing_secrets
def bake(
    recipe: Path | Recipe,
    inputs: Path | Iterable[Path] = (),
    /,
    *,
    output: Path,
    raw: str = "",
    normalize_only: bool = False,
    **keys: object,
) -> Report:
    """Writes the model with its preprocessing for `raw` frames inside, and a recipe beside it."""
    return _report(_core.bake(_native(recipe, keys), _listed(inputs), output, raw, normalize_only))


@refusing_secrets
def check(
    recipe: Path | Recipe,
    inputs: Path | Iterable[Path],
    /,
    *,
    reference: Path | Recipe | None = None,
    limits: Mapping[str, object] | None = None,
    data: Path | None = None,
    min_accuracy: float | None = None,
    max_escapes: float | None = None,
    max_false_rejects: float | None = None,
    rate: float = 0,
    budget: float | None = None,
    frames: int = 0,
    seconds: float | None = None,
    raw: str = "",
    trace: Path | None = None,
    report: Path | None = None,
    baseline: Path | None = None,
    **keys: object,
) -> Report:
    """Whether a model is fit to ship on this box. `report` and `baseline` are files to write."""
    native = _native(recipe, keys)
    other: _core.Recipe | None
    if isinstance(reference, Recipe):
        other = reference._native
    else:
        other = None if reference is None else _core.load_reference(reference, native)
    title = "" if isinstance(recipe, Recipe) else recipe
    timing = _core.Timing([], raw, rate, budget, frames, seconds, trace or "")
    judging = other, _limits(limits or {}), timing, data or "", min_accuracy
    ceilings = max_escapes, max_false_rejects
    images = _listed(inputs)
    return _report(
        _core.check(native, title, images, *judging, report or "", ceilings, baseline or "")
    )


@refusing_secrets
def teach(
    good: Path | Iterable[Path],
    /,
    output: Path,
    *,
    backbone: Path | Recipe | None = None,
    bad: Path | Iterable[Path] = (),
    false_reject: float = 0.01,
    patches: int = 2048,
    any_size: bool = False,
    report: Path | None = None,
    **keys: object,
) -> Report:
    """Learns what a good part looks like, and writes the recipe `output`, which has the `keys`."""
    model = None if backbone is None else _native(backbone, {})
    files = _listed(good), _listed(bad), output, report or ""
    stated = _native(Recipe(), keys)
    return _report(
        _core.teach(*files, model, sys.executable, stated, false_reject, patches, any_size)
    )


@refusing_secrets
def teach_update(
    recipe: Path | Recipe, good: Path | Iterable[Path], /, *, any_size: bool = False, **keys: object
) -> Report:
    """`foveal teach --update`: these were good parts too."""
    return _report(_core.update(_native(recipe, keys), _listed(good), any_size))
