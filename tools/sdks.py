"""Checks our declarations of the makers' libraries against every header that a package supplies."""

from __future__ import annotations

from tools.builds import NO_CUDA, Tree
from tools.environments import site_packages
from tools.shell import ROOT, announce


def check_sdks() -> None:
    wheels = site_packages("sdks")
    folders = {
        "CUDA": wheels / "nvidia" / "cu13",
        "NVML": wheels / "nvidia" / "cu13",
        "ASCEND": wheels / "torch_npu",
        "OPENVINO": site_packages("runtimes") / "openvino",
    }
    options = [f"-DFOVEAL_CHECK_{name}_SDK={folder}" for name, folder in folders.items()]
    tree = Tree(ROOT / "build" / "sdks", (*options, NO_CUDA))
    tree.configure()
    tree.build("sdk_checks")
    announce(f"the declarations agree with the headers of {', '.join(folders)}")
