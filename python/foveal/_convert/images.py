"""The images that a conversion calibrates on, and those that it is judged by."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from foveal import _core, read_image, tools
from foveal._convert.job import Job
from foveal._convert.prepared import Prepared
from foveal._files import list_images, spread
from foveal._quantize.sampling import Sample, choose
from foveal.errors import ImageError
from foveal.recipe import Recipe

# A simulator takes seconds for each.
_MOST_COMPARED = 20


@dataclasses.dataclass(frozen=True)
class Simulation:
    """Takes the model's place in a recipe, and gets pixels. python/binding/convert.cc reads it."""

    input: str
    #: NHWC.
    shape: list[int]
    #: An example of each, by name.
    outputs: dict[str, Any]
    run: Callable[[Any], list[Any]]

    @staticmethod
    def of(model: Prepared, run: Callable[[Any], list[Any]]) -> Simulation:
        _, channels, height, width = model.shape
        name = model.graph.input[0].name
        return Simulation(name, [1, height, width, channels], model.outputs, run)

    def __call__(self, pixels: Any) -> list[Any]:
        return self.run(pixels)


def listed(job: Job) -> tuple[Sample, list[Path]]:
    """Those to calibrate on, and those to compare on."""
    asked = job.plan
    images = list_images(list(asked.calibrate)) if asked.calibrate else []
    judged = list_images(list(asked.compare_on)) if asked.compare_on else []
    # One that cannot be read would otherwise show only after minutes of compiling.
    for image in judged:
        read_image(image)
    if asked.to == "f16":
        chosen = Sample([], 0, images, [], job.facts.has_verdicts)
    else:
        chosen = choose(job.recipe, images, judged, asked.limit)
    chosen = dataclasses.replace(chosen, unseen=[]) if asked.allow_unseen else chosen
    # A verdict may flip on any of them.
    usual = images if chosen.has_verdicts else spread(chosen.held_out, _MOST_COMPARED)
    return chosen, judged or usual


def sample(job: Job, model: Prepared, images: Sample) -> list[Path]:
    """Saves the pixels that the new recipe makes of them on a board, as u8 NCHW."""
    chosen = sorted(images.calibrating)
    tiles: list[Any] = []
    files: list[Path] = []
    done = 0

    def record(pixels: Any) -> list[Any]:
        tiles.append(pixels)
        return list(model.outputs.values())

    def save() -> None:
        nonlocal done
        # Where the limit leaves room for only some of an image's tiles, each image gives others.
        count = min(len(tiles), max(job.plan.limit // len(chosen), 1))
        for i in range(count):
            files.append(job.scratch / f"sample{len(files)}.npy")
            tile = tiles[(done + i * len(tiles) // count) % len(tiles)]
            np.save(files[-1], np.ascontiguousarray(tile.transpose(0, 3, 1, 2)))
        tiles.clear()
        done += 1
        job.tell(f"reading images {done}/{len(chosen)}")

    recipe = job.recipe_for(model.file, model.left)
    _core.feed(recipe._native, Simulation.of(model, record), chosen, save)
    return files


def adopt_dump(job: Job, amend: Callable[[dict[str, Any]], None] = lambda _: None) -> None:
    """Makes `job.dump` that of the new model. `amend` may change the entry of each image."""
    file = job.dump / "index.json"
    index = json.loads(file.read_text(encoding="utf-8"))
    if failed := [image["error"] for image in index["images"] if "error" in image]:
        raise ImageError(failed[0]["message"])
    for image in index["images"]:
        amend(image)
    # Beside activations in int16, the weights are still int8.
    index.update(model=str(job.output), precision="f16" if job.plan.to == "f16" else "int8")
    file.write_text(json.dumps(index) + "\n", encoding="utf-8")


def compare(job: Job) -> dict[str, Any]:
    """The original with `job.dump`."""
    # A dynamic original would otherwise get less padding than the compiled model.
    is_dynamic = min(job.facts.shape[-3:]) < 0
    reference = Recipe(job.recipe, **{"preprocess.stride": 0 if is_dynamic else None})
    comparison = tools.compare(reference, job.dump, layer_images=0)
    comparison["b"]["name"] = str(job.output)
    return comparison
