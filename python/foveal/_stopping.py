"""How a process ends: its Engines answer what they have accepted, and no thread aborts it."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

from foveal import _core

# How long the end waits for the main thread to leave its `with` blocks.
_UNWINDING_SECONDS = 5
# `timeout` signals its child and then the whole process group, which means only one request.
_ECHO_SECONDS = 0.1

# For each open Engine, what closes it and what counts its unanswered requests.
_engines: dict[Callable[[], None], Callable[[], int]] = {}


def close_on_sigterm(close: Callable[[], None], unanswered: Callable[[], int]) -> None:
    """Unless the program has a handler of its own, or this is not its main thread."""
    _engines[close] = unanswered
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        with contextlib.suppress(ValueError):
            signal.signal(signal.SIGTERM, _stop)


def forget(close: Callable[[], None]) -> None:
    _engines.pop(close, None)
    if not _engines:
        _restore_sigterm()


def despite_one_interrupt(finish: Callable[[], None]) -> None:
    """Calls `finish` again after a first Ctrl-C, which may be the one that is already unwinding."""
    causes = (sys.exc_info()[1], getattr(sys, "last_value", None))
    if not any(isinstance(cause, KeyboardInterrupt) for cause in causes):
        try:
            return finish()
        except KeyboardInterrupt:
            despite_one_interrupt(finish)
            raise
    try:
        return finish()
    except KeyboardInterrupt:
        _tell_of_loss()
        raise


def _tell_of_loss() -> None:
    count = sum(unanswered() for unanswered in list(_engines.values()))
    print(f"foveal: ended at once; requests that lost their answers: {count}", file=sys.stderr)


def _restore_sigterm() -> None:
    if signal.getsignal(signal.SIGTERM) is _stop:
        with contextlib.suppress(ValueError):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _die() -> None:
    """As SIGTERM would have ended the process, had there been no Engine."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    _core.die_of(signal.SIGTERM)


def _close_all_and_die() -> None:
    try:
        for close in list(_engines):
            close()
        threading.main_thread().join(_UNWINDING_SECONDS)
    finally:
        _die()


def _stop(number: int, _frame: FrameType | None) -> None:
    if not _engines:
        _die()
    began = time.monotonic()

    def end_at_once(_number: int, _frame: FrameType | None) -> None:
        if time.monotonic() - began > _ECHO_SECONDS:
            _tell_of_loss()
            _core.die_of(number)

    signal.signal(number, end_at_once)
    # Not here, since the code that was interrupted may hold a lock that a callback needs.
    threading.Thread(target=_close_all_and_die, name="foveal-stop", daemon=False).start()
    raise SystemExit(128 + number)


def _after_fork() -> None:
    _engines.clear()
    _restore_sigterm()


class _LastAtExit:
    """`atexit` lets go of its handlers once all have run, and just before Python finalises."""

    has_run = False

    def __call__(self) -> None:
        self.has_run = True

    def __del__(self) -> None:
        if self.has_run:
            _core.detain_other_threads()


atexit.register(_LastAtExit())
os.register_at_fork(after_in_child=_after_fork)
