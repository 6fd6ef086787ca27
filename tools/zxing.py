"""Builds zxing-cpp with its C API, which no package of its current release has."""

from __future__ import annotations

import fcntl
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from tools.environments import HOME, pip_command, prefix, section
from tools.shell import JOBS, announce, call

if TYPE_CHECKING:
    from tools.builds import Tree

LIBRARY = "libZXing.so.4"


def _build(tree: Tree, pin: str, folder: Path, scratch: Path) -> None:
    download = ["download", "--no-deps", "--no-binary=zxing-cpp", f"--dest={scratch}", pin]
    call(*pip_command(), *download, quiet=True)
    with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
        archive.extractall(scratch / "source", filter="data")
    [source] = (scratch / "source").iterdir()
    tools = prefix("build") / "bin"
    options = {
        "CMAKE_MAKE_PROGRAM": tools / "ninja",
        "CMAKE_C_COMPILER": tree.tool("gcc"),
        "CMAKE_CXX_COMPILER": tree.tool("g++"),
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": tree.machine,
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": f"-O2 -DNDEBUG -ffile-prefix-map={source}=.",
        "CMAKE_INSTALL_LIBDIR": "lib",
        # Only the C API is exported, and the system's libstdc++ may be older than the compiler's.
        "CMAKE_SHARED_LINKER_FLAGS": "-static-libstdc++ -static-libgcc "
        f"-Wl,--gc-sections,--version-script={scratch / 'exports.map'}",
        "BUILD_SHARED_LIBS": "ON",
        "ZXING_C_API": "ON",
        "ZXING_WRITERS": "OFF",
    }
    (scratch / "exports.map").write_text("{ global: ZXing_*; local: *; };\n")
    flags = [f"-D{name}={value}" for name, value in options.items()]
    built = scratch / "built"
    call(tools / "cmake", "-GNinja", "-S", source / "core", "-B", built, *flags, quiet=True)
    call(tools / "cmake", "--build", built, f"-j{JOBS}", quiet=True)
    call(tools / "cmake", "--install", built, "--prefix", folder, "--strip", quiet=True)
    shutil.copy(source / "LICENSE", folder)


def zxing_for(tree: Tree) -> Path:
    """A folder with lib/, include/ and LICENSE, for the tree's machine."""
    pin = section("zxing")["source"]
    folder = HOME / f"zxing-{tree.machine}"
    stamp = folder / "foveal-pins.txt"
    with (HOME / "zxing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != pin:
            announce(f"building zxing-cpp into .dev/{folder.name} (once)")
            shutil.rmtree(folder, ignore_errors=True)
            with tempfile.TemporaryDirectory() as scratch:
                _build(tree, pin, folder, Path(scratch))
            stamp.write_text(pin)
    return folder
