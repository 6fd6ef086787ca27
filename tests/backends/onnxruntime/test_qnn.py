"""Qualcomm's own plugin and its emulator of the NPU: no part of them is ours."""

import shutil
import warnings
from unittest import mock

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import foveal as library
from harness import EXAMPLE, ROOT, foveal, results, save_model, save_noise, tensor_info
from yolo_heads import detector, save_patches

PLUGIN = next(ROOT.glob(".dev/qnn/lib/*/site-packages/*/libonnxruntime_providers_qnn.so"), None)
RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
PART = IMAGES / "part-1.jpg"
RAW = ["--preset=ultralytics", "--set=decode.type=raw"]
pytestmark = [
    pytest.mark.skipif(PLUGIN is None, reason="onnxruntime-qnn has no emulator for this machine"),
    pytest.mark.filterwarnings("ignore:Qualcomm's NPU is emulated", "ignore:QNN.* leaves"),
]


@pytest.fixture(scope="module", autouse=True)
def plugin(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with mock.patch.dict("os.environ", FOVEAL_QNN=str(PLUGIN), FOVEAL_CACHE=str(cache)):
        yield


@pytest.fixture(scope="module")
def converted(plugin, tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        output = tmp_path_factory.mktemp("converted") / "parts.onnx"
        return library.convert(RECIPE, output, target="qnn", calibrate=IMAGES)


def convolutions(path, *between, gain=0.5):
    """A convolution, these operators, and another."""
    weights = [
        numpy_helper.from_array(np.full((3, 3, 1, 1), value, np.float32), name)
        for name, value in (("first", gain), ("last", 0.25))
    ]
    nodes = [helper.make_node("Conv", ["image", "first"], ["t0"], "stem")]
    for i, kind in enumerate(between):
        nodes.append(helper.make_node(kind, [f"t{i}"], [f"t{i + 1}"], f"{kind.lower()}{i}"))
    nodes.append(helper.make_node("Conv", [f"t{len(between)}", "last"], ["out"], "head"))
    ends = [[tensor_info(name, np.float32, [1, 3, 16, 16])] for name in ("image", "out")]
    return save_model(path, nodes, *ends, weights)


def output_of(model, image, *flags, **options):
    folder = image.with_name("outputs")
    shutil.rmtree(folder, ignore_errors=True)
    [line] = results(model, image, *flags, "-o", folder, **options)
    return line["device"], np.load(next(folder.rglob("*.npy")))


def test_the_device_npu_finds_it_in_pythons_packages_and_says_that_it_is_emulated():
    env = {"FOVEAL_QNN": "", "FOVEAL_PACKAGE_PATH": str(PLUGIN.parents[1])}
    done = foveal("run", RECIPE, PART, "--device", "npu", "--json", env=env)
    done.assert_refused(0, "NPU is emulated", "onnxruntime on emulated-npu")
    # The emulator's greeting would spoil this.
    [line] = done.lines
    [expected] = results(RECIPE, PART)
    assert line["device"] == "emulated-npu"
    for ours, theirs in zip(line["detections"], expected["detections"], strict=True):
        assert ours["box"] == pytest.approx(theirs["box"], abs=1.5)
    [report] = foveal("doctor", "--json").lines
    assert any("NPU is emulated" in one["message"] for one in report["findings"])


def test_the_example_converts_whole_and_agrees_on_images_that_did_not_calibrate_it(converted):
    assert converted.agrees and converted.placement.cpu == 0 and converted.placement.npu > 30
    assert converted.calibrated_on + len(converted.comparison["images"]) == 6
    assert "emulator  pass" in str(converted)
    assert set(converted.kept.values()) == {"int16"}
    placement = library.inspect(converted.recipe)["placement"]
    assert [one["device"] for one in placement["partitions"]] == ["emulated-npu"]


def test_boxes_and_scores_in_one_tensor_of_8_bits_fail(tmp_path):
    flags = ["--calibrate", IMAGES, "--head=none", "--max-loss=1", "-o", tmp_path / "a.onnx"]
    foveal("convert", RECIPE, "--target=qnn", *flags).assert_refused(1, "--to int16")


@pytest.mark.parametrize("to", ["int8", "int16"])
def test_a_yolo_s_head_is_split(tmp_path, to):
    asked = {"calibrate": save_patches(tmp_path / "images"), "preset": "ultralytics", "iou": 1}
    model = detector(tmp_path / "v8.onnx")
    done = library.convert(model, tmp_path / "npu.onnx", target="qnn", to=to, **asked)
    assert done.agrees and len(done.split_at) == 6 and done.placement.cpu == 0


def test_it_conforms(converted):
    done = foveal("selftest", converted.recipe, "--only-recipe", "--json", timeout=600)
    [trial] = done.lines[0]["trials"]
    assert (done.status, trial["device"], len(trial["checks"])) == (0, "emulated-npu", 15), done.out


def test_check_compares_its_answers_and_nothing_quotes_its_speed(converted):
    job = ["check", converted.recipe, PART, "--reference", RECIPE, "--json"]
    done = foveal(*job, "--budget=100000")
    steps = {step["name"]: step for step in done.lines[0]["steps"]}
    assert [name for name in steps if steps[name]["status"] == "fail"] == ["speed"]
    assert steps["answers"]["status"] == "pass" and "emulated" in steps["speed"]["summary"]
    for tool in (["profile"], ["tune", "-o", converted.recipe.with_name("tuned.toml")]):
        foveal(*tool, converted.recipe, PART).assert_refused(4, "emulated", "on the board")


@pytest.mark.parametrize(
    ("env", "keys", "words"),
    [
        ({"FOVEAL_QNN": "/absent.so"}, {}, "onnxruntime-qnn"),
        # The QCS6490, whose Hexagon cannot resize in 16 bits or compute in floats.
        (
            {},
            {"run.options.soc_model": 35, "model.path": str(EXAMPLE / "model.onnx")},
            "--target qnn",
        ),
    ],
)
def test_the_original_takes_over_when_the_npu_cannot_run_the_model(converted, env, keys, words):
    done = foveal("run", converted.recipe, PART, "--json", env=env, keys=keys)
    done.assert_refused(0, "fallback 1", words)
    [line], [expected] = done.lines, results(RECIPE, PART)
    assert (line["device"], line["detections"]) == ("cpu", expected["detections"])


def test_the_compiled_graph_is_kept_by_the_model_s_content(tmp_path):
    image, env = save_noise(tmp_path / "a.png", 16, 16), {"FOVEAL_CACHE": str(tmp_path / "cache")}

    def assert_is_right(model):
        device, found = output_of(model, image, *RAW, "--device=npu", env=env)
        assert device == "emulated-npu"
        assert found == pytest.approx(output_of(model, image, *RAW)[1], rel=0.01)

    model = convolutions(tmp_path / "m.onnx", "Relu")
    assert_is_right(model)
    [kept] = tmp_path.glob("cache/qnn-*/context.onnx")
    assert [node.op_type for node in onnx.load(kept).graph.node] == ["EPContext"]
    written = kept.stat().st_mtime_ns
    assert_is_right(shutil.copy(model, tmp_path / "copy.onnx"))
    assert [file.stat().st_mtime_ns for file in tmp_path.glob("cache/*/context.onnx")] == [written]
    compiled = shutil.copy(kept, tmp_path / "compiled.onnx")
    assert output_of(compiled, image, *RAW, "--device=npu", env=env)[0] == "emulated-npu"
    kept.write_bytes(kept.read_bytes()[:1000])
    assert_is_right(model)
    assert_is_right(convolutions(model, "Relu", gain=2))


@pytest.mark.parametrize("is_quantised", [False, True])
def test_an_operator_that_it_lacks_is_reported_and_split_off(tmp_path, is_quantised):
    images = [save_noise(tmp_path / "images" / f"{i}.png", 16, 16, i) for i in range(6)]
    model = convolutions(tmp_path / "m.onnx", "Relu", "Sqrt", "Exp", "Acosh")
    recipe = library.Recipe(model, preset="ultralytics", type="raw")
    expected = library.Pipeline(recipe)(images[0]).outputs["out"]
    if is_quantised:
        done = library.convert(
            recipe, tmp_path / "q.onnx", target="qnn", calibrate=images, to="int16"
        )
        assert [one.type for one in done.placement.on_cpu] == ["Acosh"]
        recipe = library.Recipe(done.recipe)
    else:
        recipe.set("run.device", "npu")
    with pytest.warns(library.FovealWarning, match="leaves 1 operator to the CPU"):
        placement = library.inspect(recipe)["placement"]
    assert [one["device"] for one in placement["partitions"]] == [
        "emulated-npu",
        "cpu",
        "emulated-npu",
    ]
    assert "Acosh" in [one["type"] for one in placement["cuts"]]

    library.split(recipe, output=tmp_path / "parts.toml")
    first = library.inspect(tmp_path / "parts.toml")
    assert [one["device"] for one in first["placement"]["partitions"]] == ["emulated-npu"]
    assert [one["device"] for one in first["later_stages"]] == ["cpu"]
    result = library.Pipeline(tmp_path / "parts.toml")(images[0])
    assert "emulated-npu" in result.device
    assert result.outputs["out"] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("tool", ["int16", "int8", "quantize"])
@pytest.mark.parametrize("bounds", [(0.6, 0.9), (0, 0.7)])
def test_a_clip_keeps_both_its_bounds(tmp_path, tool, bounds):
    images = [save_noise(tmp_path / "images" / f"{i}.png", 16, 16, i) for i in range(6)]
    model = onnx.load(convolutions(tmp_path / "m.onnx", "Clip"))
    for name, bound in zip(("low", "high"), bounds, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.float32(bound), name))
        model.graph.node[1].input.append(name)
    onnx.save(model, tmp_path / "m.onnx")
    recipe = library.Recipe(tmp_path / "m.onnx", preset="ultralytics", type="raw")
    if tool == "quantize":
        done = library.quantize(recipe, images, tmp_path / "q.onnx", max_loss=1, head="none")
    else:
        done = library.convert(recipe, tmp_path / "q.onnx", target="qnn", calibrate=images, to=tool)
        assert done.placement.cpu == 0
    expected, found = (
        library.Pipeline(one)(images[0]).outputs["out"] for one in (recipe, done.recipe)
    )
    assert found == pytest.approx(expected, abs=0.01)


def test_converting_the_input_alone_is_no_work_for_the_npu(tmp_path):
    weights = [
        numpy_helper.from_array(np.float32(0.01), "scale"),
        numpy_helper.from_array(np.uint8(0), "zero"),
    ]
    nodes = [
        helper.make_node("QuantizeLinear", ["image", "scale", "zero"], ["bytes"]),
        helper.make_node("DequantizeLinear", ["bytes", "scale", "zero"], ["floats"]),
        helper.make_node("Asinh", ["floats"], ["out"]),
    ]
    ends = [[tensor_info(name, np.float32, [1, 3, 16, 16])] for name in ("image", "out")]
    model = save_model(tmp_path / "m.onnx", nodes, *ends, weights)
    # The second load could come from the cache.
    for _ in range(2):
        foveal("run", model, PART, *RAW, "--device=npu").assert_refused(4, "runs none of")


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"run.device": "gpu"}, 2, "runs on the device npu"),
        ({"run.device": "npu:1"}, 4, "no npu:1"),
        ({"run.options.backend_type": "cpu"}, 2, "the NPU alone"),
        ({"run.options.backend_path": "libQnnGpu.so"}, 2, "the NPU alone"),
    ],
)
def test_it_never_names_the_wrong_hardware(keys, status, words):
    foveal("run", RECIPE, PART, "--set=run.provider=qnn", keys=keys).assert_refused(status, words)


def test_convert_misses_the_plugin_at_once(tmp_path):
    job = ["convert", RECIPE, "--target=qnn", "--calibrate", IMAGES, "-o", tmp_path / "a.onnx"]
    foveal(*job, env={"FOVEAL_QNN": ""}).assert_refused(4, "pip install --no-deps onnxruntime-qnn")
    assert not list(tmp_path.iterdir())
