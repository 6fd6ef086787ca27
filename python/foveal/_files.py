"""The images that `quantize` and `convert` read, and the model and the recipe that they write."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foveal import _core
from foveal.errors import ArgumentError, Error, ImageNotFoundError
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal import _types

    Paths = _types.Path | Sequence[_types.Path]


def as_paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, (str, os.PathLike)) else list(map(Path, given))


def list_images(inputs: list[Path]) -> list[Path]:
    for given in inputs:
        if not given.exists():
            raise ImageNotFoundError(f"{given}: there is no such file or folder")
    return _core.list_images(inputs)


def spread(images: list[Path], most: int) -> list[Path]:
    """Evenly, since neighbours are often of one class or one video."""
    count = min(most, len(images))
    return [images[i * len(images) // count] for i in range(count)]


def without_fallbacks(recipe: Recipe) -> Recipe:
    main = Recipe()
    main._native = recipe._native.without_fallbacks()
    return main


def require_free(output: Path, suffix: str, source: Path, role: str) -> None:
    """Only an earlier result for the same output may be replaced. `role` names the source."""
    if output.suffix.lower() != suffix or output.is_dir():
        raise ArgumentError(f"the output is a file that ends in {suffix}, not {output}")
    if output.exists() and output.samefile(source):
        raise ArgumentError(f"{output} is the {role} itself; choose another output")
    beside = output.with_suffix(".toml")
    if beside.exists() and _model_of(beside) != output.parent.resolve() / output.name:
        raise ArgumentError(f"{beside} is not the recipe of {output}; choose another output")
    if output.exists() and not beside.exists():
        raise ArgumentError(f"{output} exists, with no recipe beside it; choose another output")


def _model_of(recipe: Path) -> Path | None:
    try:
        stated = re.search(r'^(?:model\.)?path = (".*")$', str(Recipe(recipe)), re.MULTILINE)
    except Error:
        return None
    return Path(json.loads(stated[1])) if stated else None


def settled(recipe: Recipe) -> Recipe:
    """A copy that states how its model's outputs are read, for a model made from that one."""
    copy = Recipe()
    copy._native = recipe._native.settled()
    return copy
