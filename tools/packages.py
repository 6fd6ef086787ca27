"""Builds the wheels and the tarball."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tools.builds import RELEASE, Tree
from tools.bundle import add_onnxruntime, bundle
from tools.deb import pack_deb
from tools.environments import pip_command, prefix, site_packages
from tools.shell import ROOT, announce, call
from tools.symbols import UBUNTU_22, Limits, check_versions

DIST = ROOT / "dist"
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")


def build_wheels(pythons: Sequence[str], folder: Path, machine: str = platform.machine()) -> None:
    """One for each of these versions of Python. With none, for the Python that runs ./dev."""
    pips: list[list[str | Path]] = [
        [prefix(f"python-{one}") / "bin" / "python", "-m", "pip"] for one in pythons
    ]
    for pip in pips or [pip_command()]:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            env = {"FOVEAL_WHEEL_MACHINE": machine}
            call(*pip, "wheel", "--no-deps", "--wheel-dir", name, ROOT, env=env, quiet=True)
            wheel = _audit(next(scratch.glob("*.whl")), machine)
            _compress_again(wheel, scratch / "unpacked")
            shutil.move(wheel, folder / wheel.name)


def _audit(wheel: Path, machine: str) -> Path:
    """All is bundled already, so this checks the symbols' versions and sets the tag."""
    path = f"{prefix('patchelf') / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    folder = wheel.with_name("audited")
    # Debian 12 and Ubuntu 22.04, by their libstdc++.
    tag = f"manylinux_2_35_{machine}"
    # It takes no other machine's tag, and works out the oldest that fits.
    audit = ["repair", "--plat", tag if machine == platform.machine() else "auto", "--only-plat"]
    audit += ["--wheel-dir", str(folder), "--exclude", "libexecutorch*"]
    python = prefix("package") / "bin" / "python"
    call(python, "-m", "auditwheel", *audit, wheel, env={"PATH": path}, quiet=True)
    [audited] = folder.glob("*.whl")
    if int(re.findall(r"manylinux_2_(\d+)", audited.name)[0]) > 35:
        sys.exit(f"dev: {audited.name} needs more than {tag}")
    return audited


def _compress_again(wheel: Path, folder: Path) -> None:
    """7-Zip's Deflate is 4 % smaller than zlib's, and as quick to unpack."""
    seven_zip = prefix("package") / "bin" / "7za"
    with zipfile.ZipFile(wheel) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/")]
    call(seven_zip, "x", f"-o{folder}", wheel, quiet=True)
    wheel.unlink()
    subprocess.run(
        [seven_zip, "a", "-tzip", "-mx=7", "-bso0", "-bsp0", wheel, *files], cwd=folder, check=True
    )


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def lay_out_tarball(tree: Tree, onnxruntime: Path, scratch: Path) -> Path:
    """Returns its top folder. `onnxruntime` is that Python package, for the tree's machine."""
    [version] = re.findall(r"project\(foveal VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    root = scratch / f"foveal-{version}-linux-{tree.machine}"
    cmake = prefix("build") / "bin" / "cmake"
    call(cmake, "--install", tree.folder, "--prefix", root, "--strip", quiet=True)
    # It leads to the FFmpeg of ./dev.
    (root / "lib" / "foveal" / "av.libs").unlink(missing_ok=True)
    licences = root / "share" / "licenses" / "foveal"
    bundle(root, licences, tree)
    add_onnxruntime(onnxruntime, root, licences)
    shutil.copytree(ROOT / "docs", root / "share" / "doc" / "foveal")
    (root / "share" / "foveal").mkdir(exist_ok=True)
    shutil.copy(ROOT / "deploy" / "foveal.service", root / "share" / "foveal")
    return root


def pack(root: Path, limits: Limits, folder: Path) -> None:
    """As a tarball, and as a .deb."""
    check_versions(root, limits)
    with tarfile.open(folder / f"{root.name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(root, root.name, filter=_owned_by_root)
    pack_deb(root, limits, folder)


def _packages_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file())


@contextmanager
def replacing_packages(folder: Path) -> Iterator[None]:
    """Deletes the old packages in a folder, and at the end names the new ones."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in _packages_in(folder):
        file.unlink()
    yield
    for file in _packages_in(folder):
        announce(f"{file.relative_to(ROOT)}, {file.stat().st_size / 1e6:.1f} MB")


def build_packages(pythons: Sequence[str] = ()) -> None:
    RELEASE.configure(modules=True, packaged=True)
    RELEASE.build("foveal_c", "foveal_cli", quiet=True)
    with replacing_packages(DIST), tempfile.TemporaryDirectory() as scratch:
        root = lay_out_tarball(RELEASE, site_packages("package") / "onnxruntime", Path(scratch))
        pack(root, UBUNTU_22, DIST)
        build_wheels(pythons, DIST)
