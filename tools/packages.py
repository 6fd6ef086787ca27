"""Builds the wheel and the tarball."""

from __future__ import annotations

import os
import platform
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from tools.builds import RELEASE
from tools.bundle import bundle
from tools.environments import pip_command, prefix, site_packages
from tools.shell import ROOT, announce, call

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


def _add_onnxruntime(root: Path, licences: Path) -> None:
    """Microsoft's own build, which needs no other library."""
    package = site_packages("package") / "onnxruntime"
    private = root / "lib" / "foveal"
    shutil.copy(next(package.glob("capi/libonnxruntime.so.1.*")), private / "libonnxruntime.so.1")
    shutil.copy(package / "capi" / "libonnxruntime_providers_shared.so", private)
    (licences / "onnxruntime").mkdir()
    for name in ("LICENSE", "ThirdPartyNotices.txt"):
        shutil.copy(package / name, licences / "onnxruntime")


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _build_tarball(scratch: Path) -> None:
    [version] = re.findall(r"project\(foveal VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    root = scratch / f"foveal-{version}-linux-{platform.machine()}"
    cmake = prefix("build") / "bin" / "cmake"
    call(cmake, "--install", RELEASE.folder, "--prefix", root, "--strip", quiet=True)
    # It fits only the FFmpeg of ./dev. The user builds it from the source beside it.
    (root / "lib" / "foveal" / "libfoveal_video.so").unlink()
    licences = root / "share" / "licenses" / "foveal"
    bundle(root, licences)
    _add_onnxruntime(root, licences)
    shutil.copytree(ROOT / "docs", root / "share" / "doc" / "foveal")
    with tarfile.open(DIST / f"{root.name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(root, root.name, filter=_owned_by_root)


def build_packages() -> None:
    RELEASE.configure(modules=True)
    RELEASE.build("foveal", "foveal_cli", quiet=True)
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    for build in (_build_tarball, _build_wheel):
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch))
    for file in sorted(DIST.iterdir()):
        announce(f"{file.relative_to(ROOT)}, {file.stat().st_size / 1e6:.1f} MB")
