"""Models that give their own score and map, as anomalib's exports do."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import foveal as library
from harness import constant_model, foveal, noise, results, save_model, save_noise, tensor_info
from lessons import pipeline_of

ANOMALY = {"preprocess.fit": "stretch", "decode.type": "anomaly"}


def like_anomalib(folder, input_side=None, threshold=0.5, crop=0, label="Greater"):
    """Its map is the red channel at 32x32, less a margin of `crop`. Its score is the peak."""
    side = 32 - 2 * crop
    numbers = {"sizes": [1, 3, 32, 32], "starts": [0, crop, crop], "axes": [1, 2, 3]}
    numbers["ends"] = [1, 32 - crop, 32 - crop]
    weights = [numpy_helper.from_array(np.int64(value), name) for name, value in numbers.items()]
    weights.append(numpy_helper.from_array(np.array(threshold, np.float32), "threshold"))
    nodes = [
        helper.make_node("Resize", ["input", "", "", "sizes"], ["small"], mode="linear"),
        helper.make_node("Slice", ["small", "starts", "ends", "axes"], ["anomaly_map"]),
        helper.make_node("ReduceMax", ["anomaly_map"], ["pred_score"], axes=[1, 2, 3], keepdims=0),
        helper.make_node(label, ["pred_score", "threshold"], ["pred_label"]),
    ]
    image = tensor_info("input", np.float32, [1, 3, input_side or "h", input_side or "w"])
    outputs = [
        tensor_info("pred_score", np.float32, [1]),
        tensor_info("pred_label", bool, [1]),
        tensor_info("anomaly_map", np.float32, [1, 1, side, side]),
    ]
    path = save_model(folder / "model.onnx", nodes, [image], outputs, weights)
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    return path


def marked(level):
    pixels = noise(128, 64) // 8
    pixels[16:32, 64:96, 0] = level
    return pixels


def test_an_export_needs_no_flag_and_is_resized_as_in_training(tmp_path):
    Image.fromarray(marked(204)).save(tmp_path / "part.png")
    done = foveal(
        "run",
        like_anomalib(tmp_path),
        tmp_path / "part.png",
        "--json",
        "--output",
        tmp_path / "out",
    )
    [line] = done.lines
    assert (line["verdict"], line["anomaly"]) == ("NG", {"score": 0.8, "threshold": 0.5})
    assert np.allclose(line["detections"][0]["box"], [64, 16, 96, 32], atol=1)
    assert line["map"].endswith("part.map.png")
    small = Image.fromarray(np.float32(marked(204)[..., 0])).resize((32, 32), Image.BILINEAR)
    enlarged = np.round(small.resize((128, 64), Image.BILINEAR))
    assert np.abs(np.int16(Image.open(line["map"])) - enlarged).max() <= 1


def test_the_threshold_is_the_graphs_own(tmp_path):
    assert pipeline_of(like_anomalib(tmp_path))(marked(102)).verdict
    sensitive = like_anomalib(tmp_path, threshold=0.3)
    assert not pipeline_of(sensitive)(marked(102)).verdict
    assert pipeline_of(sensitive, score=0.45)(marked(102)).verdict
    hidden = like_anomalib(tmp_path, threshold=0.3, label="GreaterOrEqual")
    with pytest.raises(library.RecipeError, match="its threshold is not"):
        pipeline_of(hidden)(marked(102))


def test_an_export_that_would_resize_for_itself_is_refused(tmp_path):
    model, image = like_anomalib(tmp_path, input_side=64), save_noise(tmp_path / "part.png")
    foveal("run", model, image).assert_refused(3, "input_size=(32, 32)")
    result = pipeline_of(model, resize="opencv-linear")(marked(204))
    assert result.seen is None and np.allclose(result.boxes, [[64, 16, 96, 32]], atol=1)


def test_a_centre_crop_shows_what_was_not_seen(tmp_path):
    result = pipeline_of(like_anomalib(tmp_path, crop=4))(marked(204))
    assert result.seen == (16, 8, 112, 56)
    assert np.allclose(result.boxes, [[64, 16, 96, 32]], atol=1)
    assert not result.anomaly.map[:8].any()


def test_a_rewritten_export_keeps_its_size_and_its_crop(tmp_path):
    model = like_anomalib(tmp_path, crop=4, threshold=0.3)
    library.split(model, at="anomaly_map", output=tmp_path / "split.toml")
    library.bake(model, output=tmp_path / "baked.onnx", raw="rgb:128x64")
    for name in ("split", "baked"):
        result = pipeline_of(tmp_path / f"{name}.toml")(marked(102))
        assert (result.seen, result.verdict.ok) == ((16, 8, 112, 56), False)
    with pytest.raises(library.RecipeError, match="hide each tile's edges"):
        library.Pipeline(model, tile={"size": 64})


def test_a_bare_export_saves_its_rejects(tmp_path):
    Image.fromarray(marked(204)).save(tmp_path / "part.png")
    keys = {"rejects.folder": str(tmp_path / "rejects")}
    [line] = results(like_anomalib(tmp_path), tmp_path / "part.png", keys=keys)
    assert line["reject"]["saved"]


def test_an_export_can_still_pose_as_a_classifier(tmp_path):
    keys = {"type": "classify", "outputs": ["pred_score"], "activation": "none"}
    pipeline = pipeline_of(like_anomalib(tmp_path, 32), decode=keys, preprocess={"divisor": 255})
    assert pipeline(marked(204)).verdict is None


@pytest.mark.parametrize("peak", [0, 0.3, 0.9])
def test_the_score_decides_whatever_the_map_holds(tmp_path, peak):
    cells = np.zeros((1, 8, 8), np.float32)
    cells[0, 2, 5] = peak
    for score, regions in [(0.501, 1), (0.5, 0)]:
        model = constant_model(tmp_path, 64, score=np.float32([score]), map=cells)
        result = pipeline_of(model, score=0.5, **ANOMALY)(noise(64, 64))
        assert (len(result.detections), result.verdict.ok) == (regions, regions == 0)


def test_what_a_score_means_is_asked_for(tmp_path):
    model = constant_model(tmp_path, 64, distance=np.float32([[30]]))
    image, keys = save_noise(tmp_path / "part.png"), ANOMALY
    foveal("run", model, image, keys=keys).assert_refused(2, "which score is a defect")
    foveal("run", model, image, keys=keys | {"decode.score": 0.5}).assert_refused(
        2, "raw_threshold"
    )
    foveal("run", model, image, keys=keys | {"decode.score": 1}).assert_refused(2, "below 1")
    [line] = foveal("run", model, image, "--json", keys=keys | {"decode.raw_threshold": 10}).lines
    assert (line["anomaly"]["score"], line["detections"][0]["box"]) == (0.75, [0, 0, 64, 64])
    [line] = results(model, image, keys=keys | {"decode.raw_threshold": 90})
    assert (line["anomaly"]["score"], line["verdict"]) == (0.25, "OK")


def test_a_nan_is_never_ok(tmp_path):
    model = constant_model(tmp_path, 64, score=np.float32([np.nan]))
    keys = ANOMALY | {"decode.score": 0.5}
    [line] = foveal("run", model, save_noise(tmp_path / "part.png"), "--json", keys=keys).lines
    assert line["verdict"] == "NG" and "NaN" in line["error"]["message"]
