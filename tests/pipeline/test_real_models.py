"""Published models against their published results, and against onnxruntime in Python."""

import subprocess

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
import torchvision
from numpy.testing import assert_allclose
from PIL import Image

from harness import BIN, DATA, EXAMPLE, ROOT, foveal, needs_data, results

MODELS, LABELS, PHOTOS = DATA / "models" / "onnx", DATA / "models" / "labels", DATA / "photos"
YOLOX_RESULTS = {
    "cat_1080p.jpg": [("cat", 0.792, (161.6, 163.7, 1406.8, 1068.3))],
    "pets.jpg": [
        ("dog", 0.910, (108.6, 34.9, 255.8, 296.5)),
        ("dog", 0.841, (343.9, 173.5, 496.5, 368.0)),
    ],
    "astronaut.png": [("person", 0.926, (11.5, 20.3, 368.9, 507.2))],
    "coffee.png": [
        ("cup", 0.898, (162.1, 16.3, 420.9, 294.5)),
        ("diningtable", 0.738, (0.2, 0.4, 598.2, 398.0)),
    ],
}


def run_shipped_recipe(name, folder, image, *args):
    """Runs a recipe of examples/recipes as its user would: beside its model and labels."""
    for file in [ROOT / "examples" / "recipes" / name, *MODELS.iterdir(), *LABELS.iterdir()]:
        (folder / file.name).symlink_to(file)
    return results(folder / name, image, *args)[0]


def infer(model, tensor):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(MODELS / model, options)
    return session.run(None, {session.get_inputs()[0].name: tensor[None]})


@needs_data
@pytest.mark.parametrize("target", foveal("simd", "--json").lines[0]["targets"])
def test_yolox_gives_the_published_results_on_every_target(target):
    flags = ["--preset", "yolox", "--labels", LABELS / "coco80.txt", "--simd", target]
    lines = results(MODELS / "yolox_nano.onnx", *(PHOTOS / name for name in YOLOX_RESULTS), *flags)
    for line, expected in zip(lines, YOLOX_RESULTS.values(), strict=True):
        for found, (label, score, box) in zip(line["detections"], expected, strict=True):
            assert found["label"] == label
            assert found["score"] == pytest.approx(score, abs=0.002)
            assert found["box"] == pytest.approx(box, abs=0.5)


@needs_data
def test_squeezenet_in_half_precision(tmp_path):
    image = DATA / "models" / "reference" / "burger.jpg"
    result = run_shipped_recipe("squeezenet.toml", tmp_path, image)
    tensor = cv2.resize(cv2.imread(image), (224, 224)) - np.float32([103.939, 116.779, 123.68])
    scores = infer("SqueezeNet_fp16.onnx", tensor.transpose(2, 0, 1).astype(np.float16))[0].ravel()
    assert result["classes"][0]["label"] == "cheeseburger"
    assert_allclose([c["score"] for c in result["classes"]], np.sort(scores)[:-6:-1], atol=1e-3)


@needs_data
def test_ultraface(tmp_path):
    result = run_shipped_recipe("ultraface.toml", tmp_path, PHOTOS / "astronaut.png")
    rgb = cv2.resize(cv2.imread(PHOTOS / "astronaut.png"), (320, 240))[..., ::-1]
    tensor = (rgb.astype(np.float32).transpose(2, 0, 1) - 127) / 128
    scores, boxes = (torch.from_numpy(out[0]) for out in infer("ultraface_RFB_320.onnx", tensor))
    boxes, scores = boxes[scores[:, 1] > 0.7] * 512, scores[scores[:, 1] > 0.7, 1]
    assert [d["label"] for d in result["detections"]] == ["face"]
    expected = boxes[torchvision.ops.nms(boxes, scores, 0.3)]
    assert_allclose([d["box"] for d in result["detections"]], expected, atol=0.02)


@needs_data
def test_deeplab(tmp_path):
    image = DATA / "models" / "reference" / "segmentation_input_rotation0.jpg"
    result = run_shipped_recipe("deeplab.toml", tmp_path, image, "--draw", tmp_path / "out")
    tensor = cv2.imread(image)[..., ::-1] / np.float32(127.5) - 1
    expected = infer("deeplabv3_257.onnx", tensor)[0][0].argmax(2)
    np.testing.assert_array_equal(Image.open(result["mask"]), expected)
    assert Image.open(result["drawing"]).size == Image.open(image).size
    assert {s["label"] for s in result["segments"]} == {"background", "horse", "person"}


@needs_data
def test_yunet_takes_each_frame_at_its_own_size(tmp_path):
    keys = {"fit": "none", "stride": 32, "anchor": "top-left", "channels": "bgr"}
    keys = {"decode.type": "raw"} | {f"preprocess.{key}": value for key, value in keys.items()}
    images = [PHOTOS / "astronaut.png", PHOTOS / "coffee.png"]
    lines = results(MODELS / "yunet_n_dynamic.onnx", *images, "-o", tmp_path, keys=keys)
    for line, image in zip(lines, images, strict=True):
        bgr = cv2.imread(image).astype(np.float32).transpose(2, 0, 1)
        padded = np.pad(bgr, [(0, 0), (0, -bgr.shape[1] % 32), (0, -bgr.shape[2] % 32)])
        for saved, expected in zip(
            line["outputs"], infer("yunet_n_dynamic.onnx", padded), strict=True
        ):
            assert_allclose(np.load(saved["file"]), expected, atol=1e-4)


def test_the_bundled_example_finds_each_labelled_defect_and_nothing_else():
    lines = results(EXAMPLE / "recipe.toml", EXAMPLE / "images")
    for line, labels in zip(lines, sorted((EXAMPLE / "labels").iterdir()), strict=True):
        rows = torch.tensor([[*map(float, row.split())] for row in labels.read_text().splitlines()])
        rows = rows.reshape(-1, 5)
        truth = torchvision.ops.box_convert(rows[:, 1:], "cxcywh", "xyxy")
        truth *= torch.tensor([line["width"], line["height"]] * 2)
        assert len(line["detections"]) == len(rows)
        for found in line["detections"]:
            overlap, best = torchvision.ops.box_iou(torch.tensor([found["box"]]), truth)[0].max(0)
            assert overlap > 0.5
            assert rows[best, 0] == found["class"]


def test_the_cpp_example_prints_the_defects():
    command = [BIN / "detect", EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-2.jpg"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["rust", "crack", "dent"]


@needs_data
def test_deim_gives_its_published_boxes():
    flags = ["--preset", "rt-detr", "--labels", LABELS / "coco80.txt"]
    [line] = results(MODELS / "deimv2_hgnetv2_atto_coco.onnx", PHOTOS / "pets.jpg", *flags)
    found = line["detections"]
    assert [one["label"] for one in found] == ["dog", "dog"]
    assert_allclose([one["score"] for one in found], [0.843, 0.754], atol=1e-3)
    expected = [[342.3, 166.0, 493.8, 370.2], [105.2, 31.1, 256.8, 296.1]]
    assert_allclose([one["box"] for one in found], expected, atol=0.1)


@needs_data
def test_movenet_gives_its_makers_points():
    model, reference = (
        DATA / "models/tflite/movenet_single_pose_lightning_ptq.tflite",
        DATA / "models/reference",
    )
    [line] = results(model, reference / "squat.bmp", "--preset", "movenet")
    [person] = line["detections"]
    expected = np.loadtxt(reference / f"{model.stem}_reference.csv", delimiter=",", skiprows=1)
    points = np.array(person["keypoints"])[:, :2] / [line["width"], line["height"]]
    assert_allclose(points, expected[:, 4:], atol=0.035)
