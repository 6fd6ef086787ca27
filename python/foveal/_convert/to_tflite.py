"""Makes the quantised TFLite model that Vela needs, with onnx2tf and AI Edge Quantizer."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from foveal import tools
from foveal._convert import images, onnx_form, rejections, vela
from foveal._convert.job import Job, missing
from foveal._convert.prepared import Prepared, prepare
from foveal._files import without_fallbacks
from foveal.errors import ModelError

_TOOLS = {"translating": "onnx2tf", "quantising": "AI Edge Quantizer"}
# It leaves an operator that TFLite lacks to a custom one, and names that after the type.
_CUSTOM = re.compile(r"unresolved custom op: ONNX_(\w+)")
_REFUSED = re.compile(r"op=(\w+) node=(.+?) reason_code=\w+ message=(.*)")


def make(job: Job, python: Path, output: Path) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Returns members of the report, and the keys that suit only the original."""
    if job.facts.takes_frames:
        raise ModelError(
            f"{job.source} is baked for whole frames, which an Ethos-U cannot resize; convert the "
            "original, or bake it with --normalize-only"
        )
    _require_interpreter()
    calibrating, judged = images.listed(job)
    model = prepare(job, _TOOLS["translating"], calibrating)
    samples = images.sample(job, model, calibrating)

    in_f32 = job.scratch / "translated.tflite"
    loaded = onnx.load(model.file)
    example = _save_example(job, model, loaded, samples[0])
    source = job.scratch / "apart.onnx"
    onnx.save(_with_outputs_apart(loaded), source)
    # Foveal decodes a split head in either layout, and the NPU writes NHWC.
    asked = {"output": in_f32, "example": example, "any_layout": bool(model.split_at)}
    translated = _ask(job, python, model, "translating", source=source, **asked)

    kept = dict.fromkeys(model.chosen, "int16") | dict.fromkeys(model.head, "f32")
    origins = _origins(model.graph, translated["tensors"])
    precisions = {name: kept.get(origin, job.plan.to) for name, origin in origins.items()}
    ranges = {"samples": samples, "mean": model.mean, "std": model.std, "precisions": precisions}
    ends = {"source": in_f32, "output": output, "output_names": list(model.outputs)}
    quantised = _ask(job, python, model, "quantising", **ends, **ranges)

    job.tell("simulating")
    tools.dump(without_fallbacks(job.recipe_for(output, model.left)), judged, job.dump)
    images.adopt_dump(job)
    return {
        "compiler": f"{translated['tool']}, {quantised['tool']}",
        "precision": job.plan.to,
        "split_at": model.split_at,
        "kept": kept,
        "calibrated_on": len(samples),
        "unseen": calibrating.unseen,
        "comparison": images.compare(job),
    }, model.left


def _require_interpreter() -> None:
    """For the comparison, which would otherwise fail only after all the rest."""
    states = {one["name"]: one["state"] for one in tools.doctor()["libraries"]}
    if not {states["litert"], states["tflite"]} & {"loads", "works"}:
        raise missing("the quantised model is tried with LiteRT: `pip install 'foveal[litert]'`")


def _with_outputs_apart(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnx2tf loses an output that a node reads too, so the readers get a copy of its maker."""
    nodes = model.graph.node
    outputs = {value.name for value in model.graph.output}
    for index in reversed(range(len(nodes))):
        if not any(outputs & set(nodes[index].output) & set(node.input) for node in nodes):
            continue
        copies = {name: f"{name}_copy" for name in nodes[index].output if name}
        for node in nodes:
            node.input[:] = [copies.get(name, name) for name in node.input]
        nodes.insert(index, nodes[index])
        nodes[index].name += "_copy"
        nodes[index].output[:] = [copies.get(name, name) for name in nodes[index].output]
    return model


def _save_example(job: Job, model: Prepared, loaded: onnx.ModelProto, sample: Path) -> Path:
    """An input, and then the outputs that ONNX Runtime gives for it."""
    mean, std = (np.reshape(values, (-1, 1, 1)) for values in (model.mean, model.std))
    planes = np.float32((np.load(sample) - mean) / std)
    file = job.scratch / "example.npz"
    np.savez(file, planes, *onnx_form.evaluate(loaded, planes).values())
    return file


def _origins(graph: onnx.GraphProto, tensors: Sequence[str]) -> dict[str, str]:
    """The ONNX node that each of these TFLite tensors stems from.

    onnx2tf adds to the name of a node or a tensor, as in "Conv_4_input_nhwc", and has no colons.
    """
    makers = {output: node.name for node in graph.node for output in node.output}
    known = {node.name: node.name for node in graph.node} | makers
    for node in graph.node:
        known[f"{node.name}_input"] = makers.get(node.input[0], node.name) if node.input else ""
    known[graph.input[0].name] = graph.node[0].name
    known |= {name.replace(":", "__"): node for name, node in known.items()}

    def origin(name: str) -> str:
        ends = [len(name), *reversed([found.start() for found in re.finditer("_", name)])]
        return next((known[name[:end]] for end in ends if name[:end] in known), "")

    return {name: origin(name) for name in tensors}


def _ask(job: Job, python: Path, model: Prepared, step: str, **arguments: Any) -> dict[str, Any]:
    """Has tflite_worker take a step. The reply's "tool" has a name and a version."""
    job.tell(step)
    file = job.scratch / f"{step}.json"
    file.write_text(json.dumps(arguments, default=str))
    program = Path(__file__).with_name("tflite_worker").absolute()
    tool = _TOOLS[step]
    # Isolated, so that nothing of this Python's shadows the tools' packages.
    if status := job.call([python, "-IB", program, step, file]):
        raise job.failure(tool, status)
    reply: dict[str, Any] = json.loads(file.read_text())
    if "missing" in reply:
        raise missing(f"{tool} does not load in {python}: {reply['missing']}. {vela.remedy()}")
    if "error" not in reply:
        return {**reply, "tool": f"{tool} {reply['version']}"}
    if refused := _REFUSED.search(reply["error"]):
        raise rejections.explain(tool, model.graph, refused[2], refused[1], refused[3])
    custom = _CUSTOM.search(reply["error"])
    for node in model.graph.node:
        if custom and node.op_type.upper() == custom[1]:
            reason = "TFLite has no such operator"
            raise rejections.explain(tool, model.graph, node.name, node.op_type, reason)
    raise job.failure(tool, 0, reply["error"])
