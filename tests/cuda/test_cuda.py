"""The command on stand-ins for NVIDIA's driver and for ONNX Runtime's CUDA provider."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gpus import HAS_KERNELS, bright_pixels_model, needs_kernels, on_gpu, traffic
from harness import EXAMPLE, ROOT, echo_model, foveal, results, save_noise
from providers import LIB
from servers import Server, image_input
from tools.cuda import review_resources

JOB = [EXAMPLE / "recipe.toml", EXAMPLE / "images"]
PART = EXAMPLE / "images" / "part-1.jpg"
RAW = {"preprocess.divisor": 255, "decode.type": "raw"}
CUDA = {"run.device": "cuda", "preprocess.device": "cpu"}
ALL_CUDA = {"run.device": "cuda", "preprocess.device": "cuda"}
PLACEMENTS = [pytest.param(CUDA, id="cpu"), pytest.param(ALL_CUDA, id="cuda", marks=needs_kernels)]
STUB = Path("/usr/local/cuda/lib64/stubs/libcuda.so")


def outputs_of(folder, *args, **options):
    lines = results(*args, "-o", folder, **options)
    return [[np.load(output["file"]).tolist() for output in line["outputs"]] for line in lines]


def mixed_images(folder):
    """Their sizes grow and shrink, and one has no bright pixel."""
    images = [save_noise(folder / f"{side}.png", side, 12, side) for side in (16, 40, 8, 17)]
    Image.new("RGB", (16, 12)).save(folder / "dark.png")
    return [*images, folder / "dark.png", save_noise(folder / "again.png", 16, 12, 1)]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_the_example_finds_the_same_on_the_gpu_and_frees_all(tmp_path, placement):
    keys = {key: value.replace("cuda", "cuda:1") for key, value in placement.items()}
    lines = results(*JOB, keys=keys | {"run.threads": 2}, env=on_gpu(tmp_path))
    assert [line["detections"] for line in lines] == [line["detections"] for line in results(*JOB)]
    assert {line["device"] for line in lines} == {"cuda"}
    assert all(line["ms"]["copy"] > 0 for line in lines)
    assert traffic(tmp_path)[-1] == "left 0"


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("box", [{}, {"STAND_IN_CPU_INPUT": "1"}], ids=["gpu", "cpu reads input"])
def test_inputs_and_outputs_change_their_shapes(tmp_path, placement, box):
    job = [bright_pixels_model(tmp_path), *mixed_images(tmp_path)]
    keys = RAW | {"preprocess.fit": "none", "run.threads": 1}
    ours = outputs_of(tmp_path / "a", *job, keys=keys | placement, env=on_gpu(tmp_path, **box))
    assert ours == outputs_of(tmp_path / "b", *job, keys=keys)


@needs_kernels
def test_only_the_frames_bytes_go_up_and_the_model_follows_the_kernel_at_once(tmp_path):
    images = [save_noise(tmp_path / f"{seed}.png", 32, 16, seed) for seed in range(3)]
    keys = RAW | {"run.device": "cuda", "run.threads": 1, "run.warmup": 0}
    results(echo_model(tmp_path, [1, 3, 64, 64]), *images, keys=keys, env=on_gpu(tmp_path))
    events = traffic(tmp_path)
    assert f"upload {3 * 64 * 64 * 4}" not in events
    last_frame = events[len(events) - events[::-1].index(f"upload {32 * 16 * 3}") :]
    assert last_frame[last_frame.index("launch place_linear") + 1] == "model"


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("table", [{"graph": True}, {"keep_outputs": True}])
def test_a_graph_or_kept_outputs_give_each_frame_its_own_answer(tmp_path, placement, table):
    images = [save_noise(tmp_path / f"{seed}.png", seed=seed) for seed in range(3)]
    job = [echo_model(tmp_path, ["n", 3, 8, 8]), *images]
    keys = RAW | placement | {f"run.cuda.{key}": value for key, value in table.items()}
    ours = outputs_of(tmp_path / "a", *job, keys=keys, env=on_gpu(tmp_path))
    assert ours == outputs_of(tmp_path / "b", *job, keys=RAW)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_the_server_batches_and_fetches_kept_outputs(tmp_path, placement):
    images = [save_noise(tmp_path / f"{seed}.png", seed=seed) for seed in range(3)]
    model = echo_model(tmp_path, ["n", 3, 8, 8])
    keys = RAW | placement | {"run.cuda.keep_outputs": True, "run.batch": 3, "run.threads": 1}
    with Server(model, keys=keys | {"run.batch_delay_ms": 50}, env=on_gpu(tmp_path)) as server:
        reply = server.triton().infer("echo", [image_input(*map(Path.read_bytes, images))])
    assert not server.said("batching is turned off")
    assert reply.as_numpy("seen").tolist() == [
        seen for [[seen]] in outputs_of(tmp_path / "b", model, *images, keys=RAW)
    ]


def test_a_graph_refuses_a_second_shape_and_goes_on(tmp_path):
    job = [echo_model(tmp_path, [1, 3, "h", "w"]), *mixed_images(tmp_path)[::2], "--json"]
    keys = RAW | CUDA | {"preprocess.fit": "none", "run.cuda.graph": True}
    first, other, same = foveal("run", *job, keys=keys, env=on_gpu(tmp_path)).lines
    assert "run.cuda.graph has fixed the input at [1,3,12,16]" in other["error"]["message"]
    assert first["device"] == same["device"] == "cuda"


def test_no_warm_up_fixes_a_graph_at_a_shape_that_the_frames_lack(tmp_path):
    keys = {"preprocess.fit": "letterbox", "preprocess.size": [64, 64], "preprocess.stride": 8}
    keys = RAW | CUDA | keys | {"run.cuda.graph": True}
    job = echo_model(tmp_path, [1, 3, "h", "w"]), save_noise(tmp_path / "wide.png", 128, 64)
    (line,) = results(*job, keys=keys, env=on_gpu(tmp_path))
    assert line["outputs"][0]["shape"] == [1, 3, 32, 64]


@pytest.mark.parametrize(
    ("keys", "sessions"),
    [
        ({}, ["cuda"] * 2),
        ({"streams": 3}, ["cuda"] * 3),
        (
            {"cuda.graph": True, "cuda.arena": "exact", "cuda.memory_limit_mb": 3000},
            [
                "cuda arena_extend_strategy=kSameAsRequested enable_cuda_graph=1 "
                "gpu_mem_limit=3000000000"
            ],
        ),
        (
            {
                "provider": ["tensorrt", "cuda"],
                "cuda.graph": True,
                "cuda.memory_limit_mb": 2,
                "options.trt_engine_cache_enable": 0,
            },
            [
                "tensorrt trt_cuda_graph_enable=1 trt_engine_cache_enable=0 "
                "trt_max_workspace_size=2000000",
                "cuda gpu_mem_limit=2000000",
            ],
        ),
    ],
)
def test_each_stream_has_a_session_with_the_recipes_options(tmp_path, keys, sessions):
    keys = {f"run.{key}": value for key, value in keys.items()}
    results(*JOB, keys=CUDA | keys | {"run.threads": 4}, env=on_gpu(tmp_path))
    log = (tmp_path / "log").read_text().replace(" device_id=0", "")
    assert log.replace(" has_user_compute_stream=1", "").splitlines() == sessions


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"device": "cpu", "cuda.graph": True}, "run.cuda are for the device cuda, not cpu"),
        ({"cuda.keep_outputs": True}, 'needs decode.type = "raw"'),
        ({"cuda.graph": True, "streams": 2}, "run.streams must be 1"),
        ({"cuda.arena": "exact", "provider": "tensorrt"}, "tensorrt has its own"),
        ({"cuda.memory_limit_mb": 5, "options.gpu_mem_limit": 7}, "set the same thing"),
        ({"options.enable_cuda_graph": 1}, "use run.cuda.graph"),
        ({"options.device_id": 1}, "cuda:N"),
    ],
)
def test_keys_that_cannot_hold_are_refused(tmp_path, keys, words):
    keys = CUDA | {f"run.{key}": value for key, value in keys.items()}
    foveal("run", *JOB, keys=keys, env=on_gpu(tmp_path)).assert_refused(2, words)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_lost_gpu_costs_no_image(tmp_path, placement):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(recipe.read_text() + '[[fallback]]\nrun.device = "cpu"\n')
    keys = placement | {"run.cuda.graph": True, "run.threads": 1}
    # A probe run, the warm-up and one image come before.
    env = on_gpu(tmp_path, STAND_IN_LOSE_AT="4")
    done = foveal("run", recipe, *[PART] * 4, "--json", keys=keys, env=env)
    assert (done.status, [line["device"] for line in done.lines]) == (0, ["cuda", *["cpu"] * 3])
    assert (
        "CUDA_ERROR_ILLEGAL_ADDRESS (the driver's text); the GPU is lost to this process"
        in done.err
    )


@pytest.mark.parametrize(
    ("box", "device", "words"),
    [
        ({"FOVEAL_CUDA_LIBRARY": "absent.so"}, "cuda", "cannot load NVIDIA's driver"),
        ({"CUDA_STAND_IN_GPUS": "0"}, "cuda", "CUDA_ERROR_NO_DEVICE"),
        ({}, "cuda:2", "no device cuda:2: the driver shows 2 GPUs"),
        (
            {"CUDA_STAND_IN_VERSION": "10020"},
            "cuda",
            "is for CUDA 10.2, and too old" if HAS_KERNELS else "no CUDA kernels",
        ),
        pytest.param(
            {"CUDA_STAND_IN_CAPABILITY": "35"}, "cuda", "is an sm_35", marks=needs_kernels
        ),
        pytest.param(
            {"FOVEAL_CUDA_LIBRARY": STUB},
            "cuda",
            "is the CUDA toolkit's stub",
            marks=pytest.mark.skipif(not STUB.exists(), reason="no CUDA toolkit"),
            id="NVIDIA's own stub has every function",
        ),
    ],
)
def test_what_is_missing_is_named(tmp_path, box, device, words):
    flags = ["--preset", "ultralytics", "--device", device, "-o", tmp_path / "out.npy"]
    foveal("preprocess", PART, *flags, env=on_gpu(tmp_path) | box).assert_refused(4, words)


def test_nvidias_wheels_are_loaded_for_the_provider(tmp_path):
    library = tmp_path / "nvidia" / "cudnn" / "lib" / "libcudnn.so.9"
    library.parent.mkdir(parents=True)
    shutil.copy(LIB / "libsoft_threshold.so", library)
    env = on_gpu(tmp_path, FOVEAL_PACKAGE_PATH=tmp_path, LD_DEBUG="files")
    done = foveal("run", JOB[0], PART, keys=CUDA, env=env)
    assert done.status == 0
    assert f"calling init: {library}" in done.err


def test_the_review_of_ptxas_finds_a_spill_and_a_missing_kernel():
    entry = """ptxas info    : Compiling entry function '{0}' for 'sm_90'
ptxas info    : Function properties for {0}
    {1} bytes stack frame, {1} bytes spill stores, {1} bytes spill loads
ptxas info    : Used 40 registers, used 0 barriers
"""
    report = entry.format("warp", 0) + entry.format("morph", 8)
    table, faults = review_resources(report, ["warp", "morph", "recolor"])
    assert table[1].split() == ["warp", "40"]
    assert [("morph" in fault, "recolor" in fault) for fault in faults] == [
        (True, False),
        (False, True),
    ]


@needs_kernels
def test_python(tmp_path):
    """A process loads one ONNX Runtime and one driver, so these tests get one of their own."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, "--basetemp", tmp_path / "cases", Path(__file__).with_name("in_python.py")],
        cwd=ROOT,
        env=os.environ | on_gpu(tmp_path),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
