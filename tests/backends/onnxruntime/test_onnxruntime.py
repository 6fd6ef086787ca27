"""Models of every shape and type reach ONNX Runtime whole, and its failures are explained."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

from harness import EXAMPLE, echo_model, foveal, noise, results, save_model, save_noise, tensor_info

STRETCH = {"preprocess.fit": "stretch", "decode.type": "raw"}


def seen(model, folder, *args, keys=STRETCH, frames=((40, 24),)):
    """The first output for each of some frames of noise."""
    images = [save_noise(folder / "in" / f"{i}.png", *size) for i, size in enumerate(frames)]
    lines = results(model, *images, "-o", folder / "out", *args, keys=keys)
    return [np.load(line["outputs"][0]["file"]) for line in lines]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8])
@pytest.mark.parametrize(
    "shape",
    [
        [1, 3, 8, 20],
        [1, 8, 20, 3],
        ["n", 3, 8, 20],
        [1, 1, 8, 20],
        [1, 8, 20, 1],
        [3, 8, 20],
        [4, 3, 8, 20],
    ],
)
def test_size_layout_channels_and_type_come_from_the_model(tmp_path, shape, dtype):
    pixels = noise(40, 24)
    planar = shape[-1] == 20
    if shape[-3 if planar else -1] == 1:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    expected = cv2.resize(pixels, (20, 8)).reshape(8, 20, -1).astype(dtype)
    expected = expected.transpose(2, 0, 1) if planar else expected
    [tensor] = seen(echo_model(tmp_path, shape, dtype), tmp_path)
    assert_array_equal(tensor, expected[None] if len(shape) == 4 else expected, strict=True)


def test_a_dynamic_model_follows_each_frame_and_its_own_stride(tmp_path):
    model = echo_model(
        tmp_path, ["n", 3, "h", "w"], metadata={"stride": "32", "imgsz": "[320, 320]"}
    )
    frames = [(960, 540), (734, 984), (960, 540)]
    flags = ["--preset", "ultralytics", "--threads", "1"]
    tensors = seen(model, tmp_path, *flags, keys={"decode.type": "raw"}, frames=frames)
    assert [tensor.shape[2:] for tensor in tensors] == [(192, 320), (320, 256), (192, 320)]
    assert_array_equal(tensors[0], tensors[2])


def test_a_fixed_model_ignores_the_stride(tmp_path):
    keys = {"decode.type": "raw", "preprocess.stride": 32}
    [tensor] = seen(
        echo_model(tmp_path, [1, 3, 96, 96]), tmp_path, "--preset", "ultralytics", keys=keys
    )
    assert tensor.shape == (1, 3, 96, 96)


def test_an_output_may_change_its_shape_with_the_picture(tmp_path):
    nodes = [helper.make_node("NonZero", ["image"], ["where"])]
    ends = (
        [tensor_info("image", np.float32, [1, 3, 24, 40])],
        [tensor_info("where", np.int64, [4, "n"])],
    )
    [where] = seen(save_model(tmp_path / "m.onnx", nodes, *ends), tmp_path)
    assert where.shape == (4, np.count_nonzero(noise(40, 24)))


def test_weights_may_be_external_and_listed_as_inputs(tmp_path):
    image, bias, total = (
        tensor_info(n, np.float32, [1, 3, 24, 40]) for n in ("image", "bias", "sum")
    )
    model = save_model(
        tmp_path / "m.onnx",
        [helper.make_node("Add", ["image", "bias"], ["sum"])],
        [bias, image],
        [total],
        [numpy_helper.from_array(np.full((1, 3, 24, 40), 0.5, np.float32), "bias")],
        save_as_external_data=True,
        location="m.weights",
    )
    assert_array_equal(seen(model, tmp_path)[0][0], noise(40, 24).transpose(2, 0, 1) + 0.5)
    (tmp_path / "m.weights").unlink()
    foveal("run", model, tmp_path / "in", keys=STRETCH).assert_refused(3, "m.weights")


def test_a_quantised_input_needs_its_scale(tmp_path):
    model = echo_model(tmp_path, [1, 24, 40, 3], np.int8)
    keys = {**STRETCH, "preprocess.divisor": 255}
    foveal("run", model, save_noise(tmp_path / "a.png"), keys=keys).assert_refused(
        2, "preprocess.scale"
    )
    keys |= {"preprocess.scale": 1 / 255, "preprocess.zero_point": -128}
    assert_array_equal(seen(model, tmp_path, keys=keys)[0][0], noise(40, 24).astype(int) - 128)


@pytest.mark.parametrize(
    "keys",
    [
        {"run.threads": 1, "run.optimization": "none", "run.warmup": 0},
        {"run.threads": 3, "run.streams": 2, "run.spinning": "never", "run.optimization": "basic"},
        {"run.spinning": "always", "run.provider": "cpu", "run.backend": "onnxruntime"},
    ],
)
def test_run_settings_keep_the_answers(keys):
    def boxes(**options):
        lines = results(EXAMPLE / "recipe.toml", EXAMPLE / "images", **options)
        return [detection["box"] for line in lines for detection in line["detections"]]

    np.testing.assert_allclose(boxes(keys=keys), boxes(), atol=0.02)


def test_a_model_that_is_too_new_says_how_to_export_it(tmp_path):
    model = echo_model(tmp_path, [1, 3, 8, 8], ir_version=99)
    done = foveal("run", model, EXAMPLE / "images", keys=STRETCH)
    done.assert_refused(3, "IR version 99", "ONNX Runtime 1.", "reads up to", "ir_version=")


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (None, 3, "No such file"),
        (b"", 3, "empty"),
        ((EXAMPLE / "model.onnx").read_bytes()[:9000], 3, "cut off"),
        (b"version https://git-lfs.github.com/spec/v1\n", 3, "git lfs pull"),
        (b"PK\3\4checkpoint", 3, "PyTorch"),
        (b"\x1c\0\0\0TFL3", 3, "TFLite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, content, status, cause):
    if content is not None:
        (tmp_path / "m.onnx").write_bytes(content)
    done = foveal("run", tmp_path / "m.onnx", EXAMPLE / "images", "--preset", "yolox")
    done.assert_refused(status, "m.onnx", cause)


def test_a_missing_device_is_never_replaced_in_silence(tmp_path):
    image = EXAMPLE / "images" / "part-1.jpg"
    foveal("run", EXAMPLE / "recipe.toml", image, "--device", "cuda").assert_refused(4, "cuda")

    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f'preset = "ultralytics"\nmodel.path = "{EXAMPLE}/model.onnx"\n'
        '[[fallback]]\nrun.device = "npu"\n[[fallback]]\nrun.device = "cpu"\n'
    )
    done = foveal("run", recipe, image, "--device", "cuda", "--json")
    assert (done.status, done.lines[0]["device"]) == (0, "cpu")
    assert "fallback 1" in done.err
    assert "fallback 2" in done.err


def test_the_runtime_loads_on_demand_from_where_it_is_told(tmp_path):
    job = [EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-1.jpg"]
    missing = {"FOVEAL_ONNXRUNTIME": str(tmp_path / "gone.so")}
    foveal("run", *job, env=missing).assert_refused(4, "gone.so", "FOVEAL_ONNXRUNTIME")
    flags = ["--preset", "yolox", "-o", tmp_path / "t.npy"]
    assert foveal("preprocess", job[1], *flags, env=missing).status == 0

    from_wheel = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
    [result] = results(*job, env={"FOVEAL_ONNXRUNTIME": str(from_wheel)})
    assert len(result["detections"]) == 4
