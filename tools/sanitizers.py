"""Runs the tests under the sanitizers."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from tools.builds import Tree
from tools.shell import ROOT, call

SERVER_TESTS = ["tests/serve", "tests/engine/test_rejects.py", "tests/station"]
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
    "tests/tasks",
    "tests/teach/test_bank.py",
    "tests/c_api",
    "tests/cases/test_answers.py",
    *SERVER_TESTS,
]
LEFT_OUT = [
    # It calls only the Python module.
    "tests/tasks/test_random_heads.py",
    # It starts the command for each recipe key of each decoder, which would take five minutes.
    "tests/tasks/test_stated_keys.py",
    # Its commands end before a station starts.
    "tests/station/test_keys.py",
]


def set_sanitizer_options() -> None:
    support = ROOT / "tests" / "support"
    os.environ["LSAN_OPTIONS"] = f"suppressions={support}/leaks.txt:print_suppressions=0"
    os.environ["TSAN_OPTIONS"] = f"suppressions={support}/races.txt"
    os.environ["UBSAN_OPTIONS"] = "print_stacktrace=1:print_summary=1"


def run_pytest_sanitized(python: Path, tree: Tree, tests: list[str], args: list[str]) -> None:
    """Paths among pytest's `args` take the place of `tests`.

    A report fails its test, whatever the test makes of the process's output and exit status.
    """
    chosen = [f"-otestpaths={' '.join(tests)}", *(f"--ignore={path}" for path in LEFT_OUT), *args]
    with tempfile.TemporaryDirectory() as reports:
        env = {"FOVEAL_BUILD": str(tree.folder)}
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            env[name] = f"{os.environ.get(name, '')}:log_path={reports}/report"
        call(python, "-m", "pytest", "-q", f"--sanitizer-reports={reports}", *chosen, env=env)
