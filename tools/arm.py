"""Tests the NEON code under emulation."""

from __future__ import annotations

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.builds import NO_CUDA, Tree
from tools.environments import prefix
from tools.shell import JOBS, ROOT, announce, call

# It has only Armv8.0, so a later instruction would trap. Later CPUs run the same kernels.
CPU = "cortex-a53"


def test_on_arm() -> None:
    googletest = Path(os.environ.get("FOVEAL_GTEST_SOURCE", "/usr/src/googletest"))
    if not googletest.exists():
        sys.exit("dev: install Debian's googletest, or set FOVEAL_GTEST_SOURCE to its source")
    tools, libraries = prefix("arm-tools"), prefix("arm")
    target = tools / "aarch64-conda-linux-gnu"
    options = (
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        f"-DCMAKE_C_COMPILER={tools}/bin/{target.name}-gcc",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DFOVEAL_OPS_ONLY=ON",
        NO_CUDA,
        f"-DFOVEAL_GTEST_SOURCE={googletest}",
    )
    tree = Tree(ROOT / "build" / "arm", options, "arm-tools", "arm", "aarch64")
    tree.configure(tests=True)
    tree.build("test_programs")

    def run(program: Path) -> None:
        emulator: list[str | Path] = [tools / "bin" / "qemu-execve-aarch64", "-cpu", CPU]
        emulator += ["-L", target / "sysroot", "-E", f"LD_LIBRARY_PATH={libraries}/lib"]
        call(*emulator, program, "--gtest_brief=1", quiet=True)
        announce(f"{program.name} passed as a {CPU}")

    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(run, sorted(tree.folder.glob("bin/*_test"))))
