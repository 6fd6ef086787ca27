"""Runs the named benchmarks, or all, and exits with 1 if a target is missed."""

from __future__ import annotations

import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

from bench import (
    backends,
    binding,
    decoding,
    line,
    matching,
    operators,
    preprocessing,
    qualcomm,
    quantizing,
    rejects,
    running,
    serving,
    serving_faults,
    station,
    teaching,
    tuning,
)
from bench.common import DATA, NATIVE, YOLOX, output_of

NEED_DATA = [running.frame, running.folder, backends.backends, matching.match, tuning.tune]
NEED_DATA += [quantizing.quantize, qualcomm.qnn, serving.serve, serving.overload]
NEED_DATA += [running.jpeg, running.chain, running.camera, rejects.rejects, line.cascade]
SUITES = [preprocessing.letterbox, preprocessing.torchvision, preprocessing.nv12]
SUITES += [*NEED_DATA, running.memory, operators.operators, operators.copy, operators.threads]
SUITES += [decoding.decoding, binding.python, binding.c_api, tuning.check, serving_faults.soak]
SUITES += [teaching.anomalies, teaching.teach, line.ocr, line.tracking, line.mot_scores]
SUITES += [station.station, station.alarms, station.station_soak]


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ["pillow", "torch", "torchvision", "onnxruntime", "opencv-python-headless"]
    return (
        f"{cpu[1] if cpu else os.uname().machine}, {len(os.sched_getaffinity(0))} cores; "
        f"{output_of(NATIVE, 'version').strip()}; "
        + ", ".join(f"{package} {version(package)}" for package in packages)
    )


def cpu_ticks() -> tuple[int, int]:
    """So far: those that a virtual machine's host gave to others, and all."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[7], sum(ticks)


def main(names: list[str]) -> int:
    suites = {suite.__name__: suite for suite in SUITES}
    if not suites.keys() >= set(names):
        sys.exit(f"choose from: {', '.join(suites)}")
    print(describe_machine())
    missed = 0
    for name in names or suites:
        if suites[name] in NEED_DATA and not YOLOX.exists():
            print(f"\nSkipped {name}: there is no model under {DATA}; set FOVEAL_TEST_DATA.")
            continue
        before = cpu_ticks()
        if not suites[name]():
            missed = 1
        stolen, ticks = (now - then for now, then in zip(cpu_ticks(), before))
        if stolen > ticks / 100:
            print(f"- The host withheld {stolen / ticks:.0%} of the CPUs' time during {name}")
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
