"""Running other programs."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
JOBS = len(os.sched_getaffinity(0))


def announce(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def call(*command: str | Path, env: Mapping[str, str] | None = None, quiet: bool = False) -> None:
    """Runs a command in the project's root, and exits with its status if it fails.

    With `quiet`, its output is shown only on failure, and then on standard error.
    """
    done = subprocess.run(
        command,
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE if quiet else None,
        stderr=subprocess.STDOUT if quiet else None,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        print(done.stdout or "", end="", file=sys.stderr)
        announce(f"{Path(command[0]).name} failed with status {done.returncode}")
        sys.exit(done.returncode)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
