"""Programs run in the real ExecuTorch, and give what its Python gives."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import pte
from harness import BIN, foveal, noise, results, save_noise

RAW = {"preprocess.fit": "stretch", "preprocess.divisor": 255, "decode.type": "raw"}
PACKAGE = BIN.parent / "lib" / "foveal" / "executorch"
PLANES = noise(pte.WIDTH, pte.HEIGHT).transpose(2, 0, 1)[None] / np.float32(255)


def arguments(folder, program):
    return pte.save(folder, program), save_noise(folder / "in.png", pte.WIDTH, pte.HEIGHT)


def outputs(folder, program, *args, env=None):
    [line] = results(*arguments(folder, program), "-o", folder / "out", *args, keys=RAW, env=env)
    assert (line["backend"], line["device"]) == ("executorch", "cpu")
    return [np.load(output["file"]) for output in line["outputs"]]


def run(folder, program, keys=None, env=None):
    return foveal("run", *arguments(folder, program), keys=RAW | (keys or {}), env=env)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_outputs_equal_those_of_its_python(tmp_path, threads):
    from executorch.runtime import Runtime

    method = Runtime.get().load_program(pte.save(tmp_path, pte.delegated())).load_method("forward")
    expected = method.execute([torch.from_numpy(PLANES.copy())])
    found = outputs(tmp_path, pte.delegated(), "--threads", threads)
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs.numpy(), strict=True)


def test_channels_last_and_unplanned_tensors_keep_their_values(tmp_path):
    assert_array_equal(outputs(tmp_path, pte.channels_last())[0], 2 * PLANES, strict=True)


def test_the_runtimes_log_stays_off_the_terminal(tmp_path):
    done = run(tmp_path, pte.delegated(), {"run.threads": 2})
    assert done.status == 0
    assert ".cpp" not in done.err


def test_a_copy_that_the_process_has_loaded_is_used(tmp_path):
    """Its kernels and those of a second copy together would end the process."""
    shutil.copytree(PACKAGE / "lib", tmp_path / "lib")
    shutil.copy(PACKAGE / "version.py", tmp_path)
    env = {
        "LD_PRELOAD": str(tmp_path / "lib" / "libexecutorch_kernels_optimized.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    assert_array_equal(outputs(tmp_path, pte.channels_last(), env=env)[0], 2 * PLANES)


def test_another_release_is_refused_with_the_one_to_install(tmp_path):
    library = Path("lib") / "libexecutorch.so"
    (tmp_path / "lib").mkdir()
    shutil.copy(PACKAGE / library, tmp_path / library)
    (tmp_path / "version.py").write_text('__version__ = "9.12.1+cpu"\n')
    done = run(tmp_path, pte.delegated(), env={"FOVEAL_EXECUTORCH": str(tmp_path / library)})
    done.assert_refused(4, "ExecuTorch is version 9.12.1", "executorch==1.5.*")


def test_a_missing_runtime_names_the_extra(tmp_path):
    done = run(tmp_path, pte.delegated(), env={"FOVEAL_EXECUTORCH": str(tmp_path / "absent.so")})
    done.assert_refused(4, "absent.so", "foveal[executorch]")


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (b"XnnpackBackend", b"VulkanBackend2", 4, ["compiled for the delegate VulkanBackend2"]),
        (b"aten::argmax", b"mine::argmax", 4, ["needs an operator", "mine::argmax"]),
        (b"ET12", b"ET19", 3, ["newer release"]),
    ],
)
def test_a_program_that_cannot_run_here_says_why(tmp_path, old, new, status, words):
    run(tmp_path, pte.delegated().replace(old, new)).assert_refused(status, *words)


def test_a_method_is_chosen_by_name(tmp_path):
    program = pte.channels_last().replace(b"forward", b"inspect")
    run(tmp_path, program).assert_refused(2, "forward", "run.options.method")
    assert run(tmp_path, program, {"run.options.method": "inspect"}).status == 0
