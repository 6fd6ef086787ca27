"""Runs the built command as a user does, and makes small ONNX models for it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FOVEAL_BUILD", ROOT / "build")) / "bin"
DATA = Path(os.environ.get("FOVEAL_TEST_DATA", ROOT.parent / "shared" / "data"))
EXAMPLE = ROOT / "examples" / "inspection"

needs_data = pytest.mark.skipif(not DATA.exists(), reason="no real models and images to test with")


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def assert_refused(self, status, *words):
        assert self.status == status, self.err
        for word in words:
            assert word in self.err


def foveal(*args, keys=None, stdin=b"", env=None, timeout=120):
    """`keys` become --set flags."""
    flags = [f"--set={key}={json.dumps(value)}" for key, value in (keys or {}).items()]
    done = subprocess.run(
        [BIN / "foveal", *map(os.fspath, args), *flags],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=timeout,
        check=False,
    )
    assert b"Sanitizer" not in done.stderr, done.stderr.decode()
    return Done(done.returncode, done.stdout.decode(), done.stderr.decode())


def results(*args, **options):
    """The JSON lines of a `foveal run` that must succeed."""
    done = foveal("run", *args, "--json", **options)
    assert done.status == 0, done.err
    return done.lines


def preprocess(folder, pixels, *args, pixel_format="rgb", size=None, keys=None):
    """The tensor that `foveal preprocess` makes of an array."""
    width, height = size or pixels.shape[1::-1]
    flags = ["--raw", f"{pixel_format}:{width}x{height}", "-o", folder / "out.npy"]
    done = foveal("preprocess", "-", *flags, *args, keys=keys, stdin=pixels.tobytes())
    assert done.status == 0, done.err
    return np.load(folder / "out.npy")


def noise(width, height, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def save_noise(path, width=64, height=64, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noise(width, height, seed=seed)).save(path)
    return path


def tensor_info(name, dtype, shape):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def save_model(path, nodes, inputs, outputs, weights=(), metadata=None, ir_version=8, **saving):
    graph = helper.make_graph(nodes, "test", inputs, outputs, list(weights))
    model = helper.make_model(
        graph, ir_version=ir_version, opset_imports=[helper.make_opsetid("", 17)]
    )
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path, **saving)
    return path


def echo_model(folder, shape, dtype=np.float32, **options):
    """Gives back its input, so that a test sees what the runtime was given."""
    node = helper.make_node("Identity", ["image"], ["seen"])
    ends = [[tensor_info(name, dtype, shape)] for name in ("image", "seen")]
    return save_model(folder / "echo.onnx", [node], *ends, **options)


def constant_model(folder, side=640, metadata=None, **outputs):
    """Gives these outputs whatever it sees."""
    nodes = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))
        for name, value in outputs.items()
    ]
    image = tensor_info("image", np.float32, [1, 3, side, side])
    ends = [tensor_info(name, value.dtype, value.shape) for name, value in outputs.items()]
    return save_model(folder / "constant.onnx", nodes, [image], ends, metadata=metadata)
