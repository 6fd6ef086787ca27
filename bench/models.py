"""The models that are timed from file to answer, with their images and their arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from PIL import Image, ImageOps

import foveal
from bench.common import DATA, ROOT, YOLOX
from bench.python_loop import Infer, Timm, Yolov8, Yolox

EXAMPLE = ROOT / "examples" / "inspection"
_PHOTOS = ["cat_1080p", "flower_2268x1512", "spacecraft_3000x1688", "pier_5470x3646"]


@dataclass(frozen=True)
class Subject:
    name: str
    recipe: foveal.Recipe
    model: Path
    in_python: Callable[[Infer], Callable[[Path], NDArray[np.float64]]]
    images: list[Path]


def resnet18() -> Path:
    """The recipe of timm's model, which is downloaded and exported once."""
    recipe = ROOT / "build" / "bench-models" / "resnet18.toml"
    if not recipe.exists():
        foveal.export("timm/resnet18.a1_in1k", recipe.with_suffix(".onnx"))
    return recipe


def subjects(folder: Path) -> list[Subject]:
    photos = [DATA / "photos" / f"{name}.jpg" for name in _PHOTOS]
    photos += sorted((DATA / "coco" / "images").iterdir())
    scenes = _in_1080p([Image.open(path) for path in photos], folder / "scenes")
    parts = [Image.open(path) for path in sorted((EXAMPLE / "images").iterdir())]
    turned = [turn(part) for part in parts for turn in (ImageOps.mirror, ImageOps.flip)]
    renders = _in_1080p([*parts, *turned], folder / "parts")
    classifier, detector = resnet18(), EXAMPLE / "recipe.toml"
    return [
        Subject(
            "ResNet-18", foveal.Recipe(classifier), classifier.with_suffix(".onnx"), Timm, scenes
        ),
        Subject("YOLOX-nano", foveal.Recipe(YOLOX, preset="yolox"), YOLOX, Yolox, scenes),
        Subject(
            "The bundled detector", foveal.Recipe(detector), EXAMPLE / "model.onnx", Yolov8, renders
        ),
    ]


def _in_1080p(images: list[Image.Image], folder: Path) -> list[Path]:
    folder.mkdir()
    for number, image in enumerate(images):
        frame = ImageOps.fit(image.convert("RGB"), (1920, 1080), Image.Resampling.LANCZOS)
        frame.save(folder / f"{number:02}.jpg", quality=90)
    return sorted(folder.iterdir())


def operations(model: Path) -> int:
    """The multiplications and additions of its convolutions and dense layers, for one image."""
    loaded = onnx.load(model)
    loaded.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    del loaded.graph.value_info[:]
    graph = onnx.shape_inference.infer_shapes(loaded).graph
    weights = {weight.name: weight.dims for weight in graph.initializer}
    sizes = {
        value.name: math.prod(max(axis.dim_value, 1) for axis in value.type.tensor_type.shape.dim)
        for value in [*graph.value_info, *graph.output]
    }
    layers = [node for node in graph.node if node.op_type in ("Conv", "Gemm")]
    return sum(2 * sizes[node.output[0]] * math.prod(weights[node.input[1]][1:]) for node in layers)
