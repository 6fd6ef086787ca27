"""The packages for Arm under qemu: the tarball with Debian 11's libraries, the wheel with 12's."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import DATA, EXAMPLE, ROOT, needs_data
from tools import roots
from tools.environments import prefix
from tools.symbols import elf_files
from videos import encode

pytestmark = pytest.mark.arm_package


@pytest.fixture(scope="module")
def unpacked():
    """At a short path: to start /proc/self/exe, this qemu writes the path over those 14 bytes."""
    [file] = (ROOT / "dist" / "arm").glob("*-aarch64.tar.gz")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        subprocess.run(["tar", "xf", file, "-C", folder, "--strip-components", "1"], check=True)
        yield Path(folder)


def emulate(*command, status=0, system=roots.debian_11_for_arm, **variables):
    """As a Cortex-A53, on which an instruction from after Armv8.0 would trap."""
    qemu = prefix("arm-tools") / "bin" / "qemu-execve-aarch64"
    # With QEMU_EXECVE, the programs that it starts are emulated too.
    env = {"QEMU_LD_PREFIX": system(), "QEMU_CPU": "cortex-a53", "QEMU_EXECVE": qemu}
    env["ORT_DISABLE_TELEMETRY"] = "1"
    settings = [part for name, value in variables.items() for part in ("-E", f"{name}={value}")]
    done = subprocess.run(
        [qemu, *settings, *command], env=env, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_the_systems_loader_finds_every_symbol_of_every_file(unpacked):
    """As `ldd -r` does. ExecuTorch's module needs that runtime, which the user brings."""
    loader = roots.debian_11_for_arm() / "lib" / "ld-linux-aarch64.so.1"
    files = [file for file in elf_files(unpacked) if "executorch" not in file.name]
    assert len(files) > 10
    for file in files:
        done = emulate(loader, file, LD_TRACE_LOADED_OBJECTS=1, LD_WARN=1, LD_BIND_NOW=1)
        assert "libc.so.6" in done.stdout
        assert not re.search("not found|undefined symbol", done.stdout + done.stderr), file


def test_it_runs_the_example_on_the_systems_libstdcxx_alone(unpacked):
    job = [EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-1.jpg", "--json"]
    done = emulate(unpacked / "bin/foveal", "run", *job, LD_DEBUG="libs")
    assert len(json.loads(done.stdout)["detections"]) == 4
    started = re.findall(r"calling init: (\S+)", done.stderr)
    [libstdcxx] = [path for path in started if "libstdc++" in path]
    assert libstdcxx.endswith("/lib/aarch64-linux-gnu/libstdc++.so.6")
    assert any(path.startswith(str(unpacked)) and "libonnxruntime" in path for path in started)
    assert not [*unpacked.rglob("libstdc++.so*"), *unpacked.rglob("libgcc_s*")]


def test_an_error_crosses_threads(unpacked):
    """The decoder is fitted to the model on a thread of its own, whose exception is kept."""
    job = [EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-1.jpg", '--set=model.labels=["one"]']
    done = emulate(unpacked / "bin/foveal", "run", *job, status=2)
    assert "but there are 1 labels" in done.stderr


def test_doctor_runs_a_model_in_a_child_and_knows_the_npus(unpacked):
    report = json.loads(emulate(unpacked / "bin/foveal", "doctor", "--json").stdout)
    assert (report["host"]["architecture"], report["host"]["simd"]) == ("aarch64", "neon")
    states = {library["name"]: library["state"] for library in report["libraries"]}
    assert states["onnxruntime"] == "works"
    assert {"rknn", "hailo", "ascend", "litert", "tflite", "executorch"} <= states.keys()


@needs_data
def test_yolox_gives_the_published_result(unpacked):
    job = [DATA / "models/onnx/yolox_nano.onnx", DATA / "photos/pets.jpg", "--preset=yolox"]
    job += ["--labels", DATA / "models/labels/coco80.txt", "--json"]
    found = json.loads(emulate(unpacked / "bin/foveal", "run", *job).stdout)["detections"]
    assert [(one["label"], one["score"], one["box"]) for one in found] == [
        ("dog", pytest.approx(score, abs=0.002), pytest.approx(box, abs=0.5))
        for score, box in [
            (0.910, [108.6, 34.9, 255.8, 296.5]),
            (0.841, [343.9, 173.5, 496.5, 368.0]),
        ]
    ]


def test_it_has_the_unit_the_module_and_the_licences(unpacked):
    assert "foveal serve" in (unpacked / "share/foveal/foveal.service").read_text()
    assert [*unpacked.glob("lib/foveal/libfoveal_executorch_*.so")]
    for package in ("onnxruntime", "libjpeg-turbo", "libhwy", "lerc", "cli11", "libstdc++"):
        assert [*(unpacked / "share/licenses/foveal" / package).iterdir()]


def test_it_passes_its_own_selftest(unpacked):
    report = json.loads(emulate(unpacked / "bin/foveal", "selftest", "--json").stdout)
    assert [trial["runner"] for trial in report["trials"]] == ["kernels", "onnxruntime"]
    assert "with neon" in report["trials"][0]["checks"][0]["title"]


def test_the_wheel_runs_the_main_job_and_a_video(tmp_path):
    [wheel] = (ROOT / "dist" / "arm").glob("*-cp311-*_aarch64.whl")
    tags = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 36)]
    flags = ["--only-binary=:all:", "--python-version=3.11", "--no-compile", f"--target={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *flags, *tags, f"{wheel}[video]"], check=True
    )
    script = (
        "import foveal, platform, sys; pipeline = foveal.Pipeline(sys.argv[1]);"
        "print(platform.machine(), len(pipeline(sys.argv[2]).detections),"
        " len([pipeline(frame) for frame in foveal.Video(sys.argv[3])]))"
    )
    job = [
        EXAMPLE / "recipe.toml",
        EXAMPLE / "images/part-1.jpg",
        encode(tmp_path / "a.mp4", frames=2),
    ]
    debian = {"system": roots.debian_12_for_arm}
    python = roots.debian_12_for_arm() / "usr/bin/python3.11"
    assert (
        emulate(python, "-c", script, *job, PYTHONPATH=tmp_path, **debian).stdout == "aarch64 4 2\n"
    )
    done = emulate(
        tmp_path / "foveal/bin/foveal",
        "run",
        job[0],
        job[2],
        FOVEAL_PACKAGE_PATH=tmp_path,
        **debian,
    )
    assert "2 frames" in done.stderr
