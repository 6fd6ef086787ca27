"""Keeps a camera's password out of the errors and reports of calls that take only files."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from foveal import _core

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def require_no_secrets(values: Iterable[object]) -> None:
    for value in values:
        if isinstance(value, (list, tuple)):
            require_no_secrets(value)
        elif isinstance(value, (str, os.PathLike)):
            _core.require_no_secret(value)


def refusing_secrets(call: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @functools.wraps(call)
    def checked(*args: Arguments.args, **keys: Arguments.kwargs) -> Returned:
        require_no_secrets([*args, *keys.values()])
        return call(*args, **keys)

    return checked
