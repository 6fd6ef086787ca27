"""Writes the ONNX file."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path
from typing import Any

import torch

from foveal.errors import ModelError

# What ONNX Runtime 1.16 and the NPU makers' compilers still read.
IR_VERSION = 8
OPSET = 18


def write_onnx(
    module: torch.nn.Module,
    example: torch.Tensor,
    outputs: list[str],
    axes: dict[int, str],
    path: Path,
) -> None:
    """`example` is a batch of one, and `axes` names those of its axes that stay dynamic."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            # An axis of length one would be taken for a constant.
            program = torch.onnx.export(
                module,
                (torch.cat([example, example]),),
                input_names=["image"],
                output_names=outputs,
                dynamic_shapes=(axes,),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip()[:1000]
        raise ModelError(f"PyTorch cannot export the model: {cause}") from error
    finally:
        log.setLevel(level)
    assert program is not None
    graph = program.model.graph
    shape = graph.inputs[0].shape
    assert shape is not None
    if fixed := [name for axis, name in axes.items() if isinstance(shape[axis], int)]:
        raise ModelError(f"the model's code fixes its {' and '.join(fixed)}, which must be dynamic")
    program.model.ir_version = IR_VERSION
    # These notes came with IR 10, and hold the paths of the user's source files.
    nodes = list(graph.all_nodes())
    values = [
        *graph.inputs,
        *graph.initializers.values(),
        *(v for node in nodes for v in node.outputs),
    ]
    parts: list[Any] = [graph, *nodes, *values]
    for part in parts:
        part.metadata_props.clear()
    program.save(path)


def write_traced(
    module: torch.nn.Module,
    example: torch.Tensor,
    outputs: list[str],
    axes: dict[int, str],
    path: Path,
) -> None:
    """For a batch of one. torchvision's detectors are written for this, the older exporter."""
    dynamic = {name: {0: "found"} for name in outputs}
    dynamic["image"] = {axis: name for axis, name in axes.items() if axis > 0}
    if "masks" in outputs:
        dynamic["masks"] |= dynamic["image"]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                module,
                (example,),
                path,
                input_names=["image"],
                output_names=outputs,
                dynamic_axes=dynamic,
                opset_version=OPSET,
                dynamo=False,
            )
    except RuntimeError as error:
        raise ModelError(f"PyTorch cannot export the model: {str(error).strip()[:1000]}") from error
