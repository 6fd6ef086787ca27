"""Runs the tests under the sanitizers."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from tools.builds import Tree
from tools.shell import ROOT, call

SERVER_TESTS = ["tests/serve", "tests/engine/test_rejects.py"]
# The command's tests of what reads outside input: images, model files, their outputs, and requests.
INPUT_TESTS = [
    "tests/io",
    "tests/cases/test_inputs.py",
    "tests/graph",
    "tests/backends/onnxruntime/test_onnxruntime.py",
    "tests/backends/tflite/test_interpreters.py",
    "tests/backends/test_npus.py",
    "tests/bringup/test_inspect.py",
    "tests/fuzz",
    "tests/decode",
    "tests/cases/test_answers.py",
    *SERVER_TESTS,
]


def set_sanitizer_options() -> None:
    support = ROOT / "tests" / "support"
    os.environ["LSAN_OPTIONS"] = f"suppressions={support}/leaks.txt:print_suppressions=0"
    os.environ["TSAN_OPTIONS"] = f"suppressions={support}/races.txt"
    os.environ["UBSAN_OPTIONS"] = "print_stacktrace=1:print_summary=1"


def run_pytest_sanitized(python: Path, tree: Tree, args: list[str]) -> None:
    """A report fails its test, whatever the test makes of the process's output and exit status."""
    with tempfile.TemporaryDirectory() as reports:
        env = {"FOVEAL_BUILD": str(tree.folder)}
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            env[name] = f"{os.environ.get(name, '')}:log_path={reports}/report"
        call(python, "-m", "pytest", "-q", f"--sanitizer-reports={reports}", *args, env=env)
