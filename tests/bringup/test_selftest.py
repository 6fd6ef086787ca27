"""A box's own verdict. tests/backends/test_conformance.py puts each backend through it."""

import json
import os

import pytest

import npus
from gpus import needs_kernels, on_gpu
from harness import BIN, EXAMPLE, foveal


def faults_of(trial):
    return {check["title"]: check["fault"] for check in trial["checks"] if check["fault"]}


def test_this_box_passes_and_the_report_has_all_that_was_found(tmp_path):
    done = foveal("selftest", EXAMPLE / "recipe.toml", "--report", tmp_path / "box.json")
    assert done.status == 0 and "Result: pass" in done.out, done.out + done.err
    report = json.loads((tmp_path / "box.json").read_text())
    assert (report["selftest_version"], report["verdict"], report["untested"]) == (1, "pass", [])
    assert report["box"]["host"]["cpus"] > 0
    kernels, *_, own = report["trials"]
    for target in foveal("simd", "--json").lines[0]["targets"]:
        assert any(f"preprocessor with {target}," in one["title"] for one in kernels["checks"])
    assert (own["runner"], own["device"], own["model"]) == ("onnxruntime", "cpu", "model.onnx")
    if os.environ.get("FOVEAL_REQUIRE_OPENCL"):
        assert any(trial["device"].startswith("opencl (") for trial in report["trials"])


def kernels_pass(folder, **variables):
    """By device, on a box whose stand-in for NVIDIA's driver has two GPUs; and the verdict."""
    (folder / "libcuda.so.1").symlink_to(BIN.parent / "lib" / "libcuda_stand_in.so")
    env = {"LD_LIBRARY_PATH": folder, "FOVEAL_CUDA_LIBRARY": on_gpu(folder)["FOVEAL_CUDA_LIBRARY"]}
    [report] = foveal("selftest", "--json", env=env | variables).lines
    trials = [trial for trial in report["trials"] if trial["runner"] == "kernels"]
    return {trial["device"].split()[0]: trial["pass"] for trial in trials}, report["verdict"]


@needs_kernels
@pytest.mark.parametrize("busy", [0, 1])
def test_a_gpu_that_does_not_open_fails_and_the_other_is_tried(tmp_path, busy):
    passes, verdict = kernels_pass(tmp_path, CUDA_STAND_IN_BUSY_GPU=str(busy))
    assert (passes["cuda"], passes["cuda:1"], verdict) == (busy != 0, busy != 1, "fail")


@needs_kernels
def test_each_gpu_is_tried_and_one_that_is_lost_fails_alone(tmp_path):
    (tmp_path / "lost").write_text("clFinish")
    passes, verdict = kernels_pass(
        tmp_path,
        FOVEAL_OPENCL_LIBRARY=BIN.parent / "lib" / "libopencl_stand_in.so",
        FOVEAL_OPENCL_LOST=tmp_path / "lost",
    )
    assert [passes[name] for name in ("cpu", "cuda", "cuda:1")] == [True] * 3
    if os.environ.get("FOVEAL_REQUIRE_OPENCL"):
        assert (passes["opencl"], verdict) == (False, "fail")


def test_a_hang_fails_the_check_that_it_came_in(tmp_path):
    board = npus.rknn(tmp_path)
    (tmp_path / "stuck").touch()
    env = board.env | {"STAND_IN_FAULTS": tmp_path}
    done = foveal("selftest", board.model, "--only-recipe", "--timeout=5", "--json", env=env)
    [trial] = done.lines[0]["trials"]
    assert (done.status, done.lines[0]["verdict"]) == (1, "fail")
    assert list(faults_of(trial)) == [trial["checks"][-1]["title"]]


def test_a_missing_npu_fails_although_the_recipe_has_a_fallback(tmp_path):
    recipe = tmp_path / "r.toml"
    recipe.write_text(
        f'model.path = "{EXAMPLE}/model.onnx"\nrun.device = "npu"\n[[fallback]]\nrun.device = "cpu"'
    )
    done = foveal("selftest", recipe, "--only-recipe", "--json")
    assert done.status == 1
    assert "device-missing" in faults_of(done.lines[0]["trials"][0])["it loads"]


def test_mistakes_are_named():
    foveal("selftest", "--only-recipe").assert_refused(2, "need a recipe")
    foveal("selftest", "--device=npu").assert_refused(2, "model")
    foveal("selftest", "--report=box.txt").assert_refused(2, ".json")
    foveal("selftest", EXAMPLE / "model.onnx", "--image=absent.jpg").assert_refused(3, "absent.jpg")
