"""The RKNN, Ascend and Hailo backends, against the stand-ins in stand_ins/."""

import os
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import DATA, echo_model, foveal, needs_data, noise, save_noise
from heads import Output, head_model
from npus import HEIGHT, PIXELS, RAW, STAND_INS, WIDTH, Board, ascend, hailo, rknn

PLANES = PIXELS.transpose(2, 0, 1)[None].astype(np.float32)
NORMALIZED = {"preprocess.mean": 64, "preprocess.std": 2}
BOARDS = {"rknn": rknn, "ascend": ascend, "hailo": hailo}
THREE_STREAMS = RAW | {"run.threads": 3}


def option(key, value):
    return {f"run.options.{key}": value}


def with_library(board, path):
    return Board(board.model, {next(iter(board.env)): str(path)})


@pytest.mark.parametrize("backend", BOARDS)
def test_results_name_the_backend_and_the_npu(tmp_path, backend):
    [line] = BOARDS[backend](tmp_path).run("--device", "npu").lines
    assert (line["backend"], line["device"]) == (backend, "npu")


@pytest.mark.parametrize("backend", BOARDS)
def test_a_missing_library_is_named_and_a_fallback_says_so(tmp_path, backend):
    board = with_library(BOARDS[backend](tmp_path), tmp_path / "libabsent.so")
    board.run().assert_refused(4, "libabsent.so", "is compiled for", f"FOVEAL_{backend.upper()}")
    echo_model(tmp_path, [1, 3, HEIGHT, WIDTH])
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'model.path = "{board.model.name}"\n[[fallback]]\nmodel.path = "echo.onnx"')
    done = board.run(recipe=recipe)
    assert "turning to fallback 1" in done.err
    assert (done.lines[0]["backend"], done.lines[0]["device"]) == ("onnxruntime", "cpu")


@pytest.mark.parametrize(
    ("make", "settings", "status", "words"),
    [
        (rknn, {"rknn_init": -1}, 4, ["rknpu driver", "/dev/rknpu"]),
        (rknn, {"rknn_init": -3}, 4, ["rknpu driver", "/dev/rknpu"]),
        (rknn, {"rknn_init": -6}, 3, ["damaged"]),
        (rknn, {"rknn_init": -10}, 4, ["driver does not match RKNN Runtime 2.3.2"]),
        (rknn, {"rknn_init": -13}, 4, ["rk3588", "another chip"]),
        (rknn, {"rknn_create_mem": 1, "SKIP": 2}, 4, ["bytes left for 'half'"]),
        (rknn, {"rknn_run": -2}, 4, ["timed out"]),
        (ascend, {"DEVICES": 0}, 4, ["no npu:0", "/dev/davinci"]),
        (ascend, {"aclrtGetDeviceCount": 207004}, 4, ["finds no NPU", "/dev/davinci0"]),
        (ascend, {"aclInit": 507899}, 4, ["driver", "matches CANN's"]),
        (ascend, {"OTHER_CHIP": 1}, 4, ["another chip", "=Ascend310P3", "Ascend910B4"]),
        (ascend, {"aclmdlLoadFromFile": 145006}, 3, ["(code 145006)", "damaged"]),
        (ascend, {"aclmdlLoadFromFile": 207001}, 4, ["no room"]),
        (ascend, {"aclrtMalloc": 207001, "SKIP": 2}, 4, ["aclrtMalloc", "Failed to allocate"]),
        (ascend, {"aclmdlExecute": 507011}, 4, ["507011: The AI Core raised"]),
        (ascend, {"BATCH": -1}, 3, ["[?,3,6,20]", "--input_shape"]),
        (ascend, {"AIPP": 2}, 3, ["dynamic AIPP"]),
        (ascend, {"AIPP": 1, "YUV": 1}, 3, ["RGB888_U8"]),
        (ascend, {"OUTPUT_FORMAT": 3}, 3, ["'doubled'", "internal format"]),
        (hailo, {"DEVICES": 0}, 4, ["no npu:0", "/dev/hailo"]),
        (hailo, {"MINOR": 18}, 4, ["too old", "4.18.0"]),
        (hailo, {"hailo_scan_devices": 64}, 4, ["driver is not loaded", "/dev/hailo"]),
        (hailo, {"hailo_create_vdevice": 74}, 4, ["another process"]),
        (hailo, {"hailo_create_vdevice": 76}, 4, ["driver does not match HailoRT 4.23.0"]),
        (hailo, {"hailo_create_hef_file": 91}, 3, ["damaged"]),
        (hailo, {"hailo_create_hef_file": 92}, 4, ["too old for it"]),
        (hailo, {"hailo_configure_vdevice": 93}, 4, ["another chip"]),
        (hailo, {"hailo_configure_vdevice": 7}, 4, ["Hailo-10"]),
        (hailo, {"hailo_create_output_vstreams": 8}, 4, ["HAILO_INTERNAL_FAILURE"]),
        (hailo, {"NETWORKS": 2}, 3, ["2 network groups"]),
        (hailo, {"INPUT_ORDER": 13}, 3, ["'net/image'", "RGB input"]),
    ],
)
def test_a_failure_is_explained_and_leaks_nothing(tmp_path, make, settings, status, words):
    make(tmp_path).run(**settings).assert_refused(status, *words)


@pytest.mark.parametrize(
    ("make", "keys", "status", "words"),
    [
        (rknn, {"run.device": "cpu"}, 4, ["rk3588", "only on 'npu'"]),
        (rknn, {"run.device": "npu:1"}, 4, ["run.options.cores"]),
        (rknn, {"run.provider": "vx"}, 2, ["no providers"]),
        (rknn, {"run.custom_ops": "ops.so"}, 2, ["run.custom_ops"]),
        (rknn, option("cores", "1,2"), 2, ["cores must be"]),
        (rknn, option("pass_through", "yes"), 2, ["true or false"]),
        (ascend, {"run.device": "npu:2"}, 4, ["no npu:2", "sees 2"]),
        (ascend, option("copies", 0), 2, ["from 1 to 64"]),
        (ascend, option("copies", 1.5), 2, ["whole number"]),
        (hailo, option("nms_score", 0.5), 2, ["has no NMS"]),
        (hailo, option("nms_iuo", 0.5), 2, ["nms_iuo", "nms_iou, nms_score or normalizes"]),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, make, keys, status, words):
    make(tmp_path).run(keys=RAW | keys).assert_refused(status, *words)


@pytest.mark.parametrize(
    ("make", "variant"),
    [(rknn, {}), (ascend, {}), (ascend, {"wide_size": False})]
    + [(hailo, {"version": version}) for version in range(4)],
)
def test_a_file_that_lacks_even_one_byte_is_cut_off(tmp_path, make, variant):
    board = make(tmp_path, **variant)
    assert board.run().status == 0
    for size in (board.model.stat().st_size - 1, 10):
        os.truncate(board.model, size)
        board.run().assert_refused(3, f"is cut off: it has {size} bytes")


@needs_data
def test_a_real_rknn_model_is_named_with_its_chip_and_what_is_missing(tmp_path):
    model = DATA / "models" / "npu" / "multiple_input_demo_rk3588.rknn"
    args = [save_noise(tmp_path / "a.png"), "--preset", "raw"]
    done = foveal("run", model, *args, env={"FOVEAL_RKNN": str(tmp_path / "librknnrt.so")})
    done.assert_refused(4, "compiled for Rockchip's rk3588 NPU", "librknnrt.so")
    (tmp_path / "cut.rknn").write_bytes(model.read_bytes()[:-1])
    foveal("run", tmp_path / "cut.rknn", *args).assert_refused(3, "cut off", "29772")


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("pass_through", [False, True])
def test_rknn_normalises_once_whoever_does_it(tmp_path, pass_through, native):
    keys = NORMALIZED | option("pass_through", pass_through) | option("native_outputs", native)
    board = rknn(tmp_path)
    outputs = board.outputs(keys)
    x = (PLANES - 64) / 2
    shifted = PLANES[:, np.arange(20) % 3] - 128 + np.arange(20)[:, None, None]
    assert_array_equal(outputs["shifted"], np.minimum(shifted, 127).astype(np.int8), strict=True)
    assert_array_equal(outputs["half"], x.astype(np.float16), strict=True)
    assert_array_equal(outputs["corner"], 16 * x[:, :, 0, 0])
    assert ("stand-in: native shifted" in board.run(keys=RAW | keys).err) == native


def test_rknn_outputs_are_dequantised_for_a_decoder(tmp_path):
    keys = {"preset": "tflite", "decode.outputs": "corner", "decode.activation": "none"}
    pixels = np.full((HEIGHT, WIDTH, 3), [66, 70, 65], np.uint8)
    [line] = rknn(tmp_path).run(keys=keys, images=[pixels]).lines
    assert [(c["class"], c["score"]) for c in line["classes"]] == [(1, 3), (0, 1), (2, 0.5)]


@pytest.mark.parametrize(
    ("chip", "count", "cores", "masks"),
    [
        ("rk3588", 3, "auto", []),
        ("rk3588", 3, "each", [1, 2, 4]),
        ("rk3588", 3, 2, [4, 4, 4]),
        ("rk3588", 3, "0,1", [3, 3, 3]),
        ("rk3588", 3, "all", [7, 7, 7]),
        ("rk3576", 2, "all", [3, 3, 3]),
        ("rk3568", 1, "all", []),
        ("rk3576", 2, "each", [1, 1, 2]),
        ("rk3568", 1, "each", []),
    ],
)
def test_rknn_gives_each_stream_its_cores(tmp_path, chip, count, cores, masks):
    keys = THREE_STREAMS | option("cores", cores)
    done = rknn(tmp_path, chip).run(keys=keys, images=[PIXELS] * 6, CORES=count, MAJOR=1)
    assert done.status == 0, done.err
    assert sorted(map(int, re.findall(r"core mask (\d+)", done.err))) == masks


def test_rknn_refuses_a_core_that_the_chip_lacks(tmp_path):
    done = rknn(tmp_path, "rk3576").run(keys=RAW | option("cores", 2), CORES=2)
    done.assert_refused(4, "lacks a core")


def test_an_old_rknn_runtime_is_named(tmp_path):
    rknn(tmp_path, toolkit="2.10.0b1").run(rknn_init=-1).assert_refused(4, "too old", "2.10.0b1")
    old = tmp_path / "librknnrt.so"
    old.write_bytes((STAND_INS / old.name).read_bytes().replace(b": 2.3.2", b": 1.4.0"))
    with_library(rknn(tmp_path), old).run().assert_refused(4, "too old", "1.4.0", "1.6 or later")


@pytest.mark.parametrize("settings", [{}, {"ON_CHIP": 1}, {"aclInit": 100002}])
def test_ascend_carries_frames_to_the_device_and_back(tmp_path, settings):
    outputs = ascend(tmp_path).outputs(NORMALIZED, **settings)
    assert_array_equal(outputs["doubled"], PLANES - 64, strict=True)
    assert_array_equal(outputs["corner"], (PLANES[:, :, 0, 0] - 64) / 2)


def test_ascend_gives_plain_pixels_to_aipp(tmp_path):
    assert_array_equal(ascend(tmp_path).outputs(NORMALIZED, AIPP=1)["doubled"], 2 * (PLANES - 64))


def test_the_split_ascend_libraries_are_found_under_cann(tmp_path):
    env = {"FOVEAL_ASCEND": "", "ASCEND_HOME_PATH": str(STAND_INS / "split")}
    assert_array_equal(Board(ascend(tmp_path).model, env).outputs()["doubled"], 2 * PLANES)


def test_an_ascend_library_that_lacks_a_function_is_too_old(tmp_path):
    old = tmp_path / "libascendcl.so"
    old.write_bytes((STAND_INS / old.name).read_bytes().replace(b"GetAippType", b"GetAippKind"))
    env = {"FOVEAL_ASCEND": str(old)}
    Board(ascend(tmp_path).model, env).run().assert_refused(4, "aclmdlGetAippType", "too old")


@pytest.mark.parametrize(("keys", "copies"), [({}, 2), (option("copies", 8), 3)])
def test_ascend_loads_copies_on_the_chosen_device(tmp_path, keys, copies):
    keys = THREE_STREAMS | keys
    done = ascend(tmp_path).run("--device", "npu:1", keys=keys, images=[PIXELS] * 6)
    assert done.status == 0, done.err
    assert re.findall(r"context on device (\d)", done.err) == ["1"] * copies


def test_hailo_takes_pixels_unless_its_input_is_scaled(tmp_path):
    board = hailo(tmp_path)
    assert_array_equal(board.outputs(NORMALIZED)["net/values"][0], PIXELS)
    outputs = board.outputs(NORMALIZED, SCALED=1)
    assert_array_equal(outputs["net/values"][0], (PIXELS - 64.0) / 2)
    assert_array_equal(outputs["net/corner"][0], (PIXELS[0, 0] - 64.0) / 2)


def test_hailo_takes_pixels_though_none_was_white_in_calibration(tmp_path):
    seen = hailo(tmp_path).outputs({"preprocess.divisor": 255}, BRIGHTEST=204)["net/values"][0]
    assert_allclose(seen, np.minimum(PIXELS, 204), atol=204 / 255 / 2)


def test_hailo_is_told_whether_its_model_normalises(tmp_path):
    def seen(keys, **board):
        return hailo(tmp_path).outputs(keys, **board)["net/values"][0]

    halved = seen({"preprocess.divisor": 2} | option("normalizes", False), BRIGHTEST=128)
    assert_allclose(halved, PIXELS / 2, atol=128 / 255 / 2)
    dark = seen(NORMALIZED | option("normalizes", True), BRIGHTEST=15)
    assert_allclose(dark, np.minimum(PIXELS, 15), atol=1e-5)


def test_a_compiled_model_is_read_as_its_onnx_fallback_is(tmp_path):
    outputs = {"net/values": PIXELS[None], "net/corner": Output([[0, 0, 0]], ending="Sigmoid")}
    head_model(tmp_path / "original.onnx", (WIDTH, HEIGHT), {"names": "['a', 'b', 'c']"}, **outputs)
    board, recipe = hailo(tmp_path), tmp_path / "recipe.toml"
    keys = {"preset": "tflite", "decode.outputs": "net/corner", "run.warmup": 0}
    pixels = np.full((HEIGHT, WIDTH, 3), [0, 1, 1], np.uint8)

    def best():
        [line] = board.run(keys=keys, images=[pixels], recipe=recipe).lines
        assert line["device"] == "npu"
        return line["classes"][0]["label"], line["classes"][0]["score"]

    recipe.write_text('model.path = "model.hef"\n')
    assert best() == ("1", 0.4223)
    recipe.write_text('model.path = "model.hef"\n[[fallback]]\nmodel.path = "original.onnx"\n')
    assert best() == ("b", 1)


def test_hailo_opens_the_chosen_chip(tmp_path):
    assert "device 0000:02:00.0" in hailo(tmp_path).run("--device", "npu:1").err


def spots():
    """Twice the network's size, with two red cells, no green one and a faint blue one."""
    cells = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    cells[1, 3, 0], cells[4, 17, 0], cells[2, 9, 2] = 204, 255, 102
    return cells.repeat(2, 0).repeat(2, 1)


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "ultralytics"},
        {"preset": "yolox", "preprocess.channels": "rgb"},
        {"preprocess.fit": "stretch"},
    ],
)
def test_hailo_nms_gives_detections_with_any_detectors_recipe(tmp_path, keys):
    keys = keys | {"model.labels": ["red", "green", "blue"], "run.threads": 1}
    found, empty = hailo(tmp_path).run(keys=keys, images=[spots(), 0 * spots()], NMS=1).lines
    assert [box["label"] for box in found["detections"]] == ["red", "red", "blue"]
    assert_allclose(
        [[box["score"], *box["box"]] for box in found["detections"]],
        [[1, 34, 8, 36, 10], [0.8, 6, 2, 8, 4], [0.4, 18, 4, 20, 6]],
        atol=1e-4,
    )
    assert empty["detections"] == []


def test_hailo_nms_takes_thresholds_unless_it_is_fixed(tmp_path):
    keys = {"preset": "ultralytics"} | option("nms_score", 0.9) | option("nms_iou", 0.5)
    done = hailo(tmp_path).run(keys=keys, images=[spots()], NMS=1)
    assert len(done.lines[0]["detections"]) == 1
    assert "iou 0.5" in done.err
    hailo(tmp_path).run(keys=keys, NMS=1, FIXED_NMS=1).assert_refused(2, "nms_score cannot be set")


def test_hailo_never_gives_one_frame_anothers_result(tmp_path):
    images = [noise(WIDTH, HEIGHT, seed=seed) for seed in range(3)]
    keys = RAW | {"run.threads": 1, "run.warmup": 0}
    done = hailo(tmp_path).run(keys=keys, images=images, hailo_vstream_read_raw_buffer=4, SKIP=2)
    assert done.status == 4
    first, second, third = done.lines
    assert "outputs" in first
    assert "timed out" in second["error"]["message"]
    assert "no device is in service" in third["error"]["message"]
