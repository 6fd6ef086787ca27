"""A JPEG is decoded only where the model looks, and nothing else shows it."""

import cv2
import numpy as np
import pytest
from PIL import Image

import foveal as api
from harness import EXAMPLE, echo_model, foveal, noise, results

SAMPLINGS = ["420", "422", "444", "440", "411"]
JUDGED = {"verdict.enabled": True}
RECIPES = [
    {"fit": "letterbox", "resize": "opencv-linear"},
    {"fit": "stretch", "resize": "opencv-nearest"},
    {"fit": "crop", "short_side": 70, "resize": "pillow-bilinear"},
    {"fit": "crop", "short_side": 600, "resize": "opencv-linear"},
]


def encode(pixels, sampling="420", restart=0):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    flags = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor, cv2.IMWRITE_JPEG_RST_INTERVAL, restart]
    return cv2.imencode(".jpg", pixels, flags)[1].tobytes()


def echo(folder, recipe):
    keys = {f"preprocess.{key}": value for key, value in recipe.items()}
    return api.Pipeline(echo_model(folder, [1, 3, 48, 48]), **keys, **{"decode.type": "raw"})


def seen(result):
    return result.outputs["seen"]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_the_model_sees_pillows_pixels(tmp_path, recipe, sampling):
    pipeline = echo(tmp_path, recipe)
    path = tmp_path / "a.jpg"
    sizes = np.random.default_rng(0).integers(100, 500, (25, 2)).tolist()
    for seed, size in enumerate([*sizes, (17, 400), (400, 17), (512, 256)]):
        path.write_bytes(encode(noise(*size, seed=seed), sampling, restart=seed % 3))
        np.testing.assert_array_equal(seen(pipeline(path)), seen(pipeline(Image.open(path))))


@pytest.mark.parametrize("recipe", RECIPES)
def test_damage_that_the_model_would_not_see_is_still_an_error(tmp_path, recipe):
    pipeline = echo(tmp_path, recipe)
    file = encode(noise(200, 900))
    for damaged in (file[:-300], file[:-300] + file[-2:]):
        with pytest.raises(api.Error, match=r"cut off|damaged"):
            pipeline(damaged)


@pytest.mark.parametrize(("rows", "is_blank"), [(0, True), (1, False), (60, False)])
def test_a_frame_is_blank_by_all_its_pixels(tmp_path, rows, is_blank):
    frame = np.full((720, 1280, 3), 90, np.uint8)
    frame[300 : 300 + rows] = 255
    (tmp_path / "a.jpg").write_bytes(encode(frame))
    [line] = foveal("run", EXAMPLE / "recipe.toml", tmp_path / "a.jpg", "--json", keys=JUDGED).lines
    assert ("blank" in str(line["reasons"])) == is_blank


def test_rejects_and_drawings_have_all_the_pixels(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(encode(np.full((1400, 1400, 3), 90, np.uint8)))
    keys = JUDGED | {"rejects.folder": str(tmp_path / "ng"), "rejects.save_as": "png"}
    foveal("run", EXAMPLE / "recipe.toml", path, keys=keys)
    [saved] = (tmp_path / "ng").glob("*.png")
    np.testing.assert_array_equal(Image.open(saved), Image.open(path))
    [line] = results(EXAMPLE / "recipe.toml", path, "--draw", tmp_path / "drawn")
    assert Image.open(line["drawing"]).size == (1400, 1400)
