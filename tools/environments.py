"""Installs the sections of dependencies.ini under .dev/."""

from __future__ import annotations

import configparser
import fcntl
import importlib.util
import platform
import shutil
import sys
from pathlib import Path

from tools.shell import ROOT, announce, call

HOME = ROOT / ".dev"
RATTLER = "py-rattler==0.26.0"
CONDA_MACHINE = platform.machine().replace("x86_64", "64")


def section(name: str) -> configparser.SectionProxy:
    pins = configparser.ConfigParser({"machine": CONDA_MACHINE})
    pins.read(ROOT / "tools" / "dependencies.ini")
    return pins[name]


def prefix(name: str) -> Path:
    """The folder of one section, installed first if it is missing or its pins have changed."""
    pins = section(name)
    conda = pins.get("conda", "").strip().splitlines()
    pip = pins.get("pip", "").split()
    base = prefix(pins["base"]) if "base" in pins else None

    folder = HOME / name
    stamp, pip_stamp = folder / "foveal-pins.txt", folder / "foveal-pip.txt"
    # An environment records its own path, so a moved checkout needs a new one.
    wanted = "\n".join([str(folder.resolve()), pins["channel"], *conda])
    HOME.mkdir(exist_ok=True)
    with (HOME / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            announce(f"installing the {name} dependencies into .dev/{name} (once)")
            shutil.rmtree(folder, ignore_errors=True)
            if base:
                python = base.resolve() / "bin" / "python"
                call(python, "-m", "venv", "--system-site-packages", folder.resolve())
            else:
                # Two clients that fetch one package at once spoil it in their shared cache.
                with (HOME / "conda.lock").open("w") as turn:
                    fcntl.flock(turn, fcntl.LOCK_EX)
                    subdir = pins.get("platform", "")
                    specs = ["--no-deps"] * pins.getboolean("alone", False) + conda
                    _install_conda(folder.resolve(), pins["channel"], subdir, specs)
            stamp.write_text(wanted)
        installed = pip_stamp.read_text().split() if pip_stamp.exists() else []
        if not set(pip).issubset(installed):
            python = folder.resolve() / "bin" / "python"
            call(python, "-I", "-m", "pip", "install", "--no-compile", *pip, quiet=True)
            names = {pin.split("==")[0] for pin in pip}
            others = [pin for pin in installed if pin.split("==")[0] not in names]
            pip_stamp.write_text("\n".join(pip + others))
    return folder


def site_packages(name: str) -> Path:
    return next(prefix(name).glob("lib/python3.*/site-packages"))


def _install_conda(folder: Path, channel: str, subdir: str, specs: list[str]) -> None:
    """`subdir` is conda's name of a platform, and is empty for this machine's."""
    foreign = {"CONDA_SUBDIR": subdir, "CONDA_OVERRIDE_GLIBC": "2.28"} if subdir else {}
    client = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if client:
        source = ["--override-channels", "--channel", channel]
        call(
            client, "create", "--yes", "--prefix", folder, *source, *specs, env=foreign, quiet=True
        )
        return
    environment = dict(foreign)
    if not importlib.util.find_spec("rattler"):
        library = HOME / "rattler"
        if not library.exists():
            call(*pip_command(), "install", "--target", library, RATTLER, quiet=True)
        environment["PYTHONPATH"] = str(library)
    installer = [sys.executable, "-m", "tools.rattler_install"]
    call(*installer, folder, channel, *specs, env=environment, quiet=True)


def pip_command() -> list[str | Path]:
    """This Python's pip, or that of a new virtual environment where it has none."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if not importlib.util.find_spec("ensurepip"):
        sys.exit("dev: this Python has no pip; install python3-pip, or put micromamba on the PATH")
    call(sys.executable, "-m", "venv", HOME / "pip", quiet=True)
    return [HOME / "pip" / "bin" / "python", "-m", "pip"]
