"""`foveal inspect`: files against their own parsers, and placement on models that really split."""

import json
import struct
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import npus
from harness import BIN, DATA, EXAMPLE, foveal, needs_data, save_model, tensor_info
from providers import CUSTOM_OPS, PLUGIN, disguised, needs_openvino, split_model
from tflite_models import Model, chain

NO_RUNTIME = {"FOVEAL_ONNXRUNTIME": "/absent.so"}
DELEGATE = {
    "run.provider": str(BIN.parent / "lib" / "libstand_in_delegate.so"),
    "run.device": "npu",
}
OPENVINO, CPU = "OpenVINOExecutionProvider", "CPUExecutionProvider"


def inspect(*args, **options):
    done = foveal("inspect", *args, "--json", **options)
    assert done.status == 0, done.err
    return done.lines[0]


def partitions(report):
    return [(one["device"], one["operators"]) for one in report["placement"]["partitions"]]


def cuts(report):
    return [(one["index"], one["type"]) for one in report["placement"]["cuts"]]


@pytest.mark.parametrize(
    "path",
    [EXAMPLE / "model.onnx", *sorted(DATA.glob("models/onnx/*.onnx"))],
    ids=lambda path: path.stem,
)
def test_an_onnx_file_is_read_without_its_runtime(path):
    report, model = inspect(path, env=NO_RUNTIME), onnx.load(path)
    assert (report["obstacle"]["code"], report["placement"]) == ("runtime-missing", None)
    assert report["operators"] == Counter(node.op_type for node in model.graph.node)
    assert report["versions"]["IR"] == str(model.ir_version)
    assert report["versions"]["opset"] == str(model.opset_import[0].version)
    assert report["metadata"] == {one.key: one.value for one in model.metadata_props}
    weights = {one.name for one in model.graph.initializer}
    for listed, values in (
        (report["inputs"], model.graph.input),
        (report["outputs"], model.graph.output),
    ):
        assert [(one["name"], one["shape"]) for one in listed] == [
            (value.name, [axis.dim_value or -1 for axis in value.type.tensor_type.shape.dim])
            for value in values
            if value.name not in weights
        ]


@pytest.mark.parametrize("raw", [True, False])
def test_an_onnx_inputs_quantisation_is_that_of_its_dequantize(tmp_path, raw):
    nodes = [helper.make_node("DequantizeLinear", ["image", "scale", "zero"], ["out"])]
    weights = [
        numpy_helper.from_array(value, name)
        if raw
        else helper.make_tensor(
            name, helper.np_dtype_to_tensor_dtype(value.dtype), [], [value.item()]
        )
        for name, value in {"scale": np.array(0.5, "f4"), "zero": np.array(-7, "i1")}.items()
    ]
    ends = [tensor_info("image", np.int8, [1, 3, 4, 4])], [tensor_info("out", np.float32, None)]
    [seen] = inspect(save_model(tmp_path / "m.onnx", nodes, *ends, weights))["inputs"]
    assert (seen["dtype"], seen["scale"], seen["zero_point"]) == ("i8", 0.5, -7)


def test_a_cut_off_or_damaged_file_is_refused_and_never_crashes(tmp_path):
    whole, path = split_model(tmp_path).read_bytes(), tmp_path / "m.onnx"
    for size in range(1, len(whole) - 30, 17):
        path.write_bytes(whole[:size])
        foveal("inspect", path, env=NO_RUNTIME).assert_refused(3, "cut off")
        path.write_bytes(whole[:size] + b"\xff" + whole[size + 1 :])
        assert foveal("inspect", path, env=NO_RUNTIME).status in (0, 3)


def test_two_joined_files_are_refused(tmp_path):
    path = split_model(tmp_path)
    path.write_bytes(path.read_bytes() * 2)
    foveal("inspect", path, env=NO_RUNTIME).assert_refused(3, path.name, "two graphs")


def test_of_a_repeated_field_the_last_counts(tmp_path):
    path = split_model(tmp_path)
    again = onnx.ModelProto(ir_version=7, producer_name="last").SerializeToString()
    path.write_bytes(path.read_bytes() + again * 200_000)
    assert foveal("inspect", path, env=NO_RUNTIME).out.count("last") == 1


def test_what_is_no_scale_gives_no_quantisation(tmp_path):
    nodes = [helper.make_node("DequantizeLinear", ["b", "many"], ["out"])] * 40_000
    nodes += [helper.make_node("DequantizeLinear", ["a", "nan"], ["out"])]
    weights = [
        helper.make_tensor("many", onnx.TensorProto.INT32, [500_000], np.ones(500_000, "i4")),
        numpy_helper.from_array(np.array(np.nan, "f4"), "nan"),
    ]
    ends = [tensor_info(name, np.int8, [1]) for name in "ab"], [tensor_info("out", "f4", None)]
    report = inspect(save_model(tmp_path / "m.onnx", nodes, *ends, weights), env=NO_RUNTIME)
    assert ["scale" in seen for seen in report["inputs"]] == [False, False]


@pytest.mark.parametrize(
    ("index", "size", "shapes"),
    [(0, [1, 3], [[1, 3]]), (0, [1e300], []), (0, [-7], []), (0.5, [1], []), (1e300, [1], [])],
)
def test_an_rknn_description_needs_whole_numbers(tmp_path, index, size, shapes):
    about = {
        "target_platform": ["rk3588"],
        "version": "2",
        "graph": [{"left": "input", "right_tensor_id": index}],
        "norm_tensor": [{"url": "image", "size": size, "dtype": {}}],
    }
    text, path = json.dumps(about).encode(), tmp_path / "m.rknn"
    path.write_bytes(struct.pack("<8s3Q", b"RKNN", 1, 0, len(text)) + text)
    assert [seen["shape"] for seen in inspect(path)["inputs"]] == shapes


def test_a_model_that_does_not_load_is_still_described(tmp_path):
    done = foveal("inspect", split_model(tmp_path))
    assert done.status == 3
    assert "com.example.SoftThreshold 1" in done.out
    assert "run.custom_ops" in done.out
    foveal("inspect", EXAMPLE / "model.onnx", "--device", "cuda").assert_refused(4, "cuda")
    foveal("inspect", split_model(tmp_path), "--set=run.custom_ops=a.so").assert_refused(4, "a.so")


def test_text_from_a_file_stays_text(tmp_path):
    model = chain("ABS")
    model.tensor("\x1b[2J", [1])
    path = model.save(tmp_path / "m.tflite", outputs=[1, 2])
    assert "\x1b" not in foveal("inspect", path).out


@needs_openvino
@pytest.mark.parametrize("provider", ["openvino", str(PLUGIN)], ids=["built in", "plugin"])
def test_a_model_that_is_really_split_between_two_providers(tmp_path, provider):
    model = split_model(tmp_path, save_as_external_data=True, size_threshold=0)
    keys = {"run.provider": provider, "run.custom_ops": str(CUSTOM_OPS)}
    env = {"REAL_PLUGIN": disguised(tmp_path)["REAL_PLUGIN"]}
    report = inspect(model, keys=keys, env=env)
    placement = report["placement"]
    assert [(one["provider"], one["operators"]) for one in placement["partitions"]] == [
        (OPENVINO, {"MaxPool": 1, "Sub": 1}),
        (CPU, {"SoftThreshold": 1}),
        (OPENVINO, {"Tanh": 1}),
    ]
    assert (placement["accelerated"], report["device"]) == (0, "cpu")
    assert placement["crossing_bytes"] == 2 * 3 * 8 * 8 * 4
    assert cuts(report) == [(3, "SoftThreshold")]


@needs_openvino
def test_a_dynamic_model_on_an_npu(tmp_path):
    model = split_model(tmp_path, ["n", 3, "h", "w"])
    keys = {"run.provider": str(PLUGIN), "run.custom_ops": str(CUSTOM_OPS)}
    env = disguised(tmp_path, STAND_IN_NPU="1")
    done = foveal("inspect", model, keys=keys, env=env)
    assert "3 of 4 operators on an accelerator" in done.out
    assert "cut by   SoftThreshold, operator 3" in done.out
    assert "preprocess.size" in done.err
    report = inspect(model, keys={**keys, "preprocess.size": [40, 20]}, env=env)
    assert report["placement"]["crossing_bytes"] == 2 * 3 * 20 * 10 * 4


@needs_openvino
def test_an_older_runtime_tells_what_stays_on_the_cpu(tmp_path):
    keys = {"run.provider": str(PLUGIN), "run.custom_ops": str(CUSTOM_OPS)}
    placement = inspect(split_model(tmp_path), keys=keys, env=disguised(tmp_path, "1.23.0"))[
        "placement"
    ]
    shares = {one["provider"]: one for one in placement["providers"]}
    assert (shares[CPU]["operators"], shares[OPENVINO]["count"]) == ({"SoftThreshold": 1}, 2)
    assert placement["partitions"] is placement["crossing_bytes"] is None


def test_a_delegates_partitions(tmp_path):
    model = chain("ABS", "NEG", "LOGISTIC", "ABS", "NEG", "NEG", "ABS").save(tmp_path / "m.tflite")
    report = inspect(model, keys=DELEGATE)
    assert [device for device, _ in partitions(report)] == ["cpu", "npu", "cpu", "npu", "cpu"]
    assert report["placement"]["accelerated"] == 3
    assert report["placement"]["crossing_bytes"] == 4 * 8 * 8 * 3 * 4
    assert cuts(report) == [(2, "LOGISTIC"), (3, "ABS")]


def test_a_branch_beside_the_accelerator_cuts_nothing(tmp_path):
    model, shape = Model(), [1, 8, 8, 3]
    image = model.tensor("image", shape)
    first = model.operator("NEG", [image], model.tensor("first", shape))
    side = model.operator("ABS", [first], model.tensor("side", shape))
    second = model.operator("NEG", [first], model.tensor("second", shape))
    report = inspect(model.save(tmp_path / "m.tflite", [side, second]), keys=DELEGATE)
    assert (partitions(report), cuts(report)) == ([("npu", {"NEG": 2}), ("cpu", {"ABS": 1})], [])


def test_xnnpack_is_no_accelerator(tmp_path):
    model = chain("ABS", "NEG").save(tmp_path / "m.tflite")
    placement = inspect(model)["placement"]
    assert (placement["providers"][0]["provider"], placement["accelerated"]) == ("xnnpack", 0)
    assert "all on the CPU" in foveal("inspect", model).out


def test_placement_comes_from_a_file_that_vela_compiled(tmp_path):
    report = inspect(chain("ethos-u", "ethos-u", "TANH", "ethos-u").save(tmp_path / "m.tflite"))
    assert [device for device, _ in partitions(report)] == ["npu", "npu", "cpu", "npu"]
    assert (cuts(report), report["backend"]) == ([(2, "TANH")], None)


def test_rknn_gives_its_layers_and_their_times(tmp_path):
    board = npus.rknn(tmp_path)
    report = inspect(board.model, env=board.env)
    assert partitions(report) == [("npu", {"ConvRelu": 1}), ("cpu", {"Transpose": 1})]
    assert [node["microseconds"] for node in report["placement"]["nodes"]] == [41, 95]
    assert (report["compiled_for"], report["inputs"][0]["dtype"]) == ("rk3588", "u8")


@needs_data
@pytest.mark.parametrize(
    ("name", "target", "inputs", "operators"),
    [
        ("qat_pruning_model_vela.tflite", "Ethos-U", [[1, 224, 224, 3]], {"ethos-u": 1}),
        (
            "mobilenet_v1_0.25_128_quant_edgetpu.tflite",
            "Edge TPU",
            [[1, 128, 128, 3]],
            {"edgetpu-custom-op": 1},
        ),
        ("multiple_input_demo_rk3588.rknn", "rk3588", [[1, 1, 128, 128], [1, 3, 128, 128]], {}),
    ],
)
def test_real_compiled_models(name, target, inputs, operators):
    report = inspect(DATA / "models" / "npu" / name)
    assert (report["compiled_for"], report["operators"]) == (target, operators)
    assert [one["shape"] for one in report["inputs"]] == inputs
    assert report["obstacle"]["code"] in ("runtime-missing", "device-missing")
    assert partitions(report) == [("npu", operators)] if operators else not report["placement"]
