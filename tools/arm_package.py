"""Cross-builds the packages for 64-bit Arm boards."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.builds import NO_CUDA, Tree, video_option
from tools.bundle import HEADER_PACKAGES, conda_packages
from tools.environments import HOME, pip_command, prefix, section
from tools.packages import DIST, build_wheels, lay_out_tarball, pack, replacing_packages
from tools.shell import ROOT, call
from tools.symbols import DEBIAN_11, Limits, elf_files, lower_versions

FOLDER = ROOT / "build" / "arm-package"


def _gather_headers() -> Path:
    """A prefix with the packages that are only headers, which suit any CPU, and nothing else."""
    tools, folder = prefix("build"), FOLDER / "headers"
    for package in conda_packages(tools):
        if package["name"] in (*HEADER_PACKAGES, "onnxruntime-cpp", "utfcpp"):
            for name in package["files"]:
                if name.startswith("include/") or name.endswith(".cmake"):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(tools / name, folder / name)
    return folder


def _arm_wheel(section_name: str, name: str) -> Path:
    """The folder of a Python package for Arm, in the release that the section pins."""
    [pin] = [pin for pin in section(section_name)["pip"].split() if pin.startswith(f"{name}==")]
    folder = HOME / "arm-wheels" / pin.replace("==", "-")
    if not (folder / name).exists():
        foreign = ["--platform=manylinux_2_28_aarch64", "--python-version=3.12", "--target"]
        call(
            *pip_command(),
            "install",
            "--no-deps",
            "--no-compile",
            *foreign,
            folder,
            pin,
            quiet=True,
        )
    return folder / name


def _build_substitutes(tree: Tree, library: Path) -> None:
    """Compiles older_gcc.cc."""
    archive = next(prefix(tree.compiler).glob("lib/gcc/aarch64-*/*/libstdc++.a"))
    members = ["floating_from_chars.o", "futex.o"]
    call(tree.tool("ar"), "x", f"--output={FOLDER}", archive, *members)
    (FOLDER / "older_gcc.map").write_text("{ global: foveal_*; local: *; };\n")
    flags = ["-std=c++17", "-O2", "-fPIC", "-shared", "-pthread", "-s", "-Wall", "-Werror"]
    flags += [f"-Wl,--version-script={FOLDER}/older_gcc.map,-soname={library.name},-z,defs"]
    inputs = [ROOT / "tools/older_gcc.cc", ROOT / "src/core/older_libstdcxx.cc"]
    inputs += [FOLDER / member for member in members]
    call(tree.tool("g++"), *flags, *inputs, "-ldl", "-o", library)
    call(prefix("patchelf") / "bin" / "patchelf", "--remove-rpath", library)


def keep_to(limits: Limits, root: Path, licences: Path, tree: Tree) -> None:
    """Gives what is under `root` our substitutes for the calls that are newer than the limits."""
    substitutes = root / "lib" / "foveal" / "libfoveal_older_gcc.so"
    _build_substitutes(tree, substitutes)
    licence = prefix(tree.compiler) / "share" / "licenses" / "libstdc++"
    shutil.copytree(licence, licences / licence.name)
    for binary in elf_files(root):
        lower_versions(binary, limits, substitutes)


def arm_onnxruntime() -> Path:
    return _arm_wheel("package", "onnxruntime")


def arm_tree(folder: Path = FOLDER) -> Tree:
    options = (
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_BUILD_TYPE=Release",
        # This GCC sees a wrong pointer in std::vector's destructor where there is none.
        "-DCMAKE_CXX_FLAGS=-Wno-free-nonheap-object",
        f"-DCMAKE_FIND_ROOT_PATH={_gather_headers()}",
        f"-DFOVEAL_EXECUTORCH_DIR={_arm_wheel('executorch', 'executorch')}",
        video_option(),
        NO_CUDA,
    )
    return Tree(folder, options, "arm-tools", "arm-package", "aarch64")


def build_arm_package(pythons: Sequence[str] = ()) -> None:
    """With no `pythons`, the wheel is for Debian 12's."""
    tree = arm_tree()
    tree.configure()
    tree.build("foveal_c", "foveal_cli", quiet=True)
    with replacing_packages(DIST / "arm"), tempfile.TemporaryDirectory() as scratch:
        root = lay_out_tarball(tree, arm_onnxruntime(), Path(scratch))
        keep_to(DEBIAN_11, root, root / "share" / "licenses" / "foveal", tree)
        pack(root, DEBIAN_11, DIST / "arm")
        build_wheels(pythons or ["3.11"], DIST / "arm", tree.machine)
