"""Creates a conda environment without a conda client: FOLDER CHANNEL [--no-deps] SPEC..."""

from __future__ import annotations

import asyncio
import os
import sys

from rattler import Platform, VirtualPackage, install, solve


async def create(folder: str, channel: str, specs: list[str]) -> None:
    subdir = os.environ.get("CONDA_SUBDIR")
    platform = Platform(subdir) if subdir else Platform.current()
    records = await solve(
        [channel],
        [spec for spec in specs if spec != "--no-deps"],
        platforms=[platform, Platform("noarch")],
        virtual_packages=VirtualPackage.detect(),
    )
    if "--no-deps" in specs:
        names = [spec.split()[0] for spec in specs]
        records = [record for record in records if record.name.normalized in names]
    await install(records, target_prefix=folder, platform=platform, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))
    # rattler's worker threads can crash the interpreter while it shuts down.
    os._exit(0)
