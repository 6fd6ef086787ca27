"""Configures and builds the CMake trees."""

from __future__ import annotations

import fcntl
import platform
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tools.environments import HOME, prefix, section, site_packages
from tools.shell import JOBS, ROOT, announce, call
from tools.zxing import LIBRARY as ZXING
from tools.zxing import zxing_for

RUNTIME_SECTIONS = ["runtimes", "executorch"]


def module_options() -> list[str]:
    return [f"-DFOVEAL_EXECUTORCH_DIR={site_packages('executorch')}/executorch"]


def video_option() -> str:
    """A package has a video module for each major release of FFmpeg."""
    sections = ["video", *(f"ffmpeg-{major}" for major in (4, 6, 7, 8, 9))]
    return "-DFOVEAL_FFMPEG_HEADERS=" + ";".join(f"{prefix(name)}/include" for name in sections)


def on_demand_headers() -> Path:
    """Links to just these, since the headers of their dependencies would hide the build's own."""
    include = prefix("headers") / "include"
    folder = include.with_name("foveal-include")
    folder.mkdir(exist_ok=True)
    for name in ("CL", "fontconfig", "freetype2"):
        with suppress(FileExistsError):
            (folder / name).symlink_to(Path("..", "include", name))
    return folder


@dataclass(frozen=True)
class Tree:
    """One build folder. A part stays switched on once a command has needed it."""

    folder: Path
    options: tuple[str, ...] = ()
    # The sections of dependencies.ini that have the compiler and the libraries, and their CPU.
    compiler: str = "build"
    libraries: str = "build"
    machine: str = platform.machine()

    def tool(self, name: str) -> Path:
        return prefix(self.compiler) / "bin" / f"{self.machine}-conda-linux-gnu-{name}"

    def cmake_options(self) -> list[str]:
        tools = prefix("build")
        return [
            *self.options,
            f"-DCMAKE_CXX_COMPILER={self.tool('g++')}",
            f"-DCMAKE_MAKE_PROGRAM={tools}/bin/ninja",
            # The wheel is built in a folder of its own, from the same objects.
            f"-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_DIR={HOME.resolve()}/ccache;"
            f"CCACHE_BASEDIR={ROOT};CCACHE_NOHASHDIR=1;{tools}/bin/ccache",
            f"-DCMAKE_PREFIX_PATH={prefix(self.libraries)}",
            f"-DCMAKE_INCLUDE_PATH={on_demand_headers()}",
            "-DFOVEAL_WERROR=ON",
            # This compiler has a C library of its own, which the system's headers do not fit.
            "-DFOVEAL_SYSTEM_FFMPEG=OFF",
        ]

    def configure(
        self,
        *,
        modules: bool = False,
        packaged: bool = False,
        tests: bool = False,
        benchmarks: bool = False,
        python: bool = False,
    ) -> None:
        tools = prefix("build")
        options = self.cmake_options()
        if python:
            options += ["-DFOVEAL_PYTHON=ON", f"-DPython_EXECUTABLE={prefix('python')}/bin/python"]
        if (modules or tests or benchmarks) and self.libraries == "build":
            options += [*module_options(), f"-DFOVEAL_FFMPEG_DIR={prefix('video')}"]
        if packaged:
            options.append(video_option())
        if tests:
            options += ["-DFOVEAL_TESTS=ON", f"-DGTest_ROOT={prefix('test')}"]
        if benchmarks:
            options += ["-DFOVEAL_BENCHMARKS=ON", f"-DOpenCV_ROOT={prefix('bench')}"]
        stamp = self.folder / "dev-options.txt"
        applied = set(stamp.read_text().splitlines()) if stamp.exists() else set()
        if not applied.issuperset(options):
            call(tools / "bin" / "cmake", "-GNinja", "-B", self.folder, *options, quiet=True)
            stamp.write_text("\n".join(sorted(applied.union(options))))

    def link_runtimes(self) -> None:
        """Lets what is built here find the optional runtimes with no variables set."""
        folder = self.folder / "lib" / "foveal"
        folder.mkdir(parents=True, exist_ok=True)
        for name in RUNTIME_SECTIONS:
            for names in (line.split(":") for line in section(name)["link"].split()):
                (folder / names[-1]).unlink(missing_ok=True)
                (folder / names[-1]).symlink_to(site_packages(name) / names[0])
        (folder / ZXING).unlink(missing_ok=True)
        (folder / ZXING).symlink_to(zxing_for(self) / "lib" / ZXING)
        # For `foveal export`.
        (folder / "python").write_text(
            f'#!/bin/sh\nexec {shlex.quote(str(ROOT))}/dev python "$@"\n'
        )
        (folder / "python").chmod(0o755)

    def build(self, *targets: str, quiet: bool = False) -> None:
        ninja = prefix("build") / "bin" / "ninja"
        if quiet and "build.ninja" not in targets and not (self.folder / ".ninja_log").exists():
            announce("compiling, which takes a few minutes the first time")
        # Two commands at once may both need this tree.
        with (self.folder / "dev.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            call(ninja, "-C", self.folder, f"-j{JOBS}", *targets, quiet=quiet)


# For the trees that never launch a kernel.
NO_CUDA = "-DFOVEAL_CUDA=OFF"
RELEASE = Tree(ROOT / "build", ("-DCMAKE_BUILD_TYPE=Release",))
# As deep as RELEASE, so that the compiler's cache sees the same relative paths.
WHEEL = Tree(ROOT / "build-wheel", RELEASE.options)
THREADS = Tree(ROOT / "build-threads", (*RELEASE.options, "-DFOVEAL_SANITIZE_THREADS=ON", NO_CUDA))
# Never built: they tell clang-tidy how each file is compiled, alone or with its folder.
LINTED = Tree(ROOT / "build" / "lint", (*RELEASE.options, "-DFOVEAL_UNITY=OFF", NO_CUDA))
LINTED_JOINED = Tree(ROOT / "build" / "lint-joined", (*RELEASE.options, NO_CUDA))
# File by file, which shows missing includes. The optimiser would only take time.
SEPARATE = Tree(
    ROOT / "build" / "separate",
    ("-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0", "-DFOVEAL_UNITY=OFF", NO_CUDA),
)
SANITIZED = Tree(
    ROOT / "build" / "sanitized",
    (
        "-DCMAKE_BUILD_TYPE=Debug",
        # Each check as a call, which compiles faster than one in line.
        "-DCMAKE_CXX_FLAGS_DEBUG=-Og -g1 --param=asan-instrumentation-with-call-threshold=0",
        "-DFOVEAL_SANITIZE=address,undefined,float-cast-overflow",
        NO_CUDA,
    ),
)
