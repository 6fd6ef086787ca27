"""Builds the wheel and the tarball."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.builds import RELEASE, Tree
from tools.bundle import add_onnxruntime, bundle
from tools.environments import pip_command, prefix, site_packages
from tools.shell import ROOT, announce, call
from tools.symbols import UBUNTU_22, Limits, check_versions

DIST = ROOT / "dist"
# Debian 12 and Ubuntu 22.04, by their libstdc++.
PLATFORM = f"manylinux_2_35_{platform.machine()}"


def _build_wheel(scratch: Path) -> None:
    """For the Python that runs ./dev."""
    call(*pip_command(), "wheel", "--no-deps", "--wheel-dir", scratch, ROOT, quiet=True)
    path = f"{prefix('patchelf') / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    # All is bundled already, so this checks the symbols' versions and sets the tag.
    audit = ["repair", "--plat", PLATFORM, "--only-plat", "--wheel-dir", str(DIST)]
    audit += ["--exclude", "libexecutorch*"]
    python = prefix("package") / "bin" / "python"
    call(python, "-m", "auditwheel", *audit, *scratch.glob("*.whl"), env={"PATH": path}, quiet=True)
    _compress_again(next(DIST.glob("*.whl")), scratch / "unpacked")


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
    # It fits only the FFmpeg of ./dev. The user builds it from the source beside it.
    (root / "lib" / "foveal" / "libfoveal_video.so").unlink(missing_ok=True)
    licences = root / "share" / "licenses" / "foveal"
    bundle(root, licences, tree)
    add_onnxruntime(onnxruntime, root, licences)
    shutil.copytree(ROOT / "docs", root / "share" / "doc" / "foveal")
    (root / "share" / "foveal").mkdir(exist_ok=True)
    shutil.copy(ROOT / "deploy" / "foveal.service", root / "share" / "foveal")
    return root


def pack_tarball(root: Path, limits: Limits, folder: Path) -> None:
    check_versions(root, limits)
    with tarfile.open(folder / f"{root.name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(root, root.name, filter=_owned_by_root)


def _build_tarball(scratch: Path) -> None:
    root = lay_out_tarball(RELEASE, site_packages("package") / "onnxruntime", scratch)
    pack_tarball(root, UBUNTU_22, DIST)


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


def build_packages() -> None:
    RELEASE.configure(modules=True)
    RELEASE.build("foveal_c", "foveal_cli", quiet=True)
    with replacing_packages(DIST):
        for build in (_build_tarball, _build_wheel):
            with tempfile.TemporaryDirectory() as scratch:
                build(Path(scratch))
