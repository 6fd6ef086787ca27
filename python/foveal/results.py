"""What a model found."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from foveal import _core, ops
from foveal.errors import ArgumentError, ImageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from foveal._types import Array, Image

_LONGEST_REPR = 10
_WIDEST_PICTURE = 1280


@dataclass(frozen=True)
class Classification:
    class_id: int
    label: str
    score: float

    def __repr__(self) -> str:
        return f"Classification({self.class_id}, {self.label!r}, score={self.score:.3f})"


@dataclass(frozen=True)
class Detection:
    class_id: int
    label: str
    score: float
    box: tuple[float, float, float, float]
    """x1, y1, x2, y2 in the image's pixels."""
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What else the model gives for it, as lists. Each is also a member, as in `one.keypoints`."""

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("attributes", ()):
            raise AttributeError(f"this Detection has no {name}")
        return self.attributes[name]

    def __repr__(self) -> str:
        box = ", ".join(f"{side:.1f}" for side in self.box)
        return f"Detection({self.class_id}, {self.label!r}, score={self.score:.3f}, box=({box}))"


@dataclass(frozen=True)
class Segment:
    """One class that occurs in a mask."""

    class_id: int
    label: str
    pixels: int


@dataclass(frozen=True)
class Anomaly:
    """How unlike a good part an image is. Above the threshold, its regions are the detections."""

    score: float
    threshold: float
    map: Array | None = field(default=None, compare=False)
    """(height, width) of uint8, in which 255 is a score of 1. A later model's result has none."""

    def __repr__(self) -> str:
        return f"Anomaly(score={self.score:.3f}, threshold={self.threshold:.3f})"


@dataclass(frozen=True)
class Verdict:
    """What the recipe's [verdict] rules make of an image. It is true only if it is OK."""

    ok: bool
    reasons: list[str]
    """A sentence for each rule that the image breaks."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "OK" if self.ok else "NG"


@dataclass(frozen=True)
class Reject:
    """What became of a rejected image that was to be saved."""

    saved: bool
    file: str
    """If it is saved, its name in the recipe's rejects.folder."""
    reason: str
    """If it is not, why not."""


@dataclass(frozen=True)
class Code:
    """A barcode, a QR code or a Data Matrix that could be read."""

    format: str
    text: str
    corners: tuple[tuple[float, float], ...] = field(repr=False)


@dataclass(frozen=True)
class Part:
    """A tracked object that has left the view."""

    track: int
    class_id: int
    label: str
    frames: int
    first_time: float
    last_time: float
    text: str
    codes: list[Code]
    verdict: Verdict | None
    """Over all the frames that saw it."""
    reject: Reject | None


@dataclass(frozen=True)
class Crossings:
    in_: int
    out: int


@dataclass(frozen=True)
class Count(Crossings):
    """The running totals of one [[count]]."""

    classes: dict[str, Crossings]
    """By label, where several classes are counted."""
    outline: tuple[tuple[float, float], ...] = field(repr=False)


@dataclass(frozen=True)
class Timings:
    """Milliseconds in each stage."""

    read: float
    preprocess: float
    infer: float
    decode: float
    copy: float = 0
    wait: float = 0
    """In an Engine's queue."""
    upload: float = 0
    """Of the frame, to a GPU that preprocesses it."""
    download: float = 0
    """Of the tensor, from that GPU to a model elsewhere."""

    def __repr__(self) -> str:
        return f"Timings({', '.join(f'{stage}={ms:.2f}' for stage, ms in vars(self).items())})"


class _Shown(NamedTuple):
    """What a Pipeline was given, and how it read that."""

    image: Image
    format: str | None
    recipe: _core.Recipe | None


class _Kind(IntEnum):
    ROWS = 0
    IMAGE = 1
    TENSOR = 2
    VECTOR = 3
    SCALAR = 4


class _Column(NamedTuple):
    """As the C++ Column."""

    kind: int
    name: str
    field: str
    list: str
    key: str
    values: Any
    """An array, a list of texts, or a tuple with an array for each ragged row."""
    quantization: tuple[float, int] | None


def _as_lists(values: Any) -> Any:
    if isinstance(values, tuple):
        return [row.tolist() for row in values]
    return values if isinstance(values, list) else values.tolist()


@dataclass(eq=False)
class Result:
    """The columns that a recipe fills, and views of them. Lists have the best first.

    A Result refers to the image that it came from, to draw it. A pickled one does not.
    """

    width: int
    height: int
    _columns: list[_Column]
    backend: str
    device: str
    ms: Timings
    verdict: Verdict | None = None
    """Set if the recipe has rules."""
    fallback: int = 0
    """Which of the recipe's fallbacks ran the model, from 1; 0 is its first choice."""
    seen: tuple[float, float, float, float] | None = None
    """Set where a crop kept part of the image from the model: x1, y1, x2, y2 of what it saw."""
    reject: Reject | None = None
    """Set by an Engine for an NG, if the recipe has a rejects.folder."""
    background: int | None = None
    """Set with `mask`: the class that stands for nothing, or -1 if none does."""
    parts: list[Part] = field(default_factory=list)
    """With [track]: those that have left by this frame."""
    counts: dict[str, Count] = field(default_factory=dict)
    _shown: _Shown | None = field(default=None, init=False)

    @property
    def columns(self) -> dict[str, Any]:
        """Each array, or list of texts, by its name. Each is also a member, as in `.keypoints`."""
        return {one.name: self._values(one) for one in self._columns}

    @property
    def classes(self) -> list[Classification]:
        return self._classes

    @property
    def detections(self) -> list[Detection]:
        return self._detections

    @property
    def segments(self) -> list[Segment]:
        return self._segments

    @property
    def boxes(self) -> NDArray[np.float32]:
        """(n, 4): x1, y1, x2, y2."""
        return np.array(self._of_rows("boxes"), np.float32).reshape(-1, 4)

    @property
    def scores(self) -> NDArray[np.float32]:
        return np.array(self._of_rows("scores"), np.float32)

    @property
    def class_ids(self) -> NDArray[np.int64]:
        return np.array(self._of_rows("classes"), np.int64)

    @property
    def labels(self) -> list[str]:
        return list(self._of_rows("labels"))

    @property
    def mask(self) -> Array | None:
        """Each pixel's class, or the type's largest value where the model did not see it."""
        return next((one.values for one in self._of_kind(_Kind.IMAGE) if one.name == "mask"), None)

    @property
    def anomaly(self) -> Anomaly | None:
        own = [one.values for one in self._columns if one.field == "anomaly"]
        return Anomaly(float(own[0]), float(own[1]), *own[2:]) if own else None

    @property
    def text(self) -> str | None:
        """All that was read, with a line for each row. None if no model reads text."""
        return next((one.values[0] for one in self._columns if one[1:3] == ("text", "text")), None)

    @property
    def codes(self) -> list[Code]:
        rows = self._rows("codes")
        return [Code(one["format"], one["text"], (*map(tuple, one["corners"]),)) for one in rows]

    @property
    def masks(self) -> NDArray[np.bool_]:
        """(n, height, width): each instance's or blob's mask, painted anew from `mask_runs`."""
        all_runs = self._of_rows("mask_runs")
        masks = np.zeros((len(all_runs), self.height, self.width), bool)
        for mask, runs in zip(masks, all_runs, strict=True):
            for y, begin, end in runs.tolist():
                mask[y, begin:end] = True
        return masks

    @property
    def outputs(self) -> dict[str, Array]:
        """From the `raw` decoder. With `run.cuda.keep_outputs`, each is a CudaArray."""
        return {one.name: one.values for one in self._of_kind(_Kind.TENSOR)}

    @property
    def quantization(self) -> dict[str, tuple[float, int]]:
        """The scale and the zero point of those outputs that have them."""
        return {one.name: one.quantization for one in self._columns if one.quantization}

    def __getattr__(self, name: str) -> Any:
        for one in vars(self).get("_columns", ()):
            if one.name == name and one.kind != _Kind.TENSOR:
                return self._values(one)
        raise AttributeError(f"this Result has no {name}")

    @staticmethod
    def _values(column: _Column) -> object:
        """The rows are copied, so that all views of them stay alike."""
        if isinstance(column.values, tuple):
            return [row.copy() for row in column.values]
        return column.values.copy() if column.kind == _Kind.ROWS else column.values

    def _of_kind(self, kind: _Kind) -> list[_Column]:
        return [one for one in self._columns if one.kind == kind]

    def _of_rows(self, name: str) -> Sequence[Any]:
        return next((one.values for one in self._of_kind(_Kind.ROWS) if one.name == name), [])

    def _rows(self, list_name: str) -> list[dict[str, Any]]:
        own = [one for one in self._of_kind(_Kind.ROWS) if one.list == list_name and one.key]
        values = [_as_lists(one.values) for one in own]
        keys = [one.key for one in own]
        return [dict(zip(keys, row, strict=True)) for row in zip(*values, strict=True)]

    @cached_property
    def _classes(self) -> list[Classification]:
        return [Classification(*row.values()) for row in self._rows("classes")]

    @cached_property
    def _detections(self) -> list[Detection]:
        return [
            Detection(row.pop("class"), row.pop("label"), row.pop("score"), (*row.pop("box"),), row)
            for row in self._rows("detections")
        ]

    @cached_property
    def _segments(self) -> list[Segment]:
        return [Segment(*row.values()) for row in self._rows("segments")]

    def draw(self, image: Image | None = None, format: str | None = None) -> Array:
        """An RGB copy of the image with the result's fields on it.

        What the model did not see is hatched.
        """
        if image is not None:
            return _core.draw(self, image, format, None)
        if self._shown is None:
            raise ArgumentError("this Result has lost its image; pass it to draw()")
        return _core.draw(self, *self._shown)

    def to_dict(self) -> dict[str, Any]:
        """The line of `foveal run --json`, but for its `source`."""
        plain: dict[str, Any] = json.loads(_core.to_json(self))
        return plain

    def __repr__(self) -> str:
        found = [repr(one) for one in (*self.classes, *self.detections, *self.segments)]
        found += [repr(self.anomaly)] if self.anomaly else []
        found += [f"text: {self.text!r}"] if self.text else []
        found += [repr(one) for one in (*self.codes, *self.parts)]
        found += [f"{name!r}: {one.dtype} {one.shape}" for name, one in self.outputs.items()]
        found += [f"{one.name}: {len(one.values)} values" for one in self._of_kind(_Kind.VECTOR)]
        if len(found) > _LONGEST_REPR:
            found[_LONGEST_REPR:] = [f"and {len(found) - _LONGEST_REPR} more"]
        lines = "".join(f"\n  {one}" for one in found) or " nothing found"
        if self.seen:
            lines += f"\n  seen: only ({', '.join(f'{side:.1f}' for side in self.seen)})"
        ms = sum(dataclasses.astuple(self.ms))
        where = f"{self.backend} on {self.device}"
        judged = "" if self.verdict is None else f"{self.verdict}, "
        return f"<Result for {self.width}x{self.height}, {judged}{where}, {ms:.1f} ms:{lines}>"

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        try:
            picture = self.draw()
        except (ArgumentError, ImageError):
            return None
        if (scale := _WIDEST_PICTURE / max(self.width, self.height)) < 1:
            size = [max(1, round(side * scale)) for side in (self.width, self.height)]
            picture = ops.resize(picture, size, "opencv-area")
        return _core.encode_png(picture)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_shown": None}
