"""The bring-up tools from Python. Their commands' tests have the details."""

import _thread
import signal
import threading

import numpy as np
import pytest
from PIL import Image

import foveal
from harness import EXAMPLE
from harness import foveal as command

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
IMAGE = IMAGES / "part-1.jpg"


def test_match_takes_files_and_arrays(tmp_path):
    picture = Image.open(IMAGE)
    tensor = np.float32(picture.resize((96, 64), Image.BICUBIC)).transpose(2, 0, 1) / 255
    np.save(tmp_path / "t.npy", tensor)
    found = foveal.match(IMAGE, tmp_path / "t.npy")
    assert found == command("match", IMAGE, tmp_path / "t.npy", "--json").lines[0]
    assert foveal.match(picture, tensor) == found
    foveal.match(
        np.array(picture)[..., ::-1].copy(), tensor, format="bgr", output=tmp_path / "r.toml"
    )
    np.testing.assert_array_equal(foveal.Preprocessor(tmp_path / "r.toml")(IMAGE)[0], tensor)

    line = tmp_path / "line.toml"
    line.write_text('model.path = "parts.onnx"')
    command("match", IMAGE, tmp_path / "t.npy", "-o", line).assert_refused(2, "parts.onnx")
    for recipe in (None, line):
        with pytest.raises(foveal.ArgumentError, match="would overwrite"):
            foveal.match(IMAGE, tensor, recipe=recipe, output=line)
    assert line.read_text() == 'model.path = "parts.onnx"'


def test_compare_takes_arrays_recipes_and_dumps(tmp_path):
    a = np.arange(1, 13, dtype=np.float32)
    assert foveal.compare(a, a + 0.001)["pass"]
    assert not foveal.compare(a, a + 0.001, max_abs=1e-4)["pass"]
    with pytest.warns(foveal.FovealWarning, match="fuses"):
        index = foveal.dump(RECIPE, IMAGE, tmp_path / "dump", types="Conv")
    assert len(index["images"][0]["tensors"]) == 1 + 17 + 1
    assert foveal.compare(tmp_path / "dump", RECIPE)["pass"]
    assert not foveal.compare(RECIPE, foveal.Recipe(RECIPE, channels="bgr"), [IMAGE])["pass"]
    with pytest.raises(foveal.ArgumentError, match="another tensor"):
        foveal.compare(a, RECIPE)
    with pytest.raises(TypeError, match="min_cosine"):
        foveal.compare(a, a, cosine=1)


def test_evaluate():
    assert foveal.evaluate(RECIPE, EXAMPLE) == command("eval", RECIPE, EXAMPLE, "--json").lines[0]
    assert not foveal.evaluate(RECIPE, EXAMPLE, min=0.999)["pass"]


def test_profile_tune_and_check(tmp_path):
    report = foveal.profile(RECIPE, [IMAGE], frames=3, budget=0.001, threads=1)
    assert (report["frames"], report["threads"], report["pass"]) == (3, 1, False)
    tuned = foveal.tune(RECIPE, IMAGE, tmp_path / "t.toml", goal="latency", seconds=0.01)
    assert str(foveal.Recipe.parse(tuned["recipe"])) == str(foveal.Recipe(tmp_path / "t.toml"))
    flags = {"reference": EXAMPLE / "model.onnx", "frames": 2, "report": tmp_path / "r.html"}
    assert foveal.check(tmp_path / "t.toml", IMAGES, **flags)["pass"]
    assert "PASS: t.toml" in (tmp_path / "r.html").read_text()


def test_ctrl_c_ends_a_tool(tmp_path):
    # A shell starts a background job with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, _thread.interrupt_main).start()
            foveal.profile(RECIPE, IMAGES, seconds=60, trace=tmp_path / "at-its-end.json")
    finally:
        signal.signal(signal.SIGINT, before)
    assert not (tmp_path / "at-its-end.json").exists()
