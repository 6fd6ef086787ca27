"""Oriented boxes, on models that give planted outputs."""

import cv2
import numpy as np
import pytest
from onnx import helper, numpy_helper

import foveal as library
from harness import constant_model, noise, save_model, tensor_info

NOTES = {"author": "Ultralytics", "task": "obb", "names": "{0: 'bar'}"}


def found(folder, rows, size=(64, 64), **keys):
    """A row is a centre, a size, a score and an angle."""
    output = np.zeros((1, 6, 84), np.float32)
    output[0, :, : len(rows)] = np.transpose(rows)
    return library.Pipeline(constant_model(folder, 64, NOTES, out=output), **keys)(
        noise(*size), format="rgb"
    )


def test_corners_are_opencvs_and_the_box_is_around_them(tmp_path):
    result = found(tmp_path, [[32, 30, 40, 10, 0.9, 0.5]], (256, 192))
    expected = cv2.boxPoints(((128, 88), (160, 40), np.degrees(0.5)))
    np.testing.assert_allclose(result.corners[0], expected[::-1], atol=1e-3)
    np.testing.assert_allclose(result.boxes[0], [*expected.min(0), *expected.max(0)], atol=1e-3)
    assert result.angle[0] == pytest.approx(0.5)


def test_crossed_bars_stay_and_a_repeat_goes(tmp_path):
    rows = [[32, 32, 50, 6, 0.9, 0.8], [32, 32, 50, 6, 0.8, -0.8], [32.5, 32, 50, 6, 0.7, 0.8]]
    assert found(tmp_path, rows).scores == pytest.approx([0.9, 0.8])
    assert len(found(tmp_path, rows, iou=1).scores) == 3


def test_the_angle_is_the_frames(tmp_path):
    rows = [[32, 32, 40, 10, 0.9, 0.5]]
    assert found(tmp_path, rows, rotate=90).angle[0] == pytest.approx(0.5 - np.pi / 2)
    assert found(tmp_path, rows, flip="vertical").angle[0] == pytest.approx(-0.5)


def test_a_bar_across_two_tiles_is_one(tmp_path):
    result = found(
        tmp_path, [[32, 32, 64, 10, 0.9, 0]], (112, 64), tile={"size": 64, "overlap": 16}
    )
    assert sorted(result.corners[0].tolist()) == [[0, 27], [0, 37], [112, 27], [112, 37]]
    assert len(result.detections) == 1


@pytest.mark.parametrize("scores", [(0.9, 0.8), (0.8, 0.9)])
def test_bars_that_cross_between_two_tiles_keep_their_own_halves(tmp_path, scores):
    def halves(start, end, tile, scores):
        middle, head = (start + end) / 2, np.zeros((1, 6, 84), np.float32)
        for row, slope in enumerate([0.6, -0.6]):
            centre = [middle - tile, 32 + slope * (middle - 56)]
            length = (end - start) * np.hypot(1, slope)
            head[0, :, row] = [*centre, length, 3, scores[row], np.arctan(slope)]
        return head

    weights = {"left": halves(10, 64, 0, (0.9, 0.8)), "right": halves(48, 102, 48, scores)}
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["most"], keepdims=0),
        helper.make_node("Cast", ["most"], ["is_right"], to=9),
        helper.make_node("Where", ["is_right", "right", "left"], ["out"]),
    ]
    model = save_model(
        tmp_path / "m.onnx",
        nodes,
        [tensor_info("image", np.float32, [1, 3, 64, 64])],
        [tensor_info("out", np.float32, [1, 6, 84])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
        NOTES,
    )
    frame = np.zeros((64, 112, 3), np.uint8)
    frame[:, 100:] = 255
    result = library.Pipeline(model, tile={"size": 64, "overlap": 16})(frame, format="rgb")
    assert sorted(np.tan(result.angle)) == pytest.approx([-0.6, 0.6], abs=0.01)
