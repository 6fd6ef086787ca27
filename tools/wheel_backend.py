"""The build backend for pip: scikit-build-core, with the compiler and the libraries of ./dev.

With FOVEAL_SYSTEM_LIBRARIES=1 it fetches and bundles nothing, as a distribution wants. With
FOVEAL_WHEEL_MACHINE=aarch64 a PC builds for Arm.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from importlib.metadata import files
from pathlib import Path
from typing import Any

from scikit_build_core import build as plain
from scikit_build_core.build import build_sdist, prepare_metadata_for_build_wheel

from tools.arm_package import FOLDER as ARM_FOLDER
from tools.arm_package import arm_onnxruntime, arm_tree, keep_to
from tools.builds import WHEEL, module_options, video_option
from tools.bundle import add_onnxruntime, bundle
from tools.environments import prefix, site_packages
from tools.shell import JOBS, call
from tools.symbols import UBUNTU_22

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if os.environ.get("FOVEAL_SYSTEM_LIBRARIES") == "1":
        return str(plain.build_wheel(wheel_directory, config_settings, metadata_directory))
    os.environ["PATH"] = (
        f"{prefix('build') / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    )
    # The pip that fetches zxing-cpp would look for that package's backend in our folder.
    for name in ("PEP517_BACKEND_PATH", "_PYPROJECT_HOOKS_BACKEND_PATH"):
        os.environ.pop(name, None)
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(JOBS))
    if os.environ.get("FOVEAL_WHEEL_MACHINE", WHEEL.machine) != WHEEL.machine:
        # As deep as the tarball's, so that the compiler's cache sees the same relative paths.
        build, onnxruntime = arm_tree(ARM_FOLDER.with_name("arm-wheel")), arm_onnxruntime()
        options = build.cmake_options()
        python = "{}{}".format(*sys.version_info[:2])
        os.environ["SETUPTOOLS_EXT_SUFFIX"] = f".cpython-{python}-aarch64-linux-gnu.so"
        os.environ["_PYTHON_HOST_PLATFORM"] = "linux-aarch64"
        # It was prepared with this machine's tag.
        metadata_directory = None
    else:
        build, onnxruntime = WHEEL, site_packages("package") / "onnxruntime"
        options = [*WHEEL.cmake_options(), *module_options(), video_option()]
    # It remembers pip's temporary environment of the last build.
    shutil.rmtree(build.folder, ignore_errors=True)
    settings = {"build-dir": str(build.folder), "cmake.args": options, **(config_settings or {})}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel = str(plain.build_wheel(name, settings, metadata_directory))
        call(sys.executable, "-m", "wheel", "unpack", scratch / wheel, "-d", scratch / "unpacked")
        [tree] = (scratch / "unpacked").iterdir()
        licences = next(tree.glob("*.dist-info")) / "licenses"
        bundle(tree / "foveal", licences, build)
        add_onnxruntime(onnxruntime, tree / "foveal", licences)
        if build is not WHEEL:
            keep_to(UBUNTU_22, tree / "foveal", licences, build)
        (licences / "nanobind").mkdir()
        for file in files("nanobind") or []:
            if file.name == "LICENSE":
                shutil.copy(str(file.locate()), licences / "nanobind" / f"{file.parent.name}.txt")
        call(sys.executable, "-m", "wheel", "pack", tree, "-d", wheel_directory)
    return wheel
