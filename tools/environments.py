"""Installs the sections of dependencies.ini under .dev/."""

from __future__ import annotations

import configparser
import fcntl
import importlib.util
import shutil
import sys
from pathlib import Path

from tools.shell import ROOT, announce, call

HOME = ROOT / ".dev"
RATTLER = "py-rattler==0.26.0"


def prefix(name: str) -> Path:
    """The folder of one section, installed first if it is missing or its pins have changed."""
    pins = configparser.ConfigParser()
    pins.read(ROOT / "tools" / "dependencies.ini")
    channel = pins[name]["channel"]
    platform = pins[name].get("platform", "")
    conda = pins[name]["conda"].strip().splitlines()
    pip = pins[name].get("pip", "").split()

    folder = HOME / name
    stamp = folder / "foveal-pins.txt"
    # An environment records its own path, so a moved checkout needs a new one.
    wanted = "\n".join([str(folder.resolve()), channel, *conda, *pip])
    HOME.mkdir(exist_ok=True)
    with (HOME / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            announce(f"installing the {name} dependencies into .dev/{name} (once)")
            shutil.rmtree(folder, ignore_errors=True)
            _install_conda(folder, channel, platform, conda)
            if pip:
                call(folder / "bin" / "python", "-I", "-m", "pip", "install", *pip, quiet=True)
            stamp.write_text(wanted)
    return folder.resolve()


def _install_conda(folder: Path, channel: str, platform: str, specs: list[str]) -> None:
    """`platform` is empty for this machine's."""
    foreign = {"CONDA_SUBDIR": platform, "CONDA_OVERRIDE_GLIBC": "2.28"} if platform else {}
    client = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if client:
        source = ["--override-channels", "--channel", channel]
        call(
            client, "create", "--yes", "--prefix", folder, *source, *specs, env=foreign, quiet=True
        )
        return
    library = HOME / "rattler"
    if not library.exists():
        call(*_pip(), "install", "--target", library, RATTLER, quiet=True)
    installer = [sys.executable, "-m", "tools.rattler_install"]
    call(
        *installer, folder, channel, *specs, env={"PYTHONPATH": str(library), **foreign}, quiet=True
    )


def _pip() -> list[str | Path]:
    """This Python's pip, or that of a new virtual environment where it has none."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if not importlib.util.find_spec("ensurepip"):
        sys.exit("dev: this Python has no pip; install python3-pip, or put micromamba on the PATH")
    call(sys.executable, "-m", "venv", HOME / "pip", quiet=True)
    return [HOME / "pip" / "bin" / "python", "-m", "pip"]
