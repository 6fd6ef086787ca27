"""What to convert for, and how."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from foveal._quantize.plan import Plan as QuantizePlan
from foveal.errors import ArgumentError, _warn

# Those whose runtime is librknnrt.so, which the backend rknn loads.
ROCKCHIP = ("rk3562", "rk3566", "rk3568", "rk3576", "rk3588", "rv1126b")
_ETHOS_U = {55: (32, 64, 128, 256), 65: (256, 512), 85: (128, 256, 512, 1024, 2048)}
ETHOS_U = tuple(f"ethos-u{kind}-{macs}" for kind, sizes in _ETHOS_U.items() for macs in sizes)
_ALIASES = {"rk3588s": "rk3588", "imx93": "ethos-u65-256", "i.mx93": "ethos-u65-256"}
TARGETS = (
    f"{', '.join(ROCKCHIP)}; imx93, or an Ethos-U such as ethos-u55-128; "
    "an Ascend such as Ascend310P3; or qnn, for Qualcomm"
)

CHOICES = {
    "to": ("int8", "int16", "f16"),
    "head": ("auto", "split", "decoding", "convolutions", "none"),
    "calibration": ("minmax", "mmse", "kl"),
}
_INT8_ONLY = ("keep", "keep_first", "max_loss", "seconds", "calibration")
_QUANTISING = ("to", "head", *_INT8_ONLY, "allow_unseen", "limit", "compare_on", "dump")
#: What each NPU computes in where int8 is too coarse.
WIDER = {"rockchip": "f16", "ethos-u": "int16", "qualcomm": "int16"}


@dataclass(frozen=True)
class Plan:
    """docs/guides/npus.md explains each member."""

    target: str
    calibrate: Sequence[Path] = ()
    compare_on: Sequence[Path] = ()
    to: str = "int8"
    head: str = "auto"
    keep: Sequence[str] = ()
    keep_first: int = 0
    max_loss: float = QuantizePlan.max_loss
    seconds: float = QuantizePlan.seconds
    allow_unseen: bool = False
    calibration: str = "minmax"
    limit: int = 200
    options: Mapping[str, object] = field(default_factory=dict)
    toolkit: Path | None = None
    dump: Path | None = None
    log: Path | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ArgumentError(f"--{name} is one of {', '.join(choices)}, not {value!r}")
        self.for_search()
        if self.log and self.log.suffix != ".log":
            raise ArgumentError(f"--log is a file that ends in .log, not {self.log}")

    def for_search(self) -> QuantizePlan:
        """As a compiler quantises by default. It also checks the members that the two share."""
        return QuantizePlan(
            head="none",
            keep=self.keep,
            keep_first=self.keep_first,
            max_loss=self.max_loss,
            seconds=self.seconds,
            calibration="minmax",
            limit=self.limit,
        )

    def require_fit(self, source_format: str) -> None:
        """Refuses what does not apply to the target, or to a model of that format."""
        if self.maker not in WIDER or source_format != "onnx":
            self._refuse(
                _QUANTISING, "an ONNX model that is quantised for Rockchip, Ethos-U or qnn"
            )
            if self.calibrate:
                _warn(f"--calibrate is not used: for {self.chip}, this model is compiled as it is")
            return
        if self.to not in ("int8", WIDER[self.maker]):
            raise ArgumentError(f"{self.chip} has int8 and {WIDER[self.maker]}, and no {self.to}")
        if self.maker == "qualcomm" and any(value is True for value in self.options.values()):
            raise ArgumentError("--option takes KEY=VALUE for qnn, such as soc_model=35")
        if self.maker != "rockchip":
            self._refuse(["calibration"], f"Rockchip's NPUs, and not for {self.chip}")
        if self.to != "int8":
            self._refuse(_INT8_ONLY, f"int8, and not for {self.to}")
        if self.to != "f16" and not self.calibrate:
            other = "; --to f16 needs none" if self.maker == "rockchip" else ""
            raise ArgumentError(f"{self.to} needs --calibrate IMAGES{other}")
        if self.dump and not (self.calibrate or self.compare_on):
            raise ArgumentError("--dump needs images to simulate: give --compare-on")

    def _refuse(self, names: Sequence[str], rightful: str) -> None:
        for name in names:
            if (getattr(self, name) or None) != (getattr(Plan, name) or None):
                raise ArgumentError(f"--{name.replace('_', '-')} is for {rightful}")

    @property
    def chip(self) -> str:
        """As its compiler spells it."""
        word = self.target.lower()
        if ascend := re.fullmatch(r"ascend(\d{3}\w*)", word):
            return f"Ascend{ascend[1].upper()}" if self.target.islower() else f"A{self.target[1:]}"
        if (chip := _ALIASES.get(word, word)) in (*ROCKCHIP, *ETHOS_U, "qnn"):
            return chip
        raise ArgumentError(f"there is no target {self.target!r}; choose {TARGETS}")

    @property
    def maker(self) -> str:
        if self.chip in ROCKCHIP:
            return "rockchip"
        if self.chip == "qnn":
            return "qualcomm"
        return "ethos-u" if self.chip in ETHOS_U else "ascend"

    @property
    def runtime_keys(self) -> dict[str, str]:
        """Those that send the new model to the NPU, where its format does not."""
        options = {f"run.options.{key}": str(value) for key, value in self.options.items()}
        is_onnx = self.maker == "qualcomm"
        return {"run.device": "npu", "run.provider": "qnn", **options} if is_onnx else {}
