"""Recipes: where values come from, and what a wrong one says."""

import json
import re

import numpy as np
import pytest

from harness import EXAMPLE, ROOT, echo_model, foveal, results, save_noise

IMAGE = EXAMPLE / "images" / "part-1.jpg"


def run_recipe(folder, text, *args):
    (folder / "line3.toml").write_text(text)
    return foveal("run", folder / "line3.toml", IMAGE, *args)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[decode]\nscroe = 0.3", ["line3.toml:2", "decode.scroe", "decode.score"]),
        ("[decode]\n\nmean = 1", ["line3.toml:3", "did you mean preprocess.mean"]),
        ("[preproces]\nfit = 'crop'", ["line3.toml:2", "preprocess.fit"]),
        ("[decode]\nscore = 30", ["line3.toml:2", "decode.score", "from 0 to 1", "30"]),
        ("decode.score = '0,3'", ["line3.toml:1", "a number", "0,3"]),
        ("preprocess.resize = 'bilinear'", ["pillow-bilinear", "opencv-linear"]),
        ("preprocess.std = [1, 0, 1]", ["preprocess.std", "above 0"]),
        ("preprocess.mean = [1, 2]", ["preprocess.mean", "[1, 2]"]),
        ("preprocess.mean = nan", ["preprocess.mean"]),
        ("preprocess.size = [0, 9]", ["preprocess.size", "[width, height]"]),
        ("preprocess.size = []", ["preprocess.size"]),
        ("preset = 'yolo'", ["line3.toml:1", "yolox"]),
        ("run.device = 'tpu'", ["run.device", "npu"]),
        ("version = 2\nalpha = 1", ["version", "must be 1"]),
        ("\nmodel.path = “a.onnx”", ["line3.toml:2", "TOML", "model.path"]),
        ("[[fallback]]\nrun.devise = 'cpu'", ["line3.toml:2", "run.device"]),
        ("[verdict]\nscore = 1", ["line3.toml:2", "min_score"]),
        ("preset = 'yolox'", ["model.path"]),
    ],
)
def test_a_wrong_recipe_names_the_file_the_line_and_the_key(tmp_path, text, words):
    run_recipe(tmp_path, text).assert_refused(2, *words)


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("size = [416, 400]", "f32 [1,3,400,416]"),
        ("layout = 'nhwc'", "f32 [1,320,320,3]"),
        ("channels = 'gray'", "f32 [1,1,320,320]"),
        ("dtype = 'u8'", "u8 [1,3,320,320]"),
    ],
)
def test_a_recipe_that_contradicts_its_model_names_both_shapes(tmp_path, line, shape):
    text = f"preset = 'ultralytics'\nmodel.path = '{EXAMPLE}/model.onnx'\npreprocess.{line}"
    run_recipe(tmp_path, text).assert_refused(2, "line3.toml:3", shape, "f32 [1,3,320,320]")


def test_a_bare_model_lists_the_presets():
    done = foveal("run", EXAMPLE / "model.onnx", IMAGE)
    done.assert_refused(2, "torchvision", "timm", "ultralytics-classify", "yolox", "tflite", "raw")


@pytest.mark.parametrize(
    ("shape", "flags", "asked"),
    [
        ([1, 3, 3, 3], ["--preset", "ultralytics"], "preprocess.layout"),
        ([1, 3, "h", "w"], ["--set", "preprocess.fit=stretch"], "preprocess.size"),
        ([1, 1, 8, 8], ["--preset", "torchvision"], "preprocess.mean"),
        ([1, 3, 8, 8], ["--set", "preprocess.divisor=255"], "decode.type"),
        ([1, 4, 8, 8], ["--preset", "ultralytics"], "[1,4,8,8]"),
        ([1, 77], ["--preset", "ultralytics"], "[1,77]"),
    ],
)
def test_what_cannot_be_known_is_asked_for(tmp_path, shape, flags, asked):
    foveal("run", echo_model(tmp_path, shape), IMAGE, *flags).assert_refused(2, asked)


def test_values_rise_from_preset_to_model_to_file_to_flags(tmp_path):
    def shape_and_padding(*flags):
        out = tmp_path / "t.npy"
        assert foveal("preprocess", IMAGE, "-o", out, *flags).status == 0
        return np.load(out).shape, round(float(np.load(out).flat[0]) * 255)

    model = echo_model(tmp_path, [1, 1, 96, 96])
    recipe = tmp_path / "r.toml"
    recipe.write_text("preset = 'ultralytics'\nmodel.path = 'echo.onnx'\npreprocess.pad = 7")
    assert shape_and_padding("--preset", "ultralytics") == ((1, 3, 640, 640), 114)
    assert shape_and_padding("--preset", "ultralytics", "--recipe", model) == ((1, 1, 96, 96), 114)
    assert shape_and_padding("--recipe", recipe) == ((1, 1, 96, 96), 7)
    assert shape_and_padding("--recipe", recipe, "--set", "preprocess.pad=9") == ((1, 1, 96, 96), 9)


@pytest.mark.parametrize("size", ["[48,32]", "48,32", "48x32", "[48.0, 32]"])
def test_a_size_may_be_typed_as_people_type_it(tmp_path, size):
    flags = ["--preset", "YOLOX", "--set", f"preprocess.size={size}", "--json"]
    assert foveal("preprocess", IMAGE, "-o", tmp_path / "t.npy", *flags).lines[0]["shape"] == [
        1,
        3,
        32,
        48,
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_recipe_saved_on_windows_gives_the_same_result(tmp_path, encoding):
    text = (EXAMPLE / "recipe.toml").read_text().replace('"labels.txt"', '["Größe", "b", "c", "d"]')
    (tmp_path / "r.toml").write_text(text, encoding, newline="\r\n")
    (tmp_path / "model.onnx").symlink_to(EXAMPLE / "model.onnx")
    [result] = results(tmp_path / "r.toml", IMAGE)
    assert [d["label"] for d in result["detections"]] == ["b", "d", "c", "Größe"]


def test_a_preset_is_only_its_keys(tmp_path):
    image = save_noise(tmp_path / "a.png", 301, 200)
    for preset in foveal("keys", "--json").lines[0]["presets"]:
        (tmp_path / "r.toml").write_text(preset["toml"])
        foveal("preprocess", image, "-o", tmp_path / "a.npy", "--preset", preset["name"])
        foveal("preprocess", image, "-o", tmp_path / "b.npy", "--recipe", tmp_path / "r.toml")
        np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), np.load(tmp_path / "b.npy"))


def test_the_manual_has_every_key_and_no_other():
    manual = (ROOT / "docs" / "reference" / "keys.md").read_text()
    documented = set(re.findall(r"^\| `([a-z_.]+)` \|", manual, re.MULTILINE))
    assert documented == {key["name"] for key in json.loads(foveal("keys", "--json").out)["keys"]}
