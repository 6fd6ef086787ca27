"""A whole model, and its preprocessing alone."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from foveal import _core
from foveal._origins import Origins
from foveal.recipe import Recipe
from foveal.results import Part, Result, _Shown

if TYPE_CHECKING:
    from foveal._types import Image, Numbers, Path


def _find_runtimes_on_sys_path() -> None:
    """Never in the working directory, which is the empty entry."""
    _core.set_package_path([entry for entry in sys.path if isinstance(entry, str) and entry])


# A Video may be opened before anything else.
_find_runtimes_on_sys_path()


class Pipeline:
    """Loads a model, checks that its recipe fits it, and warms it up.

    It takes what Recipe takes. It is thread-safe, and keeps to the thread budget. It pickles as
    its recipe, so the model's file must be at the same path where it is unpickled.
    """

    def __init__(self, recipe: Path | Recipe, /, **keys: object) -> None:
        chosen = Recipe(recipe, **keys)
        _find_runtimes_on_sys_path()
        self._native = _core.Pipeline(chosen._native)
        self._reading = chosen._native
        self._origins = Origins(self._native.has_tracks())
        # Relative paths mean what they meant now, wherever the process goes later.
        self._toml = str(chosen)

    def _loaded(self) -> _core.Pipeline:
        if self._native.is_inherited():
            self._native = _core.Pipeline(self.recipe._native)
        return self._native

    def __call__(
        self,
        image: Image,
        format: str | None = None,
        *,
        source: str | None = None,
        time: float | None = None,
    ) -> Result:
        """Takes a path, a file's bytes, a Pillow image, a VideoFrame, or an array and its `format`.

        With [track], each `source` has its own tracks and totals, and `time` is in seconds.
        """
        return self._run([image], format, source, time)[0]

    def batch(
        self, images: Iterable[Image], format: str | None = None, *, source: str | None = None
    ) -> list[Result]:
        """A Result for each image, in batches of `run.batch`. An error in one fails the call."""
        return self._run(list(images), format, source, None)

    def finish(self, source: str | None = None) -> list[Part]:
        """With [track], ends one source, or all, and gives the parts that were still in view."""
        self._origins.forget(source)
        return self._loaded().finish(source)

    def _run(
        self, given: list[Image], format: str | None, source: str | None, time: float | None
    ) -> list[Result]:
        origins = [origin for image in given if (origin := self._origins.of(image, source, time))]
        results = self._loaded().run(given, format, origins)
        for image, result in zip(given, results, strict=True):
            result._shown = _Shown(image, format, self._reading)
        return results

    def regions(self, image: Image, boxes: Numbers, format: str | None = None) -> list[Result]:
        """A Result for each of (n, 4) boxes, such as a detector's, in the image's coordinates."""
        results = self._loaded().regions(image, boxes, format)
        for result in results:
            result._shown = _Shown(image, format, self._reading)
        return results

    @property
    def labels(self) -> list[str]:
        """Class names by class; empty if neither the recipe nor the model has any."""
        return self._native.labels()

    @property
    def recipe(self) -> Recipe:
        """A copy."""
        return Recipe.parse(self._toml)

    def __repr__(self) -> str:
        return f"Pipeline({self.recipe!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.recipe,)


class Preprocessor(_core.Preprocessor):
    """Takes images to a model's input in one pass, for training or for a runtime of your own.

    It takes what Recipe takes, and needs no model. Any number of threads may call it at once.
    """

    def __init__(
        self, recipe: Path | Recipe | None = None, /, *, threads: int = 1, **keys: object
    ) -> None:
        chosen = Recipe(recipe, **{"preprocess.device": keys.pop("device", None)}, **keys)
        _find_runtimes_on_sys_path()
        super().__init__(chosen._native, threads)
        self._toml = str(chosen)
        self._threads = threads

    @property
    def recipe(self) -> Recipe:
        """A copy."""
        return Recipe.parse(self._toml)

    def __repr__(self) -> str:
        return f"Preprocessor({self.recipe!r}, threads={self._threads})"

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Preprocessor, threads=self._threads), (self.recipe,)
