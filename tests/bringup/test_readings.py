"""Readings in `doctor`, `profile` and `/metrics`: on described trees, and with stand-ins for NVML
and npu-smi. No board has run them."""

import ctypes
import json
import os
import subprocess
import sys
import time

import pytest

from boxes import Box, Report
from harness import BIN, EXAMPLE, foveal
from servers import RECIPE, Server, until

NVML = {"FOVEAL_NVML": str(BIN.parent / "lib" / "libnvml_stand_in.so")}
THERMAL, CPUS, DEVFREQ = "/sys/class/thermal", "/sys/devices/system/cpu", "/sys/class/devfreq"
GIB, MIB = 1 << 30, 1 << 20

ATLAS_910 = """\
+------------------------------------------------------------------------------------------------+
| npu-smi 24.1.rc1                 Version: 24.1.rc1                                             |
+---------------------------+---------------+----------------------------------------------------+
| NPU   Name                | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|
| Chip                      | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)        |
+===========================+===============+====================================================+
| 4     910B3               | OK            | 107.05      48                0    / 0             |
| 0                         | 0000:C1:00.0  | 63          0    / 0          33525/ 65536         |
+===========================+===============+====================================================+
+---------------------------+---------------+----------------------------------------------------+
| NPU     Chip              | Process id    | Process name             | Process memory(MB)      |
+===========================+===============+====================================================+
| 4       0                 | 2212          | foveal                   | 30100                   |
+===========================+===============+====================================================+
"""
ATLAS_310_DUO = """\
| NPU     Name      | Health          | Power(W)     Temp(C)           Hugepages-Usage(page) |
| Chip    Device    | Bus-Id          | AICore(%)    Memory-Usage(MB)                        |
+===================+=================+======================================================+
| 6       310P3     | OK              | NA           50                12    / 12            |
| 0       0         | 0000:84:00.0    | 7            1839 / 44280                            |
+-------------------+-----------------+------------------------------------------------------+
| 6       310P3     | OK              | NA           51                0     / 0             |
| 1       1         | 0000:84:00.0    | 0            1100 / 43693                            |
"""


def files(box, folder, **values):
    for name, value in values.items():
        box.write(f"{folder}/{name}", f"{value}\n")


@pytest.fixture
def board(tmp_path):
    """An RK3588 on its maker's kernel: warm, with its fan on, and not throttled."""
    box = Box(tmp_path / "board")
    files(box, "/proc", meminfo="MemTotal:  8388608 kB\nMemFree: 1 kB\nMemAvailable:  6291456 kB")
    zone = f"{THERMAL}/thermal_zone0"
    files(box, zone, type="soc-thermal", temp=78153, cdev0_trip_point=1)
    for i, (kind, degrees) in enumerate([("passive", 75), ("passive", 85), ("critical", 115)]):
        files(box, zone, **{f"trip_point_{i}_type": kind, f"trip_point_{i}_temp": degrees * 1000})
    files(box, f"{THERMAL}/cooling_device0", type="cpufreq-cpu4", cur_state=0, max_state=10)
    files(box, f"{THERMAL}/cooling_device0/stats", total_trans=6)
    files(box, f"{THERMAL}/cooling_device1", type="pwm-fan", cur_state=3, max_state=4)
    files(box, "/sys/class/hwmon/hwmon0", name="soc_thermal", temp1_input=78153)
    files(
        box,
        f"{CPUS}/cpufreq/policy4",
        related_cpus="4 5",
        scaling_cur_freq=408000,
        scaling_max_freq=2256000,
        cpuinfo_max_freq=2400000,
        scaling_available_frequencies="408000 1200000 2256000 ",
    )
    clocks = {"max_freq": 10**9, "available_frequencies": f"{3 * 10**8} {10**9}"}
    files(box, f"{DEVFREQ}/fb000000.gpu", cur_freq=3 * 10**8, load="7@300000000Hz", **clocks)
    files(box, f"{DEVFREQ}/fdab0000.npu", cur_freq=10**9, load="100@1000000000Hz", **clocks)
    box.link(f"{DEVFREQ}/fdab0000.npu/device", box.device("platform", "fdab0000.npu", "RKNPU"))
    files(box, "/sys/kernel/debug/rknpu", load="NPU load:  Core0: 52%, Core1:  0%, Core2: 100%,")
    return box


def sensors(report, source=None):
    """By name, each with what it has."""
    return {
        one["name"]: {k: v for k, v in one.items() if k not in ("source", "name") and v is not None}
        for one in report["readings"]["sensors"]
        if source in (None, one["source"])
    }


def gaps(report):
    return {gap["source"]: gap["message"] for gap in report["readings"]["gaps"]}


def npu_smi(folder, script):
    """The variables under which a stand-in for it is found."""
    program = folder / "npu-smi"
    program.write_text(f'#!/bin/sh\n[ "$*" = info ] || exit 9\n{script}\n')
    program.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def printing(folder, table):
    return npu_smi(folder, f"cat <<'END'\n{table}END")


def profile(env, *flags):
    done = foveal("profile", RECIPE, EXAMPLE / "images", "--frames", "2", *flags, env=env)
    assert done.status == 0, done.err
    return done


def test_a_board(board):
    report = board.report(env=NVML | printing(board.root, ATLAS_910)).json
    assert sensors(report) == {
        "ram": {"memory": 2 * GIB, "memory_limit": 8 * GIB},
        "cpu 4,5": {"clock": 408e6, "clock_limit": 2256e6},
        "fb000000.gpu": {"load": 0.07, "clock": 3e8, "clock_limit": 1e9},
        "fdab0000.npu": {"clock": 1e9, "clock_limit": 1e9},
        "npu core 0": {"load": 0.52},
        "npu core 1": {"load": 0},
        "npu core 2": {"load": 1},
        "soc-thermal": {"temperature": 78.153, "temperature_limit": 85},
        "cpufreq-cpu4": {"cooling": 0, "cooling_limit": 10},
        "pwm-fan": {"cooling": 3, "cooling_limit": 4},
    }
    assert gaps(report) == {}
    text = foveal("doctor", "--sysroot", board.root).out
    for words in ("78 C, limit 85 C", "7 % busy; 300 of 1000 MHz", "2.0 of 8.0 GiB", "step 3 of 4"):
        assert words in text


def test_each_kind_of_throttling(board):
    files(board, f"{THERMAL}/thermal_zone0", temp=86000)
    files(board, f"{THERMAL}/cooling_device0", cur_state=4)
    files(board, f"{CPUS}/cpufreq/policy4", scaling_max_freq=1200000)
    files(board, f"{DEVFREQ}/fdab0000.npu", max_freq=3 * 10**8)
    found = sensors(board.report().json)
    assert {name: one["throttling"] for name, one in found.items() if "throttling" in one} == {
        "soc-thermal": "at 86 C, and slows down from 85 C",
        "cpufreq-cpu4": "held back for heat",
        "cpu 4,5": "capped at 1200 of 2256 MHz",
        "fdab0000.npu": "capped at 300 of 1000 MHz",
    }
    done = profile({"FOVEAL_SENSOR_ROOT": str(board.root)})
    assert "throttled" in done.err
    assert "cpu 4,5: capped at 1200 of 2256 MHz" in done.err
    assert "86 C, limit 85 C" in done.out


def test_hwmon_and_sensors_that_tell_nothing(tmp_path):
    box, chip = Box(tmp_path), "/sys/class/hwmon/hwmon"
    for i in (0, 1):
        files(box, f"{chip}{i}", name="nvme", temp1_input=-5500 * i, temp1_max=65261850)
    files(box, f"{chip}2", name="amdgpu", power1_average=35500000, power1_cap=120000000)
    files(box, f"{chip}2", freq1_input=8 * 10**8, freq1_label="sclk", temp1_input="")
    files(box, f"{chip}3", name="ina3221", in1_label="VDD_IN", in1_input=5000, curr1_input=1500)
    files(box, f"{THERMAL}/thermal_zone0", type="iwlwifi", temp="")
    files(box, f"{THERMAL}/thermal_zone1", type="cv0-thermal", temp=-274000)
    files(box, f"{THERMAL}/cooling_device0", type="intel_powerclamp", cur_state=-1, max_state=50)
    assert sensors(box.report().json) == {
        "intel_powerclamp": {"cooling": 0, "cooling_limit": 50},
        "nvme temp1": {"temperature": 0},
        "nvme temp1 #2": {"temperature": -5.5},
        "amdgpu power1": {"power": 35.5, "power_limit": 120},
        "amdgpu sclk": {"clock": 8e8},
        "ina3221 VDD_IN": {"power": 7.5},
    }


def test_the_npus_load_needs_root_unless_it_is_in_proc(board):
    board.remove("/sys/kernel/debug")
    assert "/sys/kernel/debug/rknpu/load needs root" in gaps(board.report().json)["rknpu"]
    files(board, "/proc/rknpu", load="NPU load:  9%")
    report = board.report().json
    assert (sensors(report, "rknpu"), gaps(report)) == ({"npu core 0": {"load": 0.09}}, {})


def test_a_closed_file_is_named(board):
    def heed_permissions():
        drop_capability, overrides = 24, (1, 2)
        for capability in overrides:
            ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)

    def run(*command):
        return subprocess.run(
            command, capture_output=True, preexec_fn=heed_permissions, check=False
        )

    closed = f"{THERMAL}/thermal_zone0/temp"
    board.at(closed).chmod(0)
    if run("cat", board.at(closed)).returncode == 0:
        pytest.skip("no file is closed to this user")
    report = json.loads(run(BIN / "foveal", "doctor", "--json", "--sysroot", board.root).stdout)
    assert gaps(report) == {"thermal": f"reading {closed} needs root"}


def test_the_makers_tools_in_doctor(tmp_path):
    report = Report(env=NVML | printing(tmp_path, ATLAS_910))
    assert report.libraries["nvml"]["state"] == "loads"
    memory = {"memory": 3 * GIB, "memory_limit": 16 * GIB}
    hot = {"load": 0.97, "temperature": 86, "temperature_limit": 93, "power": 68.5}
    hot |= {"power_limit": 70, "clock": 585e6, "clock_limit": 1590e6}
    assert sensors(report.json, "nvml") == {
        "gpu 0 Tesla T4": memory | hot | {"throttling": "held back for heat"},
        "gpu 1 Tesla T4": memory,
    }
    assert gaps(report.json)["nvml"] == "gpu 2: GPU is lost"
    chip = {"load": 0.63, "temperature": 48, "power": 107.05}
    assert sensors(report.json, "npu-smi") == {
        "npu 4 chip 0 910B3": chip | {"memory": 33525 * MIB, "memory_limit": 64 * GIB}
    }


def test_profile_reads_while_untimed_frames_run(board, tmp_path):
    env = printing(tmp_path, ATLAS_310_DUO) | {"FOVEAL_SENSOR_ROOT": str(board.root)}
    done = profile(env | NVML | {"STAND_IN_NVML": "9"}, "--json", "--trace", tmp_path / "t.json")
    (report,) = done.lines
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert report["frames"] == sum(event["name"] == "infer" for event in events) == 2
    assert (done.err, gaps(report)) == ("", {})
    assert sensors(report)["npu core 0"] == {"load": 0.52}
    first, second = sensors(report, "npu-smi").values()
    assert first == {
        "load": 0.07,
        "temperature": 50,
        "memory": 1839 * MIB,
        "memory_limit": 44280 * MIB,
    }
    assert second["temperature"] == 51


def test_tools_that_fail_say_why(tmp_path):
    env = npu_smi(tmp_path, "echo 'dcmi module initialize failed. ret is -8005'; exit 187")
    found = gaps(profile(env | NVML | {"STAND_IN_NVML": "18"}, "--json").lines[0])
    assert "Driver/library version mismatch" in found["nvml"]
    assert "status 187" in found["npu-smi"]
    assert "ret is -8005" in found["npu-smi"]


# Outside its process group it escapes the kill, as one does that is stuck in a driver.
UNKILLABLE = """
import os, pathlib, sys, time
os.setpgid(0, os.getpgid(os.getppid()))
folder = pathlib.Path(sys.argv[0]).parent
(folder / f"{os.getpid()}.started").touch()
while (folder / "stuck").exists():
    time.sleep(0.1)
print((folder / "table").read_text())
"""


@pytest.mark.slow
def test_a_tool_that_outlives_its_kill_is_not_started_again_until_it_ends(tmp_path):
    (tmp_path / "tool.py").write_text(UNKILLABLE)
    (tmp_path / "table").write_text(ATLAS_910)
    (tmp_path / "stuck").touch()
    env = npu_smi(tmp_path, f"exec '{sys.executable}' '{tmp_path}/tool.py'")
    with Server(RECIPE, env=env) as server:

        def has_readings():
            return any(one.labels.get("sensor") == "npu 4 chip 0 910B3" for one in server.samples())

        try:
            until(lambda: not has_readings() and any(tmp_path.glob("*.started")))
            # It is killed after 8 s, and given up after 2 more.
            for _ in range(15):
                time.sleep(1)
                assert not has_readings()
            assert len(list(tmp_path.glob("*.started"))) == 1
        finally:
            (tmp_path / "stuck").unlink()
        until(has_readings)


def test_metrics_follow_the_box_and_outlast_tools_that_hang(board, tmp_path):
    name = 'soc"} 1\nfake{a="\\'
    board.write(f"{THERMAL}/thermal_zone0/type", name.encode() + b"\xe9")
    files(board, "/proc", stat="cpu  100 0 100 700 100 0 0 0 50 0\ncpu0 1 2 3 4")
    files(board, f"{CPUS}/cpu0/thermal_throttle", core_throttle_count=3)
    stuck = tmp_path / "stuck"
    stuck.touch()
    script = f"while [ -e '{stuck}' ]; do sleep 0.1; done\ncat <<'END'\n{ATLAS_910}END"
    env = npu_smi(tmp_path, script) | NVML | {"STAND_IN_NVML": "hang"}
    with Server(RECIPE, env=env | {"FOVEAL_SENSOR_ROOT": str(board.root)}) as server:

        def scrape():
            return {
                (
                    one.name.removeprefix("foveal_sensor_"),
                    one.labels.get("sensor") or source,
                ): one.value
                for one in server.samples()
                if (source := one.labels.get("source"))
            }

        def first_seen(*keys):
            """Each source answers in its own time."""
            seen = {}
            until(lambda: seen.update(scrape() | seen) or seen.keys() >= set(keys))
            return [seen[key] for key in keys]

        try:
            files(board, "/proc", stat="cpu  150 0 125 720 105 0 0 0 90 0")
            files(board, f"{CPUS}/cpu0/thermal_throttle", core_throttle_count=4)
            files(board, f"{THERMAL}/cooling_device0/stats", total_trans=8)
            events = [("throttling", "cpu"), ("throttling", "cpufreq-cpu4")]
            hung = [("gaps", "nvml"), ("gaps", "npu-smi")]
            assert first_seen(("load_ratio", "cpu"), *events, *hung) == [0.75, 1, 1, 1, 1]
        finally:
            stuck.unlink()
        assert first_seen(
            ("power_watts", "npu 4 chip 0 910B3"),
            ("temperature_celsius", name + "\N{REPLACEMENT CHARACTER}"),
            ("clock_limit_hertz", "cpu 4,5"),
        ) == [107.05, 78.153, 2256e6]
        assert first_seen(*hung) == [1, 0]
        until(lambda: scrape().get(("throttling", "cpufreq-cpu4")) == 0)
        until(lambda: server.said("lacks readings of nvml"))
