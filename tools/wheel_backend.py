"""The build backend for pip: scikit-build-core, with the compiler and the libraries of ./dev.

With FOVEAL_SYSTEM_LIBRARIES=1 it fetches and bundles nothing, as a distribution wants.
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

from tools.builds import WHEEL, module_options
from tools.bundle import add_onnxruntime, bundle
from tools.environments import prefix, site_packages
from tools.shell import JOBS, call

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
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(JOBS))
    # It remembers pip's temporary environment of the last build.
    shutil.rmtree(WHEEL.folder, ignore_errors=True)
    settings = {
        "build-dir": str(WHEEL.folder),
        "cmake.args": WHEEL.cmake_options() + module_options(),
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel = str(
            plain.build_wheel(name, {**settings, **(config_settings or {})}, metadata_directory)
        )
        call(sys.executable, "-m", "wheel", "unpack", scratch / wheel, "-d", scratch / "unpacked")
        [tree] = (scratch / "unpacked").iterdir()
        licences = next(tree.glob("*.dist-info")) / "licenses"
        bundle(tree / "foveal", licences)
        add_onnxruntime(site_packages("package") / "onnxruntime", tree / "foveal", licences)
        (licences / "nanobind").mkdir()
        for file in files("nanobind") or []:
            if file.name == "LICENSE":
                shutil.copy(str(file.locate()), licences / "nanobind" / f"{file.parent.name}.txt")
        call(sys.executable, "-m", "wheel", "pack", tree, "-d", wheel_directory)
    return wheel
