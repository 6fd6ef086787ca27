"""The pose decoder, on models that give planted outputs."""

import numpy as np
import pytest

import foveal as library
from harness import constant_model, foveal, results, save_noise

NOTES = {"author": "Ultralytics", "task": "pose", "names": "{0: 'person'}", "kpt_shape": "[17, 3]"}
POINTS = np.float32([[10 + 2 * i, 20 + i, 0.875] for i in range(17)])
BARE = {"preset": "ultralytics", "decode.type": "pose"}


def head(points=POINTS, unit=1):
    output = np.zeros((1, 5 + points.size, 84), np.float32)
    scale = [unit, unit, 1][: points.shape[1]]
    output[0, :, 7] = [*np.divide([32, 28, 48, 24], unit), 0.75, *(points / scale).ravel()]
    return output


@pytest.fixture
def arguments(tmp_path):
    def make(output, metadata=NOTES):
        model = constant_model(tmp_path, 64, metadata, out=output)
        return model, save_noise(tmp_path / "frame.png", 256, 128)

    return make


def in_frame(points):
    """Through the letterbox of 256x128 in 64x64."""
    return (points * [4, 4, 1] - [0, 64, 0]).tolist()


def test_an_export_needs_no_keys(arguments):
    [found] = results(*arguments(head()))[0]["detections"]
    assert (found["label"], found["keypoints"]) == ("person", in_frame(POINTS))


def test_a_list_is_read_as_its_metadata_says(arguments):
    output = np.zeros((1, 300, 57), np.float32)
    output[0, 0] = [8, 16, 56, 40, 0.75, 0, *POINTS.ravel()]
    [found] = results(*arguments(output, NOTES | {"end2end": "True"}))[0]["detections"]
    assert (found["box"], found["keypoints"]) == ([32, 0, 224, 96], in_frame(POINTS))


@pytest.mark.parametrize("unit", [1, 64], ids=["pixels", "fractions"])
def test_with_no_metadata_it_asks_for_the_points(arguments, unit):
    given = arguments(head(unit=unit), None)
    foveal("run", *given, keys=BARE).assert_refused(2, "decode.keypoints", "kpt_shape")
    [found] = results(*given, keys=BARE | {"decode.keypoints": [17, 3]})[0]["detections"]
    assert found["keypoints"] == in_frame(POINTS)


def test_points_with_no_score_are_sure(arguments):
    given = arguments(head(POINTS[:, :2]), NOTES | {"kpt_shape": "[17, 2]"})
    assert {point[2] for point in results(*given)[0]["detections"][0]["keypoints"]} == {1}


@pytest.mark.parametrize("shape", [[16, 3], [17, 2], [18, 3]])
@pytest.mark.parametrize("metadata", [NOTES, None], ids=["labels", "bare"])
def test_a_wrong_number_of_points_is_refused(arguments, shape, metadata):
    done = foveal("run", *arguments(head(), metadata), keys=BARE | {"decode.keypoints": shape})
    done.assert_refused(2, "'out'")


def test_only_points_that_are_seen_are_drawn(arguments):
    def drawn(score):
        points = POINTS.copy()
        points[16, 2] = score
        model, image = arguments(head(points))
        return library.Pipeline(model)(image).draw()

    changed = np.argwhere((drawn(0.875) != drawn(0.25)).any(axis=2))
    # The right ankle, and the shin from the knee at (152, 72).
    assert [80, 168] in changed.tolist()
    assert [73, 156] in changed.tolist()
    assert np.abs(changed - [76, 160]).max() < 16


def test_an_infinite_point_is_an_error(arguments):
    points = POINTS.copy()
    points[3, 0] = np.inf
    foveal("run", *arguments(head(points))).assert_refused(4, "infinite key point")


def test_a_joined_object_has_each_point_from_a_tile_that_holds_it(tmp_path):
    """Both tiles see a bar across their whole width, whose points lie at 10 and beyond the edge."""
    output = np.zeros((1, 9, 84), np.float32)
    output[0, :, 7] = [32, 32, 64, 20, 0.75, 10, 32, 70, 32]
    model = constant_model(tmp_path, 64, NOTES | {"kpt_shape": "[2, 2]"}, out=output)
    image = save_noise(tmp_path / "wide.png", 112, 64)
    [bar] = results(model, image, keys={"tile.size": 64, "tile.overlap": 16})[0]["detections"]
    assert bar["box"] == [0, 22, 112, 42]
    assert bar["keypoints"][1] == [112, 32, 1]


def test_python_has_an_array_even_for_nothing(arguments):
    model, image = arguments(head())
    result = library.Pipeline(model)(image)
    assert result.keypoints.shape == (1, 17, 3)
    assert result.detections[0].keypoints == in_frame(POINTS)
    assert library.Pipeline(model, score=0.9)(image).keypoints.shape == (0, 17, 3)
