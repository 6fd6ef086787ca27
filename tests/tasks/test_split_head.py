"""A YOLOv8's head that ends before its box decoding gives the boxes of the whole model."""

import numpy as np
import pytest

from harness import constant_model, foveal, results, save_noise
from tflite_models import Model
from yolo_heads import assert_same_objects, detector, save_patches

PRESET = ["--preset", "ultralytics"]


def rockchip(add, levels):
    """NCHW: distances, scores and their clipped sum."""
    outputs = []
    for distances, logits in levels:
        scores = add("Sigmoid", logits)
        outputs += [distances, scores, add("Clip", add("ReduceSum", scores, [1]), 0.0, 1.0)]
    return outputs


def hailo(add, levels):
    """NHWC, with no sums."""
    maps = [each for distances, logits in levels for each in (distances, add("Sigmoid", logits))]
    return [add("Transpose", each, perm=[0, 2, 3, 1]) for each in maps]


def logits(_add, levels):
    return [each for level in levels for each in level]


def backwards(add, levels):
    return rockchip(add, levels)[::-1]


@pytest.mark.parametrize(
    ("cut", "head"),
    [
        (rockchip, {}),
        (rockchip, {"classes": 1}),
        (rockchip, {"bins": 1}),
        (hailo, {"classes": 80}),
        (logits, {"classes": 64}),
        (backwards, {"classes": 80}),
        (backwards, {"classes": 64}),
        (backwards, {"classes": 8, "bins": 17}),
    ],
)
def test_a_cut_model_gives_the_boxes_of_the_whole(tmp_path, cut, head):
    images = save_patches(tmp_path / "images")
    whole = results(detector(tmp_path / "whole.onnx", **head), images, *PRESET)
    split = results(detector(tmp_path / "cut.onnx", cut=cut, **head), images, *PRESET)
    assert_same_objects(split, whole)


def planted(dtype, layout):
    """Class 1 has 0.5 in row 2 and column 5 of stride 8, and class 0 has one step more than 0.25
    in the first cell, and just 0.25 in the last. The bins say 1, 2, 2.5 and 4 cells."""
    zero = np.iinfo(dtype).min
    bins = np.full((4, 16, 8, 8), zero, dtype)
    for side, chosen in enumerate([[1], [2], [2, 3], [4]]):
        bins[side, chosen] = zero + 200
    scores = np.full((2, 8, 8), zero, dtype)
    scores[1, 2, 5], scores[0, 0, 0], scores[0, 7, 7] = zero + 128, zero + 65, zero + 64
    maps = [(bins.reshape(64, 8, 8), (0.125, zero + 100)), (scores, (1 / 256, zero))]
    order = (0, 1, 2) if layout == "nchw" else (1, 2, 0)
    return [(values.transpose(order)[None], quantization) for values, quantization in maps]


@pytest.mark.parametrize(("dtype", "layout"), [("int8", "nchw"), ("uint8", "nhwc")])
def test_quantised_outputs_are_read_as_they_are_and_bring_no_warning(tmp_path, dtype, layout):
    model = Model()
    model.tensor("image", [1, 64, 64, 3])
    outputs = []
    for index, (values, quantization) in enumerate(planted(dtype, layout)):
        shape = list(values.shape)
        stored = model.tensor(f"stored{index}", shape, dtype, quantization, values)
        axes = model.tensor(f"axes{index}", [4], "int32", value=shape)
        output = model.tensor(f"map{index}", shape, dtype, quantization)
        outputs.append(model.operator("RESHAPE", [stored, axes], output))
    path = model.save(tmp_path / "head.tflite", outputs)
    done = foveal("run", path, save_noise(tmp_path / "in.png"), *PRESET, "--json")
    assert "warning" not in done.err
    assert [(one["class"], one["score"], one["box"]) for one in done.lines[0]["detections"]] == [
        (1, 0.5, [36, 4, 64, 52]),
        (0, 0.2539, [0, 0, 24, 36]),
    ]


def test_what_is_no_such_head_is_refused_with_its_shapes(tmp_path):
    def run(keys=None, fill=0, **shapes):
        outputs = {name: np.full(shape, fill, np.float32) for name, shape in shapes.items()}
        model = constant_model(tmp_path, 64, **outputs)
        return foveal("run", model, save_noise(tmp_path / "in.png"), *PRESET, keys=keys)

    head = {"box": (1, 64, 8, 8), "cls": (1, 3, 8, 8)}
    run(a=(1, 255, 8, 8), b=(1, 85, 4, 4)).assert_refused(2, "split", "'b' [1,85,4,4]")
    run({"decode.layout": "split"}, out=(1, 7, 84)).assert_refused(2, "split", "[1,7,84]")
    run({"model.labels": ["a", "b"]}, **head).assert_refused(2, "3 classes", "2 labels")
    run(**head, mask=(1, 32, 16, 16)).assert_refused(2, "decode.outputs")
    assert run({"decode.outputs": list(head)}, **head, mask=(1, 32, 16, 16)).status == 0
    pose = {"box": (1, 64, 8, 8), "person": (1, 1, 8, 8), "points": (1, 51, 8, 8)}
    run(fill=-3, **pose).assert_refused(2, "split", "'points' [1,51,8,8]")
    run(fill=np.nan, **head).assert_refused(4, "NaN")
