"""Every backend keeps the contract of Model and Session."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

import npus
import pte
from gpus import on_gpu
from harness import BIN, EXAMPLE, echo_model, foveal
from providers import needs_openvino
from tflite_models import chain


@dataclass
class Case:
    model: Path
    flags: tuple = ()
    env: dict = field(default_factory=dict)


def on(board, *flags, **settings):
    return Case(board.model, flags, board.env | {f"STAND_IN_{k}": v for k, v in settings.items()})


# Each name starts with that of the backend that must run the case.
CASES = {
    "onnxruntime": lambda folder: Case(echo_model(folder, [1, 3, 8, 20])),
    "onnxruntime dynamic": lambda folder: Case(echo_model(folder, ["n", 3, "h", "w"])),
    "onnxruntime openvino": lambda _: Case(
        EXAMPLE / "model.onnx", ("--set", "run.provider=openvino")
    ),
    "onnxruntime cuda": lambda folder: Case(
        echo_model(folder, ["n", 3, "h", "w"]), ("--device", "cuda"), on_gpu(folder)
    ),
    "openvino": lambda _: Case(EXAMPLE / "model.onnx", ("--backend", "openvino")),
    "openvino dynamic": lambda folder: Case(
        echo_model(folder, ["n", 3, "h", "w"]), ("--backend", "openvino")
    ),
    "litert": lambda folder: Case(chain("NEG", "ABS").save(folder / "m.tflite")),
    "tflite": lambda folder: Case(chain("ABS").save(folder / "m.tflite"), ("--backend", "tflite")),
    "tflite delegate": lambda folder: Case(
        chain("NEG", "ABS").save(folder / "m.tflite"),
        ("--device", "npu", f"--set=run.provider={BIN.parent}/lib/libstand_in_delegate.so"),
    ),
    "executorch": lambda folder: Case(pte.save(folder, pte.delegated())),
    "executorch channels last": lambda folder: Case(pte.save(folder, pte.channels_last())),
    "rknn": lambda folder: on(npus.rknn(folder), "--set=run.options.cores=each"),
    "rknn pass through": lambda folder: on(
        npus.rknn(folder), "--set=run.options.pass_through=true"
    ),
    "ascend": lambda folder: on(npus.ascend(folder)),
    "ascend split": lambda folder: on(npus.ascend(folder, "split/lib64/libacl_mdl.so"), AIPP="1"),
    "hailo": lambda folder: on(npus.hailo(folder)),
    "hailo nms": lambda folder: on(
        npus.hailo(folder), "--image", EXAMPLE / "images" / "part-1.jpg", NMS="1"
    ),
}


def check(case):
    return foveal("selftest", case.model, "--only-recipe", *case.flags, env=case.env)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[needs_openvino] if "openvino" in name else []) for name in CASES],
)
def test_the_backend_conforms(tmp_path, name):
    done = check(CASES[name](tmp_path))
    assert done.status == 0, done.out + done.err
    assert f" {name.split()[0]} on " in done.out and "15 checks" in done.out


def test_a_runtime_that_gives_the_previous_frame_fails(tmp_path):
    done = check(on(npus.rknn(tmp_path), LAGS="1"))
    assert done.status == 1
    assert "- outputs repeat: they depend on the frames before" in done.out


def test_rknn_tells_where_each_layer_runs(tmp_path):
    board = npus.rknn(tmp_path)
    [report] = foveal("inspect", board.model, "--json", env=board.env).lines
    nodes = report["placement"]["nodes"]
    assert [(one["device"], one["type"], one["name"], one["microseconds"]) for one in nodes] == [
        ("npu", "ConvRelu", "/stem/Conv", 41),
        ("cpu", "Transpose", "onnx::Transpose_9", 95),
    ]
