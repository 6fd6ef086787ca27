"""What came of a conversion."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from foveal._quantize.plan import counted, size_text
from foveal._quantize.sampling import unseen_fault

_MOST_REASONS = 5


@dataclass(frozen=True)
class Operator:
    type: str
    name: str
    #: Why the NPU does not take it, where the compiler says.
    reason: str = ""


@dataclass(frozen=True)
class Placement:
    """As the compiler counts, after it has fused some operators and taken others apart."""

    npu: int
    cpu: int
    on_cpu: list[Operator]

    @property
    def share(self) -> float:
        return self.npu / max(self.npu + self.cpu, 1)


@dataclass(frozen=True)
class Converted:
    model: Path
    recipe: Path
    target: str
    #: Its name and version.
    compiler: str
    #: Of the model's file. None if it is yet to be made, by `command`.
    bytes: int | None = None
    command: str | None = None
    #: None where the compiler does not tell.
    placement: Placement | None = None
    precision: str | None = None
    #: The tensors at which a YOLO's head was cut off.
    split_at: list[str] = field(default_factory=list)
    #: The operators that were held back from `precision`: the name of each, and its own.
    kept: dict[str, str] = field(default_factory=dict)
    calibrated_on: int = 0
    #: The classes, and "an NG part", that no image to calibrate on shows, unless that is allowed.
    unseen: list[str] = field(default_factory=list)
    #: What was compiled in: the model takes pixels, and computes (pixel - mean) / std.
    mean: list[float] | None = None
    std: list[float] | None = None
    #: What the new model ran on, to be compared: a "simulator", an "emulator" or the "npu".
    judge: str = "simulator"
    #: What `foveal.compare` says of the original and that, if there is one.
    comparison: dict[str, Any] | None = field(default=None, repr=False)

    @property
    def converted(self) -> bool:
        return self.bytes is not None

    @property
    def agrees(self) -> bool | None:
        """None if nothing was compared."""
        return (
            None if self.comparison is None else bool(self.comparison["pass"]) and not self.unseen
        )

    def to_dict(self) -> dict[str, Any]:
        fields = {**asdict(self), "model": str(self.model), "recipe": str(self.recipe)}
        if self.placement:
            fields["placement"]["share"] = self.placement.share
        return {**fields, "converted": self.converted, "pass": self.agrees}

    def __str__(self) -> str:
        facts = [self.target, self.precision, size_text(self.bytes) if self.bytes else "not made"]
        rows = [
            ("model", f"{self.model}: {', '.join(filter(None, facts))}"),
            ("recipe", str(self.recipe)),
            ("compiler", self.compiler),
            *self._treatment(),
            *self._placement(),
            *self._comparison(),
            ("command", self.command or ""),
        ]
        return "\n".join(f"{name:<10}{value}" for name, value in rows if value)

    def _treatment(self) -> list[tuple[str, str]]:
        rows = []
        if self.mean and self.std:
            mean, std = (" ".join(f"{x:g}" for x in values) for values in (self.mean, self.std))
            rows.append(("input", f"pixels; the model takes off {mean} and divides by {std}"))
        if self.calibrated_on:
            rows.append(("ranges", f"over {counted(self.calibrated_on, 'input')}"))
        if self.split_at:
            rows.append(("head", f"split into {len(self.split_at)} outputs, which Foveal decodes"))
        for precision, count in Counter(self.kept.values()).items():
            rows.append((f"in {precision}", counted(count, "operator")))
        return rows

    def _placement(self) -> list[tuple[str, str]]:
        if not (found := self.placement):
            return []
        types = Counter(operator.type for operator in found.on_cpu).most_common()
        explained = [operator for operator in found.on_cpu if operator.reason][:_MOST_REASONS]
        return [
            ("npu", f"{found.npu} of {found.npu + found.cpu} operators, {100 * found.share:.1f} %"),
            ("cpu", ", ".join(f"{kind} {count}" for kind, count in types)),
            *(("", f"{one.type} {one.name!r}: {one.reason}") for one in explained),
        ]

    def _comparison(self) -> list[tuple[str, str]]:
        if not (found := self.comparison):
            return []
        images = found["images"]
        figures = [
            f"{'pass' if self.agrees else 'fail'}: the original's answers on "
            f"{sum(image['pass'] for image in images)} of {counted(len(images), 'image')}"
        ]
        if found["cosine"] is not None:
            figures.append(f"cosine {found['cosine']:.6f}")
        for key, worst, words in (
            ("box_iou", min, "box IoU {:.3f} at worst"),
            ("mask_iou", min, "mask IoU {:.3f} at worst"),
            ("score_error", max, "scores within {:.3f}"),
        ):
            if values := [image[key] for image in images if image.get(key) is not None]:
                figures.append(words.format(worst(values)))
        return [
            (self.judge, ", ".join(figures)),
            *(("because", reason) for reason in found["reasons"] + unseen_fault(self.unseen)),
            *(("cause", cause["finding"]) for cause in found["causes"]),
        ]
