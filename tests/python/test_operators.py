"""Each operator as Python calls it, against its peer with that peer's defaults."""

import ast
import re

import cv2
import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

import foveal
from foveal import ops
from harness import ROOT, noise

BGR = noise(134, 70)
GRAY = BGR[..., 1].copy()
NV12 = noise(134, 105, 1)[..., 0]
AFFINE = np.array([[0.9, 0.2, -3], [-0.1, 1.1, 4]])
PERSPECTIVE = np.vstack([AFFINE, [1e-4, 2e-4, 1]])
MAP_X, MAP_Y = (noise(40, 30, 2, seed=1).astype(np.float32) / 3).transpose(2, 0, 1).copy()
TAPS = np.array([0.25, 0.5, 0.125], np.float32)
ELLIPSE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 5))
SQUARE = np.ones((3, 3), np.uint8)
BOXES = torch.tensor([[3, 4, 50, 40], [5, 5, 52, 41], [60, 10, 120, 60.5]])
FEATURES = torch.from_numpy(BGR / np.float32(255)).permute(2, 0, 1).contiguous()
GRID = torch.from_numpy(np.stack([MAP_X, MAP_Y], -1)[None] / 40 - 1)

# The operator, its arguments, what the peer gives, and the tolerance of docs/reference/cpp.md.
CASES = [
    ("cvt_color", (BGR, "bgr", "gray"), cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY), 0),
    ("cvt_color", (BGR, "bgr", "hsv"), cv2.cvtColor(BGR, cv2.COLOR_BGR2HSV), 0),
    ("cvt_color", (BGR, "bgr", "i420"), cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420), 0),
    ("cvt_color", (NV12, "nv12", "rgba"), cv2.cvtColor(NV12, cv2.COLOR_YUV2RGBA_NV12), 0),
    ("cvt_color", (GRAY, "bayer-rggb8", "bgr"), cv2.cvtColor(GRAY, cv2.COLOR_BayerRGGB2BGR), 0),
    ("convert_type", (BGR, np.float32, 0.5, 1), BGR * np.float32(0.5) + 1, 0),
    ("to_planar", (BGR,), BGR.transpose(2, 0, 1), 0),
    ("from_planar", (FEATURES,), BGR / np.float32(255), 0),
    ("resize", (BGR, (64, 36)), cv2.resize(BGR, (64, 36)), 0),
    ("resize", (BGR, 20, "pillow-bicubic"), np.asarray(Image.fromarray(BGR).resize((20, 20))), 0),
    ("crop", (BGR, (3, 4, 20, 10)), BGR[4:14, 3:23], 0),
    ("pad", (BGR, 1, 2, 3, 4), cv2.copyMakeBorder(BGR, 1, 2, 3, 4, cv2.BORDER_CONSTANT), 0),
    ("flip", (BGR, "horizontal"), BGR[:, ::-1], 0),
    ("rotate", (BGR, 90), cv2.rotate(BGR, cv2.ROTATE_90_CLOCKWISE), 0),
    ("warp_affine", (BGR, AFFINE, (90, 60)), cv2.warpAffine(BGR, AFFINE, (90, 60)), 1),
    (
        "warp_perspective",
        (BGR, PERSPECTIVE, 50),
        cv2.warpPerspective(BGR, PERSPECTIVE, (50, 50)),
        1,
    ),
    ("remap", (BGR, MAP_X, MAP_Y), cv2.remap(BGR, MAP_X, MAP_Y, cv2.INTER_LINEAR), 1),
    ("box_blur", (BGR, (5, 3)), cv2.blur(BGR, (5, 3)), 0),
    ("gaussian_blur", (BGR, 5, 1.2), cv2.GaussianBlur(BGR, (5, 5), 1.2), 0),
    ("separable_filter", (BGR, TAPS, [1]), cv2.sepFilter2D(BGR, -1, TAPS, np.ones(1, "f4")), 1),
    ("filter_2d", (BGR, TAPS[:, None]), cv2.filter2D(BGR, -1, TAPS[:, None]), 1),
    ("sobel", (GRAY, 1, 0), cv2.Sobel(GRAY, cv2.CV_16S, 1, 0), 0),
    ("median_blur", (BGR, 3), cv2.medianBlur(BGR, 3), 0),
    ("threshold", (GRAY, 99), cv2.threshold(GRAY, 99, 255, cv2.THRESH_BINARY)[1], 0),
    ("threshold", (GRAY, "otsu"), cv2.threshold(GRAY, 0, 255, cv2.THRESH_OTSU)[1], 0),
    ("erode", (BGR, (15, 3)), cv2.erode(BGR, np.ones((3, 15), np.uint8)), 0),
    ("dilate", (GRAY, (7, 5), "ellipse"), cv2.dilate(GRAY, ELLIPSE), 0),
    ("morph_open", (GRAY,), cv2.morphologyEx(GRAY, cv2.MORPH_OPEN, SQUARE), 0),
    ("morph_close", (GRAY,), cv2.morphologyEx(GRAY, cv2.MORPH_CLOSE, SQUARE), 0),
    ("morph_gradient", (GRAY,), cv2.morphologyEx(GRAY, cv2.MORPH_GRADIENT, SQUARE), 0),
    ("box_iou", (BOXES, BOXES[:2]), torchvision.ops.box_iou(BOXES, BOXES[:2]).numpy(), 0),
    (
        "roi_align",
        (FEATURES, BOXES, (7, 5)),
        torchvision.ops.roi_align(FEATURES[None], [BOXES], (5, 7)).numpy(),
        1e-5,
    ),
    (
        "crop_and_resize",
        (BGR / np.float32(255), BOXES, (7, 5)),
        torchvision.ops.roi_align(FEATURES[None], [BOXES], (5, 7), 1, 1, True)
        .numpy()
        .transpose(0, 2, 3, 1),
        2e-5,
    ),
    (
        "grid_sample",
        (FEATURES[None], GRID),
        torch.nn.functional.grid_sample(FEATURES[None], GRID, align_corners=False).numpy(),
        1e-5,
    ),
]


@pytest.mark.parametrize(
    ("name", "arguments", "expected", "tolerance"), CASES, ids=[c[0] for c in CASES]
)
def test_an_operator_gives_its_peers_result(name, arguments, expected, tolerance):
    result = getattr(ops, name)(*arguments)
    assert (type(result), result.dtype, result.shape) == (
        np.ndarray,
        expected.dtype,
        expected.shape,
    )
    np.testing.assert_allclose(result.astype(float), expected, rtol=0, atol=tolerance)

    out = torch.from_numpy(np.zeros(result.shape, result.dtype))
    threads = {} if name == "box_iou" else {"threads": 2}
    assert getattr(ops, name)(*arguments, out=out, **threads) is out
    np.testing.assert_array_equal(out, result)


def test_every_operator_of_the_library_is_bound_and_tested():
    header = (ROOT / "include" / "foveal" / "ops.h").read_text()
    declared = set(re.findall(r"^\w\S* (\w+)\(", header, re.MULTILINE))
    tested_apart = {"nms", "otsu_level", "connected_components", "find_contours"}
    assert declared == {case[0] for case in CASES} | tested_apart


def test_nms_and_otsu_level():
    scores = torch.tensor([0.5, 0.9, 0.7])
    assert ops.nms(BOXES, scores, 0.5).tolist() == torchvision.ops.nms(BOXES, scores, 0.5).tolist()
    assert ops.nms(BOXES, scores, 0.5, [0, 1, 1], most=3).tolist() == [1, 2, 0]
    assert ops.otsu_level(GRAY) == cv2.threshold(GRAY, 0, 255, cv2.THRESH_OTSU)[0]


def test_no_boxes_give_empty_arrays():
    assert ops.nms([], [], 0.5).shape == (0,)
    assert ops.box_iou([], BOXES).shape == (0, 3)
    assert ops.crop_and_resize(BGR, np.zeros((0, 4)), 8).shape == (0, 8, 8, 3)
    assert ops.roi_align(FEATURES, [], 2).shape == (0, 3, 2, 2)


def test_borders_and_their_values():
    expected = cv2.copyMakeBorder(BGR, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(1, 2, 3))
    np.testing.assert_array_equal(ops.pad(BGR, 2, 2, 2, 2, value=(1, 2, 3)), expected)
    assert ops.pad(BGR, 1, 0, 0, 0, value=114)[0, 0].tolist() == [114] * 3
    expected = cv2.blur(BGR, (9, 9), borderType=cv2.BORDER_REPLICATE)
    np.testing.assert_array_equal(ops.box_blur(BGR, 9, border="replicate"), expected)


def test_views_are_read_and_written_where_they_lie():
    canvas = np.zeros_like(BGR)
    ops.flip(BGR[10:30, 5:50], "vertical", out=canvas[1:21, 2:47])
    np.testing.assert_array_equal(canvas[1:21, 2:47], BGR[29:9:-1, 5:50])
    assert canvas.sum() == BGR[10:30, 5:50].sum()
    assert np.shares_memory(ops.crop(torch.from_numpy(BGR), (1, 1, 5, 5)), BGR)
    assert ops.gaussian_blur(GRAY[..., None], 3).shape == (70, 134, 1)
    in_place = GRAY.copy()
    ops.threshold(in_place, 99, out=in_place)
    np.testing.assert_array_equal(in_place, (GRAY > 99) * 255)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: ops.erode(BGR.astype(float)), TypeError, "uint8.*float32, not float64"),
        (lambda: ops.erode(BGR.astype(">u2")), TypeError, "byte order"),
        (lambda: ops.erode(FEATURES.bfloat16()), TypeError, "bfloat16"),
        (lambda: ops.erode(BGR.astype(np.uint16)), ValueError, "u16"),
        (lambda: ops.erode([[1, 2]]), TypeError, "NumPy array.*not list"),
        (lambda: ops.erode(BGR[0, 0]), ValueError, r"\(height, width\).*not \(3,\)"),
        (lambda: ops.erode(FEATURES), ValueError, r"not \(3, 70, 134\).*from_planar"),
        (lambda: ops.erode(BGR[:0]), ValueError, "134x0"),
        (lambda: ops.erode(BGR[..., ::-1]), ValueError, "no hidden copy.*own format"),
        (lambda: ops.erode(BGR[::-1]), ValueError, "ascontiguousarray"),
        (lambda: ops.erode(BGR[:, ::2]), ValueError, "ascontiguousarray"),
        (lambda: ops.erode(BGR, out=GRAY), ValueError, r"\(70, 134, 3\), not \(70, 134\)"),
        (lambda: ops.erode(BGR, out=BGR.astype("f4")), TypeError, "uint8, not float32"),
        (lambda: ops.erode(BGR, out=read_only(BGR.copy())), ValueError, "writable"),
        (lambda: ops.erode(BGR, out=BGR), ValueError, "overlap"),
        (lambda: ops.erode(BGR, out=[]), TypeError, "out must be a NumPy array"),
        (lambda: ops.erode(BGR, 3, "disc"), ValueError, "rectangle, cross or ellipse, not 'disc'"),
        (lambda: ops.erode(BGR, threads=-1), ValueError, "-1"),
        (lambda: ops.resize(BGR, (0, 4)), ValueError, r"not \(0, 4\)"),
        (lambda: ops.resize(BGR, (1.5, 4)), TypeError, r"tuple\[int, int\]"),
        (lambda: ops.resize(BGR, 4, "bilinear"), ValueError, "pillow-bilinear"),
        (lambda: ops.warp_affine(BGR, PERSPECTIVE, 9), ValueError, r"\(2, 3\), not \(3, 3\)"),
        (lambda: ops.warp_affine(BGR, "identity", 9), TypeError, "matrix must be numbers"),
        (lambda: ops.cvt_color(GRAY, "bgr", "rgb"), ValueError, r"\(height, width, 3\) for bgr"),
        (lambda: ops.cvt_color(BGR, "bgr", "lab"), ValueError, "'lab' is no format"),
        (lambda: ops.nms(BOXES, [1], 0.5), ValueError, r"scores.*\(3,\), not \(1,\)"),
    ],
)
def test_a_wrong_argument_says_what_was_expected(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def parameters(definition):
    arguments = definition.args
    names = [one.arg for one in (*arguments.args, *arguments.kwonlyargs) if one.arg != "self"]
    return names, len(arguments.kwonlyargs)


@pytest.mark.parametrize(("module", "stub"), [(ops, "ops.pyi"), (foveal._core, "_core.pyi")])
def test_the_stubs_have_the_modules_parameters(module, stub):
    def compare(owner, body):
        stubs = {one.name: one for one in body if isinstance(one, (ast.FunctionDef, ast.ClassDef))}
        public = {name for name, one in vars(owner).items() if name[0] != "_" and callable(one)}
        assert public <= stubs.keys()
        for name, definition in stubs.items():
            bound = getattr(owner, name)
            if isinstance(definition, ast.ClassDef):
                compare(bound, definition.body)
            elif not isinstance(bound, property):
                signature = re.sub(r"\\=?\d+", "0", bound.__nb_signature__[0][0])
                assert parameters(ast.parse(signature + ": ...").body[0]) == parameters(definition)

    compare(module, ast.parse((ROOT / "python" / "foveal" / stub).read_text()).body)
