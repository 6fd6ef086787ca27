"""How to quantise, and what came of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from foveal._quantize.sampling import unseen_fault
from foveal.errors import ArgumentError

#: Is told the step that is being taken, and the share of it that is done.
Show = Callable[[str, float], None]

CHOICES = {
    "to": ("int8", "f16"),
    "head": ("auto", "convolutions", "decoding", "none"),
    "calibration": ("auto", "minmax", "average", "percentile"),
}
_INT8_ONLY = (
    *("calibration", "percentile", "limit", "per_tensor", "symmetric", "weight_bits"),
    *("max_loss", "seconds", "allow_slower", "allow_unseen"),
)
# A smaller gain is noise.
_LEAST_GAIN = 1.03


@dataclass(frozen=True)
class Plan:
    """docs/guides/exporting.md explains each member."""

    to: str = "int8"
    head: str = "auto"
    keep: Sequence[str] = ()
    keep_first: int = 0
    max_loss: float = 0.04
    seconds: float = 300
    allow_slower: bool = False
    allow_unseen: bool = False
    calibration: str = "auto"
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
        if not 0 < self.max_loss <= 1:
            raise ArgumentError(f"--max-loss is above 0 and at most 1, not {self.max_loss}")
        if not 0 < self.seconds <= 1e6:
            raise ArgumentError(f"--seconds is above 0 and at most 1000000, not {self.seconds}")
        if self.limit < 1:
            raise ArgumentError(f"--limit must be at least 1, not {self.limit}")


@dataclass(frozen=True)
class Speed:
    """The model alone, on one thread."""

    backend: str
    device: str
    float_ms: float
    int8_ms: float
    #: The convolutions that the runtime really runs in int8, where it tells.
    int8_convolutions: int | None

    @property
    def speedup(self) -> float:
        return self.float_ms / max(self.int8_ms, 1e-6)


@dataclass(frozen=True)
class Quantized:
    model: Path
    recipe: Path
    #: With the calibration that was chosen.
    plan: Plan
    #: The new file's size, and that of the float model.
    bytes: int
    float_bytes: int
    #: How many images the ranges were measured on; 0 for f16.
    calibrated_on: int
    operators: int
    convolutions: int
    #: The operators that were held back in f32, by name.
    kept: list[str]
    #: Among those, the layers that the search chose, the most harmful first.
    sensitive: list[str]
    #: The time ended before the search did.
    is_cut_short: bool
    #: The classes, and "an NG part", that no image to calibrate on shows.
    unseen: list[str]
    #: None for f16, and for a symmetric model on a CPU, which are made for other devices.
    speed: Speed | None = None
    #: What `foveal.compare` says of the float model and this one, on the images that are held out.
    comparison: dict[str, Any] = field(default_factory=dict, repr=False)
    #: The other images on which a verdict flips.
    flipped: list[str] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return bool(self.comparison["pass"]) and not self._faults_beyond_comparison()

    @property
    def passes(self) -> bool:
        """It agrees, and is faster."""
        return not self.reasons

    @property
    def reasons(self) -> list[str]:
        """Why it does not pass."""
        found = [*self.comparison["reasons"], *self._faults_beyond_comparison()]
        if self.speed and self.speed.speedup < _LEAST_GAIN and not self.plan.allow_slower:
            found.append(
                f"it is no faster than the float model with {self.speed.backend}; try another "
                "--backend or a larger --max-loss, or pass --allow-slower"
            )
        return found

    def _faults_beyond_comparison(self) -> list[str]:
        found = [f"the verdict flips on {image}" for image in self.flipped[:1]]
        found += [] if self.plan.allow_unseen else unseen_fault(self.unseen)
        if (loss := self.comparison["loss"] or 0) > self.plan.max_loss and self.plan.to == "int8":
            found.append(f"the loss is {loss:.3f}, and --max-loss is {self.plan.max_loss}")
        return found

    def to_dict(self) -> dict[str, Any]:
        paths = {"model": str(self.model), "recipe": str(self.recipe)}
        verdict = {"reasons": self.reasons, "agrees": self.agrees, "pass": self.passes}
        return {**asdict(self), **paths, **verdict}

    def __str__(self) -> str:
        sizes = f"{size_text(self.bytes)} from {size_text(self.float_bytes)}"
        rows = [("model", f"{self.model}: {self.plan.to}, {sizes}"), ("recipe", str(self.recipe))]
        if self.calibrated_on:
            images = counted(self.calibrated_on, "image")
            rows.append(("ranges", f"{self.plan.calibration} over {images}"))
        rows.append(("in f32", f"{len(self.kept)} of {self.operators} operators"))
        if self.sensitive:
            layers = counted(len(self.sensitive), "layer")
            rows.append(("", f"with {layers} that int8 harms, above all {self.sensitive[0]!r}"))
        if self.is_cut_short:
            rows.append(("", "the time ended before the search did; raise --seconds"))
        rows += self._speed_rows()
        images = self.comparison["images"]
        same = (
            f"the same on {sum(one['pass'] for one in images)} of {counted(len(images), 'image')}"
        )
        loss = self.comparison["loss"]
        rows.append(("answers", same + ("" if loss is None else f", at a loss of {loss:.3f}")))
        rows.append(("verdict", "pass" if self.passes else "fail"))
        rows += [("because", reason) for reason in self.reasons]
        rows += [("cause", f"{one['finding']}; {one['cure']}") for one in self.comparison["causes"]]
        return "\n".join(f"{name:<9}{value}" for name, value in rows)

    def _speed_rows(self) -> list[tuple[str, str]]:
        if not (speed := self.speed):
            return []
        times = f"{speed.int8_ms:.2f} ms from {speed.float_ms:.2f} ms"
        rows = [("speed", f"{speed.speedup:.2f}x: {times}, with {speed.backend} on {speed.device}")]
        if speed.int8_convolutions is not None and self.convolutions:
            share = f"{speed.int8_convolutions} of {counted(self.convolutions, 'convolution')}"
            rows.append(("in int8", f"{share}, as the runtime reports"))
        return rows


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def size_text(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
