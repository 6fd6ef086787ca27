"""The sampling and detection operators against OpenCV, PyTorch and torchvision."""

import cv2
import numpy as np
import pytest
import torch
import torchvision
from numpy.testing import assert_allclose, assert_array_equal

from harness import noise
from shim import TARGETS, Frame, call

pytestmark = pytest.mark.parametrize("target", TARGETS[:-1])

NEAREST, LINEAR = cv2.INTER_NEAREST, cv2.INTER_LINEAR
BORDERS = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101]
FILL = (7, 200, 114, 255)
AFFINE = np.array([[0.8713, 0.4139, -9.317], [-0.3571, 1.0931, 21.713]])
PERSPECTIVE = np.array([[0.9137, 0.2113, 5.31], [-0.1171, 1.2173, 9.17], [3.1e-5, 7.3e-5, 1]])


def sample(op, image, size, arrays, interpolation, border, target):
    out = np.empty((size[1], size[0], image.shape[2]), image.dtype)
    numbers = [interpolation, BORDERS.index(border), *FILL]
    call(op, [Frame(image), Frame(out), *arrays], numbers, target=target)
    return out.squeeze()


def source_points(matrix, size):
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]])[:3])
    x, y = np.arange(size[0]), np.arange(size[1])[:, None]
    u, v, w = (a * x + b * y + c for a, b, c in inverse)
    return u / w, v / w


def random_boxes(count, low, high, seed=0):
    corners = np.random.default_rng(seed).uniform(low, high, (count, 2, 2))
    return np.sort(corners, 1).reshape(count, 4).astype(np.float32)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_remap_equals_opencv(target, border, channels, dtype):
    image = noise(61, 47, channels).astype(dtype)
    # Eighths of a pixel include the ties.
    x, y = np.random.default_rng(0).integers(-200, 700, (2, 40, 300)).astype(np.float32) / 8
    for interpolation, tolerance in (NEAREST, 0), (LINEAR, 1 if dtype == np.uint8 else 1e-4):
        ours = sample(
            "remap", image, (300, 40), [Frame(x), Frame(y)], interpolation, border, target
        )
        theirs = cv2.remap(image, x, y, interpolation, borderMode=border, borderValue=FILL)
        assert_allclose(ours.astype(float), theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("op", "peer", "matrix"),
    [
        ("warp_affine", cv2.warpAffine, AFFINE),
        ("warp_perspective", cv2.warpPerspective, PERSPECTIVE),
    ],
)
def test_warps_equal_opencv(target, border, channels, op, peer, matrix):
    image, size = noise(280, 150, channels), (333, 170)
    x, y = source_points(matrix, size)
    no_tie = (abs(x % 1 - 0.5) > 1e-3) & (abs(y % 1 - 0.5) > 1e-3)
    for interpolation, where, tolerance in (NEAREST, no_tie, 0), (LINEAR, ..., 1):
        ours = sample(op, image, size, [matrix], interpolation, border, target)
        theirs = peer(image, matrix, size, flags=interpolation, borderMode=border, borderValue=FILL)
        assert_allclose(ours[where].astype(int), theirs[where], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("op", "matrix"), [("warp_affine", AFFINE), ("warp_perspective", PERSPECTIVE)]
)
def test_a_4k_warp_is_within_a_level_of_f64(target, op, matrix):
    size = 3840, 2160
    image = noise(*size, 1) // 128 * 255
    x, y = (axis[::7] for axis in source_points(matrix, size))
    grid = torch.tensor(np.dstack([x / (size[0] - 1), y / (size[1] - 1)]) * 2 - 1)
    planes = torch.tensor(image[None, None, ..., 0], dtype=torch.float64)
    exact = torch.nn.functional.grid_sample(planes, grid[None], "bilinear", "border", True)
    ours = sample(op, image, size, [matrix], LINEAR, cv2.BORDER_REPLICATE, target)
    assert abs(ours[::7] - exact[0, 0].numpy()).max() < 1


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", list(enumerate(["zeros", "border", "reflection"])))
@pytest.mark.parametrize("mode", list(enumerate(["nearest", "bilinear"])))
@pytest.mark.parametrize("size", [(1, 1), (23, 31)])
def test_grid_sample_equals_torch(target, align_corners, padding, mode, size):
    random = np.random.default_rng(0)
    channels_last = random.random((2, *size, 5), np.float32).transpose(0, 3, 1, 2)
    grid = random.normal(0, 1.2, (2, 9, 150, 2)).astype(np.float32)
    theirs = torch.nn.functional.grid_sample(
        torch.tensor(channels_last), torch.tensor(grid), mode[1], padding[1], align_corners
    )
    for planes in channels_last, channels_last.copy():
        ours = np.empty_like(planes, shape=theirs.shape)
        call(
            "grid_sample", [planes, grid, ours], [mode[0], padding[0], align_corners], target=target
        )
        assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [0, 1, 2])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 2**-11)])
def test_roi_align_equals_torchvision(target, aligned, ratio, dtype, tolerance):
    features = np.random.default_rng(0).random((3, 25, 38)).astype(dtype)
    special = np.float32([[9, 9, 9, 9], [-2e3, -2e3, 2e3, 2e3], [8, 8, 64, 48], [900, 0, 999, 50]])
    boxes = np.vstack([random_boxes(40, -20, 170), special])
    theirs = torchvision.ops.roi_align(
        torch.tensor(features[None]).float(), [torch.tensor(boxes)], (5, 7), 0.25, ratio, aligned
    )
    ours = np.empty(theirs.shape, dtype)
    call("roi_align", [features, boxes, ours], [0.25, ratio, aligned], target=target)
    assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def test_crop_and_resize_is_roi_align_with_one_sample(target):
    image = noise(60, 60) / np.float32(255)
    boxes = random_boxes(9, 0, 60)
    planes = torch.tensor(image).permute(2, 0, 1)[None]
    theirs = torchvision.ops.roi_align(planes, [torch.tensor(boxes)], (20, 30), 1, 1, aligned=True)
    ours = np.empty((9, 20, 30, 3), np.float32)
    arrays = [Frame(image), boxes, *map(Frame, ours)]
    call(
        "crop_and_resize",
        arrays,
        [LINEAR, BORDERS.index(cv2.BORDER_REPLICATE), *FILL],
        target=target,
    )
    assert_allclose(ours, theirs.permute(0, 2, 3, 1), rtol=0, atol=2e-5)


def test_box_iou_equals_torchvision(target):
    a, b = random_boxes(50, 0, 640), random_boxes(77, 0, 640, seed=1)
    a[0] = b[0] = 5
    ours = np.empty((50, 77), np.float32)
    call("box_iou", [a, b, ours], target=target)
    assert_array_equal(ours, torchvision.ops.box_iou(torch.tensor(a), torch.tensor(b)))


@pytest.mark.parametrize("iou", [0, 0.25, 0.5, 1])
def test_nms_equals_torchvision(target, iou):
    random = np.random.default_rng(0)
    boxes = random_boxes(700, 0, 40).round()
    scores = random.integers(0, 99, 700).astype(np.float32)
    classes = random.integers(0, 4, 700, np.int32)
    tensors = torch.tensor(boxes), torch.tensor(scores)
    for groups, theirs in [
        (classes[:0], torchvision.ops.nms(*tensors, iou)),
        (classes, torchvision.ops.batched_nms(*tensors, torch.tensor(classes), iou)),
    ]:
        ours = np.empty(700, np.int32)
        count = call("nms", [boxes, scores, groups, ours], [iou], target=target)
        assert ours[: int(count)].tolist() == theirs.tolist()
