"""`input.reduce`: JPEGs decoded smaller, with results in the whole image's pixels."""

import cv2
import numpy as np
import pytest
from PIL import Image

import foveal as api
from harness import EXAMPLE, constant_model, foveal, noise, results

STRETCH = {"preprocess.size": [100, 50], "preprocess.resize": "opencv-linear"}
STRETCH |= {"preprocess.dtype": "u8", "preprocess.layout": "nhwc"}


def save_jpeg(path, width, height, orientation=1):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(width, height)).save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("size", "orientation", "most", "flag"),
    [
        ((803, 405), 1, 8, cv2.IMREAD_REDUCED_COLOR_8),
        ((803, 405), 1, 2, cv2.IMREAD_REDUCED_COLOR_2),
        ((803, 390), 1, 8, cv2.IMREAD_REDUCED_COLOR_4),
        ((803, 405), 6, 8, cv2.IMREAD_REDUCED_COLOR_4),
        ((197, 405), 1, 8, cv2.IMREAD_COLOR),
    ],
)
def test_pixels_are_opencvs_and_never_fewer_than_the_model_sees(
    tmp_path, size, orientation, most, flag
):
    image = save_jpeg(tmp_path / "a.jpg", *size, orientation)
    keys = STRETCH | {"input.reduce": most}
    assert foveal("preprocess", image, "-o", tmp_path / "t.npy", keys=keys).status == 0
    wanted = cv2.resize(cv2.imread(str(image), flag), (100, 50))[None, ..., ::-1]
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), wanted)
    np.testing.assert_array_equal(api.Preprocessor(**keys)(image.read_bytes()), wanted)


@pytest.mark.parametrize("orientation", [1, 6])
def test_boxes_masks_and_drawings_have_the_whole_size(tmp_path, orientation):
    image = save_jpeg(tmp_path / "a.jpg", 1024, 512, orientation)
    size = (1024, 512) if orientation == 1 else (512, 1024)
    model = constant_model(tmp_path, 64, out=np.float32([[[20, 24, 40, 44, 0.9, 0]]]))
    keys = {"preset": "ultralytics", "decode.layout": "end-to-end"}
    [whole] = results(model, image, keys=keys)
    keys["input.reduce"] = 8
    [reduced] = results(model, image, "--draw", tmp_path / "out", keys=keys)
    assert reduced["detections"] == whole["detections"]
    assert (reduced["width"], reduced["height"]) == Image.open(reduced["drawing"]).size == size
    assert list(api.Pipeline(model, **keys)(image).detections[0].box) == pytest.approx(
        whole["detections"][0]["box"]
    )

    model = constant_model(tmp_path, 64, out=noise(16, 16, 3)[None].astype(np.float32))
    keys = {"preprocess.fit": "stretch", "decode.type": "segment"}
    masks = [api.Pipeline(model, **keys, reduce=most)(image).mask for most in (1, 8)]
    assert masks[0].shape == size[::-1]
    np.testing.assert_array_equal(*masks)


def test_a_cut_off_file_is_still_an_error(tmp_path):
    image = save_jpeg(tmp_path / "a.jpg", 1400, 1400)
    image.write_bytes(image.read_bytes()[:400_000])
    done = foveal("run", EXAMPLE / "recipe.toml", image, keys={"input.reduce": 2})
    done.assert_refused(3, "cut off")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"input.reduce": 3}, "1, 2, 4 or 8"),
        ({"input.reduce": 2, "preprocess.region": [0, 0, 9, 9]}, "preprocess.region"),
    ],
)
def test_bad_keys(keys, words):
    done = foveal("run", EXAMPLE / "recipe.toml", EXAMPLE / "images", keys=keys)
    done.assert_refused(2, "input.reduce", words)
