"""Each package on a new system that has no compiler, as its user would install it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import EXAMPLE, ROOT
from installing import JOB
from tools import roots
from videos import encode

pytestmark = pytest.mark.clean_root
UBUNTU_KEYS = Path("/usr/share/keyrings/ubuntu-archive-keyring.gpg")
# Each system's maker, its Python, and its FFmpeg's packages.
SYSTEMS = {
    "debian-12": (roots.debian_12, "3.11", "libavformat59 libswscale6"),
    "ubuntu-22.04": (roots.ubuntu_22, "3.10", "libavformat58 libswscale5"),
}


class System:
    def __init__(self, name, folder):
        make, self.python, self.ffmpeg = SYSTEMS[name]
        self.root = folder / "root"
        subprocess.run(["cp", "-a", make(), self.root], check=True)
        self.home = self.root / "root"
        shutil.copytree(EXAMPLE, self.home / "example")
        shutil.copytree(ROOT / "dist", self.home / "dist", ignore=shutil.ignore_patterns("arm"))
        encode(self.home / "belt.mp4", "-c:v libx264")

    def run(self, script, status=0):
        enter = (
            'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
        )
        done = subprocess.run(
            [
                "unshare",
                "--mount",
                "sh",
                "-c",
                enter,
                self.root,
                "sh",
                "-ec",
                f"cd /root\n{script}",
            ],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout[-2000:] + done.stderr[-2000:]
        return done

    def apt(self, arguments):
        self.run(f"apt-get update -qq; apt-get install -y -qq {arguments}")

    def assert_works(self, program):
        self.run("! command -v cc && ! command -v c++ && ! command -v gcc")
        found = json.loads(self.run(f"{program} run {' '.join(JOB)} --json").stdout)
        assert len(found["detections"]) == 4
        self.run(f"{program} run {JOB[0]} belt.mp4 --draw drawn.mp4")
        assert len(self.run(f"{program} run {JOB[0]} drawn.mp4 --json").stdout.splitlines()) == 12
        assert "Result: pass" in self.run(f"{program} selftest {JOB[0]}").stdout


@pytest.fixture(params=SYSTEMS)
def system(request, tmp_path):
    if "ubuntu" in request.param and not UBUNTU_KEYS.exists():
        pytest.skip(f"there is no {UBUNTU_KEYS}, from the package ubuntu-keyring")
    yield System(request.param, tmp_path)
    shutil.rmtree(tmp_path / "root")


def test_the_tarball(system):
    system.run("mkdir foveal; tar xf dist/*.tar.gz -C foveal --strip-components 1")
    assert (
        "FFmpeg, 4.4 or later" in system.run(f"foveal/bin/foveal run {JOB[0]} belt.mp4", 4).stderr
    )
    system.apt(f"--no-install-recommends {system.ffmpeg}")
    system.assert_works("foveal/bin/foveal")


def test_the_wheel(system):
    [wheel] = system.home.glob(f"dist/*-cp{system.python.replace('.', '')}-*.whl")
    # Only this machine's pip knows the way to its index.
    tags = [f"--platform=manylinux_2_{minor}_{os.uname().machine}" for minor in range(17, 36)]
    download = ["download", "--only-binary=:all:", f"--python-version={system.python}", *tags]
    into = [f"--dest={system.home}/wheels", f"{wheel}[video]"]
    subprocess.run([sys.executable, "-m", "pip", *download, *into], check=True, capture_output=True)
    system.run("python3 -m venv env; env/bin/pip install --no-index -f wheels 'foveal[video]'")
    system.assert_works("env/bin/foveal")
    script = "import foveal; print(len(list(foveal.Video('belt.mp4'))))"
    assert system.run(f'env/bin/python -c "{script}"').stdout == "12\n"


def test_the_deb(system):
    system.apt("./dist/*.deb")
    system.assert_works("foveal")
    report = json.loads(system.run("foveal doctor --json").stdout)
    states = {library["name"]: library["state"] for library in report["libraries"]}
    assert {states[name] for name in ("video", "genicam", "modbus", "mqtt", "record")} == {"loads"}
    system.run("test -f /lib/systemd/system/foveal.service; touch /etc/foveal/line.toml")
    system.run("apt-get purge -y -qq foveal; test ! -e /opt/foveal; test -f /etc/foveal/line.toml")
