"""Recipes, from files and from keywords."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from foveal import _core
from foveal._shortcuts import full_name

if TYPE_CHECKING:
    from foveal._types import Path


class Recipe:
    """How to run one model: a recipe file, a bare model or another Recipe, and keys over it.

    A keyword is a key's last word, or a table with its keys:

        Recipe("yolox_nano.onnx", preset="yolox", score=0.5, preprocess={"layout": "nchw"})
    """

    def __init__(self, source: Path | Recipe | None = None, /, **keys: object) -> None:
        if isinstance(source, Recipe):
            self._native: _core.Recipe = source._native
        elif isinstance(source, (str, os.PathLike)):
            self._native = _core.Recipe.load(source)
        elif source is None:
            self._native = _core.Recipe()
        else:
            raise TypeError(f"a recipe must be a path or a Recipe, not {type(source).__name__}")
        for key, value in keys.items():
            if value is not None:
                self.set(key, value)

    @classmethod
    def load(cls, path: Path) -> Recipe:
        return cls(path)

    @classmethod
    def parse(cls, toml: str) -> Recipe:
        """From TOML text. Paths are relative to the working directory."""
        recipe = cls()
        recipe._native = _core.Recipe.parse(toml)
        return recipe

    def set(self, key: str, value: object) -> Recipe:
        """Overrides a key, such as "decode.score" or "score", and returns this Recipe."""
        # As with --device: no backend runs a model on OpenCL.
        if key == "device" and str(value).startswith("opencl"):
            key = "preprocess.device"
        self._native = self._native.with_key(full_name(key), _to_toml(key, value))
        return self

    def save(self, path: Path) -> None:
        """Writes the keys, with paths relative to the file."""
        self._native.save(path)

    def __str__(self) -> str:
        return self._native.to_toml()

    def __repr__(self) -> str:
        return f'Recipe.parse("""\n{self._native.to_masked_toml()}""")'

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe.parse, (str(self),)


def _to_toml(key: str, value: object) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (str, os.PathLike)):
        return json.dumps(os.fspath(value), ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, (bool, int, float)):
        return str(value).lower()
    if isinstance(value, Mapping):
        pairs = [f"{_to_toml(key, str(name))} = {_to_toml(key, v)}" for name, v in value.items()]
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return f"[{', '.join(_to_toml(key, item) for item in value)}]"
    raise TypeError(
        f"{key} must be a number, text, a path, or a list or a dict of them, "
        f"not {type(value).__name__}"
    )
