"""All the linters."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.builds import LINTED, LINTED_JOINED, Tree
from tools.environments import prefix
from tools.shell import JOBS, ROOT, announce, call

# A folder of src/ may use only those before it.
LAYERS = ["core", "ops", "io", "graph", "recipe", "backends", "bank", "results", "tasks"]
LAYERS += ["pipeline", "line", "engine", "sources", "sinks", "api", "sensors", "bringup"]
LAYERS += ["station", "serve", "cli", "c_api"]
# All that other folders may include of tasks/. None of these tells which task a model has.
TASKS_INTERFACE = {"tasks/decoding.h", "tasks/metadata.h", "tasks/presets.h"}
# The only other way to learn it is to read the key.
TASK_QUERY = re.compile(r'(find_entry\(|\bget\(|[=!]=)[^;"]*"decode\.type"')
# What answers frames for a user goes through Pipeline and Engine, and so around these.
FRONT_ENDS = ("src/cli/", "src/serve/", "python/binding/pipeline.", "python/binding/engine.")
BEHIND_THE_API = ("engine/", "line/", "pipeline/executors/", "api/engine_impl.h")
SOURCE_FOLDERS = ["include", "src", "python", "tests", "bench", "examples", "tools"]
COMMON_HEADERS = """algorithm array chrono cmath filesystem fmt/format.h functional map memory mutex
    optional span sstream string thread vector"""
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)


def _files(*suffixes: str) -> list[Path]:
    found = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path.relative_to(ROOT) for path in found if path.suffix in suffixes)


def _include_fault(path: Path, bracket: str, header: str) -> str | None:
    used = header.split("/")[0]
    if path.parts[0] == "include":
        standard = bracket == "<" and not {"/", "."} & set(header)
        standard |= path.name == "foveal_c.h" and header in ("stddef.h", "stdint.h")
        return None if standard or used == "foveal" else f"a public header may not include {header}"
    if path.parts[0] == "src":
        layer = path.parts[1]
        if used in LAYERS[LAYERS.index(layer) + 1 :] or used == "..":
            return f"{layer} may not use {header}"
    if _is_outside_tasks(path) and used == "tasks" and header not in TASKS_INTERFACE:
        return f"only tasks/ may know of {header}; ask for a result's fields instead"
    if str(path).startswith(FRONT_ENDS) and header.startswith(BEHIND_THE_API):
        return f"a front end uses Pipeline and Engine, and not {header}"
    return None


def _is_outside_tasks(path: Path) -> bool:
    return path.parts[0] in ("src", "python") and not path.is_relative_to("src/tasks")


def layer_faults(path: Path, text: str) -> list[str]:
    """What breaks the layout in one file, which is given by its path in the project."""
    faults = [_include_fault(path, bracket, header) for bracket, header in INCLUDE.findall(text)]
    if _is_outside_tasks(path) and TASK_QUERY.search(text):
        faults.append("only tasks/ may read decode.type; ask for a result's fields instead")
    return [f"{path}: {fault}" for fault in faults if fault]


def _check_layers(files: list[Path]) -> None:
    faults = [fault for path in files for fault in layer_faults(path, (ROOT / path).read_text())]
    if faults:
        sys.exit("\n".join(faults))


def _precompile_headers(folder: Path, flags: list[str], fmt: Path) -> Path:
    """Parsing these again for each file would take half of clang-tidy's time."""
    header = folder / "common.h"
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    options = ["-std=c++20", "-fvisibility=hidden", "-fvisibility-inlines-hidden"]
    options += ["-ffp-contract=off", "-fpch-instantiate-templates", f"-isystem{fmt}"]
    precompiled = header.with_suffix(".pch")
    clang = prefix("lint") / "bin" / "clang++-22"
    call(clang, *flags, *options, "-xc++-header", header, "-o", precompiled)
    return precompiled


def _as_compiled(files: list[Path], compiled: list[Path]) -> list[Path]:
    """The files, with a joined one in the place of those that it includes."""
    homes = {
        Path(member): unit
        for unit in compiled
        if unit.parent.name == "Unity"
        for _, member in INCLUDE.findall(unit.read_text())
    }
    return list(dict.fromkeys(homes.get(ROOT / file, ROOT / file) for file in files))


def _clang_tidy(tree: Tree, files: list[Path]) -> None:
    folders = {path.parts[0] for path in files}
    tree.configure(tests=True, benchmarks="bench" in folders, python="python" in folders)
    # Nothing is ever built here, which is when CMake would notice a changed list of sources.
    tree.build("build.ninja", quiet=True)
    commands = json.loads((tree.folder / "compile_commands.json").read_text())
    compiler = Path(commands[0]["command"].split()[0])
    target = compiler.name.removesuffix("-g++")
    tools = compiler.parent.parent
    # Reads the standard library that the build uses, not the system's.
    flags = [
        f"--target={target}",
        f"--gcc-toolchain={tools}",
        f"--sysroot={tools / target}/sysroot",
    ]
    # Every file must have the options of the precompiled header.
    flags += ["-O0", "-fPIC", "-pthread"]
    flags += ["-include-pch", str(_precompile_headers(tree.folder, flags, tools / "include"))]
    command: list[str | Path] = [prefix("lint") / "bin" / "clang-tidy", "-p", tree.folder]
    command += ["--quiet", *(f"--extra-arg={flag}" for flag in flags)]
    # A file that CMake does not build gets the flags of whichever has a similar name.
    command += [f"--extra-arg=-I{ROOT / folder}" for folder in ("include", "src")]

    def is_clean(path: Path) -> bool:
        done = subprocess.run([*command, path], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, end="", flush=True)
        return done.returncode == 0

    units = _as_compiled(files, [Path(entry["file"]) for entry in commands])
    with ThreadPoolExecutor(JOBS) as pool:
        if not all(list(pool.map(is_clean, units))):
            sys.exit("dev: clang-tidy found faults")


def lint(paths: list[Path], *, fix: bool) -> None:
    """Checks the files under `paths`, or all files. With `fix`, formats them first.

    With no paths, clang-tidy reads files joined as they are compiled, which takes half of the time.
    Alone, a file also shows a missing include and an unused using-declaration.
    """

    def chosen(files: list[Path]) -> list[Path]:
        return [file for file in files if not paths or any(map(file.is_relative_to, paths))]

    if python := chosen([Path("dev"), *_files(".py", ".pyi")]):
        announce("ruff and mypy")
        tools = prefix("python") / "bin"
        call(tools / "ruff", "format", *([] if fix else ["--diff"]), *python)
        call(tools / "ruff", "check", *(["--fix"] if fix else []), *python)
        stubbed = {path.with_suffix(".py") for path in python if path.suffix == ".pyi"}
        if source := [path for path in python if path.parts[0] != "tests" and path not in stubbed]:
            call(tools / "mypy", "--scripts-are-modules", *source)
    if cpp := chosen(_files(".h", ".cc", ".c")):
        announce("clang-format, the layer check and clang-tidy")
        mode = ["-i"] if fix else ["--dry-run", "--Werror"]
        call(prefix("lint") / "bin" / "clang-format", *mode, *cpp)
        _check_layers(cpp)
        # CMake does not build what is in tools/.
        units = [path for path in cpp if path.suffix == ".cc" and path.parts[0] != "tools"]
        _clang_tidy(LINTED if paths else LINTED_JOINED, units)
