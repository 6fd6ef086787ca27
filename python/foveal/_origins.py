"""Where a tracked frame came from."""

from __future__ import annotations

import itertools
from collections import defaultdict

from foveal import _core
from foveal.errors import ArgumentError

Origin = tuple[str, "int | None", "float | None"]


class Origins:
    """Numbers each source's frames, so that one which fails before it is run leaves a gap."""

    def __init__(self, has_tracks: bool) -> None:
        self._has_tracks = has_tracks
        self._numbers: defaultdict[str, itertools.count[int]] = defaultdict(itertools.count)

    def of(self, image: object, source: str | None, time: float | None) -> Origin | None:
        if not self._has_tracks:
            if source is not None or time is not None:
                raise ArgumentError("source and time are for a recipe with [track]")
            return None
        if isinstance(image, _core.VideoFrame):
            own = image.source if source is None else source
            return own, image.number, image.time if time is None else time
        return source or "", next(self._numbers[source or ""]), time

    def forget(self, source: str | None) -> None:
        if source is None:
            self._numbers.clear()
        else:
            self._numbers.pop(source, None)
