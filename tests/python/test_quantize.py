"""`foveal quantize` and `foveal.quantize`, judged by ONNX's checker and by what the models do."""

import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import foveal
from foveal._quantize import float_model
from harness import DATA, EXAMPLE, Done, needs_data, save_model, save_noise, tensor_info
from harness import foveal as command
from outliers import chain_with_an_outlier
from providers import needs_openvino

RECIPE = EXAMPLE / "recipe.toml"
IMAGES = EXAMPLE / "images"
ANY_SPEED = "--allow-slower"
RAW = {"preprocess": {"fit": "stretch", "divisor": 255}, "decode": {"type": "raw"}}


def quantize_command(*args):
    """Without the native command in front, which in a checkout would first run the build."""
    words = [sys.executable, "-m", "foveal", "quantize", *args]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    return Done(done.returncode, done.stdout, done.stderr)


def checked(path):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    return model


def in_int8(model):
    """The names of the convolutions whose weights are quantised."""
    restored = {n.output[0] for n in model.graph.node if n.op_type == "DequantizeLinear"}
    return [n.name for n in model.graph.node if n.op_type == "Conv" and n.input[1] in restored]


def weights_of(model):
    return {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}


def mean_ap(recipe):
    return command("eval", recipe, EXAMPLE, "--json").lines[0]["map"]


def random_weights(**shapes):
    rng = np.random.default_rng(0)
    return [
        numpy_helper.from_array(rng.normal(0, 0.3, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]


def node(kind, inputs, output, **attributes):
    return helper.make_node(kind, inputs, [output], **attributes)


def small_model(folder, batch=1, **saving):
    """Two layers with SiLU between them, and then YOLOv8's softmax and fixed convolution."""
    nodes = [
        node("Conv", ["image", "w1"], "first"),
        node("Sigmoid", ["first"], "gate"),
        node("Mul", ["first", "gate"], "silu"),
        node("Conv", ["silu", "w2"], "second"),
        node("Conv", ["second", "w3"], "last"),
        node("Softmax", ["last"], "bins", axis=1),
        node("Conv", ["bins", "w4"], "distance"),
    ]
    weights = random_weights(w1=(32, 3, 3, 3), w2=(8, 32, 3, 3), w3=(4, 8, 1, 1), w4=(1, 4, 1, 1))
    image = tensor_info("image", np.float32, [batch, 3, 32, 32])
    distance = tensor_info("distance", np.float32, [batch, 1, 28, 28])
    return save_model(folder / "small.onnx", nodes, [image], [distance], weights, **saving)


@pytest.fixture
def images(tmp_path):
    for seed in range(3):
        save_noise(tmp_path / "images" / f"{seed}.png", seed=seed)
    return tmp_path / "images"


def test_the_example_in_int8_keeps_its_accuracy(tmp_path):
    output = tmp_path / "new" / "parts.onnx"
    done = command("quantize", RECIPE, IMAGES, "-o", output, "--set", "decode.score=0.5", ANY_SPEED)
    assert done.status == 0, done.out + done.err
    for words in ["minmax over 4 images", "on 2 of 2 images", "13 of 17 convolutions", " ms from "]:
        assert words in done.out
    assert sorted(path.name for path in output.parent.iterdir()) == ["parts.onnx", "parts.toml"]
    assert output.stat().st_size < 0.4 * (EXAMPLE / "model.onnx").stat().st_size
    assert "score = 0.5" in output.with_suffix(".toml").read_text()
    model = checked(output)
    # All 17 but the narrow first, and the last of each of the three scales.
    assert len(in_int8(model)) == 13
    assert "scratch" in {each.key: each.value for each in model.metadata_props}["names"]
    assert mean_ap(output.with_suffix(".toml")) > mean_ap(RECIPE) - 0.05


def test_a_quantised_head_fails_the_comparison(tmp_path):
    flags = ["--head=none", "--max-loss=1", "--symmetric", "--json"]
    done = quantize_command(RECIPE, IMAGES, "-o", tmp_path / "q.onnx", *flags)
    assert done.status == 1, done.err
    assert (done.lines[0]["pass"], done.lines[0]["kept"]) == (False, [])
    assert len(in_int8(checked(tmp_path / "q.onnx"))) == 17
    assert 'coordinates = "pixels"' in (tmp_path / "q.toml").read_text()
    with pytest.raises(foveal.ModelError, match="too coarse"):
        foveal.Pipeline(tmp_path / "q.toml")


def test_f16_halves_the_weights_and_does_not_round_the_head(tmp_path):
    done = foveal.quantize(RECIPE, IMAGES / "part-1.jpg", tmp_path / "half.onnx", to="f16")
    assert done.agrees
    assert done.bytes < 0.6 * done.float_bytes
    graph = checked(done.model).graph
    head = {name for n in graph.node if n.name in done.kept for name in n.output}
    assert "output0" in head
    assert not [n for n in graph.node if n.op_type == "Cast" and n.input[0] in head]


@pytest.mark.parametrize(
    ("options", "converted"),
    [
        ({}, ["first", "second"]),
        ({"head": "decoding"}, ["first", "second", "last"]),
        ({"head": "none"}, ["first", "second", "last", "distance"]),
        ({"keep_first": 1}, ["second"]),
        ({"keep": "sec*"}, ["first"]),
    ],
)
def test_layers_stay_in_float_as_asked(tmp_path, images, options, converted):
    options = options | {"max_loss": 1}
    done = foveal.quantize(small_model(tmp_path), images, tmp_path / "q.onnx", **options, **RAW)
    assert in_int8(checked(done.model)) == converted
    assert ({"gate", "silu"} <= set(done.kept)) == ("first" not in converted)


@pytest.mark.parametrize(
    ("options", "largest"),
    [
        ({}, 250),
        ({"calibration": "average"}, (100 + 100 + 250) / 3),
        ({"calibration": "percentile", "percentile": 99}, 100),
        ({"limit": 2}, 100),
    ],
)
def test_ranges_come_from_the_recipe_s_preprocessing(tmp_path, options, largest):
    pixels = np.full((3, 32, 32), 100, np.uint8)
    pixels[1, 0, 0] = 250
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    model = small_model(tmp_path, batch=2, save_as_external_data=True)
    with pytest.warns(foveal.FovealWarning, match="batch"):
        asked = {"std": 0.5, "compare_on": tmp_path, "max_loss": 1, **options, **RAW}
        done = foveal.quantize(model, tmp_path, tmp_path / "q.onnx", **asked)
    scale = weights_of(checked(done.model))["image_scale"]
    assert scale * 255 == pytest.approx(largest / 255 / 0.5, rel=0.002)


@pytest.mark.parametrize(
    ("options", "scales"),
    [({}, 32), ({"weight_bits": 8, "per_tensor": True, "symmetric": True}, 1)],
)
def test_the_form_of_the_weights_follows_the_options(tmp_path, images, options, scales):
    options = options | {"max_loss": 1}
    done = foveal.quantize(small_model(tmp_path), images, tmp_path / "q.onnx", **options, **RAW)
    weights = weights_of(checked(done.model))
    assert weights["w1_scale"].size == scales
    # What x86 without VNNI would add up in 16 bits, at worst.
    rows = np.sort(weights["w1_quantized"].reshape(32, -1).astype(int))
    pairs = np.maximum(rows[:, -2:].sum(1), -rows[:, :2].sum(1))
    assert (
        pairs.max() > 128 if options.get("weight_bits") == 8 else set(pairs) <= {125, 126, 127, 128}
    )
    assert weights["image_zero_point"].dtype == (np.int8 if "symmetric" in options else np.uint8)
    assert (weights["first_zero_point"] == 0) == ("symmetric" in options)


@pytest.mark.parametrize("mode", ["linear", "nearest"])
def test_an_old_model_with_weights_as_inputs_keeps_its_function(tmp_path, images, mode):
    nodes = [
        node("Conv", ["image", "w1"], "first"),
        node("Upsample", ["first", "scales"], "large", mode=mode),
        node("Conv", ["large", "w2"], "out"),
    ]
    weights = random_weights(w1=(4, 3, 3, 3), w2=(4, 4, 1, 1))
    weights.append(numpy_helper.from_array(np.float32([1, 1, 3, 3]), "scales"))
    inputs = [tensor_info("image", np.float32, [1, 3, 8, 8])]
    inputs += [tensor_info(weight.name, np.float32, weight.dims) for weight in weights]
    graph = helper.make_graph(
        nodes, "old", inputs, [tensor_info("out", np.float32, [1, 4, 18, 18])], weights
    )
    old = helper.make_model(graph, ir_version=3, opset_imports=[helper.make_opsetid("", 9)])
    onnx.save(old, tmp_path / "old.onnx")

    feed = {"image": np.random.default_rng(0).random((1, 3, 8, 8), np.float32)}
    before, after = (
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0]
        for model in (old, float_model.prepare(onnx.load(tmp_path / "old.onnx"), tmp_path))
    )
    np.testing.assert_allclose(after, before, atol=1e-5)
    done = foveal.quantize(tmp_path / "old.onnx", images, tmp_path / "q.onnx", **RAW)
    assert done.agrees
    assert in_int8(checked(done.model)) == ["out"]


def test_the_search_keeps_the_layers_that_int8_harms_and_no_others(tmp_path, images):
    arguments = chain_with_an_outlier(tmp_path, "Abs"), images, tmp_path / "q.onnx"
    unaided = foveal.quantize(*arguments, max_loss=1, head="decoding", **RAW)
    assert unaided.comparison["loss"] > 0.5 and not unaided.agrees
    steps = []
    done = foveal.quantize(*arguments, head="decoding", progress=lambda *s: steps.append(s), **RAW)
    assert sorted(done.sensitive) == ["depthwise", "second"]
    assert done.agrees and done.comparison["loss"] < 0.04 and not done.is_cut_short
    assert in_int8(checked(done.model)) == ["first", "fourth", "last"]
    assert len(steps) > 5 and all(0 <= part <= whole for part, whole in steps)


def test_a_search_with_no_time_says_so_and_fails(tmp_path, images):
    model = chain_with_an_outlier(tmp_path, "Abs")
    done = foveal.quantize(model, images, tmp_path / "q.onnx", seconds=1e-6, **RAW)
    assert done.is_cut_short and not done.agrees
    assert "raise --seconds" in str(done) and "--max-loss is 0.04" in str(done)


def test_channels_around_a_depthwise_layer_are_equalised(tmp_path, images):
    model = chain_with_an_outlier(tmp_path, "Relu")
    even, uneven = (
        foveal.quantize(model, images, tmp_path / "q.onnx", max_loss=1, per_tensor=flag, **RAW)
        for flag in (False, True)
    )
    assert even.comparison["loss"] < 0.04 and uneven.comparison["loss"] > 0.1


def test_the_runtime_does_not_round_a_kept_layer_between_two_in_int8(tmp_path):
    done = foveal.quantize(
        RECIPE, IMAGES, tmp_path / "q.onnx", keep="/stages.0/stages.0.0/*", max_loss=1
    )
    assert done.speed.int8_convolutions == len(in_int8(checked(done.model))) == 12


def test_layers_that_are_kept_are_not_equalised(tmp_path, images):
    model = chain_with_an_outlier(tmp_path, "Relu")
    done = foveal.quantize(
        model, images, tmp_path / "q.onnx", keep=["second", "depthwise", "fourth"], **RAW
    )
    for name in ("w2", "w3"):
        before, after = (weights_of(onnx.load(path))[name] for path in (model, done.model))
        np.testing.assert_allclose(after, before, rtol=1e-6)


def test_operators_that_meet_a_nan_stay_in_float(tmp_path, images):
    nodes = [
        node("Conv", ["image", "w1"], "first"),
        node("Relu", ["first"], "active"),
        node("Div", ["active", "active"], "ratio"),
        node("IsNaN", ["ratio"], "is_nan"),
        node("Where", ["is_nan", "first", "ratio"], "mended"),
        node("Conv", ["mended", "w2"], "out"),
    ]
    ends = [[tensor_info(name, np.float32, [1, 3, 8, 8])] for name in ("image", "out")]
    weights = random_weights(w1=(32, 3, 1, 1), w2=(3, 32, 1, 1))
    model = save_model(tmp_path / "m.onnx", nodes, *ends, weights)
    done = foveal.quantize(model, images, tmp_path / "q.onnx", head="none", max_loss=1, **RAW)
    assert done.kept == ["ratio", "is_nan", "mended"]


@pytest.mark.parametrize("has_bias", [False, True])
def test_small_weights_do_not_vanish_in_rounding(tmp_path, images, has_bias):
    """Each alone rounds to 0. In a grey image, the channels can stand in for each other."""
    kernel = np.full((32, 3, 7, 7), 0.0035, np.float32)
    kernel[:, 0, 0, 0] = 1
    values = {"w": kernel} | ({"b": np.zeros(32, np.float32)} if has_bias else {})
    for path in [] if has_bias else images.iterdir():
        Image.open(path).convert("L").save(path)
    ends = (
        [tensor_info("image", np.float32, [1, 3, 32, 32])],
        [tensor_info("out", np.float32, [1, 32, 26, 26])],
    )
    weights = [numpy_helper.from_array(array, name) for name, array in values.items()]
    model = save_model(
        tmp_path / "m.onnx", [node("Conv", ["image", *values], "out")], *ends, weights
    )
    ours, plain = (
        foveal.quantize(model, images, tmp_path / "q.onnx", head="none", per_tensor=flag, **RAW)
        for flag in (False, True)
    )
    assert ours.comparison["loss"] < 0.15 and plain.comparison["loss"] == pytest.approx(
        1 / 3, abs=0.01
    )


@pytest.mark.parametrize("backend", ["onnxruntime", pytest.param("openvino", marks=needs_openvino)])
def test_the_runtime_really_runs_them_in_int8_and_judges_by_other_images(tmp_path, backend):
    done = foveal.quantize(RECIPE, IMAGES, tmp_path / "q.onnx", backend=backend)
    assert done.agrees and done.speed.backend == backend
    assert done.speed.int8_convolutions == len(in_int8(checked(done.model))) >= 13
    assert done.calibrated_on + len(done.comparison["images"]) == len(list(IMAGES.iterdir()))

    slow = replace(done, speed=replace(done.speed, int8_ms=done.speed.float_ms))
    assert slow.agrees and not slow.passes and "no faster" in str(slow)
    assert replace(slow, plan=replace(slow.plan, allow_slower=True)).passes


@needs_data
def test_ultraface_in_int8_finds_the_face(tmp_path):
    recipe = EXAMPLE.parent / "recipes" / "ultraface.toml"
    model = DATA / "models/onnx/ultraface_RFB_320.onnx"
    portrait = DATA / "photos/astronaut.png"
    done = foveal.quantize(
        recipe, DATA / "coco/images", tmp_path / "q.onnx", compare_on=portrait, path=model
    )
    assert done.agrees, done
    assert len(foveal.Pipeline(done.recipe)(portrait).detections) == 1


def test_a_failure_or_a_refusal_changes_no_file(tmp_path, images):
    for name in ("model.onnx", "recipe.toml", "labels.txt"):
        shutil.copy(EXAMPLE / name, tmp_path)
    recipe, output = tmp_path / "recipe.toml", tmp_path / "q.onnx"
    for _ in range(2):
        foveal.quantize(recipe, images / "0.png", output, to="f16")
    (images / "cut.png").write_bytes((images / "0.png").read_bytes()[:99])
    foveal.bake(recipe, output=tmp_path / "baked.onnx", normalize_only=True)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}

    for arguments, options, error, words in [
        ((recipe, images, output), {}, foveal.ImageError, "cut.png"),
        ((recipe, images, tmp_path / "model.onnx"), {}, foveal.ArgumentError, "model itself"),
        ((recipe, images, tmp_path / "recipe.onnx"), {}, foveal.ArgumentError, "not the recipe"),
        ((recipe, images, tmp_path), {}, foveal.ArgumentError, "ends in .onnx"),
        ((recipe, tmp_path / "none", output), {}, FileNotFoundError, "none"),
        ((recipe, images, output), {"keep": "conv9"}, foveal.ArgumentError, "matches no"),
        ((recipe, images, output), {"max_loss": 4}, foveal.ArgumentError, "at most 1"),
        ((recipe, images, output), {"seconds": 0}, foveal.ArgumentError, "above 0"),
        ((recipe, images, output), {"to": "int4"}, foveal.ArgumentError, "int8, f16"),
        ((recipe, images, output), {"to": "f16", "limit": 5}, foveal.ArgumentError, "for int8"),
        ((tmp_path / "q.toml", images, tmp_path / "r.onnx"), {}, foveal.ModelError, "already"),
        ((tmp_path / "baked.toml", images, tmp_path / "r.onnx"), {}, foveal.ModelError, "is baked"),
    ]:
        with pytest.raises(error, match=words):
            foveal.quantize(*arguments, **options)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_command_reports_an_error_as_the_others_do(tmp_path):
    done = quantize_command(EXAMPLE / "model.onnx", IMAGES, "-o", tmp_path / "q.onnx", "--json")
    done.assert_refused(2, "--preset")
    assert done.lines[0]["error"]["code"] == "bad-recipe"


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "foveal._quantize.quantizer", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(foveal.BackendError, match=r"foveal\[quantize\]"):
        foveal.quantize(RECIPE, IMAGES, tmp_path / "q.onnx")


@pytest.mark.parametrize(
    ("module", "words"),
    [(None, "`pip install onnxruntime`"), (SimpleNamespace(__version__="1.21.1"), "the 1.21.1")],
)
def test_so_is_a_missing_or_old_onnxruntime(tmp_path, monkeypatch, module, words):
    monkeypatch.setitem(sys.modules, "onnxruntime", module)
    with pytest.raises(foveal.BackendError, match=f"1.22 or later: .*{words}"):
        foveal.quantize(RECIPE, IMAGES, tmp_path / "q.onnx")
