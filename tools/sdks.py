"""Checks our declarations of the makers' libraries against every header that a package supplies."""

from __future__ import annotations

from tools.builds import NO_CUDA, RELEASE, Tree
from tools.environments import site_packages
from tools.shell import ROOT, announce
from tools.zxing import zxing_for


def check_sdks() -> None:
    wheels = site_packages("sdks")
    folders = {
        "CUDA": wheels / "nvidia" / "cu13",
        "NVML": wheels / "nvidia" / "cu13",
        "ASCEND": wheels / "torch_npu",
        "OPENVINO": site_packages("runtimes") / "openvino",
        "ZXING": zxing_for(RELEASE) / "include" / "ZXing",
    }
    options = [f"-DFOVEAL_CHECK_{name}_SDK={folder}" for name, folder in folders.items()]
    tree = Tree(ROOT / "build" / "sdks", (*options, NO_CUDA))
    tree.configure()
    tree.build("sdk_checks")
    announce(f"the declarations agree with the headers of {', '.join(folders)}")
