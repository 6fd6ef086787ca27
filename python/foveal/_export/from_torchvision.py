"""torchvision's classifiers, segmenters and detectors."""

from __future__ import annotations

import functools
import os

from torchvision import models

from foveal._export import detectors
from foveal._export.checkpoints import with_checkpoint
from foveal._export.source import Source
from foveal._export.transforms import read_transform
from foveal.errors import ArgumentError, ModelError


def load(name: str, weights: str | None) -> Source:
    segments = name in models.list_models(models.segmentation)
    detects = name in models.list_models(models.detection)
    if not segments and not detects and name not in models.list_models(models):
        raise ArgumentError(
            f"Foveal exports torchvision's classifiers, segmenters and detectors, not {name}"
        )
    published = models.get_model_weights(name).__members__
    chosen = published.get(weights or "DEFAULT")
    described = chosen or published["DEFAULT"]
    labels = described.meta["categories"]
    blank = {"weights_backbone": None} if segments or detects else {}
    build = functools.partial(models.get_model, name, **blank)
    if chosen:
        try:
            module = build(weights=chosen)
        except OSError as error:
            raise ModelError(
                f"cannot download the weights of {name}: {error}; --weights takes a file"
            ) from error
    elif weights == "none":
        module = build()
    elif weights and os.path.exists(weights):
        if name in ("googlenet", "inception_v3"):
            raise ArgumentError(
                f"a file does not tell whether {name} was trained with transform_input; build the "
                "module in Python, and call foveal.export(module)"
            )
        module, has_usual_classes = with_checkpoint(weights, name, build)
        labels = labels if has_usual_classes else None
    else:
        raise ArgumentError(
            f"the weights of {name} are {', '.join(published)}, none or a file, not {weights}"
        )
    transform = described.transforms()
    if detects:
        return detectors.describe(module, name, transform, labels)
    decode = {"type": "segment" if segments else "classify", "activation": "softmax"}
    outputs = ["out"] if segments else None
    return Source(name, module, transform, read_transform(transform), decode, labels, outputs)
