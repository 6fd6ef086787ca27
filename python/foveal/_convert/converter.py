"""Checks what is asked, has the maker's compiler do it, and writes the model with its recipe."""

from __future__ import annotations

import importlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from foveal import _core
from foveal._convert.job import Facts, Job, missing
from foveal._convert.plan import Plan
from foveal._convert.report import Converted
from foveal._files import require_free, without_fallbacks
from foveal.errors import ArgumentError, Error, FileError, ModelError
from foveal.pipeline import Pipeline
from foveal.recipe import Recipe
from foveal.tools import inspect

# Leaves the model at `job.draft`, and also returns the keys that suit only the original.
_Maker = Callable[[Job], tuple[Converted, tuple[str, ...]]]
# Each maker's module, the formats that it takes, and the suffix of what that writes.
_MAKERS = {
    "rockchip": ("rockchip", ("ONNX",), ".rknn"),
    "ethos-u": ("ethos_u", ("ONNX", "TFLite"), ".tflite"),
    "ascend": ("ascend", ("ONNX",), ".om"),
    "qualcomm": ("qualcomm", ("ONNX",), ".onnx"),
}


def run(recipe: Recipe, output: Path, plan: Plan, tell: Callable[[str], None]) -> Converted:
    module, taken, suffix = _MAKERS[plan.maker]
    main = without_fallbacks(recipe)
    source, kind = _source_of(main, taken, plan)
    plan.require_fit(kind)
    require_free(output, suffix, source, "original")
    for path in filter(None, (output, plan.log)):
        _require_writable(path)
    # A recipe that does not fit its model is refused now, and not on the board.
    Pipeline(main)
    original = _core.Original(recipe._native)
    facts = Facts(**original.describe())

    try:
        compile_model: _Maker = importlib.import_module(f"foveal._convert.{module}").compile_model
    except ModuleNotFoundError as error:
        raise missing(f"converting needs {error.name}: `pip install 'foveal[convert]'`") from error
    with tempfile.TemporaryDirectory(prefix="foveal-") as folder:
        job = Job(plan, main, original, facts, source, kind, output, Path(folder), tell)
        try:
            done, left = compile_model(job)
            if output.exists() and not job.draft.exists():
                raise ArgumentError(
                    f"{output} is an earlier model, and no new one was made; remove it"
                )
            _save(job, job.recipe_for(output, left, plan.runtime_keys))
        except Error:
            raise
        except OSError as error:
            raise FileError(f"cannot write {error.filename or output}: {error.strerror}") from error
        finally:
            tell("")
            if plan.log and job.log.exists():
                plan.log.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(job.log, plan.log)
    return done


def usual_output(recipe: Path, plan: Plan) -> Path:
    return Path(f"{recipe.stem}-{plan.chip.lower()}{_MAKERS[plan.maker][2]}")


def _source_of(recipe: Recipe, taken: tuple[str, ...], plan: Plan) -> tuple[Path, str]:
    """The model, and its format."""
    found = inspect(recipe)
    source, kind = Path(found["model"]), found["format"].lower()
    if found["compiled_for"]:
        raise ModelError(f"{source} is compiled for {found['compiled_for']}; give its original")
    if kind not in map(str.lower, taken):
        raise ModelError(
            f"for {plan.chip} a model must be {' or '.join(taken)}, and {source} is "
            f"{found['format']}; export it so from its framework, as with `foveal export` or "
            "Ultralytics' `yolo export format=onnx`"
        )
    return source, kind


def _require_writable(path: Path) -> None:
    """So that this does not show only after minutes of compiling."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FileError(f"cannot write {path} in {folder}")


def _save(job: Job, recipe: Recipe) -> None:
    """A failure leaves the files of an earlier run as they were."""
    output = job.output
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".foveal-", dir=output.parent) as folder:
        whole = Path(shutil.copy(job.draft, folder)) if job.draft.exists() else None
        recipe.save(output.with_suffix(".toml"))
        if whole:
            whole.replace(output)
