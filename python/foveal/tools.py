"""The tools that explain a box or a model. Each returns what its command prints with --json."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from foveal import _core
from foveal.pipeline import _find_runtimes_on_sys_path
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal._types import Path


def doctor(sysroot: Path | None = None) -> dict[str, Any]:
    """What this box can run, or the tree at `sysroot`. Libraries are tried in child processes."""
    _find_runtimes_on_sys_path()
    report: dict[str, Any] = json.loads(_core.doctor(sysroot or ""))
    return report


def inspect(recipe: Path | Recipe, /, **keys: object) -> dict[str, Any]:
    """What a model is, and which of its operators run where. It takes what Recipe takes."""
    _find_runtimes_on_sys_path()
    report: dict[str, Any] = json.loads(_core.inspect(Recipe(recipe, **keys)._native))
    return report
