"""Preprocessing through OpenCL. tests/ops/device_test.cc holds the kernels to the CPU's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from torchvision import transforms

from foveal import Engine, Pipeline, Recipe
from harness import BIN, DATA, EXAMPLE, echo_model, foveal, needs_data, noise, preprocess, results
from peers import AS_INSTALLED

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
ON_OPENCL = ("--device", "opencl")
AS_A_GPU = {"FOVEAL_OPENCL_LIBRARY": str(BIN.parent / "lib" / "libopencl_stand_in.so")}
NO_DRIVER = {"OCL_ICD_VENDORS": "/nonexistent"}
SMALL = ("--preset", "tflite", "--set", "preprocess.size=[8, 8]")


@pytest.fixture(scope="module")
def opencl(tmp_path_factory):
    out = tmp_path_factory.mktemp("opencl") / "out.npy"
    done = foveal("preprocess", IMAGES / "part-1.jpg", "-o", out, *SMALL, *ON_OPENCL, timeout=600)
    if done.status == 4 and "FOVEAL_REQUIRE_OPENCL" not in os.environ:
        pytest.skip("no OpenCL device")
    assert done.status == 0, done.err


def findings(lines):
    return [line["detections"] for line in lines]


def with_fallback(folder, main, fallback):
    path = folder / "recipe.toml"
    text = RECIPE.read_text().replace('= "model.onnx"', f'= "{EXAMPLE}/model.onnx"')
    text = text.replace('= "labels.txt"', f'= "{EXAMPLE}/labels.txt"')
    path.write_text(f"{text}\n{main}\n[[fallback]]\n{fallback}\n")
    return path


@pytest.mark.parametrize("size", [(1280, 720), (1600, 1200), (1920, 1080), (2448, 2048)])
@pytest.mark.parametrize("camera", ["bgr", "nv12"])
def test_a_cameras_letterbox_equals_opencv_to_the_bit(opencl, tmp_path, camera, size):
    width, height = size
    frame = noise(width, height) if camera == "bgr" else noise(width, height * 3 // 2, 1)
    rgb = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB if camera == "bgr" else cv2.COLOR_YUV2RGB_NV12)
    rows = round(height * 640 / width)
    expected = np.full((640, 640, 3), 114, np.float32)
    expected[(640 - rows) // 2 :][:rows] = cv2.resize(rgb, (640, rows))
    flags = ["--preset", "ultralytics", *ON_OPENCL]
    ours = preprocess(tmp_path, frame, *flags, pixel_format=camera, size=size)
    assert_array_equal(ours[0], (expected / np.float32(255)).transpose(2, 0, 1))


@pytest.mark.pillow
@pytest.mark.parametrize(
    ("fit", "peer"), [("stretch", Image.Image.resize), ("cover", ImageOps.fit)]
)
def test_a_tall_frame_equals_the_installed_pillow(opencl, tmp_path, fit, peer):
    pixels = noise(311, 510)
    keys = {"fit": fit, "size": [410, 149], "resize": "pillow-lanczos"}
    keys = {f"preprocess.{key}": value for key, value in keys.items()} | AS_INSTALLED
    ours = preprocess(tmp_path, pixels, "--preset", "raw", *ON_OPENCL, keys=keys)
    assert_array_equal(ours[0], peer(Image.fromarray(pixels), (410, 149), Image.LANCZOS))


def test_the_torchvision_preset_equals_torchvision_to_the_bit(opencl, tmp_path):
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    steps.append(transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    pixels = noise(1920, 1080)
    ours = preprocess(tmp_path, pixels, "--preset", "torchvision", *ON_OPENCL)
    assert_array_equal(ours[0], transforms.Compose(steps)(Image.fromarray(pixels)))


@pytest.mark.parametrize("keys", [{}, {"tile.size": [300, 300], "run.threads": 1}])
def test_run_finds_the_same_and_times_the_transfers(opencl, keys):
    lines = results(RECIPE, IMAGES, *ON_OPENCL, keys=keys)
    on_cpu = results(RECIPE, IMAGES, keys=keys)
    assert findings(lines) == findings(on_cpu)
    assert any(findings(lines))
    assert all(line["device"] == "cpu" for line in lines)
    assert all(line["ms"]["upload"] > 0 and line["ms"]["download"] > 0 for line in lines)
    assert "upload" not in on_cpu[0]["ms"]


def test_a_model_in_stages_finds_the_same(opencl, tmp_path):
    halves = tmp_path / "cut.toml"
    assert foveal("split", RECIPE, "-o", halves).status == 0
    lines = results(halves, IMAGES, *ON_OPENCL)
    assert findings(lines) == findings(results(halves, IMAGES))
    assert any(findings(lines))
    assert all(line["ms"]["upload"] > 0 for line in lines)


@needs_data
def test_yolox_finds_the_same_in_the_photos(opencl):
    args = [DATA / "models/onnx/yolox_nano.onnx", DATA / "photos/pets.jpg", "--preset", "yolox"]
    assert findings(results(*args, *ON_OPENCL)) == findings(results(*args)) != [[]]


@pytest.mark.filterwarnings("ignore::foveal.FovealWarning")
@pytest.mark.parametrize("batch", ["n", 4])
def test_a_batch_of_frames_of_several_sizes_reaches_the_model(opencl, tmp_path, batch):
    model = echo_model(tmp_path, [batch, 3, 16, 24])
    frames = [noise(20 + 7 * i, 50 - 3 * i, seed=i) for i in range(3)]
    recipe = Recipe(model, fit="letterbox", decode={"type": "raw"})
    alone = Pipeline(recipe)
    batched = {"streams": 1, "batch": 4, "batch_delay_ms": 500}
    with Engine(recipe, preprocess={"device": "opencl"}, run=batched) as engine:
        futures = [engine.submit(frame, format="rgb") for frame in frames]
    for frame, future in zip(frames, futures, strict=True):
        assert_array_equal(
            future.result().outputs["seen"], alone(frame, format="rgb").outputs["seen"]
        )


def test_profile_shows_upload_kernel_and_download_apart(opencl, tmp_path):
    args = ["profile", RECIPE, IMAGES, *ON_OPENCL, "--frames=3"]
    report = foveal(*args, "--json", "--trace", tmp_path / "trace.json").lines[0]
    assert report["preprocess_device"] == "opencl"
    stages = ["read", "upload", "kernel", "download", "copy", "infer", "decode"]
    assert list(report["stages"]) == stages
    assert all(report["stages"][stage]["p50"] > 0 for stage in stages[1:4])
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["name"] for event in events} >= set(stages[1:4])
    assert "on opencl" in foveal(*args).out


def test_preprocess_repeats_with_the_transfers_apart(opencl, tmp_path):
    args = [IMAGES / "part-1.jpg", "-o", tmp_path / "out.npy", *SMALL, *ON_OPENCL]
    done = foveal("preprocess", *args, "--repeat=2", "--json")
    assert done.lines[0]["device"] == "opencl"
    assert list(done.lines[0]["ms"]) == ["upload", "preprocess", "download"]


def test_a_cpu_is_not_passed_off_as_a_gpu(opencl):
    args = ["run", RECIPE, IMAGES / "part-1.jpg", *ON_OPENCL]
    if Path("/etc/OpenCL/vendors/pocl.icd").exists():
        assert "is a CPU" in foveal(*args, env={"OCL_ICD_VENDORS": "pocl.icd"}).err
    assert "is a CPU" not in foveal(*args, env=AS_A_GPU).err


@pytest.mark.parametrize(("given", "tried"), [("cpu", "opencl"), ("opencl", "cpu")])
def test_tune_tries_the_other_placement(opencl, tmp_path, given, tried):
    args = [echo_model(tmp_path, [1, 3, 8, 8]), IMAGES / "part-1.jpg", "-o", tmp_path / "out.toml"]
    keys = {"preprocess.device": given, "preprocess.fit": "stretch", "decode.type": "raw"}
    done = foveal("tune", *args, "--seconds=0.1", "--json", keys=keys, env=AS_A_GPU)
    placements = [trial["keys"].get("preprocess.device") for trial in done.lines[0]["trials"]]
    assert tried in placements
    assert given not in placements


def test_the_program_is_cached_and_a_damaged_cache_is_mended(opencl, tmp_path):
    def run(cache):
        args = [IMAGES / "part-1.jpg", "-o", tmp_path / "out.npy", *SMALL, *ON_OPENCL]
        done = foveal("preprocess", *args, env={"FOVEAL_CACHE": str(cache)}, timeout=600)
        assert done.status == 0, done.err
        return done.err

    run(tmp_path / "cache")
    (file,) = (tmp_path / "cache").iterdir()
    whole, written = file.read_bytes(), file.stat().st_mtime_ns
    run(tmp_path / "cache")
    assert file.stat().st_mtime_ns == written
    file.write_bytes(whole[: len(whole) // 2])
    run(tmp_path / "cache")
    assert file.stat().st_size > len(whole) // 2
    assert "FOVEAL_CACHE" in run(file / "below")


def test_what_is_missing_is_named(tmp_path):
    args = ["run", RECIPE, IMAGES / "part-1.jpg", *ON_OPENCL]
    missing = {"FOVEAL_OPENCL_LIBRARY": str(tmp_path / "none.so")}
    foveal(*args, env=missing).assert_refused(4, "cannot load OpenCL", "none.so")
    foveal(*args, env=NO_DRIVER).assert_refused(4, "OpenCL", "driver")
    foveal(*args[:-1], "opencl:x").assert_refused(2, "preprocess.device", "opencl")


def test_a_wrong_index_lists_the_devices(opencl):
    done = foveal("run", RECIPE, IMAGES, "--device", "opencl:99")
    done.assert_refused(4, "no opencl:99", "opencl:0 is")


def test_a_step_with_no_kernel_is_refused(opencl):
    steps = "preprocess.steps=[{op = 'median-blur', size = 3}]"
    foveal("run", RECIPE, IMAGES, *ON_OPENCL, "--set", steps).assert_refused(2, "only on the CPU")


@pytest.mark.parametrize("fallback", ['preprocess.device = "cpu"', 'run.device = "cpu"'])
def test_a_fallback_stands_in_for_a_missing_gpu(tmp_path, fallback):
    recipe = with_fallback(tmp_path, '[preprocess]\ndevice = "opencl"', fallback)
    (line,) = results(recipe, IMAGES / "part-1.jpg", env=NO_DRIVER)
    assert line["fallback"] == 1
    assert "upload" not in line["ms"]


LOSE_THE_GPU = """
import json, pathlib, sys, time
import foveal

recipe, image, lost, teller = sys.argv[1:]
with foveal.Engine(recipe) as engine:
    seen = [engine.submit(image).result()]
    pathlib.Path(lost).write_text(teller)
    seen.append(engine.submit(image).result())
    pathlib.Path(lost).unlink()
    while (result := engine.submit(image).result()).fallback:
        time.sleep(0.05)
    seen.append(result)
print(json.dumps([[one.fallback, len(one.detections)] for one in seen]))
"""


@pytest.mark.parametrize("teller", ["clFinish", "clGetEventInfo"])
def test_a_lost_gpu_goes_to_the_fallback_and_is_taken_back(opencl, tmp_path, teller):
    main = '[preprocess]\ndevice = "opencl"\n[engine]\nretry_ms = 50\nmax_retry_ms = 200'
    recipe = with_fallback(tmp_path, main, 'preprocess.device = "cpu"')
    lost = tmp_path / "lost"
    done = subprocess.run(
        [sys.executable, "-c", LOSE_THE_GPU, recipe, IMAGES / "part-1.jpg", lost, teller],
        env={**os.environ, **AS_A_GPU, "FOVEAL_OPENCL_LOST": str(lost)},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[0, 4], [1, 4], [0, 4]]
    assert "was reset" in done.stderr
