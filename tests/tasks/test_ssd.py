"""The ssd decoder, on models that give planted outputs."""

import numpy as np
import pytest

from harness import constant_model, foveal, results, save_noise

TF1 = ["boxes", "classes", "scores", "count"]
TF2 = ["scores", "boxes", "count", "classes"]
SHUFFLED = ["count", "scores", "classes", "boxes"]
# Two boxes that NMS would merge, a weak one, and a row past the count.
OUTPUTS = {
    "boxes": [[[0.1, 0.2, 0.5, 0.6], [0.1, 0.2, 0.5, 1.1], [0, 0, 1, 1], [np.nan] * 4]],
    "classes": [[1, 1, 0, np.nan]],
    "scores": [[0.9, 0.8, 0.1, 0.99]],
    "count": [3],
}


@pytest.fixture
def arguments(tmp_path):
    def make(order=TF1, **changed):
        outputs = {name: np.float32((OUTPUTS | changed)[name]) for name in order}
        image = save_noise(tmp_path / "frame.bmp", 200, 100)
        model = constant_model(tmp_path, 32, **outputs)
        return [model, image, "--preset", "tflite", "--set", "decode.type=ssd"]

    return make


@pytest.mark.parametrize(("order", "keys"), [(TF1, {}), (TF2, {}), (SHUFFLED, {"outputs": TF1})])
def test_each_order_gives_the_same_boxes(arguments, order, keys):
    keys = {f"decode.{key}": value for key, value in keys.items()}
    [result] = results(*arguments(order), keys=keys | {"model.labels": ["nut", "bolt"]})
    assert result["detections"] == [
        {"class": 1, "label": "bolt", "score": 0.9, "box": [40, 10, 120, 50]},
        {"class": 1, "label": "bolt", "score": 0.8, "box": [40, 10, 200, 50]},
    ]


def test_outputs_that_do_not_fit_are_refused(arguments):
    foveal("run", *arguments(SHUFFLED)).assert_refused(2, "set decode.outputs")
    swapped = ["boxes", "scores", "classes", "count"]
    foveal("run", *arguments(swapped)).assert_refused(2, "'scores' holds 0.9", "no class number")
    foveal("run", *arguments(count=[5])).assert_refused(2, "'count' holds 5")
    foveal("run", *arguments(scores=[[0.9]])).assert_refused(2, "[1,4,4], [1,4], [1,1] and [1]")
    foveal("run", *arguments(), keys={"model.labels": ["nut"]}).assert_refused(2, "1 labels")
    foveal("run", *arguments(scores=[[np.nan] * 4])).assert_refused(4, "score")
