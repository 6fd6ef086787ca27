"""`foveal doctor` on the host, on the search for libraries, and on libraries that really load."""

import os
import platform
import random
import shutil
import struct
import time

import pytest

from boxes import Box, Report, assert_one, elf
from harness import BIN, foveal

STAND_IN = BIN.parent / "lib" / "libdoctor_stand_in.so"
ORT = "libonnxruntime.so.1"


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path / "box")


def add_ort(box, folder, version, *needed, **parts):
    box.library(f"{folder}/{ORT}", *needed, defines=[ORT, f"VERS_{version}"], **parts)


def write_cache(box, *paths):
    entries, strings = b"", b""
    for path in paths:
        at = 48 + 24 * len(paths) + len(strings)
        entries += struct.pack("<IIIIQ", 0xA03, at + path.rindex("/") + 1, at, 0, 0)
        strings += path.encode() + b"\0"
    head = b"glibc-ld.so.cache1.1" + struct.pack("<II20x", len(paths), len(strings))
    box.write("/etc/ld.so.cache", head + entries + strings)


def test_the_host(box):
    parts = ["0xd05"] * 4 + ["0xd0b"] * 4
    cpu = "processor\t: {}\nFeatures\t: fp asimd asimddp\nCPU implementer\t: 0x41\nCPU part\t: {}\n"
    box.write("/proc/cpuinfo", "\n".join(cpu.format(*each) for each in enumerate(parts)))
    box.write("/sys/devices/system/cpu/online", "0-5,7\n")
    box.write("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave\n")
    box.write("/proc/meminfo", "MemTotal:  8388608 kB\nMemAvailable:  1024 kB\n")
    box.write("/proc/self/cgroup", "0::/line/camera\n")
    box.write("/sys/fs/cgroup/line/memory.max", "1073741824\n")
    box.write("/sys/fs/cgroup/line/camera/memory.max", "max\n")
    box.write("/etc/os-release", 'NAME=Debian\nPRETTY_NAME="Debian 12"\n')
    box.write("/proc/sys/kernel/osrelease", "6.1.43\n")
    box.board("A board", "maker,board", "maker,chip")
    report = box.report()
    assert report.host == {
        "board": "A board",
        "soc": "maker,chip",
        "system": "Debian 12",
        "kernel": "6.1.43",
        "architecture": "aarch64",
        "cpu": "Cortex-A55 + Cortex-A76",
        "features": ["asimd", "asimddp"],
        "simd": None,
        "cpus": 7,
        "thread_budget": 4,
        "big_cpus": None,
        "governors": ["powersave"],
        "memory": 8 << 30,
        "memory_available": 1 << 20,
        "memory_limit": 1 << 30,
    }
    assert_one(report.notes, "powersave")
    box.write("/sys/fs/cgroup/line/cpu.max", "200000 100000\n")
    box.write("/sys/devices/system/cpu/cpu0/cpufreq/scaling_driver", "intel_pstate\n")
    report = box.report()
    assert (report.host["thread_budget"], report.notes) == (2, [])


def test_a_tree_takes_nothing_from_this_box(box):
    box.link("/etc/os-release", "/etc/os-release")
    box.link("/proc/meminfo", "../" * 20 + "proc/meminfo")
    os.mkfifo(box.at("/proc/cpuinfo"))
    report = box.report(env={"FOVEAL_ONNXRUNTIME": str(STAND_IN)})
    assert (report.host["system"], report.host["memory"], report.host["cpu"]) == (None,) * 3
    assert {each["state"] for each in report.libraries.values()} == {"absent"}
    assert (report.states, report.json["findings"]) == ({}, [])


def test_bad_arguments(tmp_path):
    foveal("doctor", "--sysroot", tmp_path / "none").assert_refused(3, "none", "No such file")
    foveal("doctor", "--sysroot", __file__).assert_refused(3, "Not a directory")
    foveal("doctor", "--sysroot", "").assert_refused(2, "names no folder")
    foveal("doctor", "--timeout", "0").assert_refused(2, "timeout")


def test_text_from_the_box_stays_text(box):
    box.write("/sys/class/dmi/id/product_name", b'\x1b[2J"evil"\xff\nline')
    assert box.report().host["board"] == '\x1b[2J"evil"\ufffd\nline'
    assert '\\x1b[2J"evil"\\xff\\x0aline' in foveal("doctor", "--sysroot", box.root).out


def test_an_old_library_is_the_one_that_loads(box):
    add_ort(box, "/opt/old", "1.17.3")
    add_ort(box, box.lib, "1.24.2")
    add_ort(box, "/usr/lib/python3/dist-packages/onnxruntime/capi", "1.20.1")
    box.set_variables(LD_LIBRARY_PATH="/opt/none:/opt/old")
    report = box.report()
    assert report.copies("onnxruntime", "version", "source", "chosen") == [
        ("1.17.3", "LD_LIBRARY_PATH", True),
        ("1.24.2", "default folder", False),
        ("1.20.1", "Python package", False),
    ]
    assert_one(report.notes, "1.17.3 is the one that loads", "hides 1.24.2", "remove /opt/old/")
    page = foveal("doctor", "--sysroot", box.root).out
    assert f"  uses     /opt/old/{ORT} (1.17.3; LD_LIBRARY_PATH)\n  skips    " in page

    box.set_variables(LD_LIBRARY_PATH="/opt/old", FOVEAL_ONNXRUNTIME=f"{box.lib}/{ORT}")
    report = box.report()
    assert (report.libraries["onnxruntime"]["version"], report.notes) == ("1.24.2", [])
    box.set_variables(FOVEAL_ONNXRUNTIME="/opt/typo.so")
    assert_one(box.report().problems, "FOVEAL_ONNXRUNTIME names /opt/typo.so")


def test_a_wheel_gives_its_version_and_needs_to_be_on_the_path(box):
    packages = "/usr/local/lib/python3.12/site-packages"
    box.library(f"{packages}/ai_edge_litert/libLiteRt.so")
    box.package(packages, "ai_edge_litert", "2.3.0")
    report = box.report()
    assert report.libraries["litert"]["state"] == "absent"
    assert_one(report.notes, "outside the search", f"FOVEAL_LITERT={packages}/ai_edge_litert/")
    box.set_variables(FOVEAL_PACKAGE_PATH=packages)
    assert box.report().copies("litert", "version", "chosen") == [("2.3.0", True)]


def test_two_builds_of_onnxruntime_in_one_environment_collide(box):
    packages = "/usr/local/lib/python3.12/site-packages"

    def install(name, module):
        box.write(f"{packages}/{name}.dist-info/RECORD", f"{module}/__init__.py,sha256=a,1\n")
        box.write(f"{packages}/{module}/__init__.py")

    install("onnxruntime_gpu-1.32.0", "onnxruntime")
    install("onnxruntime_ep_openvino-1.8.1", "onnxruntime_ep_openvino")
    install("optimum-2.0.0", "optimum/onnxruntime")
    report = box.report()
    assert report.problems == []
    assert [each["name"] for each in report.json["packages"]] == ["onnxruntime-gpu"]

    install("onnxruntime-1.24.2", "onnxruntime")
    assert_one(box.report().problems, "overwritten", "pip uninstall onnxruntime onnxruntime-gpu")

    box.remove(f"{packages}/onnxruntime-1.24.2.dist-info", f"{packages}/onnxruntime")
    assert_one(box.report().problems, "lost its files", "--no-deps onnxruntime-gpu==1.32.0")


def test_the_cache_decides_once_there_is_one(box):
    add_ort(box, box.lib, "1.24.2", "libextra.so.1")
    box.library("/opt/extra/libextra.so.1")
    box.write("/etc/ld.so.conf", "include /etc/ld.so.conf\n/opt/extra\n")
    assert box.report().problems == []
    write_cache(box, f"{box.lib}/libc.so.6")
    assert_one(box.report().problems, "lacks libextra.so.1", "ldconfig")
    add_ort(box, "/opt/extra", "1.22.0", "libextra.so.1")
    write_cache(box, "/opt/extra/libextra.so.1", f"/opt/extra/{ORT}")
    report = box.report()
    assert report.problems == []
    assert report.copies("onnxruntime", "source", "chosen")[0] == ("ld.so.cache", True)


@pytest.mark.parametrize(("tag", "missing"), [("rpath", []), ("runpath", ["libsecond.so"])])
def test_only_an_rpath_serves_the_dependencies_of_a_dependency(box, tag, missing):
    add_ort(box, "/usr/lib", "1.24.2", "libfirst.so", **{tag: "$ORIGIN/../private"})
    box.library("/usr/private/libfirst.so", "libsecond.so")
    box.library("/usr/private/libsecond.so", "libfirst.so")
    box.remove("/lib")
    assert box.report().copies("onnxruntime", "missing") == [(missing,)]


@pytest.mark.parametrize("architecture", ["aarch64", "arm"])
def test_a_library_built_on_a_newer_system(tmp_path, architecture):
    box = Box(tmp_path, architecture)
    add_ort(box, box.lib, "1.24.2", wants=("libc.so.6", "GLIBC_2.31"))
    assert box.report().problems == []
    add_ort(box, box.lib, "1.24.2", wants=("libc.so.6", "GLIBC_2.38"))
    assert_one(box.report().problems, "lacks GLIBC_2.38 of libc.so.6", "too old")


def test_another_architecture_is_a_problem_only_if_nothing_else_loads(box):
    add_ort(box, "/opt/pc", "1.24.2", architecture="x86_64")
    box.library("/usr/lib/arm-linux-gnueabihf/libOpenCL.so.1", architecture="arm")
    box.write("/etc/ld.so.conf", "/usr/lib/arm-linux-gnueabihf\n")
    box.set_variables(LD_LIBRARY_PATH="/opt/pc")
    assert_one(box.report().problems, "is for x86_64, not aarch64")
    add_ort(box, box.lib, "1.24.2")
    report = box.report()
    assert report.problems == []
    assert report.copies("onnxruntime", "architecture", "chosen") == [
        ("x86_64", False),
        ("aarch64", True),
    ]


def test_damaged_files(box):
    whole = elf("aarch64", ["libc.so.6"], wants=("libc.so.6", "GLIBC_2.31"), defines=["a", "b"])
    files = [b"<html>Not Found</html>", whole[:-1], whole[:40], b""]
    chance = random.Random(0)
    for _ in range(100):
        files.append(bytes(chance.randrange(256) if chance.random() < 0.02 else b for b in whole))
    for index, contents in enumerate(files):
        box.write(f"/opt/{index}/{ORT}", contents)
    box.set_variables(LD_LIBRARY_PATH=":".join(f"/opt/{index}" for index in range(len(files))))
    box.write("/etc/ld.so.cache", b"glibc-ld.so.cache1.1" + b"\xff" * 100)
    report = box.report()
    faults = report.copies("onnxruntime", "fault")
    assert len(faults) == len(files)
    assert faults[:4] == [("is not an ELF file",), *[("is cut off",)] * 3]
    assert_one(report.problems, f"/opt/0/{ORT} is not an ELF file")


def test_only_the_last_dynamic_segment_counts(box):
    whole = bytearray(elf("aarch64", ["libc.so.6"]))
    load, dynamic = whole[64:120], whole[120:176]
    past_the_end = struct.pack("<IIQ40x", 2, 4, 1 << 20)
    struct.pack_into("<Q", whole, 32, len(whole))
    struct.pack_into("<H", whole, 56, 3)
    box.write(f"{box.lib}/{ORT}", bytes(whole + load + past_the_end + dynamic))
    assert box.report().copies("onnxruntime", "fault") == [(None,)]


def test_opencl_drivers(box):
    box.library("libOpenCL.so.1")
    box.library("/opt/mali/libmali.so")
    box.write("/etc/OpenCL/vendors/mali.icd", "/opt/mali/libmali.so\n")
    box.write("/etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\n")
    report = box.report()
    assert report.libraries["opencl-mali"]["state"] == "found"
    assert_one(report.problems, "nvidia.icd names libnvidia-opencl.so.1")


def test_this_box():
    report = Report()
    assert report.host["architecture"] == platform.machine()
    assert report.host["simd"] == foveal("simd", "--json").lines[0]["chosen"]
    assert 1 <= report.host["thread_budget"] <= len(os.sched_getaffinity(0))
    for name in ("onnxruntime", "litert", "tflite"):
        assert report.libraries[name]["proof"] == "ran a test model on cpu"
        assert report.findings("problem", name) == []
        assert report.libraries[name]["version"]
        # A copy has this source if the loader took one that the search had not foreseen.
        assert ("the system's loader",) not in report.copies(name, "source")


def install(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(STAND_IN, folder / name)


def test_a_runtime_that_is_too_old_hides_the_one_that_works(tmp_path):
    old = install(tmp_path / "onnxruntime/capi", ORT + ".14.1")
    report = Report(env={"FOVEAL_PACKAGE_PATH": str(tmp_path)})
    assert report.libraries["onnxruntime"]["state"] == "broken"
    assert report.copies("onnxruntime", "path", "chosen")[0] == (str(old), True)
    assert_one(report.findings("problem", "onnxruntime"), "1.14.1", "needs 1.16")
    assert_one(report.findings("note", "onnxruntime"), "1.14.1 is the one that loads")


@pytest.mark.parametrize(
    ("misbehaviour", "words"),
    [
        ("crash", "crashed (Illegal instruction)"),
        ("exit", "ended the process with status 0"),
        ("hang", "hung for 0.5 s"),
    ],
)
def test_a_library_cannot_take_doctor_down(misbehaviour, words):
    started = time.monotonic()
    variables = {"FOVEAL_ONNXRUNTIME": str(STAND_IN), "STAND_IN": misbehaviour}
    report = Report("--timeout", "0.5" if misbehaviour == "hang" else "30", env=variables)
    assert time.monotonic() - started < 20
    assert report.libraries["onnxruntime"]["state"] == "broken"
    problems = report.findings("problem", "onnxruntime")
    assert_one(problems, f"{STAND_IN} {words} while loading", "hello from")


def test_a_cut_off_library_kills_the_loader_before_it_tries_the_next(tmp_path):
    cut = install(tmp_path / "onnxruntime/capi", ORT)
    os.truncate(cut, 2048)
    report = Report(env={"FOVEAL_PACKAGE_PATH": str(tmp_path)})
    assert report.libraries["onnxruntime"]["state"] == "broken"
    assert (True,) not in report.copies("onnxruntime", "chosen")
    assert_one(report.findings("problem", "onnxruntime"), f"{cut} is cut off")


def test_gpu_libraries_are_asked_for_their_devices(tmp_path):
    for name in (
        "libcuda.so.1",
        "libcudart.so.13",
        "libcudnn.so.9",
        "libOpenCL.so.1",
        "libteflon.so",
    ):
        install(tmp_path, name)
    report = Report(env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert report.libraries["cuda"]["proof"] == "sees GPU 0, GPU 1"
    assert [report.libraries[name]["version"] for name in ("cudart", "cudnn")] == ["13.1", "9.10.2"]
    assert report.libraries["opencl"]["proof"] == "sees opencl:0 Mali-G610 (GPU, OpenCL 2.1)"
    assert_one(report.findings("problem", "teflon"), "no function tflite_plugin_create_delegate")
    report = Report(env={"LD_LIBRARY_PATH": str(tmp_path), "STAND_IN": "fail"})
    assert_one(report.findings("problem", "cuda"), "error 803: unsupported driver combination")
    assert report.libraries["opencl"]["state"] == "loads"
