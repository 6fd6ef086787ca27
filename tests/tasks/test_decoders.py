"""Each decoder, on models that give planted outputs."""

import numpy as np
import pytest
import torch
import torchvision
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pytest import approx

from harness import constant_model, foveal, results, save_noise


def floats(values):
    return np.array(values, np.float32)


@pytest.fixture
def arguments(tmp_path):
    def make(frame=(640, 640), side=640, metadata=None, **outputs):
        model = constant_model(tmp_path, side, metadata, **outputs)
        return [model, save_noise(tmp_path / "in" / "frame.bmp", *frame), "--preset", "ultralytics"]

    return make


def yolo_output(layout, box=(320, 320, 100, 50)):
    """One object of class 1 at 0.72, among two classes."""
    if layout == "v5":
        output = np.zeros((1, 25200, 7), np.float32)
        output[0, 77] = [*box, 0.9, 0.1, 0.8]
    elif layout == "end-to-end":
        output = np.zeros((1, 300, 6), np.float32)
        output[0, 0] = [270, 295, 370, 345, 0.72, 1]
    else:
        output = np.zeros((1, 6, 8400), np.float32)
        output[0, :, 77] = [*box, 0.1, 0.72]
    return output


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end"])
def test_yolo_finds_its_layout_with_two_classes(arguments, layout):
    [result] = results(*arguments(out=yolo_output(layout)))
    assert result["detections"] == [
        {"class": 1, "label": "1", "score": 0.72, "box": [270, 295, 370, 345]}
    ]


def test_yolo_asks_where_the_layout_is_open_and_listens_to_any_answer(arguments):
    transposed = yolo_output("v8").transpose(0, 2, 1)
    foveal("run", *arguments(out=transposed)).assert_refused(2, "[1,8400,6]", "decode.layout")
    [by_key] = results(*arguments(out=transposed), keys={"decode.layout": "v8"})
    [by_names] = results(*arguments(out=transposed, metadata={"names": "{0: 'a', 1: 'b'}"}))
    assert [(d["label"], d["score"]) for d in by_key["detections"]] == [("1", 0.72)]
    assert [(d["label"], d["score"]) for d in by_names["detections"]] == [("b", 0.72)]


def test_yolo_scales_boxes_in_fractions(arguments):
    [result] = results(*arguments(out=yolo_output("v8", (0.5, 0.5, 0.25, 0.125))))
    assert result["detections"][0]["box"] == [240, 280, 400, 360]


def test_boxes_map_back_through_the_letterbox_and_are_clipped(arguments):
    [result] = results(*arguments((1920, 1080), out=yolo_output("v8", (600, 150, 100, 50))))
    assert result["detections"][0]["box"] == [1650, 0, 1920, 105]


@pytest.mark.parametrize("agnostic", [False, True])
def test_suppression_equals_torchvision(arguments, agnostic):
    random = np.random.default_rng(0)
    centres, sizes = random.uniform(200, 440, (2, 8400)), random.uniform(40, 200, (2, 8400))
    scores = random.uniform(0, 0.26, (3, 8400))
    output = floats(np.concatenate([centres, sizes, scores])[None])
    keys = {"decode.agnostic": agnostic, "decode.iou": 0.5, "decode.max_detections": 100}
    [result] = results(*arguments(out=output), keys=keys)

    rows = torch.from_numpy(output[0].T)
    rows = rows[rows[:, 4:].amax(1) > 0.25]
    boxes = torchvision.ops.box_convert(rows[:, :4], "cxcywh", "xyxy")
    best, classes = rows[:, 4:].max(1)
    kept = torchvision.ops.batched_nms(boxes, best, classes * (not agnostic), 0.5)[:100]
    assert [d["class"] for d in result["detections"]] == classes[kept].tolist()
    assert_allclose([d["box"] for d in result["detections"]], boxes[kept], atol=0.01)


def test_nan_is_an_error_and_never_a_clean_image(arguments):
    output = yolo_output("v8")
    output[0, 5, 9] = np.nan
    done = foveal("run", *arguments(out=output), "--json")
    done.assert_refused(4, "NaN")
    assert done.lines[0]["error"]["code"] == "runtime-failed"


@pytest.mark.parametrize(
    ("values", "activation", "expected"),
    [
        ([0.9, 0.05, 0.05], "auto", [0.9, 0.05]),
        ([0.9, 0.05, 0.05], "softmax", torch.tensor([0.9, 0.05, 0.05]).softmax(0)[:2]),
        ([900, -5, 899], "auto", torch.tensor([900.0, 899]).softmax(0)),
        ([0, 2, -1], "sigmoid", torch.tensor([2.0, 0]).sigmoid()),
    ],
)
def test_classify_applies_softmax_once(arguments, values, activation, expected):
    keys = {"decode.type": "classify", "decode.activation": activation, "decode.top_k": 2}
    [result] = results(*arguments(out=floats([values])), keys={**keys, "decode.score": 0})
    assert_allclose([item["score"] for item in result["classes"]], expected, atol=1e-4)
    assert result["classes"][0]["class"] == np.argmax(values)


def test_a_classifier_with_one_value_asks_what_it_is(arguments):
    done = foveal("run", *arguments(out=floats([[0.3]])), keys={"decode.type": "classify"})
    done.assert_refused(2, "decode.activation")


@pytest.mark.parametrize(
    ("keys", "classes"),
    [
        ({}, [1]),
        ({"decode.background": "none"}, [0, 1]),
        ({"model.labels": ["face", "Background"]}, [0]),
    ],
)
def test_boxes_scores_leaves_out_the_background(arguments, keys, classes):
    outputs = {
        "conf": floats([[[0.95, 0.05], [0.1, 0.9]]]),
        "loc": floats([[[0, 0, 0.1, 0.1], [0.5, 0.25, 1, 0.75]]]),
    }
    [result] = results(*arguments(**outputs), keys={"decode.type": "boxes-scores", **keys})
    boxes = {0: [0, 0, 64, 64], 1: [320, 160, 640, 480]}
    assert [(d["class"], d["box"]) for d in result["detections"]] == [
        (c, boxes[c]) for c in classes
    ]


@pytest.mark.parametrize("form", ["nchw", "nhwc", "ids", "logit", "probability"])
def test_segment_saves_a_mask_of_the_images_size(arguments, tmp_path, form):
    ids = np.random.default_rng(0).integers(0, 2, (1, 16, 16))
    one_hot = np.eye(3, dtype=np.float32)[ids]
    output = {
        "nchw": one_hot.transpose(0, 3, 1, 2),
        "nhwc": one_hot,
        "ids": ids,
        "logit": floats(ids[None] * 0.4 - 0.1),
        "probability": floats(ids[None] * 0.4 + 0.3),
    }[form]
    keys = {"decode.type": "segment", "decode.upsample": "nearest"}
    if activation := {"logit": "sigmoid", "probability": "none"}.get(form):
        keys |= {"decode.activation": activation, "decode.score": 0.5}
    [result] = results(*arguments((128, 64), 32, out=output), "-o", tmp_path / "out", keys=keys)
    expected = ids[0, 4:12].repeat(8, 0).repeat(8, 1)
    assert_array_equal(Image.open(result["mask"]), expected)
    assert {s["class"]: s["pixels"] for s in result["segments"]} == dict(
        enumerate(np.bincount(expected.flat))
    )


def test_segment_marks_what_a_crop_left_out_and_holds_many_classes(arguments, tmp_path):
    keys = {"decode.type": "segment", "preprocess.fit": "crop"}
    flags = arguments((64, 32), 32, out=np.full((1, 32, 32), 300))
    [result] = results(*flags, "-o", tmp_path / "out", keys=keys)
    assert (
        np.asarray(Image.open(result["mask"]))[0].tolist()
        == [65535] * 16 + [300] * 32 + [65535] * 16
    )


def test_raw_saves_each_output_as_it_is(arguments, tmp_path):
    outputs = {"../a": np.arange(6).reshape(2, 3), "b": np.float16([1.5]), "none": floats([])}
    [result] = results(*arguments(**outputs), "-o", tmp_path / "out", keys={"decode.type": "raw"})
    for saved, (name, expected) in zip(result["outputs"], outputs.items(), strict=True):
        assert (saved["name"], saved["shape"]) == (name, list(expected.shape))
        assert saved["file"].startswith(str(tmp_path / "out" / "frame."))
        assert_array_equal(np.load(saved["file"]), expected, strict=True)


@pytest.mark.parametrize(
    ("decoder", "shape", "expected"),
    [
        ("yolo", (1, 1000), "[1,4+classes,boxes]"),
        ("yolox", (1, 3549, 85), "[1,8400,5+classes]"),
        ("classify", (1, 84, 8400), "[1,classes]"),
        ("segment", (1000,), "[1,classes,H,W]"),
        ("boxes-scores", (1, 10, 4), "reads 2"),
    ],
)
def test_a_decoder_that_does_not_fit_names_both_shapes(arguments, decoder, shape, expected):
    done = foveal("run", *arguments(out=np.zeros(shape, np.float32)), keys={"decode.type": decoder})
    done.assert_refused(2, str(list(shape)).replace(" ", ""), expected)
    assert done.out == ""


def test_labels_of_another_model_are_refused(arguments):
    done = foveal("run", *arguments(out=yolo_output("v8")), keys={"model.labels": list("abc")})
    done.assert_refused(2, "2 classes", "3 labels")


def test_one_of_several_outputs_must_be_chosen(arguments):
    flags = arguments(out=yolo_output("v8"), extra=floats([1]))
    foveal("run", *flags).assert_refused(2, "'extra'", "decode.outputs")
    [result] = results(*flags, keys={"decode.outputs": "out"})
    assert result["detections"][0]["score"] == approx(0.72)


def detr_outputs():
    """Two queries on one box, and a third that is sure of its last column."""
    logits = floats([[[0, 3, -1], [2, 1.5, -9], [0, 0, 5]]])
    return {"logits": logits, "pred_boxes": floats([[[0.5, 0.5, 0.25, 0.5]] * 3])}


def test_detr_has_a_column_for_no_object_and_suppresses_nothing(arguments):
    keys = {"decode.type": "detr", "preprocess.fit": "stretch", "model.labels": ["a", "b"]}
    [result] = results(*arguments(frame=(800, 400), **detr_outputs()), keys=keys)
    scores = torch.from_numpy(detr_outputs()["logits"][0]).softmax(1).numpy()
    assert [(d["label"], d["score"], d["box"]) for d in result["detections"]] == [
        ("b", approx(scores[0, 1], abs=1e-4), [300, 100, 500, 300]),
        ("a", approx(scores[1, 0], abs=1e-4), [300, 100, 500, 300]),
    ]


def test_detr_with_a_label_for_each_column_takes_a_sigmoid(arguments):
    keys = {"decode.type": "detr", "decode.score": 0.6}
    given = arguments(**detr_outputs())
    [result] = results(*given, keys={**keys, "model.labels": ["a", "b", "c"]})
    assert [d["label"] for d in result["detections"]] == ["c", "b", "a", "b"]
    foveal("run", *given, keys=keys).assert_refused(2, "softmax", "sigmoid")


def test_an_ultralytics_export_needs_no_flags(arguments):
    metadata = {"author": "Ultralytics", "task": "detect", "names": "{0: 'nut', 1: 'bolt'}"}
    given = arguments(frame=(1280, 640), metadata=metadata, output=yolo_output("v8"))[:2]
    [found] = results(*given)[0]["detections"]
    assert (found["label"], found["box"]) == ("bolt", [540, 270, 740, 370])
    given = arguments(metadata={**metadata, "task": "depth"}, output=yolo_output("v8"))[:2]
    foveal("run", *given).assert_refused(2, "Ultralytics depth model", "raw")
    assert results(*given, keys={"decode.type": "raw"})[0]["outputs"]


def test_a_close_call_in_suppression_goes_as_in_ultralytics(arguments):
    """It moves the boxes of class 79 by 79 x 7680, where f32 has steps of 1/16."""
    output = np.zeros((1, 84, 8400), np.float32)
    output[0, :4, :2] = floats([[105, 105.5, 10, 11], [105, 103.855, 10, 7.71]]).T
    output[0, 83, :2] = 0.9, 0.8
    boxes = torchvision.ops.box_convert(torch.tensor(output[0, :4, :2].T), "cxcywh", "xyxy")
    metadata = {"author": "Ultralytics", "task": "detect"}
    for notes, shift, count in (metadata, 79 * 7680, 2), (None, 0, 1):
        [result] = results(*arguments(metadata=notes, output=output), "--iou=0.7")
        kept = torchvision.ops.nms(boxes + shift, torch.tensor([0.9, 0.8]), 0.7)
        assert len(result["detections"]) == len(kept) == count
