"""A project that includes Foveal's source, whose files are then compiled one by one."""

import json
import re
import subprocess

import pytest

from harness import BIN, EXAMPLE, ROOT, results

PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(host CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_subdirectory("{ROOT}" foveal)
add_executable(app app.cc)
target_link_libraries(app PRIVATE foveal::foveal)
"""
APP = """
#include <foveal/foveal.h>
#include <iostream>
int main(int, char** args) {
  foveal::Pipeline pipeline(foveal::Recipe::load(args[1]));
  for (const auto& d : pipeline.run(foveal::read_image(args[2])).detections)
    std::cout << d.label << ' ';
}
"""


def configure(folder, *options):
    """With the tools and the libraries of our own build. Returns its cmake."""
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "app.cc").write_text(APP)
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    ours = dict(re.findall(r"^CMAKE_(\w+):\w+=(.*)$", cache, re.MULTILINE))
    keys = ("CXX_COMPILER", "MAKE_PROGRAM", "PREFIX_PATH", "INCLUDE_PATH")
    same = [f"-DCMAKE_{key}={ours[key]}" for key in keys]
    subprocess.run([ours["COMMAND"], "-GNinja", "-Bbuild", *same, *options], cwd=folder, check=True)
    return ours["COMMAND"]


def test_a_host_gets_optimised_kernels_and_keeps_its_own_flags(tmp_path):
    configure(tmp_path)
    commands = json.loads((tmp_path / "build" / "compile_commands.json").read_text())
    flags = {each["file"]: set(each["command"].split()) for each in commands}
    kernel, app = flags[str(ROOT / "src/ops/cpu/writer.cc")], flags[str(tmp_path / "app.cc")]
    assert {"-O3", "-ffp-contract=off", "-Wall"} <= kernel - app
    assert f"-I{ROOT}/include" in app
    assert f"-I{ROOT}/src" not in app


@pytest.mark.slow
def test_a_host_builds_and_finds_what_the_command_finds(tmp_path):
    cmake = configure(tmp_path, "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0")
    subprocess.run([cmake, "--build", "build"], cwd=tmp_path, check=True)
    inputs = EXAMPLE / "recipe.toml", EXAMPLE / "images" / "part-1.jpg"
    found = subprocess.check_output([tmp_path / "build" / "app", *inputs], text=True).split()
    assert found
    assert found == [each["label"] for each in results(*inputs)[0]["detections"]]
