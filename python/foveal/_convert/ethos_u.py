"""For Arm's Ethos-U: Vela compiles a quantised TFLite model, which an ONNX model first becomes."""

from __future__ import annotations

from foveal._convert import to_tflite, vela
from foveal._convert.job import RUNTIME_KEYS, Job
from foveal._convert.report import Converted


def compile_model(job: Job) -> tuple[Converted, tuple[str, ...]]:
    compiler = vela.find(job)
    if job.format == "tflite":
        placement = compiler.compile(job, job.source)
        return job.report(compiler.version(job), placement=placement), RUNTIME_KEYS
    quantised = job.scratch / "quantised.tflite"
    facts, left = to_tflite.make(job, compiler.python, quantised)
    placement = compiler.compile(job, quantised)
    compilers = f"{facts.pop('compiler')}, {compiler.version(job)}"
    return job.report(compilers, placement=placement, **facts), left
