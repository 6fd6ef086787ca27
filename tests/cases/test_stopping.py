"""However a run ends, what it has accepted is answered, and what it has reported is saved."""

import contextlib
import http.client
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

from harness import BIN, EXAMPLE, foveal, noise
from rejects import assert_all_whole, assert_on_disk, parts, rejecting_recipe, saved, stand_in_disk
from servers import PATIENCE, Server, until

PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
FRAME = noise(16, 16).tobytes()


@pytest.fixture
def recipe(tmp_path):
    return rejecting_recipe(tmp_path)


def hear_all_signals():
    """A background job inherits an ignored SIGINT, and one under nohup an ignored SIGHUP."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def running(command, env):
    env = os.environ | (env or {})
    with subprocess.Popen(command, bufsize=0, env=env, preexec_fn=hear_all_signals, **PIPES) as run:
        try:
            yield run
            run.wait(PATIENCE)
        finally:
            run.kill()


def start(*args, env=None):
    return running([BIN / "foveal", *args], env)


def start_python(script, env=None):
    return running([sys.executable, "-c", script], env)


def read_until(stream, words):
    assert any(words in line for line in stream)


def signal_again(process, number):
    """Two that come together count as one."""
    for _ in range(PATIENCE):
        process.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(0.3)
    return None


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE])
def test_a_stopped_run_saves_every_reject_and_prints_its_summary(tmp_path, recipe, ending):
    images = parts(tmp_path / "in", 2, side=500) * 1000
    with start("run", recipe, *images, "--json") as run:
        lines = [json.loads(run.stdout.readline()) for _ in range(5)]
        if ending == signal.SIGPIPE:
            run.stdout.close()
        else:
            run.send_signal(ending)
            lines += map(json.loads, run.stdout)
        summary = run.stderr.read().decode()
    assert run.returncode == -ending
    assert_on_disk(lines, tmp_path / "ng")
    count = len(saved(tmp_path / "ng"))
    assert f"{count} images in" in summary and f"{count} rejects saved" in summary
    if ending == signal.SIGPIPE:
        assert "not printed, stopped by a closed pipe" in summary
    else:
        assert len(lines) == count < len(images) and f"stopped by {ending.name}" in summary


def test_a_signal_ends_a_run_that_waits_for_its_input(tmp_path, recipe):
    with start("run", recipe, "-", "--raw", "rgb:16x16", "--json") as run:
        run.stdin.write(FRAME + FRAME[:99])
        line = json.loads(run.stdout.readline())
        run.terminate()
        assert run.wait(PATIENCE) == -signal.SIGTERM
        assert run.stdout.read() == b"" and b"1 image in" in run.stderr.read()
    assert_on_disk([line], tmp_path / "ng")


def test_output_that_cannot_be_written_stops_a_run(tmp_path, recipe):
    images = parts(tmp_path / "in", 1) * 1000
    with open("/dev/full", "w") as full:
        command = [BIN / "foveal", "run", recipe, *images, "--json"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 3 and "No space left" in done.stderr
    assert f"{len(saved(tmp_path / 'ng'))} results not printed" in done.stderr


@pytest.mark.unsanitized("it preloads a library")
def test_a_second_signal_ends_it_at_once_and_says_what_was_lost(tmp_path, recipe):
    (tmp_path / "stuck").touch()
    disk = stand_in_disk(stuck=tmp_path / "stuck")
    [image] = parts(tmp_path / "in", 1)
    with start("run", recipe, image, "--json", env=disk) as run:
        read_until(run.stderr, b"disk: sync")
        assert signal_again(run, signal.SIGINT) == -signal.SIGINT
        assert b"the answers for 1 frame, and 1 reject not yet saved" in run.stderr.read()
        assert run.stdout.read() == b""
    with (
        Server(recipe, env=disk, status=-signal.SIGTERM) as server,
        server.post(image.read_bytes()),
    ):
        until(lambda: server.said("disk: sync"))
        signal_again(server.process, signal.SIGTERM)
    assert server.said("the answers for 1 frame, and 1 reject not yet saved")


@pytest.mark.unsanitized("it preloads a library")
def test_a_server_that_is_stopped_in_a_slow_reload_saves_what_it_has_reported(tmp_path, recipe):
    stuck = tmp_path / "stuck"
    stuck.touch()
    [image] = parts(tmp_path / "in", 1)
    keys = {"rejects.when_slow": "skip"}
    with Server(recipe, keys=keys, env=stand_in_disk(stuck=stuck)) as server:
        assert {server.ask("/run", image.read_bytes()).json["verdict"] for _ in range(13)} == {"NG"}
        recipe.unlink()
        os.mkfifo(recipe)
        server.process.send_signal(signal.SIGHUP)
        with recipe.open("w"):
            server.stop()
            # Longer than a stop waits for a reload.
            time.sleep(11)
            stuck.unlink()
            server.process.wait(PATIENCE)
    assert len(saved(tmp_path / "ng")) == 13
    assert server.said("13 rejects saved") and server.said("a reload is given up")


def test_a_stopped_profile_reports_the_frames_so_far_and_does_not_pass():
    flags = ["--seconds", "1000", "--budget", "1e6", "--json"]
    terminal, errors = os.openpty()
    command = [BIN / "foveal", "profile", EXAMPLE / "recipe.toml", EXAMPLE / "images", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as run:
        # The bar shows a second time once frames have been timed.
        shown = b""
        while shown.count(b"/100") < 3:
            shown += os.read(terminal, 4096)
        run.terminate()
        report = json.loads(run.stdout.read())
    os.close(terminal)
    os.close(errors)
    assert (run.returncode, report["stopped"], report["pass"]) == (-signal.SIGTERM, True, False)
    assert report["frames"] > 0 and report["latency"]["p99"] > 0


SUBMITTING = """
import sys, time, foveal, numpy as np
frame = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
engine = foveal.Engine({recipe!r})
for _ in range({count}):
    engine.submit(frame, "rgb", callback=lambda done: print(done.result().reject.file))
print("accepted", file=sys.stderr, flush=True)
# A signal that comes just as a sleep begins does not wake Python, which sees it after that sleep.
while True:
    time.sleep(0.05)
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_python_answers_and_saves_what_it_has_accepted(tmp_path, recipe, ending):
    with start_python(SUBMITTING.format(recipe=str(recipe), count=60)) as run:
        read_until(run.stderr, b"accepted")
        run.send_signal(ending)
        names = run.communicate(timeout=PATIENCE)[0].decode().split()
    assert run.returncode == -ending
    assert sorted(names) == [image.name for image, _ in saved(tmp_path / "ng")]
    assert len(names) == 60


@pytest.mark.unsanitized("it preloads a library")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_second_signal_ends_python_too(tmp_path, recipe, ending):
    (tmp_path / "stuck").touch()
    script = SUBMITTING.format(recipe=str(recipe), count=3)
    with start_python(script, stand_in_disk(stuck=tmp_path / "stuck")) as run:
        read_until(run.stderr, b"accepted")
        run.send_signal(ending)
        assert signal_again(run, ending) == -ending
        assert b"lost their answers: 3" in run.stderr.read()


def test_a_first_ctrl_c_within_close_loses_nothing(tmp_path, recipe):
    script = f"""
import os, signal, time, foveal, numpy as np
def interrupt(_):
    time.sleep(1)
    os.kill(os.getpid(), signal.SIGINT)
def answer(done):
    time.sleep(0.1)
    print(done.result().reject.file)
with foveal.Engine({str(recipe)!r}) as engine:
    for callback in [interrupt, *[answer] * 12]:
        engine.submit(np.zeros((8, 8), np.uint8), callback=callback)
"""
    with start_python(script) as run:
        out, err = run.communicate(timeout=PATIENCE)
    assert (run.returncode, len(out.split()), b"lost" in err) == (-signal.SIGINT, 12, False)


@pytest.mark.unsanitized("it preloads a library")
def test_a_disk_that_has_stalled_is_given_up(tmp_path, recipe):
    (tmp_path / "stuck").touch()
    disk = stand_in_disk(stuck=tmp_path / "stuck")
    done = foveal("run", recipe, *parts(tmp_path / "in", 5), "--json", env=disk)
    done.assert_refused(3, "the disk has stalled", "0 rejects saved and 5 lost")
    assert [line["reject"]["saved"] for line in done.lines] == [False] * 5


def test_python_keeps_a_programs_own_handler_and_gives_sigterm_back(recipe):
    script = f"""
import signal, foveal
with foveal.Engine({str(recipe)!r}):
    assert signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
signal.signal(signal.SIGTERM, print)
with foveal.Engine({str(recipe)!r}):
    assert signal.getsignal(signal.SIGTERM) is print
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "call",
    [
        "pipeline(frame, 'rgb')",
        "engine(frame, 'rgb')",
        "foveal.ops.resize(frame, (64, 64))",
        "foveal.profile(recipe, [image], seconds=1000)",
        "foveal.read_image(pipe)",
    ],
)
def test_python_exits_cleanly_while_daemon_threads_are_inside_a_call(tmp_path, call):
    os.mkfifo(tmp_path / "pipe")
    script = f"""
import sys, threading, time, foveal
recipe, image = {str(EXAMPLE / "recipe.toml")!r}, {str(EXAMPLE / "images" / "part-1.jpg")!r}
pipe = {str(tmp_path / "pipe")!r}
pipeline, engine, frame = foveal.Pipeline(recipe), foveal.Engine(recipe), foveal.read_image(image)
def work():
    try:
        while True:
            {call}
    except foveal.ArgumentError as error:
        assert "is closed" in str(error)
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
keeps_python_finalising = Slow()
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
sys.exit(7)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=PATIENCE, check=False
    )
    assert (done.returncode, done.stderr) == (7, b"")


def stop_a_run(recipe, images, stop):
    with start("run", recipe, *images * 500, "--json") as run:
        text = run.stdout.readline()
        stop(run)
        text += run.communicate(timeout=PATIENCE)[0]
    return [json.loads(line) for line in text.splitlines()]


def stop_a_server(recipe, images, stop):
    def keep_posting():
        with contextlib.suppress(OSError, http.client.HTTPException):
            for image in itertools.cycle(images):
                if (reply := server.ask("/run", image.read_bytes())).status == 200:
                    lines.append(reply.json)

    lines = []
    with Server(recipe) as server:
        clients = [threading.Thread(target=keep_posting) for _ in range(3)]
        for client in clients:
            client.start()
        until(lambda: lines)
        if stop(server.process) == signal.SIGKILL:
            server.status = -signal.SIGKILL
        server.is_stopping = True
    for client in clients:
        client.join()
    return lines


@pytest.mark.unsanitized("it would take many minutes")
def test_soak_of_200_stops_at_random_moments(tmp_path, recipe):
    chance = random.Random(0)
    images = parts(tmp_path / "in", 2, side=48) + parts(tmp_path / "in", 2, "large", side=256)
    folder = tmp_path / "ng"
    for turn in range(200):
        ending = (signal.SIGTERM, signal.SIGINT, signal.SIGKILL)[turn % 3]

        def stop(process, ending=ending):
            time.sleep(chance.uniform(0, 0.05))
            process.send_signal(ending)
            return ending

        before = set(os.listdir(folder)) if turn else set()
        lines = (stop_a_server if turn % 4 == 3 else stop_a_run)(recipe, images, stop)
        assert_on_disk(lines, folder)
        new = [name for name in set(os.listdir(folder)) - before if name.endswith(".png")]
        assert ending == signal.SIGKILL or len(new) == len(lines)
        assert_all_whole(folder)
        # The newest stay, so that each start finds a folder in use.
        for path in sorted(folder.glob("0*.png"))[:-2]:
            path.unlink()
            path.with_suffix(".json").unlink()
    assert foveal("run", recipe, images[0]).status == 0
    assert saved(folder)
