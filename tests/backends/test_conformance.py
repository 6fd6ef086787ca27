"""Every backend keeps the contract of Model and Session."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import npus
import pte
from gpus import on_gpu
from harness import BIN, EXAMPLE, echo_model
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
    "onnxruntime openvino": lambda _: Case(EXAMPLE / "model.onnx", ("--provider", "openvino")),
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
        ("--device", "npu", "--provider", BIN.parent / "lib" / "libstand_in_delegate.so"),
    ),
    "executorch": lambda folder: Case(pte.save(folder, pte.delegated())),
    "executorch channels last": lambda folder: Case(pte.save(folder, pte.channels_last())),
    "rknn": lambda folder: on(npus.rknn(folder), "--option", "cores=each"),
    "rknn pass through": lambda folder: on(npus.rknn(folder), "--option", "pass_through=true"),
    "ascend": lambda folder: on(npus.ascend(folder)),
    "ascend split": lambda folder: on(npus.ascend(folder, "split/lib64/libacl_mdl.so"), AIPP="1"),
    "hailo": lambda folder: on(npus.hailo(folder)),
    "hailo nms": lambda folder: on(
        npus.hailo(folder), "--image", EXAMPLE / "images" / "part-1.jpg", NMS="1"
    ),
}


def check(case):
    return subprocess.run(
        [BIN / "foveal_conformance", *case.flags, case.model],
        env=os.environ | case.env,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[needs_openvino] if "openvino" in name else []) for name in CASES],
)
def test_the_backend_conforms(tmp_path, name):
    done = check(CASES[name](tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert f" {name.split()[0]} on " in done.stdout


def test_a_runtime_that_gives_the_previous_frame_fails(tmp_path):
    done = check(on(npus.rknn(tmp_path), LAGS="1"))
    assert done.returncode == 1
    assert "FAILED outputs repeat" in done.stdout


def test_rknn_tells_where_each_layer_runs(tmp_path):
    lines = check(on(npus.rknn(tmp_path), "--operators")).stdout.splitlines()
    assert [line.strip() for line in lines if line.endswith(" us")] == [
        "npu ConvRelu '/stem/Conv' 41 us",
        "cpu Transpose 'onnx::Transpose_9' 95 us",
    ]
