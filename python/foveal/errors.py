"""Foveal's exceptions. Each is also the built-in one that a Python programmer would catch."""

from __future__ import annotations

import errno
import os
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foveal.results import Part


class Error(Exception):
    """`code` is as in the command's JSON, and `exit_status` is what the command would give."""

    code: str
    exit_status: int


class ArgumentError(Error, ValueError):
    """A call's argument has a wrong value or shape."""

    code, exit_status = "bad-argument", 2


class RecipeError(Error, ValueError):
    """A recipe is wrong, incomplete, or does not fit its model."""

    code, exit_status = "bad-recipe", 2


class FileError(Error, OSError):
    """A file could not be read or written."""

    code, exit_status = "bad-file", 3


class ImageError(FileError, ValueError):
    """An image is missing, cut off, unsupported or too large."""

    code = "bad-image"


class ModelError(FileError):
    """A model is missing, damaged or too new for its runtime."""

    code = "bad-model"


class BackendError(Error, RuntimeError):
    """A runtime or a device is missing, or failed. `code` says which."""

    code, exit_status = "runtime-failed", 4


class BusyError(Error, RuntimeError):
    """An Engine refused a request: it is full, or could not answer in time."""

    code, exit_status = "busy", 4


class DroppedError(Error, RuntimeError):
    """A waiting frame gave way to a newer one."""

    code, exit_status = "dropped", 4


class DeadlineError(Error, TimeoutError):
    """A deadline passed, or the device hung."""

    # Of a tracked frame whose result came too late. None of them is OK.
    parts: Sequence[Part] = ()
    code, exit_status = "timeout", 4


class RecipeNotFoundError(RecipeError, FileNotFoundError): ...


class ImageNotFoundError(ImageError, FileNotFoundError): ...


class ModelNotFoundError(ModelError, FileNotFoundError): ...


class OtherFileNotFoundError(FileError, FileNotFoundError): ...


class FovealWarning(UserWarning):
    """What the command would print as a warning, such as that a fallback runs."""


_USUAL: list[type[Error]] = [ArgumentError, RecipeError, FileError, ImageError, ModelError]
_USUAL += [BusyError, DroppedError, DeadlineError]
_NOT_FOUND: list[type[Error]] = [
    RecipeNotFoundError,
    OtherFileNotFoundError,
    ImageNotFoundError,
    ModelNotFoundError,
]


def _from_native(code: str, message: str, system_error: int = 0) -> Error:
    kinds = _NOT_FOUND + _USUAL if system_error == errno.ENOENT else _USUAL
    error = next((kind for kind in kinds if kind.code == code), BackendError)(message)
    error.code = code
    return error


def _warn(message: str) -> None:
    """Blames the first caller outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FovealWarning, stacklevel=level)
