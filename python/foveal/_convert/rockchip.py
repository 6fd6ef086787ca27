"""For Rockchip's NPUs: has the toolkit quantise and compile the model, and simulates that."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from foveal import _core
from foveal._convert import images, rknn_toolkit
from foveal._convert.job import Job
from foveal._convert.prepared import Prepared, prepare
from foveal._convert.report import Converted
from foveal.errors import ArgumentError, _warn

_ALGORITHMS = {"minmax": "normal", "mmse": "mmse", "kl": "kl_divergence"}
_FIXED_OPTIONS = ("mean_values", "std_values", "target_platform", "quant_img_RGB2BGR")


def compile_model(job: Job) -> tuple[Converted, tuple[str, ...]]:
    asked = job.plan
    calibrating, judged = images.listed(job)
    if fixed := [key for key in asked.options if key in _FIXED_OPTIONS]:
        raise ArgumentError(f"{fixed[0]} comes from the recipe and --target, and is no option")
    rknn_toolkit.find_python(job)

    model = prepare(job, rknn_toolkit.NAME, calibrating)
    samples = images.sample(job, model, calibrating) if asked.to == "int8" else []
    job.tell("compiling")
    with rknn_toolkit.build(job, model.graph, _orders(job, model, samples)) as toolkit:
        done = job.report(
            f"{rknn_toolkit.NAME} {toolkit.version}",
            placement=toolkit.placement(),
            precision=asked.to,
            split_at=model.split_at,
            kept={node.name: "f16" for node in model.kept},
            calibrated_on=len(samples),
            unseen=calibrating.unseen,
            mean=model.mean,
            std=model.std,
        )
        if not judged:
            _warn("the simulator was not run, for want of images; give --compare-on")
            return done, model.left
        job.tell("simulating")
        recipe = job.recipe_for(job.draft, model.left)
        simulation = images.Simulation.of(model, toolkit.simulate)
        _core.dump_simulated(recipe._native, simulation, judged, job.dump)
    images.adopt_dump(job, lambda image: _normalise(job, model, image["tensors"][0]))
    return dataclasses.replace(done, comparison=images.compare(job)), model.left


def _orders(job: Job, model: Prepared, samples: list[Path]) -> dict[str, Any]:
    """What rknn_worker.py reads."""
    dataset = job.scratch / "samples.txt"
    dataset.write_text("".join(f"{file.name}\n" for file in samples))
    made = [output for node in model.graph.node for output in node.output]
    return {
        "config": {
            "target_platform": job.plan.chip,
            "mean_values": [model.mean],
            "std_values": [model.std],
            "quantized_algorithm": _ALGORITHMS[job.plan.calibration],
            **job.plan.options,
        },
        "model": model.file,
        "dataset": dataset if samples else None,
        "tensors": [model.graph.input[0].name, *made],
        "in_f16": [output for node in model.kept for output in node.output],
    }


def _normalise(job: Job, model: Prepared, entry: dict[str, Any]) -> None:
    """Makes a dumped input what the first layer sees, so that it compares too."""
    file = job.dump / entry["file"]
    seen = np.float32((np.load(file) - np.array(model.mean)) / model.std)
    np.save(file, seen)
    figures = {"min": seen.min(), "max": seen.max(), "mean": seen.mean()}
    entry.update({key: float(value) for key, value in figures.items()}, dtype="f32")
