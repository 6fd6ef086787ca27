"""Checks what is asked, converts the model, and writes it with its recipe."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

from foveal._files import list_images, require_free, settled, spread, without_fallbacks
from foveal._quantize import float_model, keeping, to_f16, to_int8
from foveal._quantize.plan import Plan, Quantized
from foveal.errors import Error, FileError, ModelError
from foveal.pipeline import Pipeline, Preprocessor
from foveal.recipe import Recipe
from foveal.tools import inspect


def run(
    recipe: Recipe,
    inputs: list[Path],
    compare_on: list[Path],
    output: Path,
    plan: Plan,
    progress: Callable[[int, int], None] | None,
) -> Quantized:
    # A fallback may name another model, which would then be compared with itself.
    main = without_fallbacks(recipe)
    found = inspect(main)
    source = Path(found["model"])
    if found["format"].lower() != "onnx":
        raise ModelError(f"only an ONNX model can be quantised, and {source} is {found['format']}")
    require_free(output, ".onnx", source, "float model")
    images = spread(list_images(inputs), plan.limit)
    if compare_on:
        list_images(compare_on)
    # A recipe that does not fit its model is refused now, and not by the comparison.
    Pipeline(main)

    try:
        with tempfile.TemporaryDirectory(prefix="foveal-") as folder:
            model = float_model.load(source)
            float_bytes = model.ByteSize()
            model = float_model.prepare(model, Path(folder))
            operators = len(model.graph.node)
            kept = keeping.kept_in_float(model.graph, plan)
            if plan.to == "f16":
                model = to_f16.convert(model, kept)
            else:
                feed = to_int8.Feed(model, Preprocessor(main), images, progress)
                model = to_int8.convert(model, kept, feed, plan, Path(folder))
    except Error:
        raise
    except Exception as error:  # ONNX and its runtime raise many types, with no common base.
        raise ModelError(f"{source} cannot be made {plan.to}: {error}") from error
    _save(model, recipe, main, output)
    return Quantized(
        model=output,
        recipe=output.with_suffix(".toml"),
        plan=plan,
        bytes=output.stat().st_size,
        float_bytes=float_bytes,
        calibrated_on=len(images) if plan.to == "int8" else 0,
        operators=operators,
        kept=kept,
    )


def _save(model: onnx.ModelProto, recipe: Recipe, main: Recipe, output: Path) -> None:
    """A failure leaves the files of an earlier run as they were."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".foveal-", dir=output.parent) as folder:
            draft = Path(folder) / output.name
            draft.write_bytes(model.SerializeToString())
            # It must run. Whether its answers are any good is for the comparison to tell.
            unjudged = {"verdict.enabled": False, "tile.enabled": False, "decode.type": "raw"}
            Pipeline(Recipe(Recipe.parse(str(main)).set("model.path", draft), **unjudged))
            settled(recipe).set("model.path", output).save(output.with_suffix(".toml"))
            draft.replace(output)
    except Error:
        raise
    except OSError as error:
        raise FileError(f"cannot write {output}: {error.strerror}") from error
