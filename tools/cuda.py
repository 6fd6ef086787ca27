"""Compiles the CUDA kernels, reads ptxas's report on them, and runs them where there is a GPU."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tools.builds import RELEASE, Tree
from tools.environments import prefix
from tools.shell import ROOT, announce, call

NO_GPU = 77
ENTRY = re.compile(
    r"entry function '(\w+)' for '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores, "
    r"(\d+) bytes spill loads.*?Used (\d+) registers",
    re.DOTALL,
)


def review_resources(report: str, kernels: list[str]) -> tuple[list[str], list[str]]:
    """A table of each kernel's registers, and the faults: spills, stack frames and gaps."""
    entries = ENTRY.findall(report)
    registers = {(kernel, gpu): used for kernel, gpu, *_, used in entries}
    gpus = sorted({gpu for _, gpu in registers}, key=lambda gpu: (len(gpu), gpu))
    table = [f"{'registers':14}" + "".join(f"{gpu:>8}" for gpu in gpus)]
    faults = [
        f"{kernel} for {gpu} has a stack frame of {stack} bytes, and spills {stores}"
        for kernel, gpu, stack, stores, loads, _ in entries
        if {stack, stores, loads} != {"0"}
    ]
    for kernel in kernels:
        row = [registers.get((kernel, gpu), "") for gpu in gpus]
        table.append(f"{kernel:14}" + "".join(f"{used:>8}" for used in row))
        if not row or not all(row):
            faults.append(f"ptxas did not report on {kernel}")
    return table, faults


def _tool(name: str, section: str) -> Path:
    return Path(shutil.which(name) or prefix(section) / "bin" / name)


def _copy_fmt() -> Path:
    """To where the benchmark looks for it, so that it builds on a machine with no network."""
    include = ROOT / "build" / "fmt" / "include"
    shutil.copytree(prefix("build") / "include" / "fmt", include / "fmt", dirs_exist_ok=True)
    return include


def test_cuda() -> None:
    # Whatever the other trees leave out, this one compiles.
    os.environ.pop("FOVEAL_CUDA_ARCHITECTURES", None)
    # The host's speed counts only in the times of a GPU.
    build_type = "Release" if Path("/dev/nvidiactl").exists() else "None"
    options = (
        "-Sbench/cuda",
        f"-DFOVEAL_NVCC={_tool('nvcc', 'cuda')}",
        f"-DFMT_INCLUDE_DIR={_copy_fmt()}",
    )
    tree = Tree(ROOT / "build" / "cuda-bench", (*options, f"-DCMAKE_BUILD_TYPE={build_type}"))
    tree.configure()
    tree.build()
    kernels = re.findall(r"\bX\((\w+)\)", (ROOT / "src/ops/device/kernels/list.h").read_text())
    report = (tree.folder / "cuda" / "resources.txt").read_text()
    table, faults = review_resources(report, kernels)
    print("\n".join(table), flush=True)
    if faults:
        sys.exit("\n".join(faults))

    program = tree.folder / "bin" / "foveal_cuda_bench"
    status = subprocess.run([program], check=False).returncode
    stand_in = RELEASE.folder / "lib" / "libcuda_stand_in.so"
    if status == 0:
        call(_tool("compute-sanitizer", "cuda-sanitizer"), "--error-exitcode=1", program, "--brief")
    elif status != NO_GPU:
        sys.exit(status)
    elif stand_in.exists():
        call(program, "--check", env={"FOVEAL_CUDA_LIBRARY": str(stand_in)}, quiet=True)
        announce("there is no GPU; the program's checks passed on the stand-in for the driver")
    else:
        announce("there is no GPU, so the kernels were compiled and not run")
