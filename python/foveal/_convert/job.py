"""One conversion, as each maker's module gets it."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foveal import _core
from foveal._convert.plan import Plan
from foveal._convert.report import Converted
from foveal.errors import Error, ModelError, RecipeError, _from_native
from foveal.recipe import Recipe

#: The keys that choose the original's runtime, and would refuse the compiled model.
RUNTIME_KEYS = (
    "run.backend",
    "run.device",
    "run.provider",
    "run.precision",
    "run.options",
    "run.cuda",
    "preprocess.device",
)


@dataclass(frozen=True)
class Facts:
    """The original's input and decoding, with all that its recipe leaves to the model."""

    input: str
    dtype: str
    shape: list[int]
    is_nhwc: bool
    size: tuple[int, int]
    channels: int
    divisor: float
    mean: list[float]
    std: list[float]
    is_quantized: bool
    keeps_depth: bool
    #: It was baked for whole frames.
    takes_frames: bool
    can_split_head: bool
    #: One output holds both boxes and scores.
    joins_boxes: bool
    has_verdicts: bool
    named_outputs: list[str]

    @property
    def fixed_shape(self) -> list[int]:
        """The input's, with each dynamic axis as the recipe fills it."""
        width, height = self.size
        axes = (height, width, self.channels) if self.is_nhwc else (self.channels, height, width)
        filled = [1, *axes][-len(self.shape) :]
        shape = [own if own > 0 else given for own, given in zip(self.shape, filled, strict=True)]
        if 0 in shape:
            raise RecipeError(
                "an NPU needs an input of one size, and this one's follows the image's; set "
                "preprocess.size, and preprocess.fit to stretch, crop or letterbox"
            )
        return shape


@dataclass(frozen=True)
class Job:
    plan: Plan
    #: Without its fallbacks.
    recipe: Recipe
    original: _core.Original
    facts: Facts
    source: Path
    #: The source's: onnx or tflite.
    format: str
    output: Path
    #: Removed at the end. The compiler runs in it.
    scratch: Path
    tell: Callable[[str], None]

    @property
    def draft(self) -> Path:
        """Where the compiled model waits until all has gone well."""
        return self.scratch / f"compiled{self.output.suffix.lower()}"

    @property
    def dump(self) -> Path:
        """Where the new model's tensors go, to be compared with the original's."""
        return self.plan.dump or self.scratch / "simulated"

    @property
    def log(self) -> Path:
        return self.scratch / "compiler.log"

    def logged(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def recipe_for(
        self, model: Path, left: Sequence[str], runtime: Mapping[str, str] | None = None
    ) -> Recipe:
        """With the original as its fallback, which alone has the keys that are `left`."""
        recipe = Recipe()
        recipe._native = self.original.recipe_for(model, left, list((runtime or {}).items()))
        if "decode.layout" in left:  # The head was cut off after its scores' sigmoid.
            recipe.set("decode", {"layout": "split", "activation": "none"})
        return recipe

    def report(self, compiler: str, **facts: Any) -> Converted:
        size = self.draft.stat().st_size if self.draft.exists() else None
        recipe = self.output.with_suffix(".toml")
        return Converted(self.output, recipe, self.plan.chip, compiler, size, **facts)

    def flags(self, **usual: object) -> list[str]:
        """`--key=value` for these and for the user's options, which override them."""
        given = {key.lstrip("-"): _anchored(value) for key, value in self.plan.options.items()}
        return [
            f"--{key}" if value is True else f"--{key}={value}"
            for key, value in {**usual, **given}.items()
        ]

    def start(self, command: Sequence[str | Path], **popen: Any) -> subprocess.Popen[str]:
        """Starts a compiler, whose output goes to the log and whose litter goes with `scratch`."""
        quiet = {"ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "TMPDIR": str(self.scratch)}
        folder = self.scratch / "work"
        folder.mkdir(exist_ok=True)
        try:
            with self.log.open("a") as log:
                return subprocess.Popen(
                    command,
                    cwd=folder,
                    env={**os.environ, **quiet},
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    text=True,
                    **{"stdin": subprocess.DEVNULL, **popen},
                )
        except OSError as error:
            raise missing(f"cannot start {command[0]}: {error.strerror}") from error

    def call(self, command: Sequence[str | Path]) -> int:
        with self.start(command) as compiler:
            try:
                return compiler.wait()
            finally:
                compiler.kill()

    def failure(self, compiler: str, status: int, said: str = "") -> Error:
        """For a compiler that gave no model. By default, what it `said` is the end of its log."""
        last = [line.strip() for line in self.logged().splitlines() if line.strip()][-4:]
        words = said or "\n  ".join(["its last words were:", *last])
        words += "" if self.plan.log else "\n--log FILE.log saves all that it printed"
        if status < 0:
            return _from_native("runtime-failed", f"{compiler} died of signal {-status}; {words}")
        return ModelError(f"{compiler} cannot convert {self.source}: {words}")


def missing(message: str) -> Error:
    return _from_native("runtime-missing", message)


def usual_environment(name: str) -> Path:
    """Where a compiler is looked for whose pins rule out Foveal's own environment."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "foveal" / name


def how_to_install(name: str, python: str, packages: str, variable: str) -> str:
    folder = shlex.quote(str(usual_environment(name)))
    return (
        f"Make its environment, with Python {python}:\n"
        f"  python3 -m venv {folder} && {folder}/bin/pip install {packages}\n"
        f"or name one with --toolkit or {variable}"
    )


def named_program(plan: Plan, variable: str, program: str) -> Path | None:
    """What --toolkit or the variable names: the program, or a folder with it in bin/."""
    if not (named := plan.toolkit or os.environ.get(variable)):
        return None
    # A virtual environment's Python is a link, and must be started as such.
    path = Path(named).expanduser().absolute()
    for candidate in (path, path / "bin" / program, path / program):
        if candidate.is_file():
            return candidate
    origin = "--toolkit" if plan.toolkit else variable
    raise missing(f"{origin} names {named}, which is neither {program} nor has bin/{program}")


def _anchored(value: object) -> object:
    """A compiler runs in another folder, so a file goes by its whole path."""
    is_file = isinstance(value, (str, Path)) and os.path.isfile(value)
    return os.path.abspath(str(value)) if is_file else value
