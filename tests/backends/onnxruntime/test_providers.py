"""Execution providers, plugins and custom operators."""

import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from harness import BIN, DATA, EXAMPLE, foveal, needs_data, results, save_noise
from providers import (
    BUILT_IN,
    CUSTOM_OPS,
    EXTERNAL_WEIGHTS,
    PLUGIN,
    REAL_PLUGIN,
    disguised,
    gain_of,
    needs_openvino,
    scaling_model,
    split_model,
)

RAW = {"preprocess.divisor": 255, "decode.type": "raw"}
JOB = [EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-1.jpg"]
OWN_STREAM = "has_user_compute_stream=1"
NO_CACHE = {"trt_engine_cache_enable": 0}
ON_INTEL = {"REAL_PLUGIN": str(REAL_PLUGIN)}

# Intel's build of the package, in a process of its own since it has the plain one's name.
IN_INTELS_PYTHON = """
import sys, numpy, onnxruntime
config = '{"CPU":{"INFERENCE_PRECISION_HINT":"f32"}}'
provider = "OpenVINOExecutionProvider", {"device_type": "CPU", "load_config": config}
session = onnxruntime.InferenceSession(sys.argv[1], providers=[provider], enable_fallback=False)
numpy.save(sys.argv[3], session.run(None, {"images": numpy.load(sys.argv[2])})[0])
"""


@needs_openvino
def test_openvino_gives_the_outputs_of_its_own_python(tmp_path):
    assert foveal("preprocess", JOB[1], "--recipe", JOB[0], "-o", tmp_path / "in.npy").status == 0
    files = [EXAMPLE / "model.onnx", tmp_path / "in.npy", tmp_path / "theirs.npy"]
    env = {**os.environ, "PYTHONPATH": str(BUILT_IN.resolve().parent)}
    subprocess.run([sys.executable, "-c", IN_INTELS_PYTHON, *files], env=env, check=True)
    keys = {"run.provider": "OpenVINOExecutionProvider", "decode.type": "raw"}
    [result] = results(*JOB, "-o", tmp_path, keys=keys)
    assert result["device"] == "cpu"
    np.testing.assert_array_equal(np.load(result["outputs"][0]["file"]), np.load(files[2]))


@needs_openvino
@needs_data
@pytest.mark.parametrize("provider", ["openvino", str(PLUGIN)], ids=["built in", "plugin"])
def test_yolox_finds_the_same_objects_through_openvino(provider):
    job = [DATA / "models/onnx/yolox_nano.onnx", DATA / "photos", "--preset", "yolox"]
    ours = results(*job, keys={"run.provider": provider}, env=ON_INTEL)
    for line, expected in zip(ours, results(*job), strict=True):
        for found, wanted in zip(line["detections"], expected["detections"], strict=True):
            assert found["class"] == wanted["class"]
            assert found["score"] == pytest.approx(wanted["score"], abs=0.002)
            assert found["box"] == pytest.approx(wanted["box"], abs=0.5)


@needs_openvino
def test_a_plugins_device_is_the_one_that_results_name(tmp_path):
    keys = {"run.provider": str(PLUGIN)}
    assert results(*JOB, keys=keys, env=ON_INTEL)[0]["device"] == "cpu"
    foveal("run", *JOB, "--device", "npu", keys=keys, env=ON_INTEL).assert_refused(
        4, "no npu", "offers cpu"
    )
    as_npu = disguised(tmp_path, STAND_IN_NPU="1")
    assert results(*JOB, "--device", "npu", keys=keys, env=as_npu)[0]["device"] == "npu"
    foveal("run", *JOB, keys=keys, env=disguised(tmp_path, "1.22.0")).assert_refused(
        4, "1.22.0", "1.23"
    )


def test_a_custom_operator_gives_what_it_gives_in_python(tmp_path):
    model, image = split_model(tmp_path), save_noise(tmp_path / "in" / "a.png", 16, 16)
    foveal("run", model, image, keys=RAW).assert_refused(3, "SoftThreshold", "run.custom_ops")
    keys = {**RAW, "run.custom_ops": "absent.so"}
    foveal("run", model, image, keys=keys).assert_refused(4, "absent.so")

    [result] = results(
        model, image, "-o", tmp_path, keys={**RAW, "run.custom_ops": str(CUSTOM_OPS)}
    )
    foveal("preprocess", image, "-o", tmp_path / "in.npy", keys={**RAW, "preprocess.size": 16})
    x = np.load(tmp_path / "in.npy")[:, :, ::2, ::2] - 0.5
    expected = np.tanh(np.sign(x) * np.maximum(np.abs(x) - 0.25, 0))
    np.testing.assert_allclose(np.load(result["outputs"][0]["file"]), expected, atol=1e-6)
    if "sanitized" not in BIN.parts:
        options = onnxruntime.SessionOptions()
        options.register_custom_ops_library(str(CUSTOM_OPS))
        inputs = {"image": np.load(tmp_path / "in.npy")}
        [theirs] = onnxruntime.InferenceSession(model, options).run(None, inputs)
        np.testing.assert_array_equal(np.load(result["outputs"][0]["file"]), theirs)


def run_disguised(folder, env, **keys):
    (folder / "log").write_text("")
    keys = {f"run.{key}": value for key, value in keys.items()}
    options = {f"run.options.{key}": value for key, value in keys.pop("run.options", {}).items()}
    done = foveal("run", *JOB, keys={**keys, **options}, env=env)
    return done, (folder / "log").read_text().splitlines()


@pytest.mark.parametrize("version", ["1.24.2", "1.16.3"])
@pytest.mark.parametrize(
    ("keys", "events"),
    [
        ({"device": "cuda:1"}, [f"cuda device_id=1 {OWN_STREAM}"]),
        (
            {"device": "gpu", "options": {"use_tf32": 0}},
            [f"cuda device_id=0 {OWN_STREAM} use_tf32=0"],
        ),
        (
            {
                "device": "cuda:1",
                "provider": ["tensorrt", "cuda", "cpu"],
                "options": {**NO_CACHE, "trt_fp16_enable": True, "cuda.gpu_mem_limit": 1000},
            },
            [
                f"tensorrt device_id=1 {OWN_STREAM} trt_engine_cache_enable=0 trt_fp16_enable=true",
                f"cuda device_id=1 gpu_mem_limit=1000 {OWN_STREAM}",
            ],
        ),
        ({"device": "npu"}, ["cann device_id=0 dump_om_model=0"]),
        ({"provider": "VSINPU"}, ["vsinpu"]),
        ({"provider": "xnnpack", "threads": 3}, ["XNNPACK intra_op_num_threads=3"]),
        (
            {"provider": "tidl", "options": {"artifacts_folder": "a", "core_number": 2}},
            ["initialize", "set artifacts_folder=a", "set core_number=2", "tidl 2"],
        ),
    ],
)
def test_built_in_providers_get_their_options_and_must_take_a_node(tmp_path, version, keys, events):
    done, logged = run_disguised(tmp_path, disguised(tmp_path, version), **keys)
    assert logged == events
    done.assert_refused(4, "runs none of the model's operators")


def test_tidl_on_an_older_sdk_names_the_one_that_is_needed(tmp_path):
    env = disguised(tmp_path, "1.14.0+10000005")
    done, _ = run_disguised(tmp_path, env, provider="tidl", options={"artifacts_folder": "a"})
    done.assert_refused(4, "ONNX Runtime 1.14.0", "TIDL 11.02.16 or later")


def test_cann_saves_no_compiled_model_and_never_runs_one_that_was_left(tmp_path, monkeypatch):
    env = disguised(tmp_path)
    done, _ = run_disguised(tmp_path, env, provider="cann", options={"dump_om_model": True})
    done.assert_refused(2, "dump_om_model", "retrained")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "CANNExecutionProvider_main_81_0_0_77.om").touch()
    done, logged = run_disguised(tmp_path, env, provider="cann")
    done.assert_refused(2, "CANNExecutionProvider_main_81_0_0_77.om", "delete it")
    assert logged == []


@needs_openvino
@pytest.mark.parametrize("option", ["cache_dir", "load_config"])
def test_a_stated_cache_of_openvino_has_a_folder_for_each_models_weights(tmp_path, option):
    cache, image = tmp_path / "cache", save_noise(tmp_path / "in.png", 8, 8)
    config = json.dumps({"CPU": {"CACHE_DIR": str(cache)}})
    keys = RAW | {"run.provider": "openvino"}
    keys[f"run.options.{option}"] = config if option == "load_config" else str(cache)
    for gain in (2, 3, 2):
        model = scaling_model(tmp_path / "best.onnx", gain, [1, 3, 8, 8], **EXTERNAL_WEIGHTS)
        assert gain_of(model, image, keys=keys) == gain
    assert [any(folder.iterdir()) for folder in cache.iterdir()] == [True, True]


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"provider": "cuda", "device": "npu"}, 2, ["cuda runs on the device cuda, not npu"]),
        ({"provider": ["cpu", "cuda"]}, 2, ["must come last"]),
        ({"provider": "tidl"}, 2, ["artifacts_folder"]),
        ({"provider": "vsinpu", "device": "npu:1"}, 4, ["no device number 1"]),
        ({"provider": "cudda"}, 4, ["'cudda'", "cuda, tensorrt"]),
        ({"provider": "./absent.so"}, 4, ["absent.so"]),
        ({"provider": str(CUSTOM_OPS)}, 4, ["CreateEpFactories"]),
        ({"options": {"turbo": 1}}, 2, ["'turbo'"]),
    ],
)
def test_a_wrong_provider_is_named(tmp_path, keys, status, words):
    run_disguised(tmp_path, disguised(tmp_path), **keys)[0].assert_refused(status, *words)


def test_a_provider_that_is_absent_or_fails_names_the_cause(tmp_path):
    foveal("run", *JOB, "--device", "cuda").assert_refused(4, "libonnxruntime", "onnxruntime-gpu")
    env = disguised(tmp_path, STAND_IN_FAULT="libcudnn.so.9: cannot open")
    run_disguised(tmp_path, env, device="cuda")[0].assert_refused(
        4, "cuda did not start", "libcudnn.so.9"
    )


def test_session_options_reach_the_runtime():
    keys = {"run.options.session.disable_cpu_ep_fallback": 1}
    foveal("run", *JOB, keys=keys).assert_refused(
        3, "fallback to CPU EP has been explicitly disabled"
    )


@pytest.mark.parametrize("typed", ["tensorrt,cuda", "[tensorrt, cuda]", "'tensorrt', 'cuda'"])
def test_a_list_of_providers_as_people_type_it(tmp_path, typed):
    foveal("run", *JOB, "--set", f"run.provider={typed}", env=disguised(tmp_path))
    appended = [line.split()[0] for line in (tmp_path / "log").read_text().splitlines()]
    assert appended == ["tensorrt", "cuda"]


@needs_openvino
def test_an_option_that_a_provider_does_not_know_is_the_recipes_fault():
    keys = {"run.provider": "openvino", "run.options.nonsense": 1}
    foveal("run", *JOB, keys=keys).assert_refused(2, "nonsense")
