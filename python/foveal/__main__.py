"""`python -m foveal`: the commands that need Python, and otherwise the native one."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from pathlib import Path

import foveal
import foveal_command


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
    try:
        # The libraries print as they load.
        with contextlib.redirect_stdout(sys.stderr):
            done = foveal.export(
                flags.model,
                Path(flags.output),
                weights=flags.weights,
                labels=flags.labels,
                image=flags.image,
            )
    except foveal.Error as error:
        print(f"foveal: error: {error}", file=sys.stderr)
        if flags.json:
            print(json.dumps({"error": {"code": error.code, "message": str(error)}}))
        return error.exit_status
    print(json.dumps(done.to_dict()) if flags.json else done)
    return 0 if done.agrees else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["export"]:
        sys.exit(_export(sys.argv[2:]))
    foveal_command.main()
