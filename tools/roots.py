"""Clean systems, with no compiler, to test the packages on."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from tools.environments import HOME
from tools.shell import announce, call


def _bootstrap(
    name: str, suite: str, flags: list[str], finish: Callable[[Path], None] = lambda _: None
) -> Path:
    folder = HOME / name
    if not folder.exists():
        if not shutil.which("debootstrap") or os.geteuid() != 0:
            sys.exit("dev: this needs debootstrap and root")
        announce(f"unpacking a system into .dev/{name} (once)")
        partial = HOME / f"{name}-partial"
        shutil.rmtree(partial, ignore_errors=True)
        call("debootstrap", "--variant=minbase", *flags, suite, partial, quiet=True)
        finish(partial)
        partial.rename(folder)
    return folder


def _fit_for_qemu(root: Path) -> None:
    # No script can run there, so the packages are only unpacked.
    for package in root.glob("var/cache/apt/archives/*.deb"):
        call("bash", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar xhC "$1"', package, root, quiet=True)
    # qemu looks for a path here first, and then on this machine. So this link would be a loop,
    # and without the other two `doctor` would judge this machine's libraries.
    if (root / "proc").is_symlink():
        (root / "proc").unlink()
    (root / "etc" / "ld.so.cache").touch()
    (root / "etc" / "OpenCL" / "vendors").mkdir(parents=True)


def debian_12() -> Path:
    return _bootstrap("debian-12", "bookworm", ["--include=python3-venv"])


def ubuntu_22() -> Path:
    flags = ["--components=main,universe", "--include=python3-venv"]
    return _bootstrap("ubuntu-22", "jammy", flags)


def debian_11_for_arm() -> Path:
    """Or the system that FOVEAL_ARM_ROOT names, such as a board's own files."""
    if "FOVEAL_ARM_ROOT" in os.environ:
        return Path(os.environ["FOVEAL_ARM_ROOT"]).resolve()
    return _bootstrap("debian-11-arm64", "bullseye", ["--foreign", "--arch=arm64"], _fit_for_qemu)


def debian_12_for_arm() -> Path:
    flags = ["--foreign", "--arch=arm64", "--include=python3"]
    return _bootstrap("debian-12-arm64", "bookworm", flags, _fit_for_qemu)
