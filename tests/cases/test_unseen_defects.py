"""int8 clips what its calibration never saw, so good parts alone must not make a model pass."""

import shutil
import sys

import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import foveal
import npus
from harness import foveal as command
from harness import save_model, tensor_info


@pytest.fixture
def line(tmp_path):
    """A classifier that calls a part bad if one pixel is bright, and twelve dark parts."""
    nodes = [
        helper.make_node("Conv", ["image", "w"], ["seen"]),
        helper.make_node("GlobalMaxPool", ["seen"], ["most"]),
        helper.make_node("Conv", ["most", "w2", "b"], ["logits"]),
        helper.make_node("Flatten", ["logits"], ["flat"]),
        helper.make_node("Softmax", ["flat"], ["scores"]),
    ]
    values = {"w": np.full((32, 3, 1, 1), 1 / 3), "b": [10, 0]}
    values["w2"] = np.repeat([0, 20 / 32], 32).reshape(2, 32, 1, 1)
    weights = [numpy_helper.from_array(np.float32(one), name) for name, one in values.items()]
    ends = (
        [tensor_info("image", np.float32, [1, 3, 16, 16])],
        [tensor_info("scores", np.float32, [1, 2])],
    )
    save_model(tmp_path / "m.onnx", nodes, *ends, weights)
    (tmp_path / "line.toml").write_text(
        'model = { path = "m.onnx", labels = ["good", "bad"] }\ndecode.type = "classify"\n'
        'preprocess = { fit = "stretch", divisor = 255 }\nverdict.accept = ["good"]\n'
    )
    (tmp_path / "parts").mkdir()
    pixels = np.random.default_rng(0).integers(0, 50, (12, 16, 16, 3), np.uint8)
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / "parts" / f"{number:02}.png")
    pixels[0, 5, 5] = 255
    Image.fromarray(pixels[0]).save(tmp_path / "bad.png")
    return tmp_path


def is_ok(recipe, folder):
    return foveal.Pipeline(recipe)(folder / "bad.png").verdict.ok


def test_quantize_fails_on_good_parts_alone(line):
    arguments = line / "line.toml", line / "parts", line / "q.onnx"
    done = foveal.quantize(*arguments)
    assert is_ok(done.recipe, line) and not is_ok(line / "line.toml", line)
    assert done.comparison["pass"] and not done.agrees
    assert "shows 'bad' or an NG part" in done.reasons[0]
    assert foveal.quantize(*arguments, allow_unseen=True).agrees
    assert foveal.quantize(*arguments, **{"verdict.enabled": False}).unseen == ["'bad'"]


@pytest.mark.parametrize("name", ["00a.png", "03a.png", "99.png"])
def test_the_one_bad_part_is_calibrated_on_wherever_it_lies(line, name):
    shutil.copy(line / "bad.png", line / "parts" / name)
    done = foveal.quantize(line / "line.toml", line / "parts", line / "q.onnx", limit=2)
    assert done.agrees and not is_ok(done.recipe, line)


def test_tune_keeps_the_float_model(line):
    flags = ["-o", line / "tuned.toml", "--threads=1", "--seconds=12", "--json"]
    env = {"FOVEAL_PYTHON": sys.executable}
    [report] = command("tune", line / "line.toml", line / "parts", *flags, env=env).lines
    [trial] = [trial for trial in report["trials"] if "model.path" in trial["keys"]]
    assert trial["verdict"] == "rejected" and "an NG part" in trial["reason"]
    assert not is_ok(line / "tuned.toml", line)


def test_convert_fails(line, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(line / "data"))
    npus.install_rknn_stand_in(line / "data" / "foveal" / "rknn", monkeypatch)
    asked = {"target": "rk3588", "calibrate": line / "parts"}
    done = foveal.convert(line / "line.toml", line / "m.rknn", **asked)
    assert done.comparison["pass"] and not done.agrees and "an NG part" in str(done)
    assert foveal.convert(line / "line.toml", line / "m.rknn", allow_unseen=True, **asked).agrees
