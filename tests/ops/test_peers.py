"""The preprocessor against the libraries whose pixels it promises."""

import cv2
import numpy as np
import pytest
import timm.data
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from torchvision import transforms

from harness import noise, preprocess
from peers import AS_INSTALLED, MODES, resized_by_peer

pytestmark = pytest.mark.pillow
PHOTO_SIZES = [(500, 375), (640, 427), (333, 1000), (1920, 1080), (224, 224), (97, 61)]

sides = st.integers(1, 12) | st.integers(1, 300)
sizes = st.tuples(sides, sides)


def resized_by_foveal(folder, pixels, size, mode, channels="rgb", fit="stretch", **options):
    keys = {"fit": fit, "size": size, "resize": mode, "channels": channels}
    keys = {f"preprocess.{key}": value for key, value in keys.items()}
    return preprocess(folder, pixels, "--preset", "raw", keys=keys | AS_INSTALLED, **options)[0]


@pytest.mark.parametrize("mode", MODES)
@given(source=sizes, size=sizes)
@example((1, 1), (7, 5))
@example((7, 5), (1, 1))
@example((128, 72), (64, 36))
@example((192, 108), (64, 36))
@example((256, 90), (64, 45))
@example((3, 400), (7, 41))
@example((311, 510), (410, 149))
@example((100, 100), (90, 80))
@example((100, 100), (90, 79))
@example((1080, 1920), (640, 224))
@example((1920, 1080), (455, 256))
@example((2448, 2048), (640, 535))
@example((640, 480), (1333, 1000))
def test_every_resize_mode_equals_its_library(tmp_path, mode, source, size):
    pixels = noise(*source)
    assert_array_equal(
        resized_by_foveal(tmp_path, pixels, size, mode), resized_by_peer(pixels, size, mode)
    )


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode.startswith("pillow")])
@given(source=sizes, size=sizes)
@example((1920, 1080), (224, 224))
@example((1081, 1921), (224, 224))
@example((65, 32), (32, 32))
@example((64, 32), (32, 32))
@example((3, 400), (7, 41))
def test_cover_equals_imageops_fit(tmp_path, mode, source, size):
    pixels = noise(*source)
    assert_array_equal(
        resized_by_foveal(tmp_path, pixels, size, mode, fit="cover"),
        ImageOps.fit(Image.fromarray(pixels), size, MODES[mode]),
    )


@pytest.mark.parametrize("mode", MODES)
@settings(max_examples=10)
@given(source=sizes, size=sizes)
def test_grey_is_made_first_and_as_the_same_library_does(tmp_path, mode, source, size):
    pixels = noise(*source)
    if mode.startswith("opencv"):
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    else:
        grey = np.asarray(Image.fromarray(pixels).convert("L"))
    ours = resized_by_foveal(tmp_path, pixels, size, mode, "gray")
    assert_array_equal(ours[..., 0], resized_by_peer(grey, size, mode))


@pytest.mark.parametrize(
    ("pixel_format", "code"),
    [
        ("bgr", cv2.COLOR_BGR2RGB),
        ("rgba", cv2.COLOR_RGBA2RGB),
        ("bgra", cv2.COLOR_BGRA2RGB),
        ("gray", cv2.COLOR_GRAY2RGB),
    ],
)
def test_each_format_equals_converting_first(tmp_path, pixel_format, code):
    pixels = noise(211, 130, 1 if pixel_format == "gray" else len(pixel_format))
    ours = resized_by_foveal(tmp_path, pixels, (70, 51), "opencv-linear", pixel_format=pixel_format)
    assert_array_equal(ours, cv2.resize(cv2.cvtColor(pixels, code), (70, 51)))


@pytest.mark.parametrize("source", PHOTO_SIZES)
@pytest.mark.parametrize(
    ("preset", "keys", "short_side"),
    [
        ("torchvision", {}, 256),
        ("torchvision", {"preprocess.short_side": 232}, 232),
        ("torchvision", {"preprocess.short_side": 99}, 99),
        ("ultralytics-classify", {}, 224),
    ],
)
def test_crop_presets_equal_torchvision_to_the_bit(tmp_path, source, preset, keys, short_side):
    steps = [transforms.Resize(short_side), transforms.CenterCrop(224), transforms.ToTensor()]
    if preset == "torchvision":
        steps.append(transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    pixels = noise(*source)
    ours = preprocess(tmp_path, pixels, "--preset", preset, keys=keys | AS_INSTALLED)
    assert_array_equal(ours[0], transforms.Compose(steps)(Image.fromarray(pixels)))


@pytest.mark.parametrize("source", PHOTO_SIZES)
@pytest.mark.parametrize(
    ("size", "crop_pct", "crop_mode"),
    [
        ((224, 224), 0.875, "center"),
        ((160, 288), 0.95, "center"),
        ((288, 160), 0.9, "squash"),
        ((192, 192), 0.96, "border"),
    ],
)
def test_the_timm_preset_equals_timm_to_the_bit(tmp_path, source, size, crop_pct, crop_mode):
    transform = timm.data.create_transform(
        (3, *size[::-1]), interpolation="bicubic", crop_pct=crop_pct, crop_mode=crop_mode
    )
    keys = {"size": size, "crop_pct": crop_pct, "crop_mode": crop_mode, "pad": [124, 116, 104]}
    keys = {f"preprocess.{key}": value for key, value in keys.items()} | AS_INSTALLED
    pixels = noise(*source)
    ours = preprocess(tmp_path, pixels, "--preset", "timm", keys=keys)
    assert_array_equal(ours[0], transform(Image.fromarray(pixels)))


@pytest.mark.parametrize("source", [*PHOTO_SIZES, (3775, 1571), (1468, 1968)])
@pytest.mark.parametrize("preset", ["ultralytics", "yolox"])
def test_letterbox_presets_equal_opencv_and_numpy_to_the_bit(tmp_path, source, preset):
    side, to_whole = (640, round) if preset == "ultralytics" else (416, int)
    width, height = (to_whole(length * (side / max(source))) for length in source)
    left, top = ((side - width) // 2, (side - height) // 2) if preset == "ultralytics" else (0, 0)
    pixels = noise(*source)
    padded = np.full((side, side, 3), 114, np.float32)
    padded[top : top + height, left : left + width] = cv2.resize(pixels, (width, height))
    expected = padded / np.float32(255) if preset == "ultralytics" else padded[..., ::-1]
    assert_array_equal(
        preprocess(tmp_path, pixels, "--preset", preset)[0], expected.transpose(2, 0, 1)
    )


@pytest.mark.parametrize("dtype", ["f32", "f16", "u8", "i8"])
def test_the_tflite_preset_gives_floats_from_minus_one_and_integers_the_bytes(tmp_path, dtype):
    pixels = noise(224, 224)
    floats = pixels.astype(np.float32) / np.float32(127.5) - 1
    expected = {
        "f32": floats,
        "f16": floats.astype(np.float16),
        "u8": pixels,
        "i8": (pixels.astype(int) - 128).astype(np.int8),
    }[dtype]
    keys = {"preprocess.dtype": dtype, "preprocess.layout": "nhwc"}
    ours = preprocess(tmp_path, pixels, "--preset", "tflite", keys=keys)
    assert_array_equal(ours[0], expected, strict=True)
