"""Camera frames, orientations and steps through the command, against doing each in turn."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harness import constant_model, foveal, noise, preprocess, results, save_noise
from peers import BAYER, MODES, PILLOW, YUV, camera_frame, resized_by_peer

FLIPS = {"none": (), "horizontal": (1,), "vertical": (0,), "both": (0, 1)}
FORMATS = [(name, 8) for name in YUV + BAYER] + [("bayer-grbg", 12), ("gray", 10), ("gray", 16)]
halves = st.integers(2, 170)


def under_preprocess(**keys):
    return {f"preprocess.{key}": value for key, value in keys.items()}


def upright(pixels, region, rotate, flip):
    x, y, width, height = region
    turned = np.rot90(pixels[y : y + height, x : x + width], -rotate // 90)
    return np.flip(turned, FLIPS[flip]).copy()


@pytest.mark.pillow
@pytest.mark.parametrize(("name", "bits"), FORMATS)
@settings(max_examples=16)
@given(
    half=st.tuples(halves, halves),
    size=st.tuples(halves, halves),
    mode=st.sampled_from(list(MODES)),
    margin=st.integers(0, 1),
    rotate=st.sampled_from([0, 90, 180, 270]),
    flip=st.sampled_from(list(FLIPS)),
)
def test_fused_equals_converting_first(
    tmp_path, name, bits, half, size, mode, margin, rotate, flip
):
    width, height = 2 * half[0], 2 * half[1]
    samples, rgb = camera_frame(name, width, height, bits)
    region = (margin, 3 * margin, width - 2 * margin, height - 3 * margin)
    keys = under_preprocess(
        fit="stretch",
        size=size,
        resize=mode,
        region=region,
        rotate=rotate,
        flip=flip,
        pillow=PILLOW,
    )
    raw = name if name in YUV else f"{name}{bits}"
    ours = preprocess(
        tmp_path, samples, "--preset", "raw", pixel_format=raw, size=(width, height), keys=keys
    )
    picture = upright((rgb >> (bits - 8)).astype(np.uint8), region, rotate, flip)
    assert_array_equal(ours[0], resized_by_peer(picture, size, mode))


@pytest.mark.parametrize("mode", ["opencv-linear", "opencv-area", "pillow-bicubic"])
@pytest.mark.parametrize("name", ["gray", "bayer-rggb"])
def test_sixteen_bits_reach_a_float_model(tmp_path, name, mode):
    samples, rgb = camera_frame(name, 90, 70, 16)
    keys = under_preprocess(keep_depth=True, size=(41, 33), resize=mode, divisor=65535)
    ours = preprocess(tmp_path, samples, pixel_format=f"{name}16", keys=keys)
    planes = rgb.transpose(2, 0, 1).astype(np.float32, order="C")
    expected = [resized_by_peer(plane, (41, 33), mode) for plane in planes]
    assert_allclose(ours[0] * 65535, expected, atol=0.5)


def test_a_sixteen_bit_file_keeps_every_bit_and_an_eight_bit_one_is_refused(tmp_path):
    samples = np.uint16([[0, 1, 257, 40001, 65535]])
    Image.fromarray(samples).save(tmp_path / "deep.png")
    keys = under_preprocess(keep_depth=True, fit="none", channels="gray")
    foveal("preprocess", tmp_path / "deep.png", "-o", tmp_path / "t.npy", keys=keys)
    assert_array_equal(np.load(tmp_path / "t.npy")[0, 0], samples)
    done = foveal("preprocess", save_noise(tmp_path / "a.png"), "-o", tmp_path / "t.npy", keys=keys)
    done.assert_refused(3, "keep_depth")


def test_steps_run_in_order_before_the_resize(tmp_path):
    (tmp_path / "r.toml").write_text("""
        preset = "raw"
        preprocess = { fit = "stretch", size = [31, 20], channels = "gray", rotate = 180, steps = [
          { op = "warp", matrix = [[1, 0, -5], [0, 1, 3]], size = [80, 50] },
          { op = "gaussian-blur", size = 5, sigma = 1.2 },
          { op = "threshold", level = "otsu" },
          { op = "open", size = [3, 2] },
        ] }""")
    pixels = noise(90, 60)
    grey = cv2.cvtColor(cv2.rotate(pixels, cv2.ROTATE_180), cv2.COLOR_RGB2GRAY)
    grey = cv2.warpAffine(grey, np.float64([[1, 0, -5], [0, 1, 3]]), (80, 50))
    _, grey = cv2.threshold(cv2.GaussianBlur(grey, (5, 5), 1.2), 0, 255, cv2.THRESH_OTSU)
    grey = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((2, 3)))
    ours = preprocess(tmp_path, pixels, "--recipe", tmp_path / "r.toml")
    assert_array_equal(ours[0, ..., 0], cv2.resize(grey, (31, 20)))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("op = 'blurr'", ["r.toml:3", "gaussian-blur"]),
        ("size = 3", ["needs an op"]),
        ("op = 'erode'\nsigma = 1", ["r.toml:4", "sigma", "takes size"]),
        ("op = 'median-blur'\nsize = 4", ["r.toml:3", "4"]),
        ("op = 'warp'\nmatrix = [[1, 2, 0], [2, 4, 0]]", ["r.toml:3", "singular"]),
    ],
)
def test_a_wrong_step_names_its_line(tmp_path, step, words):
    (tmp_path / "r.toml").write_text(f"preset = 'raw'\n[[preprocess.steps]]\n{step}")
    done = foveal("preprocess", "-", "-o", tmp_path / "t.npy", "--recipe", tmp_path / "r.toml")
    done.assert_refused(2, *words)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", ["none", "horizontal"])
@pytest.mark.parametrize("steps", ["[]", "[{op='warp', matrix=[1,0,4,0,1,-2]}]"])
def test_boxes_and_masks_map_back_to_where_the_model_saw_them(tmp_path, rotate, flip, steps):
    frame = np.zeros((70, 100, 3), np.uint8)
    frame[22:30, 30:44] = 255
    Image.fromarray(frame).save(image := save_noise(tmp_path / "in" / "frame.png"))
    keys = under_preprocess(region=(20, 10, 48, 36), rotate=rotate, flip=flip, pad=0, size=48)
    flags = ["--preset", "ultralytics", "--set", f"preprocess.steps={steps}"]
    seen = preprocess(tmp_path, frame, *flags, keys=keys)[:, 0] > 0.5
    ys, xs = np.nonzero(seen[0])

    box = np.float32([[[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, 0.9, 0]]])
    [result] = results(
        constant_model(tmp_path, 48, out=box),
        image,
        *flags,
        keys=keys | {"decode.layout": "end-to-end"},
    )
    assert result["detections"][0]["box"] == [30, 22, 44, 30]

    model = constant_model(tmp_path, 48, out=seen.astype(np.int64))
    [result] = results(
        model, image, *flags, "-o", tmp_path / "out", keys=keys | {"decode.type": "segment"}
    )
    mask = np.asarray(Image.open(result["mask"]))
    assert_array_equal(mask == 1, frame[..., 0] == 255)
    assert mask[0, 0] == 255
