"""The backend `openvino`, beside OpenVINO's own Python."""

import shutil
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

import foveal
from harness import EXAMPLE, echo_model, noise, results, save_model, save_noise, tensor_info
from harness import foveal as command
from providers import EXTERNAL_WEIGHTS, needs_openvino, scaling_model

pytestmark = needs_openvino
RECIPE, IMAGES, MODEL = EXAMPLE / "recipe.toml", EXAMPLE / "images", EXAMPLE / "model.onnx"
PART = IMAGES / "part-1.jpg"
RAW = {"backend": "openvino", "fit": "stretch", "type": "raw"}


@pytest.fixture(scope="module")
def openvino():
    # Its Python reports usage if it can import this.
    sys.modules["openvino_telemetry"] = None
    import openvino

    return openvino


@pytest.fixture(scope="module")
def ir(openvino, tmp_path_factory):
    path = tmp_path_factory.mktemp("ir") / "parts.xml"
    openvino.save_model(openvino.Core().read_model(MODEL), path, compress_to_fp16=False)
    return path


def capabilities(openvino):
    return openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def assert_same_objects(lines, others):
    assert any(line["detections"] for line in lines)
    for line, other in zip(lines, others, strict=True):
        for found, wanted in zip(line["detections"], other["detections"], strict=True):
            assert found["label"] == wanted["label"]
            assert found["box"] == pytest.approx(wanted["box"], abs=0.11)


@pytest.mark.parametrize("precision", ["f32", "bf16", "f16"])
def test_outputs_are_those_of_its_own_python_or_the_precision_is_refused(openvino, precision):
    keys = {"preset": "ultralytics", "type": "raw", "threads": 1, "run": {"precision": precision}}
    if {"f32": "FP32", "bf16": "BF16", "f16": "FP16"}[precision] not in capabilities(openvino):
        with pytest.raises(foveal.BackendError, match=f"does not compute in {precision}.*f32"):
            foveal.Pipeline(MODEL, **keys)
        return
    tensor = foveal.Preprocessor(preset="ultralytics", size=320)(PART)
    properties = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": 1}
    wanted = openvino.Core().compile_model(MODEL, "CPU", properties)(tensor)[0]
    found = foveal.Pipeline(MODEL, backend="openvino", **keys)(PART).outputs["output0"]
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("streams", [1, 2])
def test_the_example_finds_what_onnx_runtime_finds(streams):
    lines = results(RECIPE, IMAGES, "--backend=openvino", keys={"run.streams": streams})
    assert {(line["backend"], line["device"]) for line in lines} == {("openvino", "cpu")}
    assert_same_objects(lines, results(RECIPE, IMAGES))


def test_layers_compare_with_onnx_runtime_s():
    report = foveal.compare(RECIPE, foveal.Recipe(RECIPE, backend="openvino"), PART)
    assert report["pass"] and report["b"]["precision"] == "f32"
    assert sum(stage["kind"] == "layer" for stage in report["stages"]) > 20


def test_an_ir_runs_with_ultralytics_notes_beside_it(ir, tmp_path):
    for file in ir.parent.iterdir():
        shutil.copy(file, tmp_path)
    command("run", tmp_path / ir.name, PART).assert_refused(2, "--preset")
    names = "".join(
        f"  {i}: {name}\n" for i, name in enumerate((EXAMPLE / "labels.txt").read_text().split())
    )
    notes = f"author: Ultralytics\ntask: detect\nimgsz:\n- 320\n- 320\nnames:\n{names}"
    (tmp_path / "metadata.yaml").write_text(notes)
    keys = {"decode.score": 0.4, "decode.iou": 0.45}
    assert_same_objects(results(tmp_path / ir.name, IMAGES, keys=keys), results(RECIPE, IMAGES))
    about = foveal.inspect(tmp_path / ir.name)
    assert (about["format"], about["metadata"]["imgsz"]) == ("OpenVINO IR", "[320,320]")


def test_a_damaged_ir_is_refused_by_its_cause(ir, tmp_path):
    model, weights = tmp_path / "m.xml", tmp_path / "m.bin"
    shutil.copy(ir, model)
    command("run", model, PART, "--preset=ultralytics").assert_refused(3, "no m.bin beside it")
    weights.write_bytes(ir.with_suffix(".bin").read_bytes()[:1000])
    command("run", model, PART, "--preset=ultralytics").assert_refused(3, "m.xml", "cannot read it")
    model.write_text('<?xml version="1.0"?>\n<annotation></annotation>\n')
    command("run", model, PART, "--preset=ultralytics").assert_refused(3, "not a model")
    command("run", ir, PART, "--backend=onnxruntime").assert_refused(2, "OpenVINO IR")


def test_a_running_model_outlives_its_overwritten_weights(ir, tmp_path):
    for file in ir.parent.iterdir():
        shutil.copy(file, tmp_path)
    pipeline = foveal.Pipeline(tmp_path / ir.name, preset="ultralytics", type="raw")
    before = pipeline(PART).outputs["output0"].copy()
    (tmp_path / "parts.bin").write_bytes(b"")
    np.testing.assert_array_equal(pipeline(PART).outputs["output0"], before)


@pytest.mark.parametrize("saving", [{}, EXTERNAL_WEIGHTS], ids=["inside", "external"])
def test_a_cache_never_gives_a_retrained_model_its_old_weights(tmp_path, saving):
    keys = RAW | {"run": {"options": {"cache_dir": str(tmp_path / "cache")}}}
    for gain in (2, 2, 5):
        model = scaling_model(tmp_path / "m.onnx", gain, [1, 3, 8, 8], **saving)
        [output] = foveal.Pipeline(model, **keys)(noise(8, 8), "rgb").outputs.values()
        assert output.max() == gain
    assert len(list((tmp_path / "cache").glob("openvino-*/*.blob"))) == 2


def test_shapes_may_change_and_an_output_may_be_empty(tmp_path):
    nodes = [helper.make_node("NonZero", ["image"], ["places"])]
    ends = (
        [tensor_info("image", np.uint8, [1, 3, "h", "w"])],
        [tensor_info("places", np.int64, [4, "k"])],
    )
    keys = RAW | {"fit": "none", "preprocess": {"quantize": "pixels"}}
    pipeline = foveal.Pipeline(save_model(tmp_path / "m.onnx", nodes, *ends), **keys)
    for frame in (noise(9, 5), np.zeros((4, 4, 3), np.uint8), noise(30, 20)):
        wanted = np.nonzero(frame.transpose(2, 0, 1)[None])
        np.testing.assert_array_equal(pipeline(frame, "rgb").outputs["places"], wanted)


def test_inspect_and_profile_see_its_operators():
    placement = foveal.inspect(RECIPE, backend="openvino")["placement"]
    assert placement["count"] == len(onnx.load(MODEL).graph.node)
    assert {node["provider"] for node in placement["nodes"]} == {"openvino"}
    report = foveal.profile(RECIPE, PART, backend="openvino", frames=3, seconds=0.01)
    assert {entry["type"]: entry["count"] for entry in report["types"]}["Convolution"] == 17
    assert any(entry["name"].startswith("/stem/") for entry in report["operators"])


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"run.device": "npu:7"}, 4, "npu"),
        ({"run.device": "gpu:7"}, 4, "gpu"),
        ({"run.device": "cuda"}, 4, "Intel's gpu and npu"),
        ({"run.provider": "cpu"}, 2, "no run.provider"),
        ({"run.optimization": "none"}, 2, "always optimises"),
        ({"run.options.num_streams": 3}, 2, "use run.streams"),
        ({"run.options.speed": 3}, 2, "'speed', which is no property"),
        ({"run.backend": "onnxruntime", "run.precision": "bf16"}, 2, "cannot take run.precision"),
    ],
)
def test_what_it_cannot_honour_is_refused(keys, status, words):
    done = command("run", RECIPE, PART, keys={"run.backend": "openvino"} | keys)
    done.assert_refused(status, words)


def test_a_fallback_inherits_no_precision_from_a_missing_runtime(tmp_path):
    (tmp_path / "r.toml").write_text(
        f'model.path = "{echo_model(tmp_path, [1, 3, 8, 8])}"\npreset = "raw"\n'
        'run.precision = "bf16"\n[[fallback]]\nrun.backend = "onnxruntime"\n'
    )
    image, absent = save_noise(tmp_path / "a.png", 8, 8), {"FOVEAL_OPENVINO": "/absent.so"}
    done = command("run", tmp_path / "r.toml", image, "--json", env=absent)
    done.assert_refused(0, "foveal[openvino]")
    assert (done.lines[0]["backend"], done.lines[0]["fallback"]) == ("onnxruntime", 1)
