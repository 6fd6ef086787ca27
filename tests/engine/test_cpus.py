"""`run.cpus`: which cores count as big, and where the threads really are."""

import contextlib
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from boxes import Box
from harness import BIN, foveal
from servers import PARTS, RECIPE, Server

ALLOWED = sorted(os.sched_getaffinity(0))
FIRST, LAST = ALLOWED[0], ALLOWED[-1]
needs_two = pytest.mark.skipif(len(ALLOWED) < 2, reason="one CPU leaves no choice")

RK3588_MHZ = [1800] * 4 + [2256] * 2 + [2352] * 2
RK3588_CAPACITY = [405] * 4 + [982] * 2 + [1024] * 2


def describe_cpus(folder, capacities=(), mhz=()):
    for name, values in [("cpu_capacity", capacities), ("cpufreq/cpuinfo_max_freq", mhz)]:
        for cpu, value in dict(values if isinstance(values, dict) else enumerate(values)).items():
            file = folder / f"cpu{cpu}" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{value * 1000 if values is mhz else value}\n")


@pytest.mark.parametrize(
    ("capacities", "mhz", "allowed", "big", "threads"),
    [
        pytest.param(RK3588_CAPACITY, RK3588_MHZ, "0-7", "4-7", 4, id="RK3588"),
        pytest.param([], RK3588_MHZ, "0-7", "4-7", 4, id="no capacities"),
        pytest.param([1024] * 8, RK3588_MHZ, "0-7", "4-7", 4, id="one capacity for all"),
        pytest.param([592] * 2 + [1024] * 4, [1896] * 2 + [1800] * 4, "0-5", "2-5", 4, id="S922X"),
        pytest.param([382] * 4 + [889] * 3 + [1024], [], "0-7", "4-7", 4, id="a prime core"),
        pytest.param([], [2400, 1800] * 6, "0-11", "0,2,4,6,8,10", 6, id="interleaved"),
        pytest.param([1024] * 4, [2000] * 4, "0-3", None, 4, id="uniform"),
        pytest.param([], [4900, 5300, 4600, 4300], "0-3", None, 4, id="boost clocks"),
        pytest.param([], [], "0-3", None, 4, id="nothing known"),
        pytest.param(RK3588_CAPACITY, RK3588_MHZ, "2-5", "4-5", 2, id="a mask across both"),
        pytest.param(RK3588_CAPACITY, RK3588_MHZ, "0-2", None, 3, id="a mask of little ones"),
    ],
)
def test_which_cores_are_big(tmp_path, capacities, mhz, allowed, big, threads):
    box = Box(tmp_path)
    box.log_in(cpus=allowed)
    describe_cpus(tmp_path / "sys/devices/system/cpu", capacities, mhz)
    host = box.report().host
    assert (host["big_cpus"], host["thread_budget"]) == (big, threads)


def test_the_quota_holds_on_the_big_cores(tmp_path):
    box = Box(tmp_path)
    box.log_in(cpus="0-7")
    describe_cpus(tmp_path / "sys/devices/system/cpu", RK3588_CAPACITY)
    box.write("/proc/self/cgroup", "0::/\n")
    box.write("/sys/fs/cgroup/cpu.max", "300000 100000\n")
    assert "3 threads on the big cores, CPUs 4-7" in foveal("doctor", "--sysroot", tmp_path).out


@pytest.mark.parametrize("value", ["little", "3-1", "0,", "-1", "", [], [0.5], [True], 10**6])
def test_a_wrong_list_is_refused(value):
    foveal("run", RECIPE, PARTS[0], keys={"run.cpus": value}).assert_refused(2, "run.cpus", "4-7")


def test_a_cpu_that_the_process_may_not_use_is_refused():
    done = foveal("run", RECIPE, PARTS[0], keys={"run.cpus": [FIRST, "8000-8001"]})
    done.assert_refused(2, f"run.cpus is {FIRST},8000-8001", "may use only")


def masks_of(process):
    """The CPUs of each thread, by its id."""
    masks = {}
    for status in Path(f"/proc/{process}/task").glob("*/status"):
        # A connection's thread may end at any moment.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            text = status.read_text()
            masks[int(status.parent.name)] = text.split("Cpus_allowed_list:")[1].split()[0]
    return masks


@needs_two
@pytest.mark.parametrize(
    ("keys", "pinned"),
    [
        pytest.param({}, 1, id="a worker for the one CPU"),
        pytest.param({"run.threads": 3}, 3, id="three workers"),
        pytest.param({"run.threads": 3, "run.streams": 2}, 3, id="two, and one of the runtime"),
    ],
)
def test_a_servers_compute_threads_are_pinned_and_no_others(keys, pinned):
    with Server(RECIPE, keys={"run.cpus": LAST, **keys}) as server:
        assert server.ask("/run", PARTS[0].read_bytes()).status == 200
        masks = masks_of(server.process.pid)
    assert Counter(masks.values())[str(LAST)] == pinned
    assert masks[server.process.pid] != str(LAST)


CALLER = """
import foveal, json, numpy, os, sys
threads = lambda: {int(id) for id in os.listdir("/proc/self/task")}
frame, before, seen = numpy.zeros((2160, 3840, 3), "u1"), threads(), []
for cpu in sys.argv[2:]:
    pipeline = foveal.Pipeline(sys.argv[1], **{
        "run.cpus": int(cpu), "run.threads": 2, "preprocess.resize": "pillow-bilinear"})
    # A helper moves when it first gets work, which the caller may have taken.
    for _ in range(200):
        pipeline(frame, "rgb")
        masks = [sorted(os.sched_getaffinity(id)) for id in threads() - before]
        if masks == [[int(cpu)]] * len(masks):
            break
    seen.append([sorted(os.sched_getaffinity(0)), masks])
    del pipeline
print(json.dumps(seen))
"""


@needs_two
def test_the_pools_follow_each_pipeline_and_its_caller_is_let_go():
    out = subprocess.check_output([sys.executable, "-c", CALLER, RECIPE, str(LAST), str(FIRST)])
    # One helper of Foveal's pool, and one thread of the runtime's.
    assert json.loads(out) == [[ALLOWED, [[cpu]] * 2] for cpu in (LAST, FIRST)]


@needs_two
def test_the_default_keeps_to_the_big_cores(tmp_path):
    """In a mount namespace of its own, where only the last CPU is described as big."""
    describe_cpus(tmp_path, {cpu: 1024 if cpu == LAST else 400 for cpu in ALLOWED})
    mount = 'mount --bind "$0" /sys/devices/system/cpu && exec "$@"'
    described = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if subprocess.run([*described, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this system gives no mount namespaces")

    def summary(*flags):
        command = [*described, BIN / "foveal", "run", RECIPE, PARTS[0], *flags]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert f"1 thread on the CPUs {LAST})" in summary()
    everywhere = summary("--set=run.cpus=all")
    assert f" threads on the CPUs {FIRST}" in everywhere
