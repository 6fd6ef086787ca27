"""Huawei's atc, or else the command to run where that is installed."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path

import onnx

from foveal._convert import rejections
from foveal._convert.job import RUNTIME_KEYS, Job, named_program
from foveal._convert.report import Converted
from foveal.errors import _warn

_ONNX = 5
# "for Op [NAME, optype [ai.onnx::11::TYPE]]" from its parser, and "for [NAME], optype [TYPE]".
_REJECTED = re.compile(r"for (?:Op )?\[(.+?)\]?, optype \[(?:[\w.]*::\d+::)?(\w+)\]")


def compile_model(job: Job) -> tuple[Converted, tuple[str, ...]]:
    if job.facts.named_outputs:
        _warn("atc renames outputs; check decode.outputs against `foveal inspect` on the board")
    left = (*RUNTIME_KEYS, "run.custom_ops")
    if not (atc := _find_atc(job)):
        command = shlex.join(["atc", *_flags(job, Path(os.path.relpath(job.source)), job.output)])
        return job.report("atc, which is not installed here", command=command), left

    job.tell("compiling")
    status = job.call([atc, *_flags(job, job.source.absolute(), job.draft)])
    if status == 0 and job.draft.exists():
        return job.report("atc"), left
    if rejected := _REJECTED.search(job.logged()):
        graph = onnx.load(job.source, format="protobuf", load_external_data=False).graph
        line = next(line for line in job.logged().splitlines() if rejected[0] in line)
        raise rejections.explain("atc", graph, rejected[1], rejected[2], line.strip())
    raise job.failure("atc", status)


def _find_atc(job: Job) -> Path | None:
    if named := named_program(job.plan, "FOVEAL_ATC", "atc"):
        return named
    home = os.environ.get("ASCEND_HOME_PATH")
    found = shutil.which("atc") or (home and shutil.which("atc", path=f"{home}/bin"))
    return Path(found).absolute() if found else None


def _flags(job: Job, model: Path, output: Path) -> list[str]:
    shape = job.facts.fixed_shape
    further = job.original.further_inputs(job.facts.size)
    shapes = {job.facts.input: shape} | {name: one.shape for name, one in further.items()}
    return job.flags(
        framework=_ONNX,
        model=model,
        # It adds the suffix itself.
        output=output.with_suffix(""),
        soc_version=job.plan.chip,
        input_format="ND" if job.facts.is_nhwc or len(shape) != 4 else "NCHW",
        input_shape=";".join(f"{name}:{','.join(map(str, own))}" for name, own in shapes.items()),
    )
