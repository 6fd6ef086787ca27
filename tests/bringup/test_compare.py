"""`foveal compare`, on faults that are planted with NumPy, ONNX and ONNX Runtime's quantiser."""

import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from onnxruntime.transformers.float16 import convert_float_to_float16
from PIL import Image

import tflite_models
from harness import (
    DATA,
    EXAMPLE,
    ROOT,
    constant_model,
    echo_model,
    foveal,
    needs_data,
    save_model,
    save_noise,
    tensor_info,
)

RECIPE = EXAMPLE / "recipe.toml"
IMAGES = EXAMPLE / "images"
PART = IMAGES / "part-1.jpg"
STAGE = "/stages.1/stages.1.0/stages.1.0."
CONV, RELU = STAGE + "0/Conv_output_0", STAGE + "2/Relu_output_0"
PLAIN = {"preprocess.divisor": 255}


def compare(*args, keys=None):
    done = foveal("compare", *args, "--json", "--threads=1", keys=keys)
    assert done.status in (0, 1), done.err
    assert done.lines[0]["pass"] == (done.status == 0)
    return done.lines[0]


def compare_arrays(folder, a, b, *flags):
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    done = foveal("compare", folder / "a.npy", folder / "b.npy", "--json", *flags)
    assert done.status == (0 if done.lines[0]["pass"] else 1)
    return done.lines[0]


def against_example(model, *args):
    return compare(RECIPE, RECIPE, *args, "--set-b", f"model.path={model}")


def causes(report):
    return [cause["cause"] for cause in report["causes"]]


def stage(report, kind):
    return next(one for one in report["stages"] if one["kind"] == kind)


def with_weights(source, target, layer, change):
    """Changes the weights of the convolution that writes `layer`."""
    model = onnx.load(source)
    node = next(node for node in model.graph.node if node.output[0] == layer)
    weights = next(one for one in model.graph.initializer if one.name == node.input[1])
    changed = np.ascontiguousarray(change(numpy_helper.to_array(weights)))
    weights.CopyFrom(numpy_helper.from_array(changed, weights.name))
    onnx.save(model, target)
    return target


def flipped(weights):
    return weights[:, :, ::-1, ::-1]


def in_f16(source, target):
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), target)
    return target


# Two tensors


def picture():
    """The planes of a smooth picture whose channels are alike, as a photograph's are."""
    rng = np.random.default_rng(0)
    layers = [Image.fromarray(rng.random((6, 8), np.float32)).resize((40, 30), 2) for _ in range(4)]
    return (0.8 * np.array(layers[0]) + 0.2 * np.array(layers[1:]))[None].astype(np.float32)


def test_the_figures_equal_numpys_and_each_limit_is_stated_and_adjustable(tmp_path):
    rng = np.random.default_rng(1)
    a = rng.normal(size=(2, 5, 7)).astype(np.float32)
    b = (a + rng.normal(0, 0.05, a.shape)).astype(np.float16)
    report = compare_arrays(tmp_path, a, b)
    x, y = a.astype(float).ravel(), b.astype(float).ravel()
    error = np.abs(x - y)
    assert report["pass"]
    assert report["cosine"] == pytest.approx(x @ y / np.linalg.norm(x) / np.linalg.norm(y))
    assert report["relative"] == pytest.approx(np.linalg.norm(error) / np.linalg.norm(x))
    assert (report["max_abs"], report["mean_abs"]) == pytest.approx((error.max(), error.mean()))
    assert tuple(report["worst"]["at"]) == np.unravel_index(error.argmax(), a.shape)
    for limit, value in {
        "min_cosine": 0.9999,
        "max_relative": 0.01,
        "max_abs": 0.1,
        "mean_abs": 0.01,
    }.items():
        strict = compare_arrays(tmp_path, a, b, f"--{limit.replace('_', '-')}={value}")
        assert (strict["pass"], strict["limits"][limit]) == (False, value)
    page = foveal("compare", tmp_path / "a.npy", tmp_path / "b.npy").out
    assert "cosine >= 0.99" in page
    assert page.endswith("Verdict: pass\n")


@pytest.mark.parametrize(
    ("a", "b", "passes"),
    [
        ([1, np.nan], [1, np.nan], False),
        ([1, 2.0], [1, np.inf], False),
        ([1, -np.inf], [1, -np.inf], True),
        ([0.0, 0], [0, 0], True),
        ([0.0, 0], [0, 1], False),
        ([1.0, 2], [2, 4], False),
        ([1e30, 2e30], [1e30, 2e30], True),
        ([[1, 2], [3, 4]], [1, 2, 3, 4], True),
        ([1, 2], [1, 2, 3], False),
        (3.0, 3.0, True),
        ([], [], False),
    ],
)
def test_edge_values_and_shapes(tmp_path, a, b, passes):
    report = compare_arrays(tmp_path, np.array(a), np.array(b))
    assert (report["pass"], bool(report["reasons"]), causes(report)) == (passes, not passes, [])


def normalised(planes):
    mean, std = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
    return (planes - mean) / std


def through_int8(values, reach):
    return np.clip(np.round(values / reach * 127), -128, 127) * reach / 127


def overflowed(values):
    with np.errstate(over="ignore"):
        return values.astype(np.float16)


P = picture()
NHWC = P.transpose(0, 2, 3, 1)
NOISE = np.random.default_rng(2).normal(size=P.shape)
FAULTS = {
    "swap": (P, P[:, ::-1], ["swapped-channels"]),
    "swap in nhwc": (NHWC, NHWC[..., ::-1], ["swapped-channels"]),
    "swap before a mean": (normalised(P), normalised(P[:, ::-1]), ["swapped-channels"]),
    "nhwc bytes": (P, NHWC.reshape(P.shape), ["layout"]),
    "nchw bytes": (NHWC, P.reshape(NHWC.shape), ["layout"]),
    "reshaped": (P, P.reshape(NHWC.shape), ["layout"]),
    "transposed": (P, NHWC, ["layout"]),
    "times 255": (P, (P * 255).round().astype(np.uint8), ["scale-255"]),
    "over 255": (P, P / 255, ["scale-255"]),
    "255 before a mean": (normalised(P), normalised(P * 255), ["scale-255"]),
    "all three": (
        P,
        255 * NHWC[..., ::-1].reshape(P.shape),
        ["layout", "swapped-channels", "scale-255"],
    ),
    "no mean": (normalised(P), P, ["normalization"]),
    "overflow": (NOISE * 3e4, overflowed(NOISE * 3e4), ["f16-overflow"]),
    "saturated": (NOISE, through_int8(NOISE, 1), ["saturation"]),
    "noise": (P, P + NOISE / 4, []),
    "mirrored": (P, P[..., ::-1], []),
    "unrelated": (P, NOISE, []),
    "a division by zero": (P, np.where(NOISE > 3, np.inf, P), []),
    "int8 too coarse": (NOISE, through_int8(NOISE, 127), []),
    "a relu": (NOISE, through_int8(NOISE.clip(0), 5), []),
    "a clip in float": (NOISE, NOISE.clip(-1, 1), []),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_cause_is_named_where_it_is_and_nowhere_else(tmp_path, fault):
    a, b, expected = FAULTS[fault]
    report = compare_arrays(tmp_path, a, b, "--min-cosine=0.999")
    assert (report["pass"], causes(report)) == (False, expected)


def test_what_is_sound_passes(tmp_path):
    assert compare_arrays(tmp_path, NOISE, through_int8(NOISE, 4))["pass"]
    assert compare_arrays(tmp_path, P, NHWC, "--any-layout")["max_abs"] == 0


def test_wrong_usage_is_explained(tmp_path):
    np.save(tmp_path / "a.npy", P)
    a = tmp_path / "a.npy"
    foveal("compare", a, RECIPE).assert_refused(2, "only with another")
    foveal("compare", a, a, PART).assert_refused(2, "no images")
    foveal("compare", a, a, "--min-cosine=2").assert_refused(2, "cosine")
    foveal("compare", a, a, "--precision=int4").assert_refused(2, "int4")
    foveal("compare", a, tmp_path / "absent.npy").assert_refused(3, "absent.npy")
    foveal("compare", RECIPE, RECIPE).assert_refused(2, "need images")
    foveal("compare", tmp_path, tmp_path).assert_refused(3, "index.json")


# Answers


def compare_outputs(folder, a, b, *flags, **keys):
    """What `compare` makes of two models that give these outputs."""
    models = []
    for name, output in {"a": a, "b": b}.items():
        (folder / name).mkdir(exist_ok=True)
        models.append(constant_model(folder / name, 32, out=np.float32([output])))
    keys = PLAIN | {f"decode.{key}": value for key, value in keys.items()}
    image = save_noise(folder / "noise.png", 32, 32)
    return compare(*models, image, "--margin=0.1", *flags, keys=keys)


def answers(folder, a, b, *flags, **keys):
    return compare_outputs(folder, a, b, *flags, **keys)["images"][0]


CAT = [0, 0, 20, 20, 0.9, 1]


@pytest.mark.parametrize(
    ("b", "difference"),
    [
        ([[22, 22, 30, 30, 0.34, 0], CAT], None),
        ([[22, 22, 30, 30, 0.36, 0], CAT], "B adds 0 0.36"),
        ([[0, 0, 20, 10, 0.9, 1]], "the boxes of 1 have an IoU of 0.50"),
        ([[0, 0, 20, 20, 0.6, 1]], "1 scores 0.90 in A and 0.60 in B"),
        ([[0, 0, 20, 20, 0.9, 0]], "B misses 1 0.90; B adds 0 0.90"),
        ([CAT, CAT], "B adds 1 0.90"),
    ],
)
def test_objects_are_matched_and_scores_judged_apart_from_boxes(tmp_path, b, difference):
    found = answers(tmp_path, [CAT], b, type="yolo", layout="end-to-end")
    assert (found["pass"], found["difference"]) == (difference is None, difference)


def test_the_top_class_may_change_only_in_a_tie(tmp_path):
    assert answers(tmp_path, [0.48, 0.46, 0.06], [0.46, 0.48, 0.06], type="classify")["pass"]
    found = answers(tmp_path, [0.7, 0.2, 0.1], [0.2, 0.7, 0.1], type="classify")
    assert found["difference"] == "the top class is 0 0.70 in A and 1 0.70 in B"


def test_a_small_class_counts_in_a_mask_as_much_as_the_background(tmp_path):
    a = np.zeros((2, 32, 32))
    a[0] = 0.5
    b = a.copy()
    a[1, :4, :4] = b[1, :4, :3] = 1
    found = answers(tmp_path, a, b, type="segment", multi_label=False)
    assert (found["pass"], found["mask_iou"]) == (False, 0.75)


BOXES = {"type": "yolo", "layout": "end-to-end", "score": 0.25}
HALF = np.stack([np.zeros((32, 32)), np.repeat([1, -1], 512).reshape(32, 32)])


@pytest.mark.parametrize(
    ("a", "b", "keys", "loss"),
    [
        ([CAT], [[0, 0, 20, 20, 0.8, 1]], BOXES, 0.1),
        ([CAT], [[0, 0, 20, 10, 0.8, 1]], BOXES, 0.25),
        ([CAT], [CAT, [22, 22, 30, 30, 0.31, 0]], BOXES, 0.06 / 2),
        ([[0, 0, 20, 20, 0.1, 1]], [[0, 0, 20, 20, 0.2, 1]], BOXES, None),
        ([0.7, 0.2, 0.1], [0.6, 0.3, 0.1], {"type": "classify"}, 0.1),
        ([0.48, 0.46, 0.06], [0.46, 0.48, 0.06], {"type": "classify"}, 0.04),
        (HALF, np.roll(HALF, 2, axis=1), {"type": "segment", "multi_label": False}, 4 / 32),
        ([3, 4], [3, 4.5], {"type": "raw"}, 0.1),
    ],
)
def test_the_loss_is_the_mean_change_of_an_answer(tmp_path, a, b, keys, loss):
    assert compare_outputs(tmp_path, a, b, **keys)["loss"] == pytest.approx(loss, abs=1e-6)


# Recipes and dumps


@pytest.mark.parametrize("change", [flipped, lambda weights: weights * np.float32(1.02)])
def test_a_fault_planted_in_the_example_is_named(tmp_path, change):
    broken = with_weights(EXAMPLE / "model.onnx", tmp_path / "broken.onnx", CONV, change)
    report = against_example(broken, PART, "--memory=8")
    assert (report["pass"], report["first"]["name"], report["first"]["type"]) == (
        False,
        CONV,
        "Conv",
    )
    assert causes(report) == []


@pytest.mark.parametrize(
    ("key", "cause"),
    [("preprocess.channels=bgr", "swapped-channels"), ("preprocess.divisor=1", "scale-255")],
)
def test_a_wrong_recipe_parts_at_the_input(key, cause):
    report = compare(RECIPE, RECIPE, PART, "--set-b", key, "--layers=/stem*")
    assert (report["first"]["kind"], causes(report)) == ("input", [cause])


def test_an_input_that_the_model_makes_up_for_fails_nothing(tmp_path):
    first = "/stem/stem.0/stem.0.0/Conv_output_0"
    bgr = with_weights(EXAMPLE / "model.onnx", tmp_path / "bgr.onnx", first, lambda w: w[:, ::-1])
    report = against_example(bgr, PART, "--set-b=preprocess.channels=bgr", "--layer-images=0")
    assert (report["pass"], causes(report)) == (True, [])
    assert "swapped" in report["notes"][-1]


def test_other_formats_types_layouts_and_orders_of_outputs_still_compare(tmp_path):
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Exp", ["x"], ["z"])]
    ends = [tensor_info(name, np.float32, [1, 3, 6, 8]) for name in "xyz"]
    a = save_model(tmp_path / "a.onnx", nodes, ends[:1], ends[1:])
    model, shape = tflite_models.Model(), [1, 6, 8, 3]
    given = model.tensor("bytes", shape, "uint8", (1 / 255, 0))
    real = model.operator("DEQUANTIZE", [given], model.tensor("real", shape))
    outputs = [model.operator(kind, [real], model.tensor(kind, shape)) for kind in ("EXP", "NEG")]
    b = model.save(tmp_path / "b.tflite", outputs)
    report = compare(a, b, save_noise(tmp_path / "noise.png"), keys=PLAIN)
    assert [one["name"] for one in report["stages"]] == ["x", "y", "z"]
    assert report["pass"]
    assert max(one["max_abs"] for one in report["stages"]) < 1e-5


def test_a_reshape_in_place_of_a_transpose_is_found_inside_a_model(tmp_path):
    ends = [tensor_info("x", np.float32, [1, 3, 6, 8])], [tensor_info("z", np.float32, None)]
    last = helper.make_node("Exp", ["y"], ["z"])
    turn = helper.make_node("Transpose", ["x"], ["y"], perm=[0, 2, 3, 1])
    shape = numpy_helper.from_array(np.int64([1, 6, 8, 3]), "shape")
    reshape = helper.make_node("Reshape", ["x", "shape"], ["y"])
    a = save_model(tmp_path / "a.onnx", [turn, last], *ends)
    b = save_model(tmp_path / "b.onnx", [reshape, last], *ends, [shape])
    report = compare(a, b, save_noise(tmp_path / "noise.png"), keys=PLAIN)
    assert (report["first"]["name"], causes(report)) == ("y", ["layout"])


def test_f16_passes_until_a_layer_overflows(tmp_path):
    report = against_example(in_f16(EXAMPLE / "model.onnx", tmp_path / "half.onnx"), PART)
    assert (report["pass"], report["limits"]["precision"]) == (True, "f16")
    large = with_weights(EXAMPLE / "model.onnx", tmp_path / "large.onnx", CONV, lambda w: w * 5e4)
    half = in_f16(large, tmp_path / "half.onnx")
    report = against_example(half, PART, f"--set-a=model.path={large}")
    assert (report["first"]["name"], causes(report)) == (CONV, ["f16-overflow"])


@pytest.fixture(scope="module")
def quantise(tmp_path_factory):
    """Makes int8 models in QDQ form, calibrated on the example's images."""
    folder = tmp_path_factory.mktemp("int8")
    assert foveal("dump", RECIPE, IMAGES, "-o", folder).status == 0

    def make(name, source=EXAMPLE / "model.onnx", **options):
        feeds = ({"images": np.load(path)} for path in sorted(folder.glob("*/input.npy")))
        reader = SimpleNamespace(get_next=lambda: next(feeds, None))
        quantize_static(source, folder / name, reader, **options)
        return folder / name

    return make


# With all 8 bits of the weights, the result would depend on the CPU.
BODY = {"op_types_to_quantize": ["Conv", "Relu"], "reduce_range": True}


def test_int8_passes_with_its_layers_paired_until_one_saturates_or_breaks(tmp_path, quantise):
    sound = quantise("sound.onnx", **BODY)
    report = against_example(sound, IMAGES, "--layer-images=1")
    assert (report["pass"], report["limits"]["precision"]) == (True, "int8")
    assert 0.99 < next(one for one in report["stages"] if one["name"] == RELU)["cosine"] < 1
    assert "share the quantised" not in foveal("run", sound, PART, "--preset=ultralytics").err

    model = onnx.load(sound)
    scale = next(one for one in model.graph.initializer if one.name == RELU + "_scale")
    scale.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(scale) / 10, scale.name))
    onnx.save(model, tmp_path / "narrow.onnx")
    report = against_example(tmp_path / "narrow.onnx", PART)
    assert (report["first"]["name"], causes(report)) == (RELU, ["saturation"])

    broken = with_weights(EXAMPLE / "model.onnx", tmp_path / "broken.onnx", CONV, flipped)
    report = against_example(quantise("broken.onnx", broken, **BODY), PART)
    assert (report["first"]["name"], causes(report)) == (RELU, [])


def test_integer_operators_are_paired_with_the_activations_that_they_include(quantise):
    form = {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8}
    report = against_example(quantise("operators.onnx", **BODY, **form), PART)
    assert RELU in [one["name"] for one in report["stages"]]
    assert all(one["pass"] for one in report["stages"])


def test_a_fault_that_exposing_the_layers_hides_is_blamed_on_fusion(tmp_path):
    # ONNX Runtime merges two roundings in a row, unless the first is exposed.
    nodes = [helper.make_node("Abs", ["x"], ["y"])]
    for source, scale, target in [("y", "coarse", "rounded"), ("rounded", "fine", "again")]:
        nodes.append(helper.make_node("QuantizeLinear", [source, scale, "zero"], [f"q_{target}"]))
        nodes.append(helper.make_node("DequantizeLinear", [f"q_{target}", scale, "zero"], [target]))
    nodes.append(helper.make_node("Neg", ["again"], ["z"]))
    values = {"coarse": np.float32(0.5), "fine": np.float32(1 / 255), "zero": np.uint8(0)}
    weights = [numpy_helper.from_array(value, name) for name, value in values.items()]
    ends = [[tensor_info(name, np.float32, [1, 3, 6, 8])] for name in "xz"]
    model = save_model(tmp_path / "m.onnx", nodes, *ends, weights)
    flags = ["--set-a=run.optimization=none", "--precision=f32"]
    report = compare(model, model, save_noise(tmp_path / "noise.png"), *flags, keys=PLAIN)
    assert (report["first"]["name"], causes(report)) == ("z", ["fusion"])


def test_the_example_with_its_head_quantised_fails_on_its_scores(quantise):
    whole = quantise("whole.onnx", reduce_range=True)
    report = against_example(whole, PART)
    assert stage(report, "boxes")["pass"]
    assert (report["pass"], causes(report)) == (False, ["coarse-scores"])
    assert "share the quantised" in foveal("run", whole, PART, "--preset=ultralytics").err


def detector_table():
    """Boxes up to 640 and scores, with one object."""
    table = np.random.default_rng(3).uniform(0, 640, (1, 6, 8400)).astype(np.float32)
    table[0, 4:] /= 1e5
    table[0, :, 7] = [320, 320, 100, 50, 0, 0.72]
    return table


def quantised_detector(folder, kind, scale):
    whole = np.round(detector_table() / scale).clip(0, 255).astype(np.uint8)
    if kind == "onnx":
        weights = {"q": whole.transpose(0, 2, 1), "scale": np.float32(scale)}
        nodes = [
            helper.make_node("DequantizeLinear", ["q", "scale"], ["rows"]),
            helper.make_node("Transpose", ["rows"], ["out"], perm=[0, 2, 1]),
        ]
        image = tensor_info("image", np.float32, [1, 3, 640, 640])
        out = tensor_info("out", np.float32, whole.shape)
        stored = [numpy_helper.from_array(value, name) for name, value in weights.items()]
        return save_model(folder / "int8.onnx", nodes, [image], [out], stored)
    model = tflite_models.Model()
    model.tensor("image", [1, 640, 640, 3])
    table = model.tensor("table", whole.shape, value=whole * scale)
    last = model.operator("QUANTIZE", [table], model.tensor("q", whole.shape, "uint8", (scale, 0)))
    if kind == "tflite with a float output":
        model.operator("DEQUANTIZE", [last], model.tensor("out", whole.shape))
    return model.save(folder / "int8.tflite")


@pytest.mark.parametrize("kind", ["onnx", "tflite", "tflite with a float output"])
def test_boxes_and_scores_that_share_a_scale_of_2_55(tmp_path, kind):
    preset, image = "--preset=ultralytics", save_noise(tmp_path / "noise.png")
    fine = quantised_detector(tmp_path, kind, 1 / 255)
    assert "warning" not in foveal("run", fine, image, preset).err
    coarse = quantised_detector(tmp_path, kind, 2.55)
    foveal("run", coarse, image, preset).assert_refused(3, "boxes and scores", "2.55")
    report = compare(constant_model(tmp_path, out=detector_table()), coarse, image, preset)
    assert report["cosine"] > 0.9997
    assert stage(report, "boxes")["pass"]
    assert (report["first"]["kind"], causes(report)) == ("scores", ["coarse-scores"])
    assert report["images"][0]["difference"] == "B misses 1 0.72"


def test_two_tensors_have_their_scores_judged_apart_too(tmp_path):
    report = compare_arrays(tmp_path, detector_table(), np.round(detector_table() / 2.55) * 2.55)
    assert (report["pass"], causes(report)) == (False, ["coarse-scores"])
    assert report["first"]["worst"]["at"] == [0, 5, 7]


def test_two_dumps_or_a_dump_and_a_recipe_give_what_two_recipes_give(tmp_path):
    broken = with_weights(EXAMPLE / "model.onnx", tmp_path / "broken.onnx", CONV, flipped)
    other, layers = f"model.path={broken}", "--layers=/stages.[01]/*"
    foveal("dump", RECIPE, PART, "-o", tmp_path / "a", layers, "--threads=1")
    foveal("dump", RECIPE, PART, "-o", tmp_path / "b", layers, "--threads=1", "--set", other)
    expected = against_example(broken, PART, layers)
    stored = foveal("compare", tmp_path / "a", tmp_path / "b" / "index.json", "--json").lines[0]
    for report in (stored, compare(tmp_path / "a", RECIPE, "--set-b", other)):
        for field in ("pass", "first", "stages", "images"):
            assert report[field] == expected[field]
    page = foveal("compare", tmp_path / "a", tmp_path / "b").out
    assert f"they part at layer '{CONV}' (Conv)" in page


def test_a_dump_keeps_its_masks_and_a_later_or_damaged_index_is_refused(tmp_path):
    model, image = echo_model(tmp_path, [1, 3, 6, 8]), save_noise(tmp_path / "noise.png")
    keys = PLAIN | {"decode.type": "segment", "decode.multi_label": False}
    foveal("dump", model, image, "-o", tmp_path / "d", keys=keys)
    assert compare(tmp_path / "d", model, keys=keys)["images"][0]["mask_iou"] == 1
    path = tmp_path / "d" / "index.json"
    text = path.read_text()
    for changed, words in {
        json.dumps(json.loads(text) | {"version": 2}): "update Foveal",
        text[:-20]: "damaged",
        text.replace("0001-noise/input", "../input"): "no file of a dump",
    }.items():
        path.write_text(changed)
        foveal("compare", path, path).assert_refused(3, words)


def test_a_bad_image_fails_the_verdict_and_the_others_are_compared(tmp_path):
    model, image = echo_model(tmp_path, [1, 3, 6, 8]), save_noise(tmp_path / "noise.png")
    (tmp_path / "cut.jpg").write_bytes(PART.read_bytes()[:2000])
    done = foveal("compare", model, model, tmp_path / "cut.jpg", image, "--json", keys=PLAIN)
    bad, good = done.lines[0]["images"]
    assert (done.status, done.lines[0]["pass"], good["pass"]) == (3, False, True)
    assert bad["error"]["code"] == "bad-image"


# Real models

YOLOX = DATA / "models/onnx/yolox_nano.onnx"
PETS = DATA / "photos/pets.jpg"


@needs_data
def test_a_fault_planted_in_yolox_is_named(tmp_path):
    layer = [node for node in onnx.load(YOLOX).graph.node if node.op_type == "Conv"][40].output[0]
    broken = with_weights(YOLOX, tmp_path / "b.onnx", layer, lambda w: np.roll(w, 1, axis=0))
    report = compare(YOLOX, broken, PETS, "--preset=yolox")
    assert (report["pass"], report["first"]["name"], causes(report)) == (False, layer, [])


@needs_data
def test_real_models_pass_against_their_other_forms():
    tflite = DATA / "models/tflite"
    half = tflite / "yolox_nano_float16_quantize.tflite"
    report = compare(YOLOX, half, PETS, "--preset=yolox")
    assert (report["pass"], report["images"][0]["matched"]) == (True, 2)

    pair = [tflite / f"mobilenet_v1_0.25_224_{end}.tflite" for end in ("1_metadata_1", "quant")]
    report = compare(*pair, DATA / "models/reference/burger.jpg", "--preset=tflite")
    assert (report["pass"], report["images"][0]["same_top_class"]) == (True, True)


@needs_data
def test_the_two_deeplabs_part_only_at_their_last_resize():
    # The ONNX file's Upsample cannot align corners, as the TFLite model's resize does.
    recipe = ROOT / "examples/recipes/deeplab-tflite.toml"
    a, b = DATA / "models/tflite/deeplabv3.tflite", DATA / "models/onnx/deeplabv3_257.onnx"
    report = compare(recipe, recipe, PETS, f"--set-a=model.path={a}", f"--set-b=model.path={b}")
    assert (report["first"]["type"], causes(report)) == ("RESIZE_BILINEAR", [])
    assert [one["pass"] for one in report["stages"]] == [True] * 68 + [False]
