"""Checks our declarations of the makers' libraries against every header that a package supplies."""

from __future__ import annotations

import shutil
from pathlib import Path

from tools.builds import NO_CUDA, RELEASE, Tree
from tools.environments import site_packages
from tools.shell import ROOT, announce
from tools.zxing import zxing_for

SYSTEM_HEADERS = {
    "ARAVIS": "aravis-0.8/*.h",
    "MODBUS": "modbus/*.h",
    "MOSQUITTO": "mosquitto.h",
    "SQLITE": "sqlite3.h",
}


def _system_headers() -> dict[str, Path]:
    """Those that are installed, copied apart from the system's C library, which is not ours."""
    folders = {}
    for name, pattern in SYSTEM_HEADERS.items():
        for header in Path("/usr/include").glob(pattern):
            folders[name] = ROOT / "build" / "sdks" / "headers" / name.lower()
            folders[name].mkdir(parents=True, exist_ok=True)
            shutil.copy2(header, folders[name])
    return folders


def check_sdks() -> None:
    wheels = site_packages("sdks")
    folders = {
        "CUDA": wheels / "nvidia" / "cu13",
        "NVML": wheels / "nvidia" / "cu13",
        "ASCEND": wheels / "torch_npu",
        "OPENVINO": site_packages("runtimes") / "openvino",
        "ZXING": zxing_for(RELEASE) / "include" / "ZXing",
    }
    folders |= _system_headers()
    options = [f"-DFOVEAL_CHECK_{name}_SDK={folder}" for name, folder in folders.items()]
    glib = [*Path("/usr/include").glob("glib-2.0"), *Path("/usr/lib").glob("*/glib-2.0/include")]
    options.append(f"-DFOVEAL_GLIB_HEADERS={';'.join(map(str, glib))}")
    tree = Tree(ROOT / "build" / "sdks", (*options, NO_CUDA))
    tree.configure()
    tree.build("sdk_checks")
    announce(f"the declarations agree with the headers of {', '.join(folders)}")
