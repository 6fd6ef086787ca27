"""Makes an installed tree stand alone: it gets the libraries that it needs, and their licences."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from tools.builds import RELEASE, Tree
from tools.environments import prefix
from tools.shell import ROOT, call, output_of
from tools.symbols import elf_files
from tools.zxing import LIBRARY as ZXING
from tools.zxing import zxing_for

# The process must have one copy of these, and that is the system's.
SYSTEM_LIBRARIES = {"libstdc++.so.6", "libgcc_s.so.1"}
# Compiled in from their headers. So is utfcpp, whose Boost licence asks for no notice in a binary.
HEADER_PACKAGES = ["cli11", "cpp-httplib", "flatbuffers", "nlohmann_json", "tomlplusplus", "xxhash"]


def _private_name(library: Path) -> str:
    """With its own name, a library is never mistaken for another package's copy."""
    stem, _, rest = library.name.partition(".so")
    return f"{stem}-{hashlib.sha256(library.read_bytes()).hexdigest()[:8]}.so{rest}"


def conda_packages(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(record.read_text()) for record in (folder / "conda-meta").glob("*.json")]


def _copy_licences(package: dict[str, Any], folder: Path) -> None:
    licences = Path(package["extracted_package_dir"]) / "info" / "licenses"
    if not licences.is_dir():
        raise SystemExit(f"dev: the package {package['name']} has no licence to bundle")
    shutil.copytree(licences, folder / package["name"], dirs_exist_ok=True)


def bundle(root: Path, licences: Path, tree: Tree = RELEASE) -> None:
    """`root` is the folder that has bin/ and lib/, and `tree` built what is in them."""
    libraries = prefix(tree.libraries)
    patchelf = prefix("patchelf") / "bin" / "patchelf"
    private = root / "lib" / "foveal"
    private.mkdir(parents=True, exist_ok=True)
    shutil.copy(zxing_for(tree) / "lib" / ZXING, private)
    pending = elf_files(root)
    bundled: set[str] = set()
    while pending:
        binary = pending.pop()
        for name in output_of(patchelf, "--print-needed", binary).split():
            library = libraries / "lib" / name
            if name in SYSTEM_LIBRARIES or not library.exists():
                continue
            copy = private / _private_name(library)
            if not copy.exists():
                shutil.copyfile(library, copy)
                copy.chmod(0o755)
                call(tree.tool("strip"), "--strip-unneeded", copy)
                call(patchelf, "--set-soname", copy.name, copy)
                bundled.add(f"lib/{library.resolve().name}")
                pending.append(copy)
            call(patchelf, "--replace-needed", name, copy.name, binary)
        # Removing it first wipes the build's own path from the file.
        call(patchelf, "--remove-rpath", binary)
        # A RUNPATH would hide a conda Python's own libstdc++, which its other packages then lack.
        path = f"$ORIGIN/{os.path.relpath(private, binary.parent)}"
        path += ":$ORIGIN" if binary.name.startswith("libfoveal_c.") else ""
        call(patchelf, "--force-rpath", "--set-rpath", path, binary)

    licences.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "LICENSE", licences)
    (licences / "zxing-cpp").mkdir()
    shutil.copy(zxing_for(tree) / "LICENSE", licences / "zxing-cpp")
    for package in conda_packages(prefix("build")):
        if package["name"] in HEADER_PACKAGES:
            _copy_licences(package, licences)
    for package in conda_packages(libraries):
        if bundled.intersection(package["files"]):
            _copy_licences(package, licences)


def add_onnxruntime(package: Path, root: Path, licences: Path) -> None:
    """Microsoft's own build for the CPU, which needs no other library, from its Python package."""
    private = root / "lib" / "foveal"
    shutil.copy(next(package.glob("capi/libonnxruntime.so.1.*")), private / "libonnxruntime.so.1")
    shutil.copy(package / "capi" / "libonnxruntime_providers_shared.so", private)
    (licences / "onnxruntime").mkdir()
    for name in ("LICENSE", "ThirdPartyNotices.txt"):
        shutil.copy(package / name, licences / "onnxruntime")
