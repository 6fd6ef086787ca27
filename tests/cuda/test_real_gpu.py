"""A real GPU, beside PyTorch and ONNX Runtime's own Python. See CONTRIBUTING.md."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

if not Path("/dev/nvidiactl").exists():
    pytest.skip("no NVIDIA GPU", allow_module_level=True)

import onnxruntime
import torch

import foveal
from foveal import ops
from gpus import bright_pixels_model
from harness import EXAMPLE, echo_model, noise, results
from harness import foveal as command

needs_torch = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no CUDA")
needs_provider = pytest.mark.skipif(
    "CUDAExecutionProvider" not in onnxruntime.get_available_providers(),
    reason="ONNX Runtime has no CUDA provider",
)
RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
FRAME = noise(1920, 1080)
RAW = {"divisor": 255, "type": "raw"}


def written_late(frame):
    """Its stream is busy for some 50 ms before it writes the frame."""
    source = torch.from_numpy(frame).cuda()
    late = torch.zeros_like(source)
    torch.cuda.synchronize()
    torch.cuda._sleep(100_000_000)
    return late.copy_(source)


@needs_torch
@pytest.mark.parametrize("own_stream", [False, True])
def test_an_operator_waits_for_pytorchs_stream(own_stream):
    ops.resize(FRAME, (700, 333), "pillow-bicubic", device="cuda")
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        small = torch.from_dlpack(ops.resize(written_late(FRAME), (700, 333), "pillow-bicubic"))
        assert_array_equal(small.cpu(), ops.resize(FRAME, (700, 333), "pillow-bicubic"))


@needs_torch
@pytest.mark.parametrize("preset", ["ultralytics", "torchvision"])
def test_the_preprocessor_fills_one_image_of_pytorchs_batch(preset):
    part = np.s_[3:1000, 5:1700]
    wanted = foveal.Preprocessor(preset=preset)(FRAME[part], "bgr")
    batch = torch.zeros((3, *wanted.shape[1:]), device="cuda")
    ours = foveal.Preprocessor(preset=preset, device="cuda")
    ours(written_late(FRAME)[part], "bgr", out=batch[1:2])
    assert_array_equal(batch[1:2].cpu(), wanted)
    assert not batch[::2].any()


@needs_provider
@pytest.mark.parametrize(
    "keys",
    [{}, {"preprocess.device": "cpu"}, {"run.cuda.graph": True}, {"run.cuda.arena": "exact"}],
    ids=str,
)
def test_the_example_finds_what_the_cpu_finds(keys):
    ours = results(RECIPE, IMAGES, "--device=cuda", keys=keys)
    assert {line["device"] for line in ours} == {"cuda"}
    for line, plain in zip(ours, results(RECIPE, IMAGES), strict=True):
        for found, wanted in zip(line["detections"], plain["detections"], strict=True):
            assert found["label"] == wanted["label"]
            assert found["score"] == pytest.approx(wanted["score"], abs=1e-3)
            assert found["box"] == pytest.approx(wanted["box"], abs=0.1)


@needs_provider
def test_outputs_are_those_of_the_providers_own_python():
    frame = foveal.read_image(IMAGES / "part-1.jpg")
    tensor = foveal.Preprocessor(preset="ultralytics", size=320)(frame, "rgb")
    session = onnxruntime.InferenceSession(
        EXAMPLE / "model.onnx", providers=["CUDAExecutionProvider"]
    )
    assert session.get_providers()[0] == "CUDAExecutionProvider"
    [wanted] = session.run(None, {session.get_inputs()[0].name: tensor})
    result = foveal.Pipeline(
        EXAMPLE / "model.onnx", preset="ultralytics", type="raw", device="cuda"
    )(frame, "rgb")
    [found] = result.outputs.values()
    assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)


@needs_provider
@needs_torch
def test_kept_outputs_of_changing_shapes_outlive_their_model(tmp_path):
    model, keys = bright_pixels_model(tmp_path), {"fit": "none", **RAW}
    frames = [noise(80, 60, seed=1), noise(80, 60, seed=2), np.zeros((4, 4, 3), np.uint8), FRAME]
    pipeline = foveal.Pipeline(model, keep_outputs=True, device="cuda", **keys)
    kept = [pipeline(written_late(frame), "rgb") for frame in frames]
    del pipeline
    plain = foveal.Pipeline(model, **keys)
    for frame, result in zip(frames, kept, strict=True):
        for name, wanted in plain(frame, "rgb").outputs.items():
            assert_array_equal(torch.from_dlpack(result.outputs[name]).cpu(), wanted)


@needs_provider
@pytest.mark.parametrize("kind", [foveal.Pipeline, foveal.Engine])
@pytest.mark.parametrize("graph", [False, True])
def test_each_thread_gets_its_own_frames_answer(tmp_path, kind, graph):
    model = bright_pixels_model(tmp_path) if not graph else echo_model(tmp_path, [1, 3, 64, 64])
    keys = RAW | {"size": [64, 64]}
    frames = [noise(200, 150, seed=seed) for seed in range(200)]
    runners = kind(model, graph=graph, device="cuda", **keys), foveal.Pipeline(model, **keys)
    with ThreadPoolExecutor(4) as pool:
        ours, plain = (list(pool.map(runner, frames, ["rgb"] * 200)) for runner in runners)
    for found, wanted in zip(ours, plain, strict=True):
        for name, values in wanted.outputs.items():
            assert_array_equal(found.outputs[name], values)


@needs_provider
def test_too_little_memory_names_its_key():
    done = command("run", RECIPE, IMAGES, "--device=cuda", keys={"run.cuda.memory_limit_mb": 1})
    assert done.status != 0
    assert "raise run.cuda.memory_limit_mb" in done.err


@needs_provider
def test_inspect_sees_the_convolutions_on_the_gpu():
    done = command("inspect", EXAMPLE / "model.onnx", "--device=cuda")
    assert done.status == 0, done.err
    assert "CUDAExecutionProvider" in done.out
