"""Packs the tarball's tree as a .deb, with its systemd unit."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from tools.shell import ROOT, announce, call
from tools.symbols import Limits

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# The GCC whose libstdc++ first had each version.
GCC_OF = {"3.4.28": "10", "3.4.30": "12"}
# What Foveal loads on demand, under each name that it has had since Ubuntu 22.04.
RECOMMENDED = [
    " | ".join(f"libavformat{major}" for major in range(63, 57, -1)),
    " | ".join(f"libswscale{major}" for major in range(10, 4, -1)),
    "libsqlite3-0",
    "libmodbus5",
    "libmosquitto1",
    "libaravis-0.8-0",
    "fontconfig",
    "fonts-dejavu-core",
]
CONTROL = """\
Package: foveal
Version: {version}
Architecture: {architecture}
Maintainer: The Foveal project
Installed-Size: {kilobytes}
Depends: libc6 (>= {glibc}), libstdc++6 (>= {gcc}), libgcc-s1
Recommends: {recommended}
Suggests: ffmpeg
Section: science
Priority: optional
Description: Runs vision models with the preprocessing that they were trained with
 The command, its C and C++ libraries, and ONNX Runtime for the CPU, in /opt/foveal.
 To serve, write /etc/foveal/line.toml and run `systemctl enable --now foveal`.
"""
# The unit is never started for the user, since it needs a recipe. One that runs follows an upgrade.
SCRIPTS = {
    "postinst": ("configure", "systemctl daemon-reload && systemctl try-restart foveal.service"),
    "prerm": ("remove", "systemctl disable --now foveal.service"),
}


def pack_deb(tree: Path, limits: Limits, folder: Path) -> None:
    """`tree` has the tarball's name, foveal-VERSION-linux-MACHINE."""
    if not shutil.which("dpkg-deb"):
        announce("no .deb is made, since there is no dpkg-deb")
        return
    _, version, _, machine = tree.name.split("-")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copytree(tree, root / "opt" / "foveal", symlinks=True)
        for place in (
            "DEBIAN",
            "etc/foveal",
            "lib/systemd/system",
            "usr/bin",
            "usr/share/doc/foveal",
        ):
            (root / place).mkdir(parents=True)
        (root / "usr/bin/foveal").symlink_to("/opt/foveal/bin/foveal")
        shutil.copy(ROOT / "deploy/foveal.service", root / "lib/systemd/system")
        shutil.copy(ROOT / "LICENSE", root / "usr/share/doc/foveal/copyright")
        control = CONTROL.format(
            version=version,
            architecture=ARCHITECTURES[machine],
            kilobytes=sum(file.lstat().st_size for file in root.rglob("*")) // 1024,
            glibc=limits["GLIBC"],
            gcc=GCC_OF[limits["GLIBCXX"]],
            recommended=", ".join(RECOMMENDED),
        )
        (root / "DEBIAN/control").write_text(control)
        for script, (action, command) in SCRIPTS.items():
            condition = f'[ "$1" = {action} ] && [ -d /run/systemd/system ]'
            (root / "DEBIAN" / script).write_text(
                f"#!/bin/sh\nif {condition}; then\n  {command} || true\nfi\n"
            )
            (root / "DEBIAN" / script).chmod(0o755)
        call("chmod", "-R", "u=rwX,go=rX", root)
        call("dpkg-deb", "--root-owner-group", "-Zxz", "-z1", "--build", root, folder, quiet=True)
