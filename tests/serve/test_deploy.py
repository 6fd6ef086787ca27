"""The files of deploy/, as far as they can be tested without systemd running, or a cluster."""

import re
import shutil
import subprocess

import pytest
import yaml

from harness import BIN, ROOT
from servers import RECIPE, Server

UNIT = (ROOT / "deploy" / "foveal.service").read_text()


def settings(key):
    return re.findall(f"^{key}=(.*)", UNIT, re.MULTILINE)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd")
def test_systemd_takes_the_unit_with_its_token_switched_on(tmp_path):
    [flags] = re.findall(r"`(--host [^`]+)`", UNIT)
    text = UNIT.replace("#LoadCredential", "LoadCredential").replace("--port", f"{flags} --port")
    (tmp_path / "foveal.service").write_text(text.replace("/opt/foveal/bin", str(BIN)))
    command = ["systemd-analyze", "verify", "--man=no", tmp_path / "foveal.service"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "foveal" not in done.stderr


def test_the_unit_names_its_token_as_systemd_249_can():
    """Ubuntu 22.04 has that, and %d came with 251."""
    assert "--token-file ${CREDENTIALS_DIRECTORY}/token" in UNIT
    assert "%d" not in UNIT


def test_the_dynamic_user_gets_nvidias_nodes_and_a_cache():
    """`+` runs a step as root, and `-` lets it fail on a box with no such GPU."""
    assert settings("DynamicUser") == ["yes"]
    assert settings("ExecStartPre") == [
        "-+/usr/bin/nvidia-smi -L",
        "-+/usr/bin/nvidia-modprobe -u -c 0",
    ]
    assert settings("CacheDirectory") == ["foveal"]


def test_kserve_waits_for_a_slow_start_and_its_probes_are_answered():
    runtime, _ = yaml.safe_load_all((ROOT / "deploy" / "kserve.yaml").read_text())
    [container] = runtime["spec"]["containers"]
    startup = container["startupProbe"]
    assert startup["periodSeconds"] * startup["failureThreshold"] >= 30 * 60
    with Server(RECIPE) as server:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            request = container[probe]["httpGet"]
            assert f"--port={request['port']}" in container["args"]
            assert server.ask(request["path"]).status == 200
