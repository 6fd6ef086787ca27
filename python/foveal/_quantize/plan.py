"""How to quantise, and what came of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from foveal.errors import ArgumentError

CHOICES = {
    "to": ("int8", "f16"),
    "head": ("auto", "convolutions", "decoding", "none"),
    "calibration": ("minmax", "average", "percentile"),
}
_INT8_ONLY = ("calibration", "percentile", "limit", "per_tensor", "symmetric", "weight_bits")


@dataclass(frozen=True)
class Plan:
    """docs/guides/exporting.md explains each member."""

    to: str = "int8"
    head: str = "auto"
    keep: Sequence[str] = ()
    keep_first: int = 0
    calibration: str = "minmax"
    percentile: float | None = None
    limit: int = 200
    per_tensor: bool = False
    symmetric: bool = False
    # With 8, the sums of an x86 CPU that lacks VNNI overflow.
    weight_bits: int = 7

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ArgumentError(f"--{name} is one of {', '.join(choices)}, not {value!r}")
        for name in _INT8_ONLY if self.to == "f16" else ():
            if getattr(self, name) != getattr(Plan, name):
                raise ArgumentError(f"--{name.replace('_', '-')} is for int8, and not for f16")
        if self.percentile is not None and self.calibration != "percentile":
            raise ArgumentError("--percentile goes with --calibration percentile")
        if self.percentile is not None and not 50 < self.percentile < 100:
            raise ArgumentError(f"--percentile lies between 50 and 100, not at {self.percentile}")
        if self.weight_bits not in (7, 8):
            raise ArgumentError(f"--weight-bits is 7 or 8, not {self.weight_bits}")
        if self.keep_first < 0:
            raise ArgumentError(f"--keep-first counts layers, and cannot be {self.keep_first}")
        if self.limit < 1:
            raise ArgumentError(f"--limit must be at least 1, not {self.limit}")


@dataclass(frozen=True)
class Quantized:
    model: Path
    recipe: Path
    plan: Plan
    #: The new file's size, and that of the float model.
    bytes: int
    float_bytes: int
    #: How many images the ranges were measured on; 0 for f16.
    calibrated_on: int
    operators: int
    #: The operators that were held back in f32, by name.
    kept: list[str]
    #: What `foveal.compare` says of the float model and this one.
    comparison: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def agrees(self) -> bool:
        return bool(self.comparison["pass"])

    def to_dict(self) -> dict[str, Any]:
        paths = {"model": str(self.model), "recipe": str(self.recipe)}
        return {**asdict(self), **paths, "pass": self.agrees}

    def __str__(self) -> str:
        sizes = f"{size_text(self.bytes)} from {size_text(self.float_bytes)}"
        rows = [("model", f"{self.model}: {self.plan.to}, {sizes}"), ("recipe", str(self.recipe))]
        if self.calibrated_on:
            images = f"{self.calibrated_on} image{'s' * (self.calibrated_on > 1)}"
            rows.append(("ranges", f"{self.plan.calibration} over {images}"))
        rows.append(("in f32", f"{len(self.kept)} of {self.operators} operators"))
        if self.comparison:
            rows.append(("compare", "pass" if self.agrees else "fail"))
            rows += [("", reason) for reason in self.comparison["reasons"]]
        return "\n".join(f"{name:<9}{value}" for name, value in rows)


def size_text(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
