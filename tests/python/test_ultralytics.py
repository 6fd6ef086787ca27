"""Models that the real `ultralytics` package exports run with no flags, and give its results."""

import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from PIL import Image

import foveal
import trained
from exporters import exported, mask_ious
from harness import EXAMPLE, results
from harness import foveal as command
from providers import needs_openvino
from tools.environments import prefix
from yolo_heads import assert_same_objects

pytestmark = pytest.mark.slow
IMAGES = sorted((EXAMPLE / "images").iterdir())[:3]
FIXED = {"preprocess.size": [320, 320], "preprocess.stride": 0}


@pytest.fixture
def ultralytics(tmp_path, monkeypatch):
    for name, value in {"CONFIG_DIR": tmp_path, "OFFLINE": "true", "AUTOINSTALL": "false"}.items():
        monkeypatch.setenv(f"YOLO_{name}", str(value))
    monkeypatch.chdir(tmp_path)
    import ultralytics

    ultralytics.settings.update(sync=False)
    return ultralytics


@pytest.fixture
def images(tmp_path):
    for image in IMAGES:
        Image.open(image).resize((701, 333)).save(tmp_path / f"{image.stem}.png")
    return sorted(tmp_path.glob("*.png"))


@pytest.fixture
def yolo(ultralytics, images):
    """Makes a model with seeded weights, whose outputs depend on the image."""

    def make(architecture, **options):
        torch.manual_seed(0)
        kind = ultralytics.RTDETR if architecture.startswith("rtdetr") else ultralytics.YOLO
        model = kind(f"{architecture}.yaml")
        for name, layer in model.model.named_modules():
            layer.momentum = 1.0
            if (
                "cv3" in name
                and getattr(layer, "bias", None) is not None
                and hasattr(layer, "stride")
            ):
                layer.bias.data.fill_(-2)
            if "dec_score_head." in name:
                layer.bias.data.fill_(-2)
            # With no bins, a distance can be negative, which training never leaves.
            if "cv2" in name and getattr(layer, "out_channels", None) == 4:
                layer.bias.data.fill_(8)
        with torch.no_grad():
            # Statistics from other pictures would saturate all scores, and ties have no order.
            letterbox = foveal.Preprocessor(preset="ultralytics", size=320)
            model.model.train()(torch.cat([torch.from_numpy(letterbox(one)) for one in images]))
        path = model.export(**{"format": "onnx", "imgsz": 320, "simplify": False} | options)
        return path, kind(path) if kind is ultralytics.RTDETR else kind(path, task=model.task)

    return make


@pytest.mark.parametrize("size", [320, (192, 320)], ids=["square", "wide"])
@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("yolo11n", {}),
        ("yolo11n", {"nms": True}),
        ("yolov8n", {"dynamic": True}),
        ("yolov8n", {"dynamic": True, "nms": True}),
        ("yolo26n", {}),
        ("yolo26n", {"nms": False}),
        ("yolo26n", {"nms": False, "dynamic": True}),
        ("rtdetr-l", {}),
    ],
    ids=str,
)
def test_a_detector(yolo, images, architecture, options, size):
    path, theirs = yolo(architecture, imgsz=size, **options)
    for wide in images:
        expected = theirs(wide, imgsz=size, verbose=False)[0].boxes.data.numpy()
        # Its RT-DETR does not clip them.
        expected[:, :4] = expected[:, :4].clip(0, [701, 333] * 2)
        found = results(path, wide)[0]["detections"]
        assert len(found) == len(expected) > 0
        rows = np.array([[*one["box"], one["score"], one["class"]] for one in found])
        # Equal scores may come in either order.
        errors = np.abs(rows[:, None] - expected) / [0.5, 0.5, 0.5, 0.5, 0.002, 0.5]
        assert errors.max(axis=2).min(axis=0).max() <= 1


@needs_openvino
@pytest.mark.parametrize(
    ("architecture", "options"),
    [("yolo11n", {}), ("yolo26n", {}), ("yolo11n-pose", {}), ("yolov8n", {"dynamic": True})],
    ids=str,
)
def test_an_openvino_export_gives_what_the_onnx_one_gives(
    yolo, images, monkeypatch, architecture, options
):
    # OpenVINO's Python reports usage if it can import this.
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)
    onnx_file, _ = yolo(architecture, **options)
    folder, _ = yolo(architecture, format="openvino", simplify=True, **options)
    [xml] = Path(folder).glob("*.xml")
    found, expected = (foveal.Pipeline(model)(images[0]) for model in (xml, onnx_file))
    assert found.backend == "openvino" and set(found.labels) == set(expected.labels)
    errors = np.abs(found.boxes[:, None] - expected.boxes).max(axis=2)
    assert len(found.boxes) == len(expected.boxes) > 0 and errors.min(axis=0).max() <= 0.5


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("yolo11n-pose", {}),
        ("yolo11n-pose", {"nms": True}),
        ("yolov8n-pose", {"dynamic": True}),
        ("yolov8n-pose", {"dynamic": True, "nms": True}),
        ("yolo26n-pose", {}),
        ("yolo26n-pose", {"nms": False}),
    ],
    ids=str,
)
def test_a_pose_model(yolo, images, architecture, options):
    path, theirs = yolo(architecture, **options)
    for wide in images:
        [own] = theirs(wide, imgsz=320, verbose=False)
        expected = torch.cat([own.boxes.data, own.keypoints.data.flatten(1)], 1).numpy()
        found = results(path, wide)[0]["detections"]
        assert len(found) == len(expected) > 0
        rows = [
            [*one["box"], one["score"], one["class"], *np.ravel(one["keypoints"])] for one in found
        ]
        limits = [0.5, 0.5, 0.5, 0.5, 0.002, 0.5, *[0.5, 0.5, 0.002] * 17]
        errors = np.abs(np.array(rows)[:, None] - expected) / limits
        assert errors.max(axis=2).min(axis=0).max() <= 1


def assert_same_shapes(ours, theirs):
    own = theirs.boxes if theirs.obb is None else theirs.obb
    assert ours.class_ids.tolist() == own.cls.tolist() != []
    np.testing.assert_allclose(ours.scores, own.conf, atol=0.002)
    if theirs.obb is not None:
        np.testing.assert_allclose(ours.corners, own.xyxyxyxy, atol=0.5)
        np.testing.assert_allclose(ours.angle, own.xywhr[:, 4], atol=0.002)
    else:
        np.testing.assert_allclose(ours.boxes, own.xyxy, atol=0.5)
    if theirs.keypoints is not None:
        np.testing.assert_allclose(ours.keypoints[..., :2], theirs.keypoints.xy, atol=0.5)
    if theirs.masks is not None:
        assert mask_ious(ours.masks, theirs.masks.data.numpy() > 0).min() >= 0.99


@pytest.mark.parametrize(
    "options", [{}, {"nms": True}, {"nms": False}, {"dynamic": True}, {"imgsz": (96, 160)}], ids=str
)
@pytest.mark.parametrize("task", trained.SUFFIXES)
def test_a_trained_model(ultralytics, tmp_path, task, options):
    model = ultralytics.YOLO(trained.trained(ultralytics, "yolo26n", task, tmp_path))
    # An oriented export does not show the floor of its suppression, so the usual one is assumed.
    score = 0.25 if task == "obb" and options.get("nms") else 0.1
    options = {"format": "onnx", "imgsz": trained.SIDE, "simplify": True, "conf": score} | options
    path = model.export(**options)
    ours, theirs = foveal.Pipeline(path, score=score), ultralytics.YOLO(path, task=task)
    for seed, size in enumerate([(1920, 1080), (640, 640), (701, 533), (1280, 720)]):
        picture, _ = trained.render(*size, seed)
        [own] = theirs(
            picture, imgsz=options["imgsz"], conf=score, retina_masks=True, verbose=False
        )
        assert_same_shapes(ours(picture, format="bgr"), own)


@pytest.mark.parametrize("form", ["plain", "end-to-end"])
@pytest.mark.parametrize("task", trained.SUFFIXES)
def test_a_trained_model_as_tflite(ultralytics, tmp_path, task, form):
    weights = trained.trained(ultralytics, "yolo26n", task, tmp_path)
    cv2.imwrite("a.png", trained.render(1280, 960, 1)[0])
    path, expected = exported(tmp_path, "ultralytics_tflite", f"{weights},{form}", "a.png")
    ours = foveal.Pipeline(path, score=0.1)("a.png")
    assert len(ours.scores) > 0
    for name, theirs in expected.items():
        if name == "masks":
            assert mask_ious(ours.masks, theirs).min() >= 0.99
        else:
            np.testing.assert_allclose(ours.columns[name], theirs, atol=0.5)


@pytest.mark.parametrize("task", trained.SUFFIXES)
def test_eval_takes_the_data_that_it_was_trained_with(ultralytics, tmp_path, task):
    model = ultralytics.YOLO(trained.trained(ultralytics, "yolo26n", task, tmp_path))
    path = model.export(format="onnx", imgsz=trained.SIDE, simplify=False)
    data = trained.write_data(tmp_path / "set", task, [("train", 1), ("val", 60)])
    theirs = model.val(data=data, imgsz=trained.SIDE, plots=False, workers=0)
    # Its curves are interpolated otherwise than COCO's.
    assert foveal.evaluate(path, data)["box_map50" if task != "obb" else "map50"] == pytest.approx(
        theirs.box.map50, abs=0.1
    )


@pytest.mark.parametrize("architecture", ["yolo11n-obb", "yolov8n-obb"])
def test_the_older_oriented_heads(yolo, images, architecture):
    path, theirs = yolo(architecture)
    [own] = theirs(images[0], imgsz=320, verbose=False)
    found = foveal.Pipeline(path)(images[0]).corners
    errors = np.abs(found[:, None] - own.obb.xyxyxyxy.numpy()).max(axis=(2, 3))
    assert len(found) == len(own.obb) > 0 and errors.min(axis=0).max() <= 0.5


def test_a_semantic_segmenter(yolo, images):
    path, theirs = yolo("yolo26n-sem")
    square = cv2.resize(cv2.imread(images[0]), (640, 480))
    expected = theirs(square, imgsz=320, verbose=False)[0].semantic_mask.data
    np.testing.assert_array_equal(foveal.Pipeline(path)(square, format="bgr").mask, expected)


def test_a_task_with_no_decoder_is_refused_by_name(yolo, images):
    command("run", yolo("yolo26n-depth")[0], images[0]).assert_refused(2, "Ultralytics depth model")


def test_the_threshold_in_an_export_with_nms_is_read_from_its_graph(yolo):
    path, _ = yolo("yolo11n", nms=True, conf=0.4, max_det=50)
    decoding = foveal.inspect(path)["decoding"]
    assert (decoding["score_floor"]["value"], decoding["list_size"]["value"]) == ("0.4", "50")


@pytest.mark.parametrize("frame", [(5470, 3646), (3001, 4003), (3775, 1571)])
def test_boxes_map_back_to_a_large_frame_as_its_own_do(yolo, frame):
    from ultralytics.utils.ops import scale_boxes

    boxes = np.float32([[100, 110, 219, 209]])
    geometry = foveal.Preprocessor(preset="ultralytics", size=320).geometry(frame)
    expected = scale_boxes((320, 320), boxes.copy(), frame[::-1])
    np.testing.assert_allclose(geometry.to_frame(boxes), expected, rtol=0, atol=0.01)


def distance_cosines(split_at):
    """Between cut.onnx and the dump of the simulation, for each stride."""
    recipe = foveal.Recipe("cut.onnx", preset="ultralytics", **FIXED)
    stages = foveal.compare(recipe, "simulated", layer_images=0)["stages"]
    cosines = [stage["cosine"] for stage in stages if stage["name"] in split_at[::2]]
    assert len(cosines) == 3
    return cosines


@pytest.mark.parametrize(
    ("architecture", "options"), [("yolo11n", {}), ("yolov8n", {"dynamic": True})]
)
def test_convert_splits_the_head_and_keeps_the_boxes(yolo, images, architecture, options):
    path, _ = yolo(architecture, **options)
    asked = {"target": "rk3588", "toolkit": prefix("rknn"), "to": "f16", "compare_on": images}
    done = foveal.convert(path, "npu.rknn", dump="simulated", **asked)
    assert len(done.split_at) == 6 and done.placement.share > 0.95

    # The same cut in f32, where the boxes must be the very same.
    onnx.utils.extract_model(path, "cut.onnx", ["images"], done.split_at)
    cut = results("cut.onnx", *images, "--preset", "ultralytics", keys=FIXED)
    assert_same_objects(cut, results(path, *images, keys=FIXED))

    # Seeded weights give hundreds of boxes of nearly one score, which f16 reorders. Tensors tell.
    assert min(distance_cosines(done.split_at)) > 0.999


def round_weights(path):
    """To int8, with a scale for each output channel."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4:
            weights = onnx.numpy_helper.to_array(tensor)
            step = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 127
            tensor.raw_data = (np.round(weights / step) * step).tobytes()
    onnx.save(model, path)


@pytest.mark.parametrize("architecture", ["yolo11n", "yolov8n"])
def test_an_ethos_u_takes_all_of_it_in_int8(yolo, images, architecture):
    path, _ = yolo(architecture)
    asked = {"target": "imx93", "toolkit": prefix("ethos-u"), "calibrate": images}
    # Seeded weights amplify each rounding, so the search would leave little in int8.
    done = foveal.convert(path, "npu.tflite", max_loss=1, **asked)
    assert len(done.split_at) == 6 and done.placement.cpu == 0

    # For the same reason, the values are judged in int16, beside f32 with the same weights. The
    # image is one that did not calibrate, and it exceeds the ranges of the others.
    wide = foveal.convert(path, "npu.tflite", to="int16", dump="simulated", **asked)
    attention = {"BATCH_MATMUL"} if architecture == "yolo11n" else set()
    assert {one.type for one in wide.placement.on_cpu} == {"DEQUANTIZE", *attention}
    onnx.utils.extract_model(path, "cut.onnx", ["images"], done.split_at)
    round_weights("cut.onnx")
    assert min(distance_cosines(done.split_at)) > 0.999


@pytest.mark.parametrize("size", [320, (128, 256)], ids=["square", "wide"])
def test_a_classifier(yolo, size):
    path, theirs = yolo("yolo11n-cls", imgsz=size)
    expected = theirs(IMAGES[0], imgsz=size, verbose=False)[0].probs
    found = results(path, IMAGES[0])[0]["classes"]
    assert [one["class"] for one in found] == expected.top5
    np.testing.assert_allclose([one["score"] for one in found], expected.top5conf, atol=1e-4)
