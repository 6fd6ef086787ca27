"""`foveal convert` with the real RKNN-Toolkit2, Vela and onnx2tf, which the tests install."""

import re
import subprocess

import numpy as np
import pytest
from onnx import helper, numpy_helper

import foveal
from harness import DATA, EXAMPLE, ROOT, needs_data, save_model, tensor_info
from tools.environments import prefix
from yolo_heads import chain, detector, save_patches

pytestmark = pytest.mark.slow
MODELS = DATA / "models"
RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"


def for_rk3588(recipe, folder, **asked):
    output = folder / "model.rknn"
    return foveal.convert(recipe, output, target="rk3588", toolkit=prefix("rknn"), **asked)


def for_imx93(recipe, folder, **asked):
    output = folder / "model.tflite"
    return foveal.convert(recipe, output, target="imx93", toolkit=prefix("ethos-u"), **asked)


def test_the_example_agrees_in_int8_only_with_its_decoding_in_f16(tmp_path):
    done = for_rk3588(RECIPE, tmp_path, calibrate=IMAGES)
    assert done.agrees and done.comparison["cosine"] > 0.9999
    assert done.placement.share > 0.9 and "Exp" in {one.type for one in done.placement.on_cpu}
    assert foveal.inspect(done.model)["compiled_for"] == "rk3588"
    assert not for_rk3588(RECIPE, tmp_path, calibrate=IMAGES, head="none").agrees


@needs_data
@pytest.mark.parametrize("asked", [{"to": "f16"}, {}])
def test_yolox_nano(tmp_path, asked):
    model, images = MODELS / "onnx/yolox_nano.onnx", DATA / "coco/images"
    done = for_rk3588(model, tmp_path, calibrate=images, preset="yolox", **asked)
    assert done.agrees and done.placement.share > 0.9


def test_a_split_head_keeps_its_scores_in_int8(tmp_path):
    asked = {"calibrate": save_patches(tmp_path / "images"), "preset": "ultralytics", "iou": 1}
    model = detector(tmp_path / "v8.onnx")
    done = for_rk3588(model, tmp_path, **asked)
    assert done.agrees and len(done.split_at) == 6
    assert not for_rk3588(model, tmp_path, head="none", **asked).agrees


def test_the_first_stage_of_a_recipe(tmp_path):
    foveal.split(RECIPE, output=tmp_path / "parts.toml")
    done = for_rk3588(tmp_path / "parts.toml", tmp_path, calibrate=IMAGES)
    assert done.agrees and done.placement.cpu == 0


@pytest.mark.parametrize("baking", [{"raw": "rgb:960x720"}, {"normalize_only": True}])
def test_a_baked_model(tmp_path, baking):
    foveal.bake(RECIPE, output=tmp_path / "baked.onnx", **baking)
    done = for_rk3588(tmp_path / "baked.toml", tmp_path, calibrate=IMAGES)
    assert done.agrees and (done.mean, done.std) == ([0] * 3, [1] * 3)


@pytest.mark.parametrize(("kind", "result"), [("Acosh", np.float32), ("NonZero", np.int64)])
def test_the_cut_that_is_named_avoids_a_rejected_operator(tmp_path, kind, result):
    model = chain(tmp_path / "odd.onnx", "Exp", kind, result=result)
    recipe = foveal.Recipe(model, preset="ultralytics", type="raw")
    with pytest.raises(foveal.ModelError, match=f"{kind} '{kind.lower()}'") as refusal:
        for_rk3588(recipe, tmp_path, to="f16")
    foveal.split(recipe, str(refusal.value).split("--at ")[1].split(), tmp_path / "parts.toml")
    assert for_rk3588(tmp_path / "parts.toml", tmp_path, to="f16", compare_on=IMAGES).agrees


@needs_data
@pytest.mark.parametrize(
    ("name", "recipe", "on_cpu"),
    [
        ("mobilenet_v1_0.25_224_quant", None, 0),
        ("coco_ssd_mobilenet_v1_1.0_quant_2018_06_29", ROOT / "examples/recipes/ssd.toml", 1),
    ],
)
def test_inspect_agrees_with_vela_s_own_counts(tmp_path, name, recipe, on_cpu):
    model = MODELS / "tflite" / f"{name}.tflite"
    alone = [prefix("ethos-u") / "bin/vela", model, "--accelerator-config=ethos-u65-256"]
    said = subprocess.run(alone, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    cpu, npu = (int(re.search(rf"{side} operators = (\d+)", said)[1]) for side in ("CPU", "NPU"))

    done = for_imx93(foveal.Recipe(recipe, preset="tflite", model={"path": model}), tmp_path)
    assert (done.placement.npu, done.placement.cpu) == (npu, cpu)
    placement = foveal.inspect(done.model)["placement"]
    assert placement["count"] - placement["accelerated"] == cpu == on_cpu
    assert placement["accelerated"] == 1
    with pytest.warns(foveal.FovealWarning, match="turning to fallback 1"):
        assert len(foveal.Pipeline(done.recipe).labels) > 80


@needs_data
def test_vela_s_npu_takes_nothing_of_a_float_model(tmp_path):
    with pytest.raises(foveal.ModelError, match=r"takes no operator.*Float32"):
        for_imx93(
            MODELS / "tflite/mobilenet_v1_0.25_224_1_metadata_1.tflite", tmp_path, preset="tflite"
        )
    assert list(tmp_path.iterdir()) == []


def ends_of(model):
    found = foveal.inspect(model)
    return [(one["name"], one["dtype"], one["shape"]) for one in found["inputs"] + found["outputs"]]


def test_the_example_goes_from_onnx_to_an_ethos_u(tmp_path):
    done = for_imx93(RECIPE, tmp_path, calibrate=IMAGES, max_loss=1)
    assert done.agrees and done.comparison["cosine"] > 0.9999
    assert set(done.kept.values()) == {"f32"}
    assert "CONV_2D" not in {one.type for one in done.placement.on_cpu}
    assert ends_of(done.model) == [
        ("images", "i8", [1, 320, 320, 3]),
        ("output0", "f32", [1, 8, 2100]),
    ]
    with pytest.warns(foveal.FovealWarning, match="turning to fallback 1"):
        foveal.Pipeline(done.recipe)


@needs_data
@pytest.mark.parametrize("asked", [{"to": "int16"}, {}])
def test_yolox_nano_for_an_ethos_u(tmp_path, asked):
    model, images = MODELS / "onnx/yolox_nano.onnx", DATA / "coco/images"
    done = for_imx93(model, tmp_path, calibrate=images, preset="yolox", **asked)
    assert done.agrees and done.placement.share > 0.9
    assert ends_of(done.model)[1] == ("output", "f32", [1, 3549, 85])


@pytest.mark.parametrize(("to", "dtype"), [("int8", "i8"), ("int16", "f32")])
def test_an_ethos_u_takes_all_of_a_yolov8_with_a_split_head(tmp_path, to, dtype):
    asked = {"calibrate": save_patches(tmp_path / "images"), "preset": "ultralytics", "iou": 1}
    done = for_imx93(detector(tmp_path / "v8.onnx"), tmp_path, to=to, **asked)
    assert done.agrees and sum(image["matched"] for image in done.comparison["images"]) > 0
    assert {one.type for one in done.placement.on_cpu} <= {"DEQUANTIZE"}
    assert ends_of(done.model)[1] == ("box8", dtype, [1, 8, 12, 64])


def test_a_first_stage_and_a_baked_model_for_an_ethos_u(tmp_path):
    foveal.split(RECIPE, output=tmp_path / "parts.toml")
    done = for_imx93(tmp_path / "parts.toml", tmp_path, calibrate=IMAGES, max_loss=1)
    assert done.agrees and done.placement.cpu == 0
    foveal.bake(RECIPE, output=tmp_path / "baked.onnx", normalize_only=True)
    assert for_imx93(tmp_path / "baked.toml", tmp_path, calibrate=IMAGES).agrees


def test_onnx2tf_s_limits_are_met_or_named(tmp_path):
    def convert(kind):
        model = chain(tmp_path / f"{kind}.onnx", "Neg", "Sigmoid", kind)
        return for_imx93(model, tmp_path, calibrate=IMAGES, preset="ultralytics", type="raw")

    for kind, translated in (("LeakyRelu", "LEAKY_RELU"), ("HardSigmoid", "RELU_0_TO_1")):
        done = convert(kind)
        assert done.agrees and translated not in {one.type for one in done.placement.on_cpu}
    with pytest.raises(foveal.ModelError, match=r"(?s)Det 'det'.*--at t2$"):
        convert("Det")


@pytest.mark.parametrize(
    ("kind", "head", "dtype"), [("Sigmoid", "decoding", "f32"), ("Relu", "none", "i8")]
)
def test_outputs_that_are_read_too_keep_their_odd_names_and_their_precision(
    tmp_path, kind, head, dtype
):
    weight = numpy_helper.from_array(
        np.float32([[1, -1, 0], [0, 2, -1]]).reshape(2, 3, 1, 1), "w:0"
    )
    nodes = [
        helper.make_node("Conv", ["x:0", "w:0"], ["a:0"]),
        helper.make_node(kind, ["a:0"], ["b:0"]),
    ]
    outputs = [tensor_info(name, np.float32, None) for name in ("a:0", "b:0")]
    given = [tensor_info("x:0", np.float32, [1, 3, 8, 8])]
    model = save_model(tmp_path / "m.onnx", nodes, given, outputs, [weight])
    asked = {"calibrate": IMAGES, "preset": "ultralytics", "type": "raw"}
    done = for_imx93(model, tmp_path, head=head, **asked)
    assert done.agrees
    assert [end[:2] for end in ends_of(done.model)[1:]] == [("a:0", dtype), ("b:0", dtype)]
