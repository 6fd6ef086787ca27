"""The wheel beside the real builds of ONNX Runtime, which all own the same files, and with none."""

import hashlib
import json

import pytest
import tomllib

from harness import ROOT
from installing import JOB, attempt, install, pip, run

pytestmark = pytest.mark.packages
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
# They bring PyTorch and its CUDA libraries, which are gigabytes.
HEAVY = ["export", "executorch"]
QUANTIZE = ["quantize", "example/recipe.toml", "example/images", "-o", "f16.onnx", "--to=f16"]


def onnxruntimes_files(programs):
    """Each one's time of writing and digest."""
    [packages] = programs.parent.glob("lib/*/site-packages")
    files = [*packages.glob("onnxruntime/**/*"), *packages.glob("onnxruntime_gpu-*/**/*")]
    return {
        file: (file.stat().st_mtime_ns, hashlib.sha256(file.read_bytes()).digest())
        for file in files
        if file.is_file() and file.suffix != ".pyc"
    }


def doctor(away, programs):
    """The copy of ONNX Runtime that loads, and what is found about it."""
    report = json.loads(attempt(away, programs / "foveal", "doctor", "--json").stdout)
    [library] = [each for each in report["libraries"] if each["name"] == "onnxruntime"]
    [chosen] = [copy for copy in library["copies"] if copy["chosen"]]
    return chosen, [each for each in report["findings"] if each["subject"] == "onnxruntime"]


@pytest.fixture(scope="module")
def with_gpu(away):
    programs = install(away, "gpu", "onnxruntime-gpu")
    before = onnxruntimes_files(programs)
    assert any(file.name == "libonnxruntime_providers_cuda.so" for file in before)
    return programs, before


@pytest.mark.parametrize(
    "extra", [pytest.param(name, marks=[pytest.mark.slow] * (name in HEAVY)) for name in EXTRAS]
)
def test_an_extra_changes_no_file_of_onnxruntime_gpu(away, wheel, with_gpu, extra):
    programs, before = with_gpu
    install(away, "gpu", f"{wheel}[{extra}]")
    assert onnxruntimes_files(programs) == before


def test_the_heavy_extras_would_bring_no_build_of_onnxruntime(away, wheel):
    flags = ["--dry-run", "--ignore-installed", "--quiet", "--report=-"]
    report = json.loads(pip(away, "resolver", "install", *flags, f"{wheel}[{','.join(HEAVY)}]"))
    names = [each["metadata"]["name"].lower() for each in report["install"]]
    assert {"torch", "transformers", "executorch"} <= set(names)
    assert [name for name in names if name.startswith(("onnxruntime", "ort-", "ort_"))] == []


def test_the_wheel_runs_and_quantizes_with_onnxruntime_gpu(away, wheel, with_gpu):
    programs = install(away, "gpu", f"{wheel}[quantize]")
    chosen, findings = doctor(away, programs)
    assert "site-packages/onnxruntime/capi/" in chosen["path"]
    assert findings == []
    script = (
        "import foveal, sys; foveal.Pipeline(sys.argv[1]); print(open('/proc/self/maps').read())"
    )
    mapped = run(away, programs / "python", "-c", script, JOB[0])
    assert chosen["path"] in mapped
    assert "lib/foveal/libonnxruntime" not in mapped
    run(away, programs / "foveal", *QUANTIZE)


def test_from_no_onnxruntime_to_one_too_many(away, wheel):
    programs = install(away, "plain", f"{wheel}[quantize,openvino]")
    chosen, findings = doctor(away, programs)
    assert (chosen["source"], findings) == ("Foveal's folder", [])
    done = attempt(away, programs / "foveal", *QUANTIZE)
    assert done.returncode == 4
    assert "`pip install onnxruntime`" in done.stderr

    # The oldest that `quantize` takes, and older than the wheel's own.
    install(away, "plain", "onnxruntime==1.22.*")
    chosen, findings = doctor(away, programs)
    assert (chosen["version"][:4], findings) == ("1.22", [])
    run(away, programs / "foveal", *QUANTIZE)

    install(away, "plain", "--no-deps", "onnxruntime-gpu")
    [finding] = doctor(away, programs)[1]
    assert "onnxruntime and onnxruntime-gpu have overwritten" in finding["message"]

    pip(away, "plain", "uninstall", "--yes", "onnxruntime")
    [finding] = doctor(away, programs)[1]
    assert "onnxruntime-gpu has lost its files" in finding["message"]
    assert "has lost its files" in attempt(away, programs / "foveal", *QUANTIZE).stderr
