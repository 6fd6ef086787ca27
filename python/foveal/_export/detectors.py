"""torchvision's detectors, which resize the image themselves and give a finished list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torchvision.transforms import ToTensor

from foveal._export.source import Source
from foveal._export.transforms import input_rounding, read_transform
from foveal.errors import ArgumentError


class _OneImage(torch.nn.Module):
    def __init__(self, detector: torch.nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: torch.Tensor) -> Any:
        return self.detector([image[0]])[0]


def _find_boxes(outputs: Sequence[torch.Tensor], _: tuple[int, int], least: float) -> torch.Tensor:
    boxes, labels, scores = outputs[:3]
    return torch.cat([labels[:, None], scores[:, None], boxes], dim=1)[scores > least]


def describe(
    module: torch.nn.Module,
    name: str,
    transform: Callable[..., Any] | None,
    labels: list[str] | None = None,
) -> Source:
    head: Any = getattr(module, "roi_heads", module)
    if getattr(head, "keypoint_predictor", None) is not None:
        raise ArgumentError("Foveal has no decoder for the key points of Keypoint R-CNN")
    transform = transform or ToTensor()
    preprocess = read_transform(transform)
    has_masks = getattr(head, "mask_predictor", None) is not None
    return Source(
        name,
        _OneImage(module),
        transform,
        preprocess,
        {
            "type": "list",
            "score": max(0.5, head.score_thresh),
            "max_detections": max(300, head.detections_per_img),
            "list_size": head.detections_per_img,
        },
        labels,
        ["boxes", "labels", "scores", *(["masks"] if has_masks else [])],
        # After a resize of the user's own, PyTorch's boxes are not in the image's pixels.
        _find_boxes if preprocess["fit"] == "none" else None,
        input_rounding(transform),
        is_traced=True,
    )
