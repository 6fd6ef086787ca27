"""Checks what is asked, converts the model, writes it with its recipe, and judges it."""

from __future__ import annotations

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import onnx

from foveal import read_image, tools
from foveal._files import list_images, require_free, settled, without_fallbacks
from foveal._quantize import float_model, keeping, sampling, speed, to_f16, to_int8
from foveal._quantize.calibrated import Calibrated
from foveal._quantize.layers import list_layers
from foveal._quantize.plan import Plan, Quantized, Show
from foveal._quantize.search import Clock, Found, Search
from foveal.errors import Error, FileError, ModelError, _warn
from foveal.pipeline import Pipeline
from foveal.recipe import Recipe


def run(
    recipe: Recipe, inputs: list[Path], compare_on: list[Path], output: Path, plan: Plan, show: Show
) -> Quantized:
    clock = Clock(plan.seconds, show)
    # A fallback may name another model, which would then be compared with itself.
    main = without_fallbacks(recipe)
    about = tools.inspect(main)
    source = Path(about["model"])
    if about["format"].lower() != "onnx":
        raise ModelError(f"only an ONNX model can be quantised, and {source} is {about['format']}")
    require_free(output, ".onnx", source, "float model")
    images, others = list_images(inputs), list_images(compare_on) if compare_on else []
    # A recipe that does not fit its model is refused now, and not by the comparison.
    Pipeline(main)

    try:
        with tempfile.TemporaryDirectory(prefix="foveal-") as folder:
            original = float_model.load(source)
            float_bytes = original.ByteSize()
            original = float_model.prepare(original, Path(folder))
            operators = [node.op_type for node in original.graph.node]
            kept = keeping.kept_in_float(original.graph, plan)
            sample = (
                sampling.choose(main, images, others, plan.limit) if plan.to == "int8" else None
            )
            held_out = sample.held_out if sample else others or images
            # One that cannot be read must not show only after the files are written.
            for image in held_out:
                read_image(image)
            if sample is None:
                made = _Made(to_f16.convert(original, kept), kept, Found([], plan.calibration), 0)
            else:
                made = _in_int8(original, set(kept), main, about, sample, plan, clock, Path(folder))
    except Error:
        raise
    except Exception as error:  # ONNX and its runtime raise many types, with no common base.
        raise ModelError(f"{source} cannot be made {plan.to}: {error}") from error
    _save(made.model, recipe, main, output)
    done = Quantized(
        model=output,
        recipe=output.with_suffix(".toml"),
        plan=dataclasses.replace(plan, calibration=made.found.calibration),
        bytes=output.stat().st_size,
        float_bytes=float_bytes,
        calibrated_on=made.calibrated_on,
        operators=len(operators),
        convolutions=operators.count("Conv"),
        kept=made.kept,
        sensitive=made.found.names(original.graph),
        is_cut_short=made.found.is_cut_short,
        unseen=sample.unseen if sample else [],
    )
    show("comparing", 0)
    # A verdict may flip on any image, one that it was calibrated on too.
    done = _judged(done, main, held_out, images if sample and sample.has_verdicts else [])
    if plan.to == "int8" and not (plan.symmetric and about["device"] == "cpu"):
        show("timing", 0)
        in_int8 = without_fallbacks(Recipe(done.recipe))
        done = dataclasses.replace(done, speed=speed.measure(main, in_int8, held_out[0]))
    return done


@dataclasses.dataclass(frozen=True)
class _Made:
    model: onnx.ModelProto
    kept: list[str]
    found: Found
    calibrated_on: int


def _in_int8(
    model: onnx.ModelProto,
    kept: set[str],
    recipe: Recipe,
    about: dict[str, Any],
    sample: sampling.Sample,
    plan: Plan,
    clock: Clock,
    scratch: Path,
) -> _Made:
    graph = model.graph
    form = to_int8.form_for(about["backend"])
    ranged = Calibrated(model, recipe, sample, plan, form, clock, scratch)
    kept |= ranged.unbounded_nodes()
    layers = list_layers(graph, kept)
    is_plain = (about["backend"], about["device"], plan.symmetric) == ("onnxruntime", "cpu", False)
    if is_plain and len(layers) > 1 and keeping.has_narrow_stem(graph):
        stem = list_layers(graph, set())[0]
        layers = list_layers(graph, kept.union(stem))
    calibrations = list(ranged.ranges)
    found = Search(
        recipe, ranged.images, layers, ranged.convert, calibrations, plan.max_loss, clock, scratch
    ).run()
    nodes = {node for layer in layers if layer not in found.kept for node in layer}
    in_float = [node.name for node in graph.node if node.name not in nodes]
    return _Made(ranged.convert(nodes, found.calibration), in_float, found, len(ranged.images))


def _judged(done: Quantized, main: Recipe, held_out: list[Path], others: list[Path]) -> Quantized:
    quantised = without_fallbacks(Recipe(done.recipe))
    comparison = tools.compare(main, quantised, held_out)
    if comparison["loss"] is None and comparison["pass"]:
        _warn("nothing is found in the images that it is judged on, so they prove little")
    others = sorted(set(others).difference(held_out))
    rest = tools.compare(main, quantised, others, layer_images=0)["images"] if others else []
    flipped = [image["source"] for image in rest if image.get("changes_verdict")]
    return dataclasses.replace(done, comparison=comparison, flipped=flipped)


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
