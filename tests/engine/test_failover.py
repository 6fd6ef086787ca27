"""`foveal run` on a stand-in NPU that dies or hangs, with an ONNX fallback."""

import npus
from harness import echo_model, foveal, save_noise


def run_with_fault(folder, fault, fallback=True):
    board = npus.rknn(folder)
    (folder / fault).touch()
    echo_model(folder, [1, 3, npus.HEIGHT, npus.WIDTH])
    second = '[[fallback]]\nmodel.path = "echo.onnx"\nrun.timeout_ms = 0' if fallback else ""
    (folder / "npu.toml").write_text(f'model.path = "{board.model.name}"\n{second}')
    keys = npus.RAW | {"run.threads": 1, "run.warmup": 0, "engine.retry_ms": 3_600_000}
    keys["run.timeout_ms"] = 100 if fault == "stuck" else 0
    images = [save_noise(folder / "part.png")] * 3
    env = board.env | {"STAND_IN_FAULTS": str(folder)}
    done = foveal("run", folder / "npu.toml", *images, "--json", keys=keys, env=env)
    return done, [line.get("device") or line["error"]["code"] for line in done.lines]


def test_a_dead_npu_costs_no_image(tmp_path):
    done, answers = run_with_fault(tmp_path, "dead")
    assert (done.status, answers) == (0, ["cpu"] * 3)
    assert [line["fallback"] for line in done.lines] == [1] * 3
    assert "(rknn on npu) is out of service" in done.err


def test_without_a_fallback_each_image_has_its_error(tmp_path):
    done, answers = run_with_fault(tmp_path, "dead", fallback=False)
    assert (done.status, answers) == (4, ["runtime-failed", "device-missing", "device-missing"])


def test_a_hung_npu_costs_one_image_and_the_command_still_ends(tmp_path):
    done, answers = run_with_fault(tmp_path, "stuck")
    assert (done.status, answers) == (4, ["timeout", "cpu", "cpu"])
