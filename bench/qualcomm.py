"""Whether `convert --target qnn` keeps the answers, on Qualcomm's emulator. Nothing is timed."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import foveal
from bench.common import YOLOX
from bench.models import EXAMPLE, resnet18
from tools.environments import site_packages

LEAST_AGREEING = 0.9
JUDGED = 40
RENDER = """\
import sys, pathlib, evaluate, render
for seed in range(int(sys.argv[2])):
    evaluate.save(render.render(2_000_000 + seed), pathlib.Path(sys.argv[1]), f"{seed:03}")
"""


def _holds(name: str, recipe: foveal.Recipe, seen: list[Path], unseen: list[Path]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "npu.onnx")
        done = foveal.convert(recipe, output, target="qnn", calibrate=seen, compare_on=unseen)
    print(f"\n### {name} on the emulated NPU\n\n```text\n{done}\n```\n")
    assert done.comparison is not None and done.placement is not None
    agreeing = sum(image["pass"] for image in done.comparison["images"])
    holds: bool = agreeing >= LEAST_AGREEING * len(unseen) and done.placement.cpu == 0
    print(
        f"- {agreeing} of {len(unseen)} images agree, and {done.placement.cpu} operators are on "
        f"the CPU; the target is nine in ten, and none{'' if holds else ': MISSED'}",
        flush=True,
    )
    return holds


def qnn() -> bool:
    """docs/performance.md says what the two folders hold."""
    imagenet, coco = (os.environ.get(name) for name in ("FOVEAL_IMAGENET", "FOVEAL_COCO"))
    if not imagenet or not coco:
        print("\nSkipped qnn: set FOVEAL_IMAGENET and FOVEAL_COCO.")
        return True
    plugin = site_packages("qnn") / "onnxruntime_qnn" / "libonnxruntime_providers_qnn.so"
    classes = sorted(Path(imagenet).glob("n*.JPEG"))
    train, val = (sorted(Path(coco, split, "images").iterdir()) for split in ("train", "val"))
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, FOVEAL_QNN=str(plugin)):
        subprocess.run([sys.executable, "-c", RENDER, name, "140"], cwd=EXAMPLE, check=True)
        parts = sorted(Path(name).rglob("*.jpg"))
        detector = foveal.Recipe(EXAMPLE / "recipe.toml")
        verdicts = [
            _holds("The bundled detector", detector, parts[JUDGED:], parts[:JUDGED]),
            _holds("ResNet-18", foveal.Recipe(resnet18()), classes[::5], classes[1::25]),
            _holds("YOLOX-nano", foveal.Recipe(YOLOX, preset="yolox"), train, val[:JUDGED]),
        ]
    return all(verdicts)
