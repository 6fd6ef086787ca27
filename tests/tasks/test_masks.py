"""Instance masks against PyTorch's interpolate, and blobs against OpenCV's components."""

import cv2
import numpy as np
import pytest
import torch
from onnx import helper, numpy_helper
from PIL import Image
from torch.nn.functional import grid_sample, interpolate

import foveal as library
from harness import constant_model, foveal, noise, results, save_model, save_noise, tensor_info

NOTES = {"author": "Ultralytics", "task": "segment", "names": "{0: 'nut'}"}
BOXES = np.float32([[4, 20, 30, 44], [33, 16, 64, 40]])
RANDOM = np.random.default_rng(0)
PROTOTYPES = RANDOM.normal(size=(1, 8, 16, 16)).astype(np.float32)
WEIGHTS = RANDOM.normal(size=(2, 8)).astype(np.float32)
SCORES = np.einsum("np,phw->nhw", WEIGHTS, PROTOTYPES[0])
STRETCH = {"preprocess.fit": "stretch"}


def enlarged(scores, width, height):
    return interpolate(torch.tensor(scores)[None], (height, width), mode="bilinear")[0].numpy()


def cropped(masks, boxes):
    rows, columns = np.indices(masks.shape[1:])
    x1, y1, x2, y2 = boxes.T[..., None, None]
    return masks & (columns >= x1) & (columns < x2) & (rows >= y1) & (rows < y2)


def assert_alike(ours, theirs):
    assert ours.shape == theirs.shape and (ours != theirs).sum() <= 2 < theirs.sum()


def segmenter(folder, prototypes=PROTOTYPES):
    head = np.zeros((1, 13, 84), np.float32)
    centred = np.hstack([(BOXES[:, :2] + BOXES[:, 2:]) / 2, BOXES[:, 2:] - BOXES[:, :2]])
    head[0, :, [7, 9]] = np.hstack([centred, [[0.9], [0.8]], WEIGHTS])
    return constant_model(folder, 64, NOTES, prototypes=prototypes, head=head)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["nchw", "nhwc"])
@pytest.mark.parametrize("size", [(333, 201), (40, 12), (64, 64)])
def test_prototypes_are_mixed_enlarged_and_cropped(tmp_path, axes, size):
    model = segmenter(tmp_path, PROTOTYPES.transpose(axes))
    result = library.Pipeline(model, **STRETCH)(noise(*size), format="rgb")
    expected = cropped(enlarged(SCORES, *size) > 0, result.boxes)
    assert_alike(result.masks, expected)
    assert result.pixels.tolist() == result.masks.sum(axis=(1, 2)).tolist()
    for polygon, mask in zip(result.polygon, np.uint8(result.masks), strict=True):
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
        largest = np.uint8(labels == 1 + stats[1:, 4].argmax())
        [contour], _ = cv2.findContours(largest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        np.testing.assert_array_equal(polygon, contour[:, 0])


@pytest.mark.parametrize(
    ("keys", "undo"),
    [
        ({"rotate": 90}, lambda masks: np.rot90(masks, 1, (1, 2))),
        ({"flip": "horizontal"}, lambda masks: masks[..., ::-1]),
        ({"region": [30, 10, 150, 150]}, lambda masks: np.pad(masks, [(0, 0), (10, 0), (30, 0)])),
    ],
    ids=["turned", "flipped", "region"],
)
def test_a_mask_comes_back_through_the_preprocessing(tmp_path, keys, undo):
    expected = undo(enlarged(SCORES, 150, 150) > 0)
    frame = noise(*expected.shape[:0:-1])
    result = library.Pipeline(segmenter(tmp_path), **STRETCH, **keys)(frame, format="rgb")
    assert_alike(result.masks, cropped(expected, result.boxes))


def test_a_box_with_an_empty_mask_is_still_found_and_nan_is_an_error(tmp_path):
    image = save_noise(tmp_path / "a.png")
    found = results(segmenter(tmp_path, 0 * PROTOTYPES), image)[0]["detections"]
    assert [(one["pixels"], one["polygon"]) for one in found] == [(0, [])] * 2
    assert foveal("dump", tmp_path / "constant.onnx", image, "-o", tmp_path / "dump").status == 0
    assert foveal("compare", tmp_path / "dump", tmp_path / "constant.onnx", image).status == 0
    foveal("run", segmenter(tmp_path, np.nan * PROTOTYPES), image).assert_refused(4, "NaN")


def test_rf_detrs_masks_are_not_cut_to_their_boxes(tmp_path):
    scores = np.pad(SCORES[:, 3:12, 5:14], [(0, 0), (3, 4), (5, 2)], constant_values=-3)
    dets = np.float32([[[0.5, 0.5, 0.1, 0.1], [0.3, 0.3, 0.1, 0.1]]])
    labels = np.float32([[[1, -5, -5], [-5, 2, -5]]])
    model = constant_model(tmp_path, 64, dets=dets, labels=labels, masks=scores[None])
    result = library.Pipeline(model, preset="rf-detr")(noise(333, 201), format="rgb")
    assert_alike(result.masks, enlarged(scores, 333, 201)[::-1] > 0)


def test_a_mask_heads_planes_are_pasted_into_their_boxes(tmp_path):
    planes = 1 / (1 + np.exp(-2 * enlarged(SCORES, 28, 28)))
    dets = np.hstack([BOXES, np.float32([[0.9], [0.8]])])[None]
    model = constant_model(tmp_path, 64, dets=dets, labels=np.int64([[0, 1]]), masks=planes[None])
    result = library.Pipeline(model, type="list", **STRETCH)(noise(333, 201), format="rgb")
    centres = np.indices((201, 333))[::-1].transpose(1, 2, 0) + 0.5
    grids = np.float32([(centres - box[:2]) / (box[2:] - box[:2]) * 2 - 1 for box in result.boxes])
    pasted = grid_sample(torch.tensor(planes)[:, None], torch.tensor(grids), align_corners=False)
    assert_alike(result.masks, pasted[:, 0].numpy() > 0.5)


def pixel_segmenter(folder, side, ending="Identity"):
    """Its three classes score as the channels of each pixel do."""
    nodes = [
        helper.make_node("Sub", ["image", "half"], ["logits"]),
        helper.make_node(ending, ["logits"], ["out"]),
    ]
    ends = [[tensor_info(name, np.float32, [1, 3, side, side])] for name in ("image", "out")]
    model = save_model(
        folder / "pixels.onnx", nodes, *ends, [numpy_helper.from_array(np.float32(100), "half")]
    )
    keys = STRETCH | {"decode.type": "segment", "decode.blobs": True, "decode.max_detections": 5000}
    return model, keys | {"model.labels": ["background", "scratch", "dent"]}


@pytest.mark.parametrize("side", [96, 32], ids=["whole", "tiles"])
def test_blobs_are_the_connected_regions_of_each_class(tmp_path, side):
    frame = cv2.GaussianBlur(noise(96, 96), (0, 0), 2)
    model, keys = pixel_segmenter(tmp_path, side)
    keys |= {"decode.activation": "softmax", "tile.enabled": side < 96}
    result = library.Pipeline(model, **keys)(frame, format="rgb")
    expected = [
        (class_id, x, y, x + width, y + height, pixels)
        for class_id in (1, 2)
        for x, y, width, height, pixels in cv2.connectedComponentsWithStats(
            np.uint8(frame.argmax(axis=2) == class_id)
        )[2][1:]
    ]
    found = [(one.class_id, *one.box, one.pixels) for one in result.detections]
    assert sorted(found) == sorted(expected) != []
    assert result.pixels.tolist() == sorted(result.pixels, reverse=True)


def test_no_scratch_may_be_longer_than_20_px(tmp_path):
    model, keys = pixel_segmenter(tmp_path, 32)
    keys |= {"decode.activation": "softmax", "tile.overlap": 4, "verdict.allow_blank": True}
    pipeline = library.Pipeline(model, **keys, **{"verdict.classes.scratch.min_length": 20})

    def verdict(reach):
        """A slanting scratch, over the corner of four tiles."""
        frame = np.full((60, 60, 3), (200, 0, 0), np.uint8)
        cv2.line(frame, (23, 23), (23 + reach, 23 + reach), (0, 200, 0))
        return pipeline(frame, format="rgb").verdict

    assert verdict(13).ok
    assert verdict(14).reasons == ["scratch: 1 found, expected none"]


def test_a_blob_under_another_class_is_found(tmp_path):
    frame = np.full((32, 32, 3), (0, 0, 255), np.uint8)
    frame[4:6, 4:14, 1] = 105
    model, keys = pixel_segmenter(tmp_path, 32, "Sigmoid")
    result = library.Pipeline(model, **keys)(frame, format="rgb")
    assert list(zip(result.labels, result.pixels, strict=True)) == [("dent", 1024), ("scratch", 20)]
    only = library.Pipeline(model, **keys, **{"decode.classes": ["scratch"]})(frame, format="rgb")
    assert only.labels == ["scratch"]


def test_more_blobs_than_the_list_holds_are_not_ok(tmp_path):
    model, keys = pixel_segmenter(tmp_path, 64)
    keys |= {"decode.activation": "softmax", "decode.max_detections": 3, "verdict.min_length": 999}
    Image.fromarray(noise(64, 64)).save(tmp_path / "a.png")
    [line] = results(model, tmp_path / "a.png", keys=keys)
    assert line["verdict"] == "NG" and "full" in line["reasons"][0]
