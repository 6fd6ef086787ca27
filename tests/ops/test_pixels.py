"""The colour and geometry operators against OpenCV and Pillow, on every target."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harness import noise
from peers import BAYER, MODES, PILLOW, YUV, camera_frame, resized_by_peer
from shim import TARGETS, Frame, call

sides = st.integers(1, 9) | st.integers(1, 200)
sizes = st.tuples(sides, sides)
CHANNELS = {"gray": (), "rgba": (4,), "bgra": (4,)}


def check(name, source, expected, numbers=(), *, to="", atol=0.0, **kind):
    for target in TARGETS[:-1]:
        out = np.zeros_like(expected)
        call(name, [source, Frame(out, to, **kind)], numbers, target=target, threads=2, band_rows=5)
        assert_allclose(out.astype(np.float64), expected, atol=atol, rtol=0, err_msg=target)


def plain(size, channels, dtype=np.uint8):
    pixels = noise(*size, channels).astype(dtype)
    return pixels[..., 0].copy() if channels == 1 else pixels


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float16])
@pytest.mark.parametrize(
    "pair",
    [
        "bgr rgb",
        "rgb bgra",
        "rgba bgr",
        "bgra rgba",
        "gray rgb",
        "gray bgra",
        "bgr gray",
        "rgba gray",
    ],
)
@settings(max_examples=8)
@given(size=sizes)
def test_packed_formats(pair, dtype, size):
    source, to = pair.split()
    pixels = plain(size, (*CHANNELS.get(source, (3,)), 1)[0], dtype)
    code = getattr(cv2, f"COLOR_{source}2{to}".upper())
    expected = cv2.cvtColor(pixels.astype(np.uint8 if dtype == np.uint8 else np.float32), code)
    atol = {np.uint8: 0, np.float32: 1e-4, np.float16: 0.126}[dtype] * (to == "gray")
    check("cvt_color", Frame(pixels, source), expected.astype(dtype), to=to, atol=atol)


@pytest.mark.parametrize("name", [*YUV, *BAYER])
@settings(max_examples=10)
@given(size=sizes)
def test_camera_formats(name, size):
    pixels, rgb = camera_frame(name, 2 * size[0] + 2, 2 * size[1] + 2)
    check("cvt_color", Frame(pixels, name), rgb, to="rgb")
    check("cvt_color", Frame(pixels, name), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA), to="bgra")
    code = (
        f"COLOR_YUV2GRAY_{name.upper()}" if name in YUV else f"COLOR_Bayer{name[6:].upper()}2GRAY"
    )
    check(
        "cvt_color",
        Frame(pixels, name),
        cv2.cvtColor(pixels, getattr(cv2, code)),
        atol=int(name in BAYER),
    )


def every_colour():
    return np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()


def test_rgb_to_hsv_is_exact_for_every_colour():
    colours, out = every_colour(), np.empty((4096, 4096, 3), np.uint8)
    expected = cv2.cvtColor(colours, cv2.COLOR_RGB2HSV)
    for target in TARGETS[:-1]:
        call("cvt_color", [Frame(colours), Frame(out, "hsv")], target=target)
        assert np.array_equal(out, expected)


def test_hsv_both_ways():
    pixels = noise(301, 200)
    check(
        "cvt_color", Frame(pixels, "hsv"), cv2.cvtColor(pixels, cv2.COLOR_HSV2BGR), to="bgr", atol=1
    )
    floats = pixels / np.float32(255)
    hsv = cv2.cvtColor(floats, cv2.COLOR_RGB2HSV)
    check("cvt_color", Frame(floats), hsv, to="hsv", atol=1e-3)
    check("cvt_color", Frame(hsv, "hsv"), cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), atol=1e-5)


@settings(max_examples=15)
@given(size=sizes)
def test_rgb_to_yuv(size):
    width, height = 2 * size[0], 2 * size[1]
    pixels = noise(width, height)
    i420 = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
    chroma = i420[height:].reshape(2, -1)
    check("cvt_color", Frame(pixels, "bgr"), i420, to="i420")
    for name, pairs in [("nv12", chroma.T), ("nv21", chroma[::-1].T)]:
        check(
            "cvt_color",
            Frame(pixels, "bgr"),
            np.vstack([i420[:height], pairs.reshape(-1, width)]),
            to=name,
        )


@pytest.mark.parametrize(("bt709", "full_range"), [(False, True), (True, False), (True, True)])
def test_other_standards_are_within_one_level_of_f64(bt709, full_range):
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    luma = np.array([red, 1 - red - blue, blue])
    matrix = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    matrix *= 1 if full_range else np.array([[219], [224], [224]]) / 255
    offset = np.array([0 if full_range else 16, 128, 128])
    rgb = noise(64, 40).repeat(2, 0).repeat(2, 1)
    yuv = np.rint(rgb @ matrix.T + offset).clip(0, 255)
    nv12 = np.vstack([yuv[..., 0], yuv[::2, ::2, 1:].reshape(40, -1)]).astype(np.uint8)
    kind = {"bt709": bt709, "full_range": full_range}
    check("cvt_color", Frame(rgb), nv12, to="nv12", atol=1, **kind)
    back = np.rint((yuv - offset) @ np.linalg.inv(matrix).T).clip(0, 255).astype(np.uint8)
    check("cvt_color", Frame(nv12, "nv12", **kind), back, atol=1)


@pytest.mark.parametrize("source", [np.uint8, np.uint16, np.int16, np.float16, np.float32])
@pytest.mark.parametrize("to", [np.uint8, np.uint16, np.int16, np.float16, np.float32])
def test_convert_type_rounds_to_even_and_saturates(source, to):
    pixels = plain((37, 5), 3, source)
    for scale, offset in [(0.5, 0), (250, -20000), *([] if to == np.float16 else [(-3e7, 3e9)])]:
        exact = pixels.astype(np.float32) * np.float32(scale) + np.float32(offset)
        if np.issubdtype(to, np.integer):
            exact = np.rint(exact).clip(np.iinfo(to).min, np.iinfo(to).max)
        check("convert_type", Frame(pixels), exact.astype(to), [scale, offset])


@pytest.mark.pillow
@pytest.mark.parametrize("mode", MODES)
@settings(max_examples=12)
@given(source=sizes, size=sizes, channels=st.sampled_from([1, 3, 4]))
def test_resize(mode, source, size, channels):
    def by_channel(pixels):
        planes = np.atleast_3d(pixels).transpose(2, 0, 1).copy()
        return np.dstack([resized_by_peer(plane, size, mode) for plane in planes])

    number = [list(MODES).index(mode)]
    pixels = plain(source, channels)
    if PILLOW == 12 and mode.startswith("pillow") and source[1] <= 100 * source[0]:
        # The operator follows Pillow 13, and gives 12's pixels in two calls, the width first.
        planes = np.atleast_3d(pixels).transpose(2, 0, 1).copy()
        narrow = np.dstack([resized_by_peer(one, (size[0], source[1]), mode) for one in planes])
        check("resize", Frame(pixels), narrow, number)
        check("resize", Frame(narrow), by_channel(pixels), number)
    else:
        check("resize", Frame(pixels), by_channel(pixels), number)
    floats = by_channel(pixels.astype(np.float32))
    check("resize", Frame(pixels.astype(np.float32)), floats, number, atol=0.01)
    check("resize", Frame(pixels.astype(np.float16)), floats.astype(np.float16), number, atol=0.26)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@settings(max_examples=15)
@given(size=sizes, channels=st.sampled_from([1, 3, 4]))
def test_flip_rotate_and_pad(dtype, size, channels):
    pixels = plain(size, channels, dtype)
    for flip, code in enumerate([1, 0, -1], start=1):
        check("flip", Frame(pixels), cv2.flip(pixels, code), [flip])
    for degrees, code in [
        (90, cv2.ROTATE_90_CLOCKWISE),
        (180, cv2.ROTATE_180),
        (-90, cv2.ROTATE_90_COUNTERCLOCKWISE),
    ]:
        check("rotate", Frame(pixels), cv2.rotate(pixels, code), [degrees])
    for mode, code in enumerate(
        [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101]
    ):
        expected = cv2.copyMakeBorder(pixels, 2, 11, 13, 0, code, value=(1, 2, 3, 4))
        check("pad", Frame(pixels), expected, [13, 2, mode])


def test_planes():
    pixels, planes = noise(70, 9), np.zeros((3, 9, 70), np.uint8)
    call("to_planar", [Frame(pixels), planes])
    assert_array_equal(planes, Image.fromarray(pixels).split())
    check("from_planar", planes, pixels)
