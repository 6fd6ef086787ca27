"""Hugging Face Transformers' classifiers, detectors, segmenters and backbones."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from PIL import Image

from foveal._export.source import Keys, Source
from foveal._export.transforms import numbers, resize_mode
from foveal.errors import ArgumentError, ModelError


def load(name: str) -> Source:
    try:
        config = transformers.AutoConfig.from_pretrained(name)
        kind = getattr(transformers, (config.architectures or [""])[0], transformers.AutoModel)
        module = kind.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ModelError(f"Transformers cannot load {name}: {error}") from error
    return describe(module, name)


def describe(module: Any, name: str, processor: Any = None) -> Source:
    try:
        processor = processor or transformers.AutoImageProcessor.from_pretrained(
            name, backend="pil"
        )
    except (OSError, ValueError) as error:
        raise ModelError(f"{name} has no image processor that loads: {error}") from error

    def transform(image: Image.Image) -> torch.Tensor:
        pixels: torch.Tensor = processor(images=image, return_tensors="pt")["pixel_values"]
        return pixels[0]

    def find_boxes(
        outputs: Sequence[torch.Tensor], size: tuple[int, int], score: float
    ) -> torch.Tensor:
        named = SimpleNamespace(logits=outputs[0], pred_boxes=outputs[1])
        [found] = processor.post_process_object_detection(named, score, [size[::-1]])
        return torch.column_stack([found["labels"], found["scores"], found["boxes"]])

    source = Source(name, module, transform, _geometry(processor) | _values(processor))
    task = type(module).__name__.partition("For")[2]
    if task == "ImageClassification":
        activations = {"multi_label_classification": "sigmoid", "regression": "none"}
        activation = activations.get(module.config.problem_type, "softmax")
        source.decode = {"type": "classify", "activation": activation}
        source.outputs = ["logits"]
    elif task == "ObjectDetection":
        source.decode = {"type": "detr", "score": 0.5}
        source.outputs = ["logits", "pred_boxes"]
        source.find_boxes = find_boxes
    elif task == "SemanticSegmentation":
        source.decode = {"type": "segment", "activation": "softmax"}
        source.outputs = ["logits"]
    if source.decode:
        source.labels = [module.config.id2label[i] for i in range(module.config.num_labels)]
    return source


def _geometry(processor: Any) -> Keys:
    if not processor.do_resize:
        return {"fit": "none"}
    size = processor.size
    keys: Keys = {"resize": resize_mode(processor.resample)}
    short_side = size.get("shortest_edge")
    crop = processor.crop_size if getattr(processor, "do_center_crop", False) else None
    # ConvNeXT's processor, which ResNet shares, crops by itself, and only below 384.
    if short_side and not crop and (crop_pct := getattr(processor, "crop_pct", None)):
        if short_side >= 384:
            return {**keys, "fit": "stretch", "size": [short_side] * 2}
        crop = {"width": short_side, "height": short_side}
        short_side = int(short_side / crop_pct)
    if crop and (short_side or size.get("width") == size.get("height")):
        keys.update(fit="crop", size=[crop["width"], crop["height"]], crop_rounding="down")
        keys.update(
            short_side=short_side or size["width"], crop_mode="center" if short_side else "squash"
        )
    elif short_side:
        keys.update(fit="short-side", short_side=short_side, max_side=size.get("longest_edge") or 0)
    elif size.get("width") and not crop:
        keys.update(fit="stretch", size=[size["width"], size["height"]])
    else:
        raise ArgumentError(f"no recipe key expresses this {type(processor).__name__}'s {size}")
    return keys


def _values(processor: Any) -> Keys:
    keys: Keys = {
        "channels": "bgr" if getattr(processor, "do_flip_channel_order", False) else "rgb"
    }
    if getattr(processor, "do_rescale", False):
        keys["divisor"] = round(1 / processor.rescale_factor, 6)
    if getattr(processor, "do_normalize", False):
        keys.update(mean=numbers(processor.image_mean), std=numbers(processor.image_std))
    return keys
