"""Finds Arm's Vela, runs it on a quantised TFLite model, and reads what it says."""

from __future__ import annotations

import importlib.util
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from foveal._convert.job import Job, how_to_install, missing, named_program, usual_environment
from foveal._convert.report import Operator, Placement
from foveal.errors import ModelError, _warn
from foveal.tools import inspect

_VARIABLE = "FOVEAL_VELA"
_COUNT = re.compile(r"^(CPU|NPU) operators = (\d+)", re.MULTILINE)
_REFUSAL = re.compile(r"^Warning.* operator: (\w+), ofm: '(.*)'\nReason: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Vela:
    command: list[str | Path]
    #: That of its environment, where the tools for ONNX are looked for too.
    python: Path

    def version(self, job: Job) -> str:
        before = len(job.logged())
        job.call([*self.command, "--version"])
        found = re.search(r"^\d+\.\d+\S*", job.logged()[before:], re.MULTILINE)
        return f"Vela {found[0]}" if found else "Vela"

    def compile(self, job: Job, model: Path) -> Placement:
        """Leaves the result at `job.draft`."""
        job.tell("compiling")
        folder = job.scratch / "vela"
        flags = job.flags(**{"accelerator-config": job.plan.chip, "output-dir": folder})
        status = job.call([*self.command, model.absolute(), *flags])
        made = list(folder.glob("*_vela.tflite"))
        if status != 0 or not made:
            raise job.failure("Vela", status)
        made[0].rename(job.draft)
        return _placement(job)


def remedy() -> str:
    return how_to_install("ethos-u", "3.12", "ethos-u-vela onnx2tf ai-edge-quantizer", _VARIABLE)


def find(job: Job) -> Vela:
    usual = usual_environment("ethos-u") / "bin/vela"
    program = named_program(job.plan, _VARIABLE, "vela") or (usual if usual.exists() else None)
    if not program and importlib.util.find_spec("ethosu"):
        return Vela([sys.executable, "-m", "ethosu.vela"], Path(sys.executable))
    if not (found := program or shutil.which("vela")):
        raise missing(f"Vela is not installed. {remedy()}")
    # pipx puts a link on the PATH, and the environment's Python lies beside its target.
    python = Path(found).resolve().with_name("python")
    return Vela([Path(found).absolute()], python if python.exists() else Path(sys.executable))


def _placement(job: Job) -> Placement:
    """The CPU's operators are read from the new file, and Vela's own count must bear that out."""
    log = job.logged()
    counts = {device: int(count) for device, count in _COUNT.findall(log)}
    refused = [Operator(*found) for found in _REFUSAL.findall(log)]
    report = inspect(job.draft)
    if not report["compiled_for"]:
        first = refused[-1] if refused else None
        why = f", as with {first.type} {first.name!r}: {first.reason}" if first else ""
        raise ModelError(
            f"the NPU takes no operator of {job.source}{why}. It needs a TFLite model whose "
            "weights and activations are quantised, or an ONNX model and --calibrate"
        )
    on_cpu = []
    for kind, count in report["operators"].items():
        is_builtin = kind.isupper()
        for _ in range(count if kind != "ethos-u" else 0):
            told = next(
                (one for one in refused if one.type == (kind if is_builtin else "CUSTOM")), None
            )
            if told:
                refused.remove(told)
            on_cpu.append(Operator(kind, told.name if told else "", told.reason if told else ""))
    if counts.get("CPU") != len(on_cpu):
        _warn(
            f"Vela counts {counts.get('CPU')} operators on the CPU, and its file has {len(on_cpu)}"
        )
    return Placement(counts.get("NPU", report["operators"]["ethos-u"]), len(on_cpu), on_cpu)
