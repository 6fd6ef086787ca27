"""Models from their makers' own exporters."""

import subprocess

import numpy as np

from harness import ROOT
from tools.environments import prefix


def exported(folder, *arguments):
    """The model's path, and its maker's results. See in_exporters.py."""
    command = [prefix("exporters") / "bin" / "python", "-I", ROOT / "tests/python/in_exporters.py"]
    done = subprocess.run(
        [*command, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return folder / done.stdout.splitlines()[-1], np.load(folder / "expected.npz")


def mask_ious(ours, theirs):
    return (ours & theirs).sum(axis=(1, 2)) / (ours | theirs).sum(axis=(1, 2))
