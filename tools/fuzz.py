"""Builds the targets of tests/fuzz with libFuzzer, ASan and UBSan, and runs them one at a time."""

from __future__ import annotations

import argparse
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from tools.environments import prefix
from tools.shell import JOBS, ROOT, announce, call

FOLDER = ROOT / "build" / "fuzz"
# Only the parsers and what they call, so that the image kernels need not be compiled.
# Each line is compiled as one file.
UNITS = {
    "core": "src/core/[c-fim]*.cc src/core/own_files.cc src/core/[st]*.cc",
    "cuda": "src/ops/cuda/driver.cc src/ops/cuda/transfer.cc",
    "ops": "src/ops/table_arena.cc src/ops/cpu/dispatch.cc src/ops/cpu/unpack.cc",
    "codecs": "src/io/codecs/*.cc",
    "io": "src/io/depth.cc src/io/file*.cc src/io/image_reader.cc src/io/joined_files.cc"
    " src/io/lookahead.cc src/io/memory_file.cc src/io/npy.cc src/io/orientation.cc"
    " src/io/raw.cc src/io/read_image.cc src/io/unicode.cc src/io/address.cc"
    " src/io/draft.cc src/io/video/medium.cc",
    "labels": "src/io/label*.cc",
    "graph": "src/graph/*.cc",
    "elf": "src/bringup/doctor/elf.cc",
    "serve": "src/serve/document.cc src/serve/request.cc",
    "targets": "tests/fuzz/*.cc",
}
LIBRARIES = ["fmt", "hwy", "jpeg", "png", "tiff", "webp", "webpdemux", "yaml-cpp", "z"]
LIMITS = ["-max_len=8192", "-timeout=30", "-malloc_limit_mb=48", "-rss_limit_mb=2048"]


def _write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _build() -> Path:
    tools, target = prefix("build").resolve(), f"{platform.machine()}-conda-linux-gnu"
    clang = [f"{prefix('fuzz')}/bin/clang++-22", f"--target={target}", f"--gcc-toolchain={tools}"]
    clang += [f"--sysroot={tools / target}/sysroot", "-fno-sanitize-recover=all"]
    clang += ["-fsanitize=fuzzer,address,undefined,float-cast-overflow"]
    options = ["-std=c++20", "-O1", "-gline-tables-only", "-gdwarf-4", "-fno-omit-frame-pointer"]
    options += ["-D_GLIBCXX_ASSERTIONS", "-DFOVEAL_LIBFUZZER", f"-isystem{tools}/include"]
    options += ["-DFLATBUFFERS_LOCALE_INDEPENDENT=0"]
    options += [f"-I{ROOT / folder}" for folder in ("include", "src", "tests")]
    links = [f"--ld-path={tools}/bin/{target}-ld", f"-L{tools}/lib", f"-Wl,-rpath,{tools}/lib"]
    links += ["-Wl,--wrap=read", *(f"-l{name}" for name in LIBRARIES)]
    rules = [
        "rule compile",
        f"  command = {shlex.join(clang + options)} -MD -MF $out.d -c $in -o $out",
        "  depfile = $out.d",
        "  description = compiling $in",
        "rule link",
        f"  command = {shlex.join(clang)} $in {shlex.join(links)} -o $out",
        "  description = linking $out",
        f"build fuzzer: link {' '.join(f'{unit}.o' for unit in UNITS)}",
    ]
    FOLDER.mkdir(parents=True, exist_ok=True)
    for unit, patterns in UNITS.items():
        files = [file for pattern in patterns.split() for file in sorted(ROOT.glob(pattern))]
        _write_if_changed(FOLDER / f"{unit}.cc", "".join(f'#include "{file}"\n' for file in files))
        rules.append(f"build {unit}.o: compile {unit}.cc")
    _write_if_changed(FOLDER / "build.ninja", "\n".join(rules) + "\n")
    call(tools / "bin" / "ninja", "-C", FOLDER, f"-j{JOBS}")
    return FOLDER / "fuzzer"


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _run(fuzzer: Path, name: str, seconds: int) -> bool:
    """Counts CPU time, so that a busy machine searches as far as an idle one."""
    corpus, log = FOLDER / "corpus" / name, FOLDER / f"{name}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    command = [str(fuzzer), *LIMITS, "-print_final_stats=1", f"-artifact_prefix={FOLDER}/{name}-"]
    command += [str(corpus), str(FOLDER / "seeds" / name)]
    env = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "FOVEAL_FUZZ_TARGET": name}
    used = 0.0
    with log.open("w") as output, subprocess.Popen(command, stderr=output, env=env) as process:
        while process.poll() is None:
            used = _cpu_seconds(process.pid)
            if used >= seconds:
                process.send_signal(signal.SIGUSR1)
            time.sleep(0.5)
    text = log.read_text(errors="replace")
    if process.returncode != 0:
        print(re.split(r"^#\d+\t.*\n", text, flags=re.MULTILINE)[-1], file=sys.stderr)
        announce(f"{name} failed; repeat it with FOVEAL_FUZZ_TARGET={name} {fuzzer} FILE")
        return False
    runs = re.findall(r"number_of_executed_units: (\d+)", text)[-1]
    edges = re.findall(r" cov: (\d+)", text)[-1]
    print(f"{name}: {used:.0f} s, {int(runs):,} inputs, {edges} edges, no fault", flush=True)
    return True


def fuzz(args: list[str], python: Path) -> None:
    """`python` makes the seeds. What the fuzzer adds to them is kept for the next run."""
    parser = argparse.ArgumentParser("./dev fuzz")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every target")
    parser.add_argument("--seconds", type=int, default=120, help="of CPU time for each target")
    options = parser.parse_args(args)
    call(python, "tests/fuzz/seeds.py", FOLDER / "seeds", env={"PYTHONPATH": "tests/support"})
    known = sorted(folder.name for folder in (FOLDER / "seeds").iterdir())
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no target {min(unknown)}; choose from {', '.join(known)}")
    fuzzer = _build()
    if failed := [
        name for name in options.names or known if not _run(fuzzer, name, options.seconds)
    ]:
        sys.exit(f"dev: fuzzing found a fault in {', '.join(failed)}")
