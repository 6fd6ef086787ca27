"""The filters beside OpenCV's, on every SIMD target."""

import cv2
import numpy as np
import pytest

from shim import TARGETS, Frame, call

CONSTANT, REPLICATE, REFLECT = range(3)
CV_BORDERS = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101]
SHAPES = [(1, 1), (2, 5, 3), (37, 150, 4), (70, 301, 3), (45, 2100)]

pytestmark = pytest.mark.parametrize("target", TARGETS)


def images(dtype=np.uint8):
    random = np.random.default_rng(0)
    return [random.uniform(0, 256, shape).astype(dtype) for shape in SHAPES]


def cases(dtype=np.uint8):
    """An image, our border and OpenCV's."""
    return [(image, *border) for image in images(dtype) for border in enumerate(CV_BORDERS)]


def run(name, target, image, border, numbers=(), *, kernels=(), dtype=None, value=(0, 0, 0, 0)):
    out = np.empty(image.shape, dtype or image.dtype)
    call(name, [Frame(image), Frame(out), *kernels], [border, *value, *numbers], target=target)
    return out


def assert_equal(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_near(ours, theirs):
    """Sums of floats, which OpenCV orders and fuses as the processor suits it."""
    tolerance = 1 if ours.dtype == np.uint8 else 1e-6 * max(256, np.abs(theirs).max())
    np.testing.assert_allclose(ours.astype(float), theirs, rtol=0, atol=tolerance)


BOXES = [(1, 1), (2, 1), (2, 2), (3, 3), (6, 1), (5, 12), (16, 16), (31, 31), (129, 3)]


@pytest.mark.parametrize("size", [*BOXES, (5, 201)])
def test_box_blur_of_bytes(target, size):
    for image, border, theirs in cases():
        ours = run("box_blur", target, image, border, size)
        assert_equal(ours, cv2.blur(image, size, borderType=theirs))


@pytest.mark.parametrize("size", BOXES)
def test_box_blur_of_floats(target, size):
    """OpenCV sums in f64. filter_test.cc bounds the error of f32, which grows with the height."""
    for image, border, theirs in cases(np.float32):
        ours = run("box_blur", target, image, border, size)
        assert_near(ours, cv2.blur(image, size, borderType=theirs))


@pytest.mark.parametrize(
    ("size", "sigma"),
    [(size, 0) for size in (1, 3, 5, 7, 9, 11, 31)]
    + [(3, 0.2), (3, 0.8), (5, 1.2), (7, 1.5), (9, 50), (0, 0.3), (0, 2), (0, 7.3)],
)
def test_gaussian_blur(target, size, sigma):
    for dtype, compare in [(np.uint8, assert_equal), (np.float32, assert_near)]:
        for image, border, theirs in cases(dtype):
            ours = run("gaussian_blur", target, image, border, [size, sigma])
            compare(ours, cv2.GaussianBlur(image, (size, size), sigma, borderType=theirs))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("size", [(1, 1), (3, 3), (4, 7)])
def test_given_kernels(target, dtype, size):
    kernel = np.random.default_rng(1).uniform(-0.2, 0.5, size[::-1]).astype(np.float32)
    across, down = kernel[0].copy(), kernel[:, 0].copy()
    for image, border, theirs in cases(dtype):
        ours = run("separable_filter", target, image, border, kernels=[across, down])
        assert_near(ours, cv2.sepFilter2D(image, -1, across, down, borderType=theirs))
        ours = run("filter_2d", target, image, border, size, kernels=[kernel])
        assert_near(ours, cv2.filter2D(image, -1, kernel, borderType=theirs))


@pytest.mark.parametrize(
    ("dx", "dy", "size"), [(1, 0, 3), (0, 1, 3), (2, 2, 3), (1, 0, 5), (4, 3, 5), (0, 1, 7)]
)
def test_sobel(target, dx, dy, size):
    for dtype, depth in [(np.uint8, cv2.CV_8U), (np.int16, cv2.CV_16S), (np.float32, cv2.CV_32F)]:
        for image, border, theirs in cases():
            ours = run("sobel", target, image, border, [dx, dy, size], dtype=dtype)
            assert_equal(ours, cv2.Sobel(image, depth, dx, dy, ksize=size, borderType=theirs))


@pytest.mark.parametrize("size", [3, 5])
def test_median_blur(target, size):
    for image in images() + images(np.float32):
        ours = run("median_blur", target, image, REPLICATE, [size])
        assert_equal(ours, cv2.medianBlur(image, size))


@pytest.mark.parametrize("kind", range(5))
def test_threshold(target, kind):
    for image in images() + images(np.float32):
        for level, high in [(-0.5, 255), (0, 2.5), (99.75, 300), (255, 1), (400, 7)]:
            ours = np.empty_like(image)
            call("threshold", [Frame(image), Frame(ours)], [level, high, kind], target=target)
            assert_equal(ours, cv2.threshold(image, level, high, kind)[1])


def test_otsu_level(target):
    """Few grey levels make ties, which must fall as OpenCV's do."""
    random = np.random.default_rng(2)
    for _ in range(300):
        levels = random.integers(0, 256, random.choice([1, 2, 3, 10, 500]), np.uint8)
        image = random.choice(levels, random.integers(1, 40, 2))
        theirs = cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[0]
        assert call("otsu_level", [Frame(image)], target=target) == theirs


@pytest.mark.parametrize("shape", [cv2.MORPH_RECT, cv2.MORPH_CROSS, cv2.MORPH_ELLIPSE])
@pytest.mark.parametrize("size", [(1, 1), (3, 3), (5, 1), (1, 4), (6, 8), (15, 11), (41, 10)])
def test_morphology(target, shape, size):
    element = cv2.getStructuringElement(shape, size)
    value = (9, 200, 77, 130)
    borders = [(-1, {})] + [
        (border, {"borderType": theirs, "borderValue": value})
        for border, theirs in enumerate(CV_BORDERS)
    ]
    for name, operation in [
        ("erode", cv2.MORPH_ERODE),
        ("dilate", cv2.MORPH_DILATE),
        ("morph_open", cv2.MORPH_OPEN),
        ("morph_close", cv2.MORPH_CLOSE),
        ("morph_gradient", cv2.MORPH_GRADIENT),
    ]:
        for image in images() + images(np.float32)[:3]:
            for border, options in borders:
                ours = run(name, target, image, border, [*size, shape], value=value)
                assert_equal(ours, cv2.morphologyEx(image, operation, element, **options))
