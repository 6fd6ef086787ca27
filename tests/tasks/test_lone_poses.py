"""MoveNet and heat maps, on models that give planted outputs."""

import numpy as np
import pytest

from harness import constant_model, foveal, results, save_noise

HEAT = {"decode.type": "heatmaps", "preprocess.fit": "stretch"}


@pytest.fixture
def image(tmp_path):
    return save_noise(tmp_path / "a.png", 128, 64)


def bumps(*centres):
    rows, columns = np.indices((16, 16))
    return np.float32([[np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4) for x, y in centres]])


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["nchw", "nhwc"])
def test_a_peak_moves_a_quarter_of_a_cell_towards_its_neighbour(tmp_path, image, axes):
    model = constant_model(tmp_path, 64, out=bumps((3.3, 7.8), (15, 0)).transpose(axes))
    [found] = results(model, image, keys=HEAT)[0]["detections"]
    assert [point[:2] for point in found["keypoints"]] == [[26, 31], [120, 0]]


def test_logits_need_their_key_and_low_maps_are_nobody(tmp_path, image):
    model = constant_model(tmp_path, 64, out=9 * bumps((3, 8)) - 8)
    foveal("run", model, image, keys=HEAT).assert_refused(2, "decode.activation")
    keys = HEAT | {"decode.activation": "sigmoid"}
    assert results(model, image, keys=keys)[0]["detections"][0]["keypoints"] == [[24, 32, 0.7311]]
    assert results(model, image, "--conf", "0.8", keys=keys)[0]["detections"] == []


def test_multipose_has_a_box_for_each_person(tmp_path, image):
    output = np.zeros((1, 6, 56), np.float32)
    output[0, 2] = [*[0.5, 0.25, 0.75] * 17, 0.25, 0.125, 0.75, 0.5, 0.625]
    [found] = results(constant_model(tmp_path, 64, out=output), image, "--preset", "movenet")[0][
        "detections"
    ]
    assert (found["label"], found["score"], found["box"]) == ("person", 0.625, [16, 16, 64, 48])
    assert found["keypoints"] == [[32, 32, 0.75]] * 17
