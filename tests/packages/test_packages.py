"""The wheel, the git URL and the tarball: outside the checkout, with an empty environment."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from harness import EXAMPLE, ROOT, results
from installing import JOB, attempt, install, run
from tflite_models import chain
from videos import encode

pytestmark = pytest.mark.packages

PROJECT = """\
cmake_minimum_required(VERSION 3.16)
project(app CXX)
find_package(foveal 0.1 REQUIRED)
add_executable(app app.cc)
target_link_libraries(app PRIVATE foveal::foveal)
"""


def assert_runs_the_main_job(folder, program):
    [expected] = results(EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-1.jpg")
    done = subprocess.run(
        [program, "run", *JOB, "--json"],
        cwd=folder,
        env={"LD_DEBUG": "files"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "libonnxruntime" in done.stderr
    assert str(ROOT) not in done.stderr
    found = json.loads(run(folder, program, "run", *JOB, "--json"))["detections"]
    assert [one["label"] for one in found] == [one["label"] for one in expected["detections"]] != []
    for ours, theirs in zip(found, expected["detections"]):
        assert ours["box"] == pytest.approx(theirs["box"], abs=0.05)


@pytest.fixture(scope="module")
def installed(away, wheel):
    return install(away, "venv", wheel)


@pytest.fixture(scope="module")
def unpacked(away):
    [file] = (ROOT / "dist").glob("*.tar.gz")
    with tarfile.open(file) as archive:
        archive.extractall(away / "unpacked", filter="data")
    return next((away / "unpacked").iterdir()).rename(away / "moved")


def test_the_wheel_is_small_and_has_stubs_and_licences(wheel):
    assert wheel.stat().st_size < 20e6
    names = "\n".join(zipfile.ZipFile(wheel).namelist())
    for wanted in (
        "foveal/py.typed",
        "foveal/ops.pyi",
        "foveal/_core.pyi",
        "foveal/lib/foveal/libjpeg-",
        "foveal/lib/foveal/libonnxruntime.so.1",
        *(f"foveal/lib/foveal/libfoveal_video_{major}.so" for major in range(58, 64)),
    ):
        assert wanted in names
    for package in (
        "libjpeg-turbo",
        "libpng",
        "libtiff",
        "libwebp-base",
        "yaml-cpp",
        "libhwy",
        "fmt",
        "nanobind",
        "onnxruntime",
    ):
        assert re.search(f"dist-info/licenses/{package}/.", names)
    assert not re.search("^onnxruntime|libav|av.libs", names, re.MULTILINE)


def test_the_module_leaves_the_choice_of_libstdcxx_to_its_python(installed):
    """With a RUNPATH it would load the system's, and conda's PyTorch would then not import."""
    readelf = next((ROOT / ".dev" / "build" / "bin").glob("*-gnu-readelf"))
    package = next(installed.parent.glob("lib/*/site-packages/foveal"))
    # ONNX Runtime is as Microsoft built it, and loads when that choice has been made.
    binaries = [file for file in package.rglob("*.so*") if "onnxruntime" not in file.name]
    sections = run(installed, readelf, "-d", *binaries)
    assert (sections.count("(RPATH)"), sections.count("(RUNPATH)")) == (len(binaries), 0)


def test_the_wheel_runs_the_main_job_alone(away, installed):
    assert not list(installed.parent.glob("lib/*/site-packages/onnxruntime*"))
    assert_runs_the_main_job(away, installed / "foveal")
    script = "import foveal, sys; print(len(foveal.Pipeline(sys.argv[1])(sys.argv[2]).detections))"
    assert run(away, installed / "python", "-c", script, *JOB) == "4\n"


@pytest.mark.parametrize("package", ["installed", "unpacked"])
def test_export_says_what_to_install(away, package, request):
    program = request.getfixturevalue(package) / (
        "foveal" if package == "installed" else "bin/foveal"
    )
    done = subprocess.run(
        [program, "export", "resnet18"], env={}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 4
    assert "foveal[export]" in done.stderr


def test_the_wheel_finds_the_optional_runtimes_by_itself(away, installed, wheel):
    model = chain("ABS").save(away / "m.tflite")
    job = [installed / "foveal", "run", model, JOB[1], "--preset", "tflite", "--json"]
    assert b"foveal[litert]" in subprocess.run(job, cwd=away, env={}, capture_output=True).stderr
    install(away, "venv", f"{wheel}[litert]")
    assert json.loads(run(away, *job, "--set=decode.type=raw"))["backend"] == "litert"

    # The extra would bring PyTorch's tools, which running a model does not need.
    install(away, "venv", "--no-deps", "executorch==1.5.*")
    script = "import foveal, json; print(json.dumps(foveal.doctor()['libraries']))"
    states = {
        one["name"]: one["state"]
        for one in json.loads(run(away, installed / "python", "-c", script))
    }
    assert [states[name] for name in ("onnxruntime", "litert", "executorch")] == [
        "works",
        "works",
        "loads",
    ]


def test_the_extra_brings_video_and_importing_pyav_hides_no_damage(away, installed, wheel):
    install(away, "venv", f"{wheel}[video]")
    video = encode(away / "sound.mp4", "-c:v mpeg4 -movflags +faststart")
    done = attempt(away, installed / "foveal", "run", JOB[0], video, env={"LD_DEBUG": "files"})
    assert done.returncode == 0 and "12 frames" in done.stderr and "av.libs" in done.stderr
    report = json.loads(run(away, installed / "foveal", "doctor", "--json"))
    assert [one["state"] for one in report["libraries"] if one["name"] == "video"] == ["loads"]
    # A transport stream that lacks a whole frame shows it only in FFmpeg's log.
    data = bytearray(encode(away / "gap.ts", "-c:v libx264 -bf 0 -g 12", frames=24).read_bytes())
    start = [found.start() for found in re.finditer(b"\x47\x41\x00", data)][16]
    data[start : start + 3] = b"\x47\x1f\xff"
    (away / "gap.ts").write_bytes(data)
    script = "import foveal\nlist(foveal.Video('sound.mp4'))\nimport av\n"
    done = attempt(away, installed / "python", "-c", script + "list(foveal.Video('gap.ts'))")
    assert "cut off or damaged" in done.stderr


@pytest.mark.slow
def test_the_wheel_runs_an_executorch_program(away, wheel):
    import pte

    program = install(away, "with-executorch", f"{wheel}[executorch]") / "foveal"
    job = [
        pte.save(away, pte.delegated()),
        JOB[1],
        "--preset",
        "tflite",
        "--set=decode.type=raw",
        "--json",
    ]
    assert json.loads(run(away, program, "run", *job))["backend"] == "executorch"


def assert_loads_in_either_order(away, python, modules, env=None):
    uses = {
        "foveal": f"assert foveal.Pipeline('{JOB[0]}')('{JOB[1]}').detections",
        "cv2": f"assert cv2.imread('{JOB[1]}').any()",
        "torch": "assert torch.ones(2, 2).mm(torch.ones(2, 2)).sum() == 8",
        "onnxruntime": "onnxruntime.InferenceSession('example/model.onnx')"
        ".run(None, {'images': __import__('numpy').zeros((1, 3, 320, 320), 'f4')})",
    }
    for order in (["foveal", *modules], [*modules, "foveal"]):
        lines = [f"import {name}; {uses[name]}" for name in order] + [uses[name] for name in order]
        run(away, python, "-c", "\n".join(lines), env=env)


def test_the_wheel_loads_before_or_after_opencv_and_onnxruntime(away, installed):
    install(away, "venv", "opencv-python-headless", "onnxruntime")
    assert_loads_in_either_order(away, installed / "python", ["cv2", "onnxruntime"])


def test_the_built_module_loads_before_or_after_pytorch_too(away):
    python = ROOT / ".dev" / "python" / "bin" / "python"
    assert_loads_in_either_order(away, python, ["cv2", "torch", "onnxruntime"], env=os.environ)


@pytest.mark.slow
def test_the_git_url_runs_the_main_job(away):
    assert_runs_the_main_job(away, install(away, "from-git", f"git+file://{ROOT}") / "foveal")


def test_the_tarball_runs_the_main_job(away, unpacked):
    assert_runs_the_main_job(away, unpacked / "bin" / "foveal")
    assert "ran a test model" in run(away, unpacked / "bin" / "foveal", "doctor")
    assert (unpacked / "share/licenses/foveal/onnxruntime/LICENSE").exists()
    assert "foveal serve" in (unpacked / "share/foveal/foveal.service").read_text()
    assert not [*unpacked.rglob("libav*"), *unpacked.rglob("av.libs")]
    job = [unpacked / "bin" / "foveal", "run", JOB[0], encode(away / "a.mp4", frames=3), "--json"]
    [library] = (ROOT / ".dev" / "video" / "lib").glob("libavformat.so.??")
    assert len(run(away, *job, env={"FOVEAL_FFMPEG": library}).splitlines()) == 3


def test_the_deb_holds_the_tarball_and_the_unit(unpacked):
    if not shutil.which("dpkg-deb"):
        pytest.skip("the system has no dpkg-deb")
    [deb] = (ROOT / "dist").glob("*.deb")
    listed = run(unpacked, "dpkg-deb", "--contents", deb, env={"PATH": os.defpath})
    for file in unpacked.rglob("*"):
        assert f" ./opt/foveal/{file.relative_to(unpacked)}" in listed
    assert "./lib/systemd/system/foveal.service" in listed
    assert {line.split()[1] for line in listed.splitlines()} == {"root/root"}


@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_the_systems_compiler_links_the_tarball(away, unpacked, tool):
    if not all(shutil.which(name, path=os.defpath) for name in (tool, "c++")):
        pytest.skip(f"the system has no {tool} or no compiler")
    project = away / tool
    project.mkdir()
    shutil.copy(ROOT / "examples" / "cpp" / "detect.cc", project / "app.cc")
    env = {"PATH": os.defpath, "PKG_CONFIG_PATH": unpacked / "lib" / "pkgconfig"}
    if tool == "cmake":
        (project / "CMakeLists.txt").write_text(PROJECT)
        run(project, "cmake", f"-DCMAKE_PREFIX_PATH={unpacked}", ".", env=env)
        run(project, "cmake", "--build", ".", env=env)
    else:
        flags = run(project, "pkg-config", "--cflags", "--libs", "foveal", env=env).split()
        run(project, "c++", "-std=c++20", "app.cc", *flags, "-o", "app", env=env)
    assert "scratch" in run(away, project / "app", *JOB)
    caught = subprocess.run(
        [project / "app", "absent.toml", "a"], capture_output=True, text=True, check=False
    )
    assert caught.returncode > 0
    assert "absent.toml" in caught.stderr


def test_c_links_the_tarball_and_cmake_refuses_another_minor_version(away, unpacked):
    if not all(shutil.which(name, path=os.defpath) for name in ("cmake", "cc")):
        pytest.skip("the system has no cmake or no compiler")
    project = shutil.copytree(ROOT / "examples" / "c", away / "c")
    configure = ["cmake", f"-DCMAKE_PREFIX_PATH={unpacked}", "."]
    run(project, *configure, env={"PATH": os.defpath})
    run(project, "cmake", "--build", ".", env={"PATH": os.defpath})
    assert "scratch" in run(away, project / "detect", *JOB)
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("foveal REQUIRED", "foveal 0.0.9 REQUIRED"))
    done = subprocess.run(configure, cwd=project, capture_output=True, text=True, check=False)
    assert done.returncode != 0 and "compatible" in done.stderr


def test_the_library_exports_the_public_api_and_nothing_else(unpacked):
    headers = "".join(file.read_text() for file in (unpacked / "include" / "foveal").iterdir())
    nm = next((ROOT / ".dev" / "build" / "bin").glob("*-gnu-nm"))
    lines = run(unpacked, nm, "-DC", "--defined-only", "lib/libfoveal.so").splitlines()
    names = {
        re.sub(r"^\S+ . (.* for )?|\[abi:\w+\]|<.*>", "", line.split("(")[0]) for line in lines
    }
    assert {"foveal::Pipeline::run", "foveal::ops::erode", "foveal::Error"} <= names
    # nm cannot spell a function with a `requires` clause, which one public template has.
    for name in (name for name in names if "6foveal14BasicImageView" not in name):
        assert re.search(rf"\b{name.split('::')[-1].lstrip('~')}( :|\()", headers), name
