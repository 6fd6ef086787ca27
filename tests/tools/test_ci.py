"""What keeps CI from passing without having checked."""

import os
import shutil
import subprocess
import sys

from harness import ROOT

SANITIZED_TESTS = """
import pytest

@pytest.fixture(scope="module")
def server(request):
    yield
    (request.config.option.sanitizer_reports / "report.1").write_text("a data race")

@pytest.mark.unsanitized("it caps memory")
def test_capped():
    raise AssertionError

def test_served(server):
    pass
"""


def test_ci_fails_without_the_real_models_and_images(tmp_path):
    shutil.copytree(ROOT / ".ci", tmp_path / "clone" / ".ci")
    command = ["bash", tmp_path / "clone" / ".ci" / "run"]
    done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "../shared/data is missing" in done.stderr


def test_a_sanitizers_report_fails_a_test_that_overlooks_it(tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_it.py").write_text(SANITIZED_TESTS)
    (tmp_path / "reports").mkdir()
    command = [sys.executable, "-m", "pytest", "-rs", "--sanitizer-reports=reports", "test_it.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "a data race" in done.stdout
    assert "not under a sanitizer: it caps memory" in done.stdout
