"""A model for many callers."""

from __future__ import annotations

import contextlib
import itertools
import threading
import traceback
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foveal import _core, _stopping
from foveal._origins import Origins
from foveal.errors import ArgumentError
from foveal.pipeline import _find_runtimes_on_sys_path
from foveal.recipe import Recipe
from foveal.results import Part, Result

if TYPE_CHECKING:
    from foveal._types import Image, Path


@dataclass(frozen=True)
class DeviceStatus:
    """The recipe's first choice, whose `fallback` is 0, or one of its fallbacks."""

    fallback: int
    backend: str
    device: str
    # Why it is out of service; None while it works.
    fault: str | None
    frames: int
    outages: int
    # For a later model, the name of its [[then]].
    then: str = ""


@dataclass(frozen=True)
class RejectsStatus:
    saved: int = 0
    lost: int = 0
    # Why the latest was lost; None again once a minute has passed and another was saved.
    fault: str | None = None


@dataclass(frozen=True)
class EngineStatus:
    # "ok", "degraded" or "down".
    health: str
    waiting: int
    running: int
    devices: list[DeviceStatus]
    rejects: RejectsStatus = field(default_factory=RejectsStatus)
    # It is down, and trying again will not mend that.
    needs_restart: bool = False
    # Those of the later models. Their `frames` count crops.
    later: list[DeviceStatus] = field(default_factory=list)


class _Courier(threading.Thread):
    """Takes the native engine's answers to their futures. It must not keep the Engine alive."""

    def __init__(self, native: _core.Engine) -> None:
        super().__init__(name="foveal-answers", daemon=True)
        self.native = native
        self.futures: dict[int, Future[Result]] = {}
        self.settled = threading.Condition()
        self.is_closed = False

    def run(self) -> None:
        while answer := self.native.next_answer():
            self._settle(*answer)

    def _settle(self, number: int, outcome: Result | Exception) -> None:
        # An interrupt may have made `submit` give up a request that was accepted.
        future = self.futures.get(number) or Future()
        try:
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
        # Not even a callback's sys.exit() may end this thread.
        except BaseException:
            traceback.print_exc()
        self.forget(number)

    def forget(self, number: int) -> None:
        with self.settled:
            self.futures.pop(number, None)
            self.settled.notify_all()

    def wait_for_those_so_far(self) -> None:
        with self.settled:
            numbers = set(self.futures.copy())
            self.settled.wait_for(lambda: numbers.isdisjoint(self.futures.copy()))

    def close(self) -> None:
        """Any thread may call it, also twice. Only a second Ctrl-C ends its wait."""
        if self.native.is_inherited():
            return
        self.is_closed = True
        if threading.current_thread() is self:
            self.native.close()
        else:
            _stopping.despite_one_interrupt(self._answer_all_and_end)
        _stopping.forget(self.close)

    def _answer_all_and_end(self) -> None:
        with contextlib.suppress(ArgumentError):
            self.native.flush()
        self.wait_for_those_so_far()
        self.native.close()
        self.join()


class Engine:
    """Runs frames for any number of threads, with a queue, batches, deadlines and failover.

    It takes what Recipe takes. Every request that `submit` accepts is answered exactly once, at
    the latest when the Engine is closed, Python exits, or the process gets SIGTERM.
    """

    def __init__(self, recipe: Path | Recipe, /, **keys: object) -> None:
        _find_runtimes_on_sys_path()
        self._native = _core.Engine(Recipe(recipe, **keys)._native)
        self._numbers = itertools.count()
        self._origins = Origins(self._native.has_tracks())
        self._courier = _Courier(self._native)
        self._courier.start()
        self._close = weakref.finalize(self, self._courier.close)
        _stopping.close_on_sigterm(self._courier.close, self._courier.futures.__len__)

    def submit(
        self,
        image: Image,
        format: str | None = None,
        *,
        deadline_ms: float | None = None,
        urgent: bool = False,
        callback: Callable[[Future[Result]], object] | None = None,
        source: str | None = None,
        time: float | None = None,
    ) -> Future[Result]:
        """Takes what a Pipeline takes, and raises BusyError if it cannot accept it.

        An array is copied, so its buffer is free when this returns. `callback` gets the finished
        future on the Engine's thread, and must not wait there for another of its answers.
        """
        if self._courier.is_closed:
            raise ArgumentError("the Engine is closed")
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        if callback is not None:
            future.add_done_callback(callback)
        origin = self._origins.of(image, source, time)
        number = next(self._numbers)
        in_callback = threading.current_thread() is self._courier
        try:
            self._courier.futures[number] = future
            self._native.submit(number, image, format, deadline_ms, urgent, in_callback, origin)
        except BaseException:
            self._courier.forget(number)
            raise
        return future

    def __call__(
        self,
        image: Image,
        format: str | None = None,
        *,
        deadline_ms: float | None = None,
        urgent: bool = False,
        source: str | None = None,
        time: float | None = None,
    ) -> Result:
        """Submits an image and waits for its result."""
        self._require_outside_callback()
        try:
            return self.submit(
                image, format, deadline_ms=deadline_ms, urgent=urgent, source=source, time=time
            ).result()
        finally:
            _core.issue_warnings()

    def finish(self, source: str | None = None) -> list[Part]:
        """With [track], ends one source, or all, and gives the parts that were still in view."""
        self._require_outside_callback()
        self._origins.forget(source)
        parts = self._native.finish(source)
        _core.issue_warnings()
        return parts

    def drain(self) -> None:
        """Waits until the requests so far are answered, called back, and saved if rejected."""
        self._require_outside_callback()
        self._native.flush()
        self._courier.wait_for_those_so_far()
        self._native.await_rejects()
        _core.issue_warnings()

    def close(self) -> None:
        """Answers what is left, and frees the model."""
        self._close()
        _core.issue_warnings()

    def status(self) -> EngineStatus:
        health, waiting, running, devices, rejects, needs_restart, later = self._native.status()
        _core.issue_warnings()
        return EngineStatus(
            health,
            waiting,
            running,
            [DeviceStatus(*each) for each in devices],
            RejectsStatus(*rejects),
            needs_restart,
            [DeviceStatus(*each) for each in later],
        )

    @property
    def labels(self) -> list[str]:
        """Class names by class; empty if neither the recipe nor the model has any."""
        return self._native.labels()

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _require_outside_callback(self) -> None:
        if threading.current_thread() is self._courier:
            raise ArgumentError("an Engine's callback cannot wait for that Engine")
