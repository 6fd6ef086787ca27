"""What `foveal quantize` gains and loses with no flags, on images that it has not seen."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import numpy as np

import foveal
from bench.common import DATA, ROOT, YOLOX, has_vnni_and_bf16, judge
from bench.models import resnet18

MODELS = DATA / "models"


def _quantized(
    name: str, recipe: foveal.Recipe, images: list[Path], folder: Path
) -> foveal.Quantized:
    done = foveal.quantize(recipe, images, folder / f"{name}.onnx")
    print(f"\n### {name} in int8\n\n```text\n{done}\n```\n", flush=True)
    return done


def _classifier(images: list[Path], folder: Path) -> bool:
    """Image N, in the order of the names, shows class N."""
    recipe = foveal.Recipe(resnet18())
    done = _quantized("ResNet-18", recipe, images[::5], folder)
    unseen = [(image, label) for label, image in enumerate(images) if label % 5]
    before, after = (
        100 * np.mean([pipeline(image).classes[0].class_id == label for image, label in unseen])
        for pipeline in (foveal.Pipeline(recipe), foveal.Pipeline(done.recipe))
    )
    holds = bool(before - after <= 1.5)
    print(
        f"- Top-1 on {len(unseen)} images: {after:.1f} % from {before:.1f} %; the target is within "
        f"1.5 points{'' if holds else ': MISSED'}"
    )
    assert done.speed is not None
    return (
        judge("Speed", done.speed.speedup, at_least=2.5 if has_vnni_and_bf16() else 1.3) and holds
    )


def _detector(coco: Path, folder: Path) -> bool:
    recipe = foveal.Recipe(YOLOX, preset="yolox", labels=MODELS / "labels" / "coco80.txt")
    done = _quantized("YOLOX-nano", recipe, [coco / "train" / "images"], folder)
    before, after = (foveal.evaluate(one, coco / "val")["map"] for one in (recipe, done.recipe))
    return judge(f"mAP, {after:.3f} from {before:.3f}", after / before, at_least=0.95)


def _segmenter(coco: Path, folder: Path) -> bool:
    files = {
        "path": MODELS / "onnx" / "deeplabv3_257.onnx",
        "labels": MODELS / "labels" / "voc21.txt",
    }
    recipe = foveal.Recipe(ROOT / "examples" / "recipes" / "deeplab.toml", model=files)
    done = _quantized("DeepLabV3", recipe, [coco / "train" / "images"], folder)
    loss = foveal.compare(recipe, done.recipe, coco / "val" / "images", layer_images=0)["loss"]
    return judge("The masks' pixels that stay", 1 - loss, at_least=0.97)


def quantize() -> bool:
    """docs/performance.md says what the two folders hold."""
    imagenet, coco = (os.environ.get(name) for name in ("FOVEAL_IMAGENET", "FOVEAL_COCO"))
    if not imagenet or not coco:
        print("\nSkipped quantize: set FOVEAL_IMAGENET and FOVEAL_COCO.")
        return True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        verdicts = [
            _classifier(sorted(Path(imagenet).glob("n*.JPEG")), folder),
            _detector(Path(coco), folder),
            _segmenter(Path(coco), folder),
        ]
    return all(verdicts)
