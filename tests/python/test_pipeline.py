"""Pipeline, Preprocessor, Recipe and Result, as Python uses them."""

import copy
import io
import pickle
import shutil
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tomllib
import torch
from PIL import Image
from torchvision import transforms

import foveal
import harness
from foveal._shortcuts import SHORTCUTS
from harness import DATA, EXAMPLE, constant_model, echo_model, needs_data, noise, results

RECIPE = EXAMPLE / "recipe.toml"
IMAGE = EXAMPLE / "images" / "part-1.jpg"


@pytest.fixture(scope="module")
def pipeline():
    return foveal.Pipeline(RECIPE)


def test_python_gives_the_commands_result(pipeline):
    [printed] = results(RECIPE, IMAGE)
    result = pipeline(IMAGE)
    assert result.labels == [one["label"] for one in printed["detections"]] != []
    np.testing.assert_allclose(result.boxes, [d["box"] for d in printed["detections"]], atol=0.006)
    np.testing.assert_allclose(
        result.scores, [d["score"] for d in printed["detections"]], atol=1e-4
    )
    assert result.class_ids.tolist() == [one["class"] for one in printed["detections"]]
    assert result.to_dict().keys() >= printed.keys() - {"source"}
    assert result.to_dict()["detections"][0].keys() == printed["detections"][0].keys()
    assert pipeline.labels == foveal.read_labels(EXAMPLE / "labels.txt")


@needs_data
def test_the_designs_example():
    pipeline = foveal.Pipeline(DATA / "models/onnx/yolox_nano.onnx", preset="yolox")
    [cat] = pipeline(str(DATA / "photos/cat_1080p.jpg")).detections
    assert (cat.class_id, cat.score) == (15, pytest.approx(0.792, abs=0.002))
    assert cat.box == pytest.approx((161.6, 163.7, 1406.8, 1068.3), abs=0.5)


def test_every_kind_of_input_gives_the_same(pipeline):
    rgb = foveal.read_image(IMAGE)
    padded = np.zeros((len(rgb), rgb.shape[1] + 5, 3), np.uint8)
    padded[:, :-5] = rgb
    inputs = [
        (str(IMAGE), None),
        (IMAGE.read_bytes(), None),
        (bytearray(IMAGE.read_bytes()), None),
        (memoryview(IMAGE.read_bytes()), None),
        (Image.open(IMAGE), None),
        (Image.open(IMAGE).convert("RGBA"), None),
        (np.asarray(Image.open(IMAGE)), "rgb"),
        (cv2.imread(IMAGE), "bgr"),
        (torch.from_numpy(rgb), "rgb"),
        (padded[:, :-5], "rgb"),
        (padded.tobytes(), f"rgb:{rgb.shape[1]}x{len(rgb)}:stride={padded.strides[0]}"),
    ]
    expected = pipeline(IMAGE).detections
    assert [pipeline(*one).detections for one in inputs] == [expected] * len(inputs)


def test_camera_frames():
    plain = foveal.Preprocessor(preset="raw")
    nv12 = noise(64, 48, 1)[..., 0]
    expected = cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12)[None]
    np.testing.assert_array_equal(plain(nv12, "nv12"), expected)
    planes = nv12[:32].copy(), nv12[32:].reshape(16, 32, 2).copy()
    np.testing.assert_array_equal(plain(planes, "nv12"), expected)
    assert (plain(nv12, "nv12:matrix=bt709:range=full") != expected).any()
    yuyv = noise(64, 48, 2)
    np.testing.assert_array_equal(
        plain(yuyv, "yuyv")[0], cv2.cvtColor(yuyv, cv2.COLOR_YUV2RGB_YUYV)
    )
    assert plain(np.full((4, 4), 2048, np.uint16), "gray12").max() == 128


def test_the_preprocessor_equals_torchvision():
    image = Image.fromarray(noise(500, 375))
    theirs = transforms._presets.ImageClassification(crop_size=224)(image)
    preprocessor = foveal.Preprocessor(preset="torchvision")
    batch = torch.zeros(2, 3, 224, 224)
    preprocessor(image, out=batch[1:])
    assert torch.equal(batch[1], theirs)
    assert not batch[0].any()
    geometry = preprocessor.geometry(image.size)
    assert (geometry.resized, geometry.offset) == ((341, 256), (-58, -16))
    np.testing.assert_allclose(
        geometry.to_frame(geometry.to_tensor([[9, 8, 70, 60]])), [[9, 8, 70, 60]], atol=1e-4
    )


def test_regions(pipeline):
    rgb = noise(200, 100)
    preprocessor = foveal.Preprocessor(preset="torchvision", size=32)
    batch, geometries = preprocessor.regions(rgb, [[0, 0, 50, 60], [100, 20, 190, 90]], "rgb")
    np.testing.assert_array_equal(batch[1:], preprocessor(rgb[20:90, 100:190], "rgb"))
    assert [one.frame for one in geometries] == [(200, 100)] * 2
    assert preprocessor.regions(rgb, [], "rgb")[0].shape == (0, 3, 32, 32)
    whole = pipeline(IMAGE)
    [same] = pipeline.regions(IMAGE, [[0, 0, whole.width, whole.height]])
    assert same.detections == whole.detections


def test_an_array_is_not_copied():
    frame, preprocessor = noise(1920, 1080), foveal.Preprocessor(preset="yolox")
    out = preprocessor(frame, "bgr")
    tracemalloc.start()
    preprocessor(frame[:, :1900], "bgr", out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000


def test_threads_share_a_pipeline_and_a_preprocessor(pipeline):
    images = sorted((EXAMPLE / "images").iterdir()) * 4
    preprocessor = foveal.Preprocessor(RECIPE)

    def both(image):
        return pipeline(image).detections, preprocessor(image).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, images)) == list(map(both, images))


@pytest.mark.parametrize("name", ["pipeline", "preprocessor", "operator"])
def test_the_gil_is_released(pipeline, name):
    frame, preprocessor = noise(640, 480), foveal.Preprocessor(preset="timm")
    out = np.empty_like(frame)
    call = {
        "pipeline": lambda: pipeline(frame, "rgb"),
        "preprocessor": lambda: preprocessor(frame, "rgb"),
        "operator": lambda: foveal.ops.gaussian_blur(frame, 9, out=out),
    }[name]
    call()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()
    # With so long an interval, the other thread runs only when this one lets go by itself.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any(call() is not None and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_pickles_keep_their_keys_and_their_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    steps = [{"op": "warp", "matrix": [[1, 0, 2], [0, 1, 0]]}, {"op": "box-blur", "size": 3}]
    pipeline = foveal.Pipeline(
        "recipe.toml", score=0.6, steps=steps, labels=['a"\\\n', "ß", "c", "d"]
    )
    preprocessor = foveal.Preprocessor("recipe.toml", threads=2, mean=np.arange(3))
    monkeypatch.chdir(tmp_path)
    result = pipeline(IMAGE)
    assert pickle.loads(pickle.dumps(pipeline))(IMAGE).detections == result.detections != []
    assert copy.deepcopy(pipeline).labels == pipeline.labels
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(preprocessor))(IMAGE), preprocessor(IMAGE)
    )
    assert pickle.loads(pickle.dumps(result)).detections == result.detections


def test_a_saved_recipe_moves_with_its_folder(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "old")
    text = (
        RECIPE.read_text()
        + '\n[[fallback]]\nrun.provider = ["cpu", "./x.so"]\nrun.options."a.b" = 1\n'
    )
    (tmp_path / "old" / "recipe.toml").write_text(text)
    recipe = (
        foveal.Recipe.load(tmp_path / "old" / "recipe.toml").set("decode.iou", 0.1).set("iou", 0.6)
    )
    recipe.save(tmp_path / "old" / "saved.toml")
    saved = (tmp_path / "old").rename(tmp_path / "new") / "saved.toml"
    keys = tomllib.loads(saved.read_text())
    assert (keys["model"]["path"], keys["decode"]["iou"]) == ("model.onnx", 0.6)
    assert keys["fallback"] == tomllib.loads(text)["fallback"]
    assert foveal.Pipeline(saved)(IMAGE).detections


def test_results_show_themselves(pipeline, tmp_path):
    result = pipeline(cv2.imread(IMAGE), format="bgr")
    assert f"'{result.labels[0]}', score={result.scores[0]:.3f}" in repr(result)
    assert "onnxruntime on cpu" in repr(result)
    shutil.copy(IMAGE, tmp_path / "a.jpg")
    foveal.write_image(tmp_path / "a.png", foveal.read_image(IMAGE), "rgb")
    results(RECIPE, tmp_path / "a.png", "--draw", tmp_path / "drawn")
    expected = np.asarray(Image.open(tmp_path / "drawn" / "a.png"))
    np.testing.assert_array_equal(Image.open(io.BytesIO(result._repr_png_())), expected)
    restored = pickle.loads(pickle.dumps(result))
    assert restored._repr_png_() is None
    np.testing.assert_array_equal(restored.draw(IMAGE), expected)
    assert Image.open(io.BytesIO(pipeline(noise(2560, 100), "rgb")._repr_png_())).size == (1280, 50)


def test_masks_classes_and_raw_outputs(tmp_path):
    scores = np.zeros((1, 3, 2, 2), np.float32)
    scores[0, 2, :, 1] = 1
    model = constant_model(tmp_path, side=8, scores=scores)
    image = noise(8, 4)
    masked = foveal.Pipeline(
        model, preset="tflite", type="segment", activation="softmax", upsample="nearest"
    )(image, "rgb")
    assert masked.mask.tolist() == [[0] * 4 + [2] * 4] * 4
    assert {one.class_id: one.pixels for one in masked.segments} == {0: 16, 2: 16}
    assert (masked.draw() != image).any()
    raw = foveal.Pipeline(model, preset="tflite", decode={"type": "raw"})(image, "rgb")
    np.testing.assert_array_equal(raw.outputs["scores"], scores)
    assert raw.boxes.shape == (0, 4)
    model = constant_model(tmp_path, side=8, scores=np.float32([[0.25, 0.75]]))
    classified = foveal.Pipeline(model, preset="tflite", labels=["ok", "ng"])(image, "rgb")
    assert (classified.labels, classified.scores.tolist()) == (["ng", "ok"], [0.75, 0.25])


@pytest.mark.parametrize(
    ("call", "kinds", "words"),
    [
        (lambda p: p(noise(8, 8)), [foveal.ArgumentError, ValueError], 'format="bgr"'),
        (lambda p: p(noise(8, 8), "gray"), [ValueError], r"\(height, width\) for gray"),
        (lambda p: p(noise(8, 8).astype("f4"), "rgb"), [ValueError], "8-bit"),
        (lambda p: p(noise(8, 8).astype("i8"), "rgb"), [TypeError], "not int64"),
        (lambda p: p("a\0b"), [ValueError], "is no path"),
        (lambda p: p(IMAGE.read_bytes(), "rgb"), [ValueError], "take no format"),
        (lambda _: foveal.Pipeline(RECIPE, device="cpu:7"), [ValueError], "cpu:7"),
        (lambda p: p(None), [TypeError], "a path, a file's bytes, a Pillow image or an array"),
        (lambda p: p(Image.open(IMAGE), "bgr"), [ValueError], "has its own"),
        (lambda p: p(b"\0" * 10, "nv12:4x4"), [ValueError], "10 bytes"),
        (lambda p: p("absent.jpg"), [foveal.ImageError, FileNotFoundError], "absent.jpg"),
        (lambda p: p(IMAGE.read_bytes()[:3000]), [foveal.ImageError, OSError], "cut off"),
        (
            lambda p: p(Image.open(io.BytesIO(IMAGE.read_bytes()[:3000]))),
            [foveal.ImageError],
            "trunc",
        ),
        (lambda p: p(IMAGE).draw(noise(8, 8), "rgb"), [ValueError], "not 8x8"),
        (
            lambda _: foveal.Pipeline("absent.onnx"),
            [foveal.ModelError, FileNotFoundError],
            "absent",
        ),
        (
            lambda _: foveal.Pipeline("absent.toml"),
            [foveal.RecipeError, FileNotFoundError],
            "absent",
        ),
        (lambda _: foveal.Pipeline(RECIPE, scroe=1), [foveal.RecipeError], "decode.score"),
        (lambda _: foveal.Pipeline(RECIPE, score=30), [ValueError], "from 0 to 1, not 30"),
        (lambda _: foveal.Pipeline(RECIPE, score=object()), [TypeError], "score must be"),
        (lambda _: foveal.Pipeline(RECIPE, layout="v8"), [ValueError], "decode={'layout'"),
        (
            lambda _: foveal.Pipeline(RECIPE, device="npu"),
            [foveal.BackendError, RuntimeError],
            "npu",
        ),
        (lambda _: foveal.Pipeline(3), [TypeError], "a path or a Recipe"),
        (
            lambda _: foveal.Preprocessor(preset="yolox")(IMAGE, out=np.zeros((1, 3, 4, 4), "f4")),
            [ValueError],
            r"\(1, 3, 416, 416\), not \(1, 3, 4, 4\)",
        ),
    ],
)
def test_errors_are_the_fitting_exceptions(pipeline, call, kinds, words):
    with pytest.raises(kinds[0], match=words) as caught:
        call(pipeline)
    restored = pickle.loads(pickle.dumps(caught.value))
    assert all(isinstance(restored, kind) for kind in kinds)
    assert pipeline(IMAGE).detections


def test_a_fallback_is_a_warning_at_the_callers_line(tmp_path):
    recipe = foveal.Recipe.parse("run.device = 'npu'\n[[fallback]]\nrun.device = 'cpu'")
    with pytest.warns(foveal.FovealWarning, match="turning to fallback 1") as caught:
        pipeline = foveal.Pipeline(
            recipe, path=echo_model(tmp_path, [1, 3, 8, 8]), preset="tflite", type="raw"
        )
    assert caught[0].filename == __file__
    assert pipeline(IMAGE).device == "cpu"


def test_opencl_is_where_the_preprocessing_runs():
    assert str(foveal.Recipe(device="opencl:1")) == str(
        foveal.Recipe(preprocess={"device": "opencl:1"})
    )
    assert "[run]" in str(foveal.Recipe(device="cuda"))


def test_importing_needs_only_numpy():
    script = (
        "import sys; before = set(sys.modules); import foveal;"
        "added = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(*added - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert sorted(imported) == ["foveal", "numpy"]


def test_the_tools_return_their_commands_json():
    assert foveal.inspect(RECIPE, threads=1) == harness.foveal("inspect", RECIPE, "--json").lines[0]
    [runtime] = [one for one in foveal.doctor()["libraries"] if one["name"] == "onnxruntime"]
    assert runtime["state"] == "works"


@needs_data
def test_a_quantised_output_comes_with_its_scale():
    model = DATA / "models/tflite/mobilenet_v1_0.25_224_quant.tflite"
    result = foveal.Pipeline(model, preset="tflite", type="raw")(IMAGE)
    assert list(result.quantization.values()) == [(1 / 256, 0)]
    [printed] = results(model, IMAGE, "--preset", "tflite", "--set=decode.type=raw")[0]["outputs"]
    assert (printed["scale"], printed["zero_point"]) == (1 / 256, 0)


def test_a_forked_child_runs_and_drops_an_inherited_pipeline():
    script = f"""
import os, sys, foveal
used, unused = (foveal.Pipeline({str(RECIPE)!r}, threads=3) for _ in "ab")
expected = used({str(IMAGE)!r}).detections
if os.fork() == 0:
    sys.exit(used({str(IMAGE)!r}).detections != expected)
sys.exit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize("suffix", [".pgm", ".png", ".tif"])
def test_a_16_bit_pillow_image_gives_what_its_file_gives(tmp_path, suffix):
    path = (tmp_path / "deep").with_suffix(suffix)
    cv2.imwrite(path, noise(9, 7, 2).view(np.uint16))
    plain = foveal.Preprocessor(preset="raw")
    np.testing.assert_array_equal(plain(Image.open(path)), plain(path))


def test_a_geometry_pickles():
    preprocessor = foveal.Preprocessor(preset="yolox", rotate=90)
    [geometry] = preprocessor.regions(noise(90, 50), [[5, 6, 70, 40]], "rgb")[1]
    restored = pickle.loads(pickle.dumps(geometry))
    assert repr(restored) == repr(geometry)
    np.testing.assert_array_equal(
        restored.to_frame([[1, 2, 30, 40]]), geometry.to_frame([[1, 2, 30, 40]])
    )


def test_each_shortcut_is_a_key():
    listed = {line.split()[0] for line in harness.foveal("keys").out.splitlines() if line.strip()}
    assert set(SHORTCUTS.values()) <= listed
    assert SHORTCUTS["iou"] == "decode.iou"
