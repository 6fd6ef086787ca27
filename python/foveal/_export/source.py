"""A model to export, whichever library it came from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image

Keys = dict[str, Any]
# Rows of class, score, x1, y1, x2, y2, from the outputs, the image's size and the threshold.
FindBoxes = Callable[[Sequence[torch.Tensor], tuple[int, int], float], torch.Tensor]


@dataclass
class Source:
    name: str
    module: torch.nn.Module
    transform: Callable[[Image.Image], torch.Tensor] | None
    """The library's own way from an image to the input, which `preprocess` must reproduce."""
    preprocess: Keys
    decode: Keys = field(default_factory=dict)
    labels: list[str] | None = None
    outputs: list[str] | None = None
    """Which to keep, of a module that returns a mapping."""
    find_boxes: FindBoxes | None = None
    input_rounding: float = 0
    """How far `preprocess` may lie from `transform` by design."""
    is_traced: bool = False
    """It takes one image, and its outputs' lengths depend on that, so its run is traced."""


class Flattened(torch.nn.Module):
    """Gives a module's tensors by name, however it returns them."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.model = source.module
        self.kept = source.outputs

    def named(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
        result = self.model(image)
        if isinstance(result, torch.Tensor):
            return {"output": result}
        if not hasattr(result, "keys"):
            result = {f"output{i}": one for i, one in enumerate(result)}
        names = self.kept or [name for name in result if isinstance(result[name], torch.Tensor)]
        return {name: result[name] for name in names}

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.named(image).values())
