"""Reads torchvision's and timm's transforms as [preprocess] keys."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from foveal._export.source import Keys
from foveal.errors import ArgumentError

# By their values in Pillow.
PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}
_PASSED_OVER = {"Identity", "ToPureTensor", "RGB", "MaybeConvertMode"}
_PASSED_OVER |= {"SanitizeBoundingBoxes", "ClampBoundingBoxes", "ConvertBoundingBoxFormat"}
_TO_BYTES = {"ToImage", "PILToTensor", "MaybePILToTensor"}


def resize_mode(interpolation: object) -> str:
    name = getattr(interpolation, "value", interpolation)
    name = PILLOW_FILTERS.get(name, name) if isinstance(name, int) else str(name)
    name = "nearest" if name == "nearest-exact" else name
    if name not in PILLOW_FILTERS.values():
        raise ArgumentError(f"Foveal has no resize like Pillow's {name}")
    return f"pillow-{name}"


def _tensor_resize_mode(interpolation: object, antialias: bool, is_float: bool) -> str:
    """The mode that differs from PyTorch's resize of a tensor at most in its rounding."""
    mode = resize_mode(interpolation)
    if is_float and antialias and mode == "pillow-bilinear":
        return "torch-bilinear"
    if getattr(interpolation, "value", interpolation) in ("nearest", 0):
        return "opencv-nearest"
    if antialias or mode == "pillow-nearest":
        return mode
    if mode != "pillow-bilinear":
        raise ArgumentError("Foveal has no bicubic resize of a tensor without antialias")
    return "opencv-linear"


def numbers(values: object) -> list[float]:
    """With the digits that they were written with, though they may have been through f32."""
    return [float(str(value)) for value in torch.as_tensor(values).float().flatten().numpy()]


def _sides(size: int | list[int]) -> list[int]:
    """Width first, and one number where torchvision takes that for the short side."""
    return [size] if isinstance(size, int) else list(reversed(size))


def _flatten(transform: Any) -> Iterator[Any]:
    if type(transform).__name__ in ("Compose", "Sequential"):
        for step in getattr(transform, "transforms", transform):
            yield from _flatten(step)
    else:
        yield transform


class _Reader:
    """Each step may come once, in the order of the recipe's own steps."""

    def __init__(self) -> None:
        self.keys: Keys = {"fit": "none", "channels": "rgb"}
        self.is_tensor = False
        self.resizes_tensor = False

    def resize(
        self,
        size: int | list[int],
        interpolation: object,
        max_size: int | None,
        antialias: bool = True,
    ) -> None:
        if self.keys["fit"] != "none":
            raise ArgumentError("Foveal reproduces one Resize, before any crop")
        sides = _sides(size)
        self.resizes_tensor = self.is_tensor
        self.keys["resize"] = (
            _tensor_resize_mode(interpolation, antialias, is_float="divisor" in self.keys)
            if self.is_tensor
            else resize_mode(interpolation)
        )
        if len(sides) == 2:
            self.keys.update(fit="stretch", size=sides)
        else:
            self.keys.update(fit="short-side", short_side=sides[0])
        if max_size:
            self.keys.update(max_side=max_size, rounding="down")

    def crop(self, size: int | list[int]) -> None:
        sides = _sides(size)
        resized = self.keys.get("size", [1, 1])
        is_plain = self.keys["fit"] in ("stretch", "short-side") and "max_side" not in self.keys
        if not is_plain or resized[0] != resized[1]:
            raise ArgumentError("Foveal crops once, after a Resize to a short side or to a square")
        if self.keys["fit"] == "stretch":
            self.keys.update(short_side=resized[0], crop_mode="squash")
        self.keys.update(fit="crop", size=[sides[0], sides[-1]])

    def scale(self) -> None:
        self.keys["divisor"] = 255
        self.is_tensor = True

    def normalize(self, mean: object, std: object) -> None:
        self.keys.update(mean=numbers(mean), std=numbers(std))

    def add(self, step: Any) -> None:
        kind = type(step).__name__
        if kind in ("ImageClassification", "SemanticSegmentation"):
            if step.resize_size:
                self.resize(step.resize_size, step.interpolation, None)
            if kind == "ImageClassification":
                self.crop(step.crop_size)
            self.scale()
            self.normalize(step.mean, step.std)
        elif kind == "Resize":
            self.resize(
                step.size or step.max_size, step.interpolation, step.max_size, bool(step.antialias)
            )
        elif kind == "CenterCrop":
            self.crop(step.size)
        elif kind == "Grayscale" and step.num_output_channels == 1:
            self.keys["channels"] = "gray"
        elif kind in ("ToTensor", "MaybeToTensor", "ObjectDetection"):
            self.scale()
        elif kind in ("ToDtype", "ConvertImageDtype"):
            if getattr(step, "scale", True) and step.dtype != torch.uint8:
                self.scale()
        elif kind == "Normalize":
            self.normalize(step.mean, step.std)
        elif kind in _TO_BYTES:
            self.is_tensor = True
        elif kind not in _PASSED_OVER:
            raise ArgumentError(
                f"the transform has a {kind}, which no recipe key expresses; pass the one for "
                "evaluation, or give the keys instead"
            )


def _read(transform: object) -> _Reader:
    reader = _Reader()
    for step in _flatten(transform):
        reader.add(step)
    return reader


def read_transform(transform: object) -> Keys:
    return _read(transform).keys


def input_rounding(transform: object) -> float:
    """How far the keys' tensor may lie from the transform's, since PyTorch resizes a tensor with
    other rounding. Each of a resize's two passes rounds to a level, unless it keeps to floats.
    """
    reader = _read(transform)
    level = 1 / reader.keys.get("divisor", 1) / min(reader.keys.get("std", [1]))
    levels = 0.05 if reader.keys.get("resize") == "torch-bilinear" else 2
    return levels * float(level) if reader.resizes_tensor else 0
