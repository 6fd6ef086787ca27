"""`python -m foveal`: the commands that need Python, and otherwise the native one."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import re
import sys
import warnings
from pathlib import Path

import foveal
import foveal_command
from foveal import _quantize
from foveal._convert import command as converting
from foveal._flags import REPEATED, add_precision_flags, progress_bar
from foveal._quantize.plan import CHOICES, Plan
from foveal._secrets import require_no_secrets

_SHORTCUTS = {
    "preset": "preset",
    "labels": "model.labels",
    "threads": "run.threads",
    "backend": "run.backend",
}


def _export(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "foveal export",
        description="Writes a PyTorch model as ONNX, with its labels and its recipe, and checks "
        "that Foveal gives its answers.",
    )
    add = parser.add_argument
    add("model", help="a torchvision or timm name, or a Hugging Face id or folder")
    add("-o", "--output", default=".", help="a folder, or the .onnx file; default: here")
    add("--weights", help="torchvision's name for them, a state_dict file, or none")
    add("--labels", metavar="FILE", help="class names; default: the model's")
    add("--image", metavar="FILE", help="the image to compare on; default: a drawn one")
    add("--json", action="store_true", help="print a line of JSON")
    flags = parser.parse_args(arguments)
    # The libraries print as they load.
    with contextlib.redirect_stdout(sys.stderr):
        done = foveal.export(
            flags.model,
            Path(flags.output),
            weights=flags.weights,
            labels=flags.labels,
            image=flags.image,
        )
    print(json.dumps(done.to_dict()) if flags.json else done)
    return 0 if done.agrees else 1


def _quantize_flags(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "foveal quantize",
        description="Makes an ONNX model int8 or f16, writes a recipe beside it, and compares it "
        "with the float model.",
    )
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a recipe, or a bare model file")
    add("inputs", metavar="INPUT", nargs="+", type=Path, help="images and folders to calibrate on")
    add("-o", "--output", metavar="OUT.onnx", type=Path, required=True, help="the new model")
    meanings = {
        "to": "the new precision",
        "head": "what stays in f32 before the outputs",
        "calibration": "how the images' ranges become a layer's",
    }
    add_precision_flags(add, Plan, CHOICES, meanings, "f32")
    add("--allow-slower", action="store_true", help="pass although it is no faster here")
    add("--percentile", metavar="P", type=float, help="of the values to cover; default: 99.999")
    add("--per-tensor", action="store_true", help="one scale for all of a layer's weights")
    add("--symmetric", action="store_true", help="zero points of 0 for the activations too")
    bits = "8 overflow on an x86 CPU without VNNI; default: 7"
    add("--weight-bits", metavar="{7,8}", type=int, default=Plan.weight_bits, help=bits)
    add("--compare-on", metavar="INPUT", type=Path, help="other images to judge by", **REPEATED)
    return _parse_with_recipe(parser, arguments)


def _parse_with_recipe(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    add = parser.add_argument
    for name, key in _SHORTCUTS.items():
        add(f"--{name}", help=f"sets {key}")
    add("--device", help="sets run.device, or for opencl preprocess.device")
    add("--set", metavar="KEY=VALUE", help="sets any recipe key", action="append", default=[])
    add("--json", action="store_true", help="print a line of JSON")
    return parser.parse_intermixed_args(arguments)


def _recipe_of(flags: argparse.Namespace) -> foveal.Recipe:
    recipe = foveal.Recipe(flags.recipe, device=flags.device)
    given = [f"{key}={value}" for name, key in _SHORTCUTS.items() if (value := vars(flags)[name])]
    for assignment in given + flags.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise foveal.ArgumentError(f"--set takes KEY=VALUE, not {assignment!r}")
        recipe._native = recipe._native.with_key(key.strip(), value.strip())
    return recipe


def _show_progress(step: str, share: float) -> None:
    if sys.stderr.isatty():
        print(f"\033[K{progress_bar(step, share)}", end="\r", file=sys.stderr)


def _quantize_model(arguments: list[str]) -> int:
    flags = _quantize_flags(arguments)
    plan = Plan(**{field.name: vars(flags)[field.name] for field in dataclasses.fields(Plan)})
    recipe = _recipe_of(flags)
    try:
        done = _quantize.carry_out(
            recipe, flags.inputs, flags.compare_on, flags.output, plan, _show_progress
        )
    finally:
        _show_progress("", 0)
    print(json.dumps(done.to_dict()) if flags.json else done)
    return 0 if done.passes else 1


def _convert_model(arguments: list[str]) -> int:
    flags = _parse_with_recipe(converting.make_parser(), arguments)
    return converting.run(flags, _recipe_of(flags))


def main() -> int:
    commands = {"export": _export, "quantize": _quantize_model, "convert": _convert_model}
    command = commands.get("".join(sys.argv[1:2]))
    if command is None:
        foveal_command.main()
        return 0
    warnings.formatwarning = lambda message, *_, **__: f"foveal: warning: {message}\n"
    try:
        require_no_secrets(re.sub("^--[^=]*=", "", argument) for argument in sys.argv[2:])
        return command(sys.argv[2:])
    except foveal.Error as error:
        print(f"foveal: error: {error}", file=sys.stderr)
        if "--json" in sys.argv:
            print(json.dumps({"error": {"code": error.code, "message": str(error)}}))
        return error.exit_status


if __name__ == "__main__":
    sys.exit(main())
