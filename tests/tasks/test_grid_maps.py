"""YOLOX and YOLOv5 as Rockchip's model zoo exports them: one map for each stride."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import foveal, results, save_noise
from heads import Output, head_model, logit, save_red
from tflite_models import Model

WIDTH, HEIGHT = 160, 128
STRIDES = (8, 16, 32)
ANCHORS = [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326]
COMMON = {"decode.iou": 1, "decode.score": 0.25, "decode.max_detections": 1000}
YOLOX = {"preset": "yolox", "preprocess.channels": "rgb", "preprocess.divisor": 255, **COMMON}
YOLOV5 = {"preset": "ultralytics", "decode.anchors": ANCHORS, **COMMON}


def seeded_maps(anchors, classes=80):
    """Each is [anchors, 5+classes, H, W], with an object in one cell of twenty."""
    random = np.random.default_rng(anchors + classes)
    maps = []
    for stride in STRIDES:
        cells = random.uniform(
            0.01, 0.99, (anchors, 5 + classes, HEIGHT // stride, WIDTH // stride)
        )
        cells[:, 4] *= np.where(random.random(cells[:, 4].shape) < 0.05, 1, 0.01)
        if anchors == 1:
            cells[:, :4] = 3 * cells[:, :4] - 1
        maps.append(cells.astype(np.float32))
    return maps


def expected_rows(maps):
    """Score, class and corners, best first, by the arithmetic of the zoo's post-processing."""
    rows = []
    for stride, cells, sizes in zip(STRIDES, maps, np.reshape(ANCHORS, (3, 3, 2)), strict=True):
        for anchor, y, x in np.ndindex(cells[:, 0].shape):
            offset, size, [objectness], classes = np.split(cells[anchor, :, y, x], [2, 4, 5])
            place = np.array([x, y])
            if len(cells) == 1:
                centre, size = (offset + place) * stride, np.exp(size) * stride
            else:
                centre, size = (offset * 2 - 0.5 + place) * stride, (size * 2) ** 2 * sizes[anchor]
            corners = np.clip([centre - size / 2, centre + size / 2], 0, (WIDTH, HEIGHT))
            rows.append([objectness * classes.max(), classes.argmax(), *corners.flat])
    return sorted((row for row in rows if row[0] > 0.25), reverse=True)


def assert_found(line, maps):
    def by_place(row):
        return row[1], round(sum(row[2:]))

    found = [[box["score"], box["class"], *box["box"]] for box in line["detections"]]
    found, expected = (
        np.array(sorted(rows, key=by_place)) for rows in (found, expected_rows(maps))
    )
    assert len(expected) > 5
    # Results round scores to four places, and boxes to two.
    assert_allclose(found[:, :2], expected[:, :2], atol=1e-4)
    assert_allclose(found[:, 2:], expected[:, 2:], atol=1e-2)


def joined(cells):
    return cells.reshape(1, -1, *cells.shape[2:])


def job(folder, outputs):
    named = {f"map{i}": output for i, output in enumerate(outputs)}
    model = head_model(folder / "head.onnx", (WIDTH, HEIGHT), **named)
    return model, save_red(folder / "red.png", WIDTH, HEIGHT)


FORMS = {
    "as exported": lambda maps: map(joined, maps),
    "backwards": lambda maps: map(joined, maps[::-1]),
    "nhwc": lambda maps: (joined(cells).transpose(0, 2, 3, 1) for cells in maps),
}
ANCHORED_FORMS = {
    **FORMS,
    "sigmoid": lambda maps: (Output(logit(joined(cells)), ending="Sigmoid") for cells in maps),
    "conv": lambda maps: (Output(logit(joined(cells)), ending="Conv") for cells in maps),
    "probed logits": lambda maps: (logit(joined(cells)) for cells in maps),
}


@pytest.mark.parametrize("classes", [80, 1, 13])
@pytest.mark.parametrize("form", FORMS)
def test_rockchips_yolox_decodes_as_in_its_zoo(tmp_path, form, classes):
    maps = seeded_maps(1, classes)
    assert_found(*results(*job(tmp_path, FORMS[form](maps)), keys=YOLOX), maps)


@pytest.mark.parametrize("classes", [80, 1])
@pytest.mark.parametrize("form", ANCHORED_FORMS)
def test_rockchips_yolov5_decodes_as_in_its_zoo(tmp_path, form, classes):
    maps = seeded_maps(3, classes)
    assert_found(*results(*job(tmp_path, ANCHORED_FORMS[form](maps)), keys=YOLOV5), maps)


def quantised_job(folder, maps, scale, zero):
    """Also gives the values that the bytes stand for."""
    model, outputs, real = Model(), [], []
    model.tensor("image", [1, HEIGHT, WIDTH, 3])
    for index, cells in enumerate(maps):
        steps = np.clip(np.round(cells / scale) + zero, -128, 127)
        real.append((steps - zero) * np.float32(scale))
        shape, quantization = list(joined(cells).shape), (scale, zero)
        stored = model.tensor(f"bytes{index}", shape, "int8", quantization, np.int8(joined(steps)))
        axes = model.tensor(f"axes{index}", [4], "int32", value=shape)
        output = model.tensor(f"map{index}", shape, "int8", quantization)
        outputs.append(model.operator("RESHAPE", [stored, axes], output))
    image = save_noise(folder / "in.png", WIDTH, HEIGHT)
    return (model.save(folder / "head.tflite", outputs), image), real


@pytest.mark.parametrize(
    ("keys", "anchors", "scale", "zero"), [(YOLOX, 1, 0.02, -30), (YOLOV5, 3, 1 / 255, -128)]
)
def test_quantised_maps_are_read_as_they_are(tmp_path, keys, anchors, scale, zero):
    files, real = quantised_job(tmp_path, seeded_maps(anchors), scale, zero)
    assert_found(*results(*files, keys=keys), real)


def test_a_fallback_can_leave_the_anchors_behind(tmp_path):
    maps = seeded_maps(1)
    _, image = job(tmp_path, map(joined, maps))
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f'model.path = "head.onnx"\nrun.device = "npu"\ndecode.anchors = {ANCHORS}\n'
        '[[fallback]]\nrun.device = "cpu"\ndecode.anchors = "auto"\n'
    )
    assert_found(*results(recipe, image, keys=YOLOX), maps)


def test_steps_too_coarse_for_scores_are_refused(tmp_path):
    files, _ = quantised_job(tmp_path, seeded_maps(1), 0.25, 0)
    foveal("run", *files, keys=YOLOX).assert_refused(3, "too coarse")


@pytest.mark.parametrize(
    ("anchors", "keys", "words"),
    [
        (1, {"preset": "yolox"}, ["preprocess.channels", "rgb", "Rockchip"]),
        (1, {"preset": "ultralytics"}, ["decode.anchors", "YOLOX"]),
        (1, YOLOV5, ["85 channels are not 3*(5+classes)"]),
        (1, YOLOX | {"decode.anchors": ANCHORS}, ["decode.anchors has no effect"]),
        (1, YOLOX | {"decode.strides": [8, 16]}, ["decode.strides"]),
        (3, {"preset": "ultralytics"}, ["[1,255,16,20]", "decode.anchors", "10,13, 16,30"]),
        (3, YOLOV5 | {"decode.anchors": ANCHORS[:-2]}, ["each of the 3 strides"]),
        (3, YOLOV5 | {"model.labels": ["a", "b"]}, ["80 classes", "2 labels"]),
        (3, YOLOX, ["as a YOLOv5's", "decode.type"]),
    ],
)
def test_what_the_maps_cannot_tell_is_asked_for(tmp_path, anchors, keys, words):
    files = job(tmp_path, map(joined, seeded_maps(anchors)))
    foveal("run", *files, keys=keys).assert_refused(2, *words)


@pytest.mark.parametrize(("value", "status", "word"), [(-3, 2, "activation"), (np.nan, 4, "NaN")])
def test_a_frame_whose_objectness_is_no_score_has_no_result(tmp_path, value, status, word):
    outputs = [Output(joined(cells).copy(), joined(cells)) for cells in seeded_maps(3)]
    outputs[1].red[0, 85 + 4, 2, 3] = value
    done = foveal("run", *job(tmp_path, outputs), keys=YOLOV5)
    assert (done.status, word in done.out + done.err) == (status, True)
