"""The operators that `foveal bake` adds, in plain ONNX Runtime, against the exact preprocessor."""

import random
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import foveal
from harness import echo_model, noise, save_model, tensor_info
from peers import MODES, YUV

FORMATS = ["rgb", "bgr", "rgba", "bgra", "gray", *YUV]
OPSETS = [7, 8, 9, 10, 11, 12, 13, 18, 21]


def echo_of_opset(folder, shape, dtype, opset):
    path = echo_model(folder, shape, dtype, ir_version=3 if opset < 9 else 10)
    model = onnx.load(path)
    model.opset_import[0].version = opset
    onnx.save(model, path)
    return path


def run_plainly(path, frames):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    [port] = session.get_inputs()
    return session.run(None, {port.name: frames})[0]


def random_frame(pixel_format, width, height, seed):
    """As the baked model takes it, without the batch."""
    channels = {"gray": 1, "yuyv": 2, "uyvy": 2}.get(pixel_format, len(pixel_format))
    if pixel_format in ("nv12", "nv21", "i420"):
        height, channels = height * 3 // 2, 1
    return noise(width, height, channels, seed)


def random_keys(pick, width, height):
    gray = pick.random() < 0.25

    def per_channel(*values):
        return pick.choice(values) if gray or pick.random() < 0.3 else pick.sample(values, 3)

    keys = {
        "fit": pick.choice(["stretch", "crop", "letterbox", "none", "short-side"]),
        "resize": pick.choice([*MODES, *["opencv-linear"] * 3]),
        "channels": "gray" if gray else pick.choice(["rgb", "bgr"]),
        "rotate": pick.choice([0, 0, 90, 180, 270]),
        "flip": pick.choice(["none", "none", "horizontal", "vertical", "both"]),
        "anchor": pick.choice(["center", "top-left"]),
        "crop_mode": pick.choice(["center", "squash", "border"]),
        "crop_pct": pick.choice([1, 0.875]),
        "stride": pick.choice([0, 8]),
        "pad": per_channel(0, 114, 255),
        "divisor": 255,
        "mean": per_channel(0, 0.4, 0.5),
        "std": per_channel(1, 0.25, 0.5),
        "layout": pick.choice(["nchw", "nhwc"]),
        "dtype": pick.choice(["f32", "f32", "f16", "u8", "i8"]),
    }
    keys["pillow"] = pick.choice([12, 13])
    if keys["fit"] == "crop" and keys["resize"].startswith("pillow") and pick.random() < 0.5:
        keys["fit"] = "cover"
    if keys["fit"] == "short-side":
        keys["short_side"] = pick.randint(5, 40)
    elif keys["fit"] != "none":
        whole_ratio = pick.random() < 0.25
        keys["size"] = [width // 2, height // 2] if whole_ratio else pick.sample(range(5, 60), 2)
    if pick.random() < 0.3:
        keys["region"] = [pick.randint(0, 3), pick.randint(0, 3), width - 5, height - 4]
    if keys["dtype"] in ("u8", "i8"):
        keys |= {"scale": 0.0157, "zero_point": 120 if keys["dtype"] == "u8" else -8}
    return keys


def most_levels(keys, pixel_format):
    """The preprocessor rounds after each conversion and pass, and the graph only at the end."""
    roundings = 2 + (pixel_format in YUV) + (keys["channels"] == "gray")
    overshoot = 1.5 if keys["resize"] in ("pillow-bicubic", "pillow-lanczos") else 1
    last_step = {"f32": 0, "f16": 0.25}.get(keys["dtype"], 0.0157 * 255 * np.max(keys["std"]))
    return roundings / 2 * overshoot + last_step + 0.01


def in_levels(difference, keys):
    std = np.reshape(keys["std"], (-1, 1, 1) if keys["layout"] == "nchw" else -1)
    return np.abs(difference * keys.get("scale", 1) * std * 255)


@pytest.mark.parametrize("seed", range(150))
def test_a_random_recipe_keeps_within_the_preprocessors_rounding(tmp_path, seed):
    pick = random.Random(seed)
    width, height = 2 * pick.randint(6, 40), 2 * pick.randint(6, 40)
    pixel_format, keys = FORMATS[seed % len(FORMATS)], random_keys(pick, width, height)
    coding = pick.choice(["", ":matrix=bt709", ":range=full"]) if pixel_format in YUV else ""
    frame = random_frame(pixel_format, width, height, seed)
    exact = foveal.Preprocessor(preprocess=keys)(frame.squeeze(), format=pixel_format + coding)

    shape = [pick.choice([1, "batch"]), *exact.shape[1:]]
    if keys["fit"] in ("none", "short-side") or (keys["fit"] == "letterbox" and keys["stride"]):
        rows = 2 if keys["layout"] == "nchw" else 1
        shape[rows : rows + 2] = "height", "width"
    model = echo_of_opset(tmp_path, shape, exact.dtype, pick.choice(OPSETS))
    (tmp_path / "frame.raw").write_bytes(frame.tobytes())
    raw, out = f"{pixel_format}:{width}x{height}{coding}", tmp_path / "baked.onnx"
    recipe = foveal.Recipe(model, preprocess=keys, type="raw", threads=1)
    report = foveal.bake(recipe, tmp_path / "frame.raw", output=out, raw=raw)

    frames = np.stack([frame, 255 - frame] if shape[0] == "batch" else [frame])
    got = run_plainly(out, frames)[:1]
    assert (got.dtype, got.shape) == (exact.dtype, exact.shape)
    levels = in_levels(np.float64(got) - exact, keys)
    assert levels.max() <= most_levels(keys, pixel_format)
    # Rounding a pixel first can move each of a quantiser's thresholds by half a level.
    assert levels.mean() < 0.5 + ("scale" in keys) / 2
    assert report["deviation"] == pytest.approx(
        {"max": levels.max(), "mean": levels.mean(), "frames": 1}, abs=1e-3
    )
    result = foveal.Pipeline(report["recipe"])(frame.squeeze(), format=pixel_format + coding)
    np.testing.assert_array_equal(result.outputs["seen"], got)


@pytest.mark.parametrize("opset", [7, 13])
@pytest.mark.parametrize(
    ("shape", "dtype", "keys"),
    [
        ([1, 3, 8, 12], np.float32, {"preset": "torchvision"}),
        (["n", "h", "w", 3], np.float16, {"preset": "timm", "size": [12, 8]}),
        ([3, 8, 12], np.float32, {"preset": "yolox"}),
        ([1, 1, 8, 12], np.float32, {"preset": "ultralytics"}),
        ([1, 3, 3, 3], np.float32, {"preset": "tflite", "preprocess.layout": "nchw"}),
        ([1, 8, 12, 3], np.int8, {"preset": "tflite"}),
        ([1, 3, 8, 12], np.uint8, {"preset": "tflite"}),
    ],
)
def test_the_normalisation_alone_gives_the_very_same_tensor(tmp_path, shape, dtype, keys, opset):
    recipe = foveal.Recipe(echo_of_opset(tmp_path, shape, dtype, opset), type="raw", **keys)
    report = foveal.bake(recipe, output=tmp_path / "baked.onnx", normalize_only=True)
    onnx.checker.check_model(report["model"], full_check=True)
    assert report["deviation"]["max"] == 0
    assert report["input"]["dtype"] == "u8"
    assert report["input"]["shape"][3] == (1 if shape[1] == 1 else 3)
    assert not {"Resize", "Gather", "Pad", "Conv"} & set(report["operators"])
    original, baked = foveal.Pipeline(recipe), foveal.Pipeline(report["recipe"])
    for frame in noise(50, 30), noise(21, 40):
        np.testing.assert_array_equal(
            baked(frame, format="rgb").outputs["seen"],
            original(frame, format="rgb").outputs["seen"],
        )


@pytest.mark.parametrize(
    ("keys", "raw", "operators"),
    [
        ({"preset": "ultralytics"}, "rgb:64x36", ["Resize", "Pad", "Div"]),
        ({"preset": "yolox"}, "rgb:16x16", ["Conv"]),
        ({"resize": "opencv-area"}, "rgb:64x48", ["AveragePool", "AveragePool"]),
    ],
)
def test_no_operator_is_added_without_need(tmp_path, keys, raw, operators):
    model = echo_model(tmp_path, [1, 3, 16, 16])
    report = foveal.bake(model, output=tmp_path / "baked.onnx", raw=raw, **keys)
    assert report["operators"] == ["Cast", "Transpose", *operators]


@pytest.mark.parametrize("shape", [[3, 16, 16], [2, 3, 16, 16]])
def test_a_model_with_no_batch_or_a_fixed_one(tmp_path, shape):
    recipe = foveal.Recipe(echo_model(tmp_path, shape), resize="opencv-nearest", type="raw")
    report = foveal.bake(recipe, output=tmp_path / "baked.onnx", raw="rgb:40x30")
    frames = np.stack([noise(40, 30, seed=i) for i in range(report["input"]["shape"][0])])
    exact = [foveal.Preprocessor(recipe)(frame, format="rgb")[0] for frame in frames]
    np.testing.assert_array_equal(run_plainly(report["model"], frames), np.reshape(exact, shape))


def test_names_metadata_and_external_weights_are_kept(tmp_path):
    """The model has the names that baking would choose, one of them only inside a branch."""
    shape = [1, 3, 16, 16]
    inner = helper.make_node("Add", ["frame", "baked/constant_0"], ["baked2/Cast_0"])
    branch = helper.make_graph([inner], "if", [], [tensor_info("baked2/Cast_0", np.float32, shape)])
    nodes = [
        helper.make_node("Constant", [], ["yes"], value=numpy_helper.from_array(np.array(True))),
        helper.make_node("If", ["yes"], ["out"], then_branch=branch, else_branch=branch),
    ]
    offsets = np.arange(768, dtype=np.float32).reshape(shape)
    listed = [tensor_info(name, np.float32, shape) for name in ("baked/constant_0", "frame")]
    model = save_model(
        tmp_path / "model.onnx",
        nodes,
        listed,
        [tensor_info("out", np.float32, shape)],
        [numpy_helper.from_array(offsets, "baked/constant_0")],
        metadata={"names": "['nut', 'bolt']"},
        save_as_external_data=True,
        location="weights.bin",
    )
    out = tmp_path / "elsewhere" / "baked.onnx"
    report = foveal.bake(model, output=out, raw="rgb:16x16", divisor=2)
    (tmp_path / "weights.bin").unlink()
    assert Path(report["weights"]).stat().st_size == offsets.nbytes
    frame = noise(16, 16)[None]
    np.testing.assert_array_equal(
        run_plainly(out, frame), frame.transpose(0, 3, 1, 2) / 2 + offsets
    )
    baked = onnx.load(out, load_external_data=False)
    assert baked.graph.initializer[0].data_location == TensorProto.EXTERNAL
    assert (baked.metadata_props[0].key, baked.metadata_props[0].value) == (
        "names",
        "['nut', 'bolt']",
    )
