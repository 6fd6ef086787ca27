"""Finds RKNN-Toolkit2, talks to the process that runs it, and reads its log."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from onnx import GraphProto

from foveal._convert import rejections
from foveal._convert.job import Job, how_to_install, missing, named_program, usual_environment
from foveal._convert.report import Operator, Placement
from foveal.errors import Error, ModelError, _warn

NAME = "RKNN-Toolkit2"
_VARIABLE = "FOVEAL_RKNN_TOOLKIT"
# It exports such a model all the same, and the board then asks for a custom operator.
_UNKNOWN = re.compile(r"No lowering found for: (.*), node type = (\w+)")
_BROKEN_RULE = re.compile(r"disable_rules=\['(\w+)'\]")
_BLAMED = re.compile(r"(\w+)\('(.+?)'\)")
# A row of "ID OpType DataType Target ... FullName", whose last cell reads "Type:name".
_LAYER = re.compile(r"\] \d+ +(\w+) +\w+ +(NPU|CPU|GPU) .*? (?:\w+:)?(\S+) *$", re.MULTILINE)


def _remedy() -> str:
    return how_to_install("rknn", "3.12 or older", "rknn-toolkit2 'setuptools<81'", _VARIABLE)


def find_python(job: Job) -> Path:
    if named := named_program(job.plan, _VARIABLE, "python"):
        return named
    if (usual := usual_environment("rknn") / "bin/python").exists():
        return usual
    if importlib.util.find_spec("rknn"):
        return Path(sys.executable)
    raise missing(f"{NAME} is not installed. {_remedy()}")


class Toolkit:
    """A model that the toolkit has built, and can simulate."""

    def __init__(
        self, job: Job, graph: GraphProto, worker: subprocess.Popen[str], replies: TextIO
    ) -> None:
        self._job = job
        self._graph = graph
        self._worker = worker
        self._replies = replies
        self.version = self._reply()["version"]
        if unknown := _UNKNOWN.search(job.logged()):
            raise self._rejection(unknown[1], unknown[2], "neither its NPU nor its CPU has it")

    def placement(self) -> Placement | None:
        _, title, table = self._job.logged().rpartition("Network Layer Information Table")
        rows = _LAYER.findall(table) if title else []
        # These two only hand buffers over.
        rows = [row for row in rows if row[0] not in ("InputOperator", "OutputOperator")]
        on_cpu = [Operator(kind, name) for kind, device, name in rows if device != "NPU"]
        return Placement(len(rows) - len(on_cpu), len(on_cpu), on_cpu) if rows else None

    def simulate(self, pixels: Any) -> list[Any]:
        np.save(self._job.scratch / "input.npy", pixels)
        # If it has died, the reply says so.
        with contextlib.suppress(BrokenPipeError):
            assert self._worker.stdin
            os.write(self._worker.stdin.fileno(), b"\n")
        self._reply()
        with np.load(self._job.scratch / "outputs.npz") as outputs:
            return [outputs[f"arr_{i}"] for i in range(len(outputs))]

    def _reply(self) -> dict[str, str]:
        if not (line := self._replies.readline()):
            raise self._job.failure(NAME, self._worker.wait())
        reply: dict[str, str] = json.loads(line)
        if "missing" in reply:
            python = find_python(self._job)
            raise missing(f"{NAME} does not load in {python}: {reply['missing']}. {_remedy()}")
        if "error" not in reply:
            return reply
        if blamed := _BLAMED.search(reply["error"]):
            raise self._rejection(blamed[2], blamed[1], reply["error"])
        raise self._job.failure(NAME, 0, reply["error"])

    def _rejection(self, name: str, kind: str, reason: str) -> Error:
        return rejections.explain(NAME, self._graph, name, kind, reason)


@contextlib.contextmanager
def build(job: Job, graph: GraphProto, orders: dict[str, Any]) -> Iterator[Toolkit]:
    """Leaves the model at `job.draft`. `orders` are what rknn_worker.py reads.

    Where one of its optimisations breaks on a graph, the toolkit asks to be run without that one.
    """
    config = orders["config"]
    with contextlib.ExitStack() as stack:
        while True:
            try:
                toolkit = stack.enter_context(_attempt(job, graph, orders))
                break
            except ModelError:
                disabled = config.get("disable_rules", [])
                broken = sorted(set(_BROKEN_RULE.findall(job.logged())).difference(disabled))
                if not broken:
                    raise
                _warn(f"{NAME} fails in its optimisation {broken[0]}; compiling without it")
                config["disable_rules"] = [*disabled, broken[0]]
        yield toolkit


@contextlib.contextmanager
def _attempt(job: Job, graph: GraphProto, orders: dict[str, Any]) -> Iterator[Toolkit]:
    files = {"output": job.draft, "input": "../input.npy", "outputs": "../outputs.npz"}
    written = job.scratch / "orders.json"
    written.write_text(json.dumps({**orders, **files}, default=str))
    script = Path(__file__).with_name("rknn_worker.py").absolute()
    reading, writing = os.pipe()
    with os.fdopen(reading) as replies:
        try:
            # Isolated, so that nothing of this Python's shadows the toolkit's packages.
            command: list[str | Path] = [find_python(job), "-I", script, written, str(writing)]
            worker = job.start(command, stdin=subprocess.PIPE, pass_fds=[writing])
        finally:
            os.close(writing)
        with worker:
            try:
                yield Toolkit(job, graph, worker, replies)
            finally:
                worker.kill()
