"""The flags of `foveal convert`, and what it prints."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import sys
from pathlib import Path
from typing import Any

from foveal._convert import converter
from foveal._convert.plan import CHOICES, TARGETS, WIDER, Plan
from foveal._flags import REPEATED, add_precision_flags
from foveal._quantize.sampling import unseen_fault
from foveal.errors import ArgumentError, BackendError
from foveal.recipe import Recipe


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "foveal convert",
        description="Compiles a model for an NPU with its maker's compiler, writes a recipe beside "
        "it, and says what share of it the NPU takes.",
    )
    add = parser.add_argument
    images: dict[str, Any] = {"metavar": "INPUT", "type": Path, "nargs": "+", "action": "extend"}
    add("recipe", metavar="RECIPE", help="a recipe, or a bare model file")
    add("--target", required=True, help=TARGETS)
    add(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        help="default: RECIPE-TARGET.rknn, .tflite, .om or .onnx",
    )
    add("--toolkit", metavar="PATH", type=Path, help="the compiler, or its environment's folder")
    add("--option", metavar="KEY=VALUE", dest="options", help="for the compiler", **REPEATED)
    add("--log", metavar="FILE.log", type=Path, help="save all that the compiler prints")

    add = parser.add_argument_group("for Rockchip and qnn, and from ONNX for Ethos-U").add_argument
    add("--calibrate", default=[], help="images and folders to calibrate on", **images)
    add("--compare-on", default=[], help="other images to judge the simulator by", **images)
    meanings = {
        "to": "the NPU's precision; f16 is Rockchip's, int16 the others'",
        "head": "split a YOLOv8's head, or keep this much before the outputs in float",
        "calibration": "how the images' ranges become a layer's, for Rockchip",
    }
    add_precision_flags(add, Plan, CHOICES, meanings, "16 bits")
    add("--dump", metavar="DIR", type=Path, help="save the simulator's outputs, for compare")
    return parser


def run(flags: argparse.Namespace, recipe: Recipe) -> int:
    given = {field.name: vars(flags)[field.name] for field in dataclasses.fields(Plan)}
    plan = Plan(**{**given, "options": dict(map(_option, flags.options))})
    if plan.maker == "rockchip":
        plan = dataclasses.replace(
            plan, options={k: _as_python(v) for k, v in plan.options.items()}
        )
    output = flags.output or converter.usual_output(Path(flags.recipe), plan)
    done = converter.run(recipe, output, plan, _show_step)
    print(json.dumps(done.to_dict()) if flags.json else done, flush=True)
    if not done.converted:
        advice = "atc is not on the PATH; source CANN's set_env.sh, or run the command where it is"
        print(f"foveal: {advice}", file=sys.stderr)
        return BackendError.exit_status
    if done.unseen:
        print(f"foveal: the files are written, but {unseen_fault(done.unseen)[0]}", file=sys.stderr)
        return 1
    if done.agrees is False:
        mmse = ", --calibration mmse" * (plan.maker == "rockchip")
        knobs = f"try a smaller --max-loss, --keep LAYER{mmse} or --to {WIDER[plan.maker]}"
        advice = knobs if plan.to == "int8" else "--dump DIR lets `foveal compare` tell more"
        print(f"foveal: the files are written, but the answers differ; {advice}", file=sys.stderr)
        return 1
    return 0


def _option(text: str) -> tuple[str, object]:
    """A key alone is a switch."""
    key, equals, value = text.partition("=")
    if not key:
        raise ArgumentError(f"--option takes KEY=VALUE, not {text!r}")
    return key, value if equals else True


def _as_python(value: object) -> object:
    """Rockchip's options are a function's arguments: JSON where they can be, and otherwise text."""
    if not isinstance(value, str):
        return value
    with contextlib.suppress(ValueError):
        return json.loads(value)
    return {"True": True, "False": False}.get(value, value)


def _show_step(step: str) -> None:
    if sys.stderr.isatty():
        print(f"\033[K{step}", end="\r", file=sys.stderr)
