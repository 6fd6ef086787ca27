"""timm's classifiers."""

from __future__ import annotations

import functools
from typing import Any

import timm
import timm.data
import torch
from PIL import Image

from foveal._export.checkpoints import with_checkpoint
from foveal._export.source import Source
from foveal._export.transforms import numbers, resize_mode
from foveal.errors import ArgumentError, ModelError


def load(name: str, weights: str | None) -> Source:
    build = functools.partial(timm.create_model, name)
    if weights and weights != "none":
        return describe(with_checkpoint(weights, name, build)[0], name)
    try:
        return describe(build(pretrained=not weights), name)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"timm cannot load {name}: {error}") from error


def describe(module: torch.nn.Module, name: str) -> Source:
    config = timm.data.resolve_model_data_config(module)
    channels, height, width = config["input_size"]
    if channels not in (1, 3):
        raise ArgumentError(f"{name} takes {channels} channels, and an image has 1 or 3")
    preprocess = {
        "size": [width, height],
        "fit": "crop",
        "crop_pct": config["crop_pct"],
        "crop_mode": config["crop_mode"],
        "resize": resize_mode(config["interpolation"]),
        "channels": "rgb" if channels == 3 else "gray",
        "divisor": 255,
        "mean": numbers(config["mean"]),
        "std": numbers(config["std"]),
    }
    if config["crop_mode"] == "border":
        preprocess["pad"] = [round(255 * mean) for mean in config["mean"]]
    has_head = bool(module.num_classes)
    decode = {"type": "classify", "activation": "softmax"} if has_head else {"type": "raw"}
    evaluate = timm.data.create_transform(**config)

    def transform(image: Image.Image) -> torch.Tensor:
        # timm's loader, not its transform, makes an image grey.
        return torch.as_tensor(evaluate(image.convert("RGB" if channels == 3 else "L")))

    return Source(name, module, transform, preprocess, decode, _labels(module))


def _labels(module: Any) -> list[str] | None:
    names = module.pretrained_cfg.get("label_names")
    if not names and (subset := timm.data.infer_imagenet_subset(module)):
        names = timm.data.ImageNetInfo(subset).label_descriptions()
    return list(names) if names and len(names) == module.num_classes else None
