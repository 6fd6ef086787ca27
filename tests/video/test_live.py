"""Live sources, against a small RTSP server and a stand-in for a V4L2 driver."""

import itertools
import json
import select
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

from harness import BIN, EXAMPLE, foveal, results
from rtsp_camera import PASSWORD, Camera, split_frames
from servers import until
from videos import assert_same_frames, decode, echo, encode, needs_video, seen

pytestmark = needs_video

RECIPE = EXAMPLE / "recipe.toml"
# Room for all that a camera sends at once, so that a slow machine drops nothing.
ROOMY = {"engine.queue": 64}


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """30 frames with a key frame every 10: their NAL units, and their pixels."""
    folder = tmp_path_factory.mktemp("film")
    video = encode(folder / "a.h264", "-tune zerolatency -g 10 -sc_threshold 0 -aud 1", frames=30)
    lines = results(*echo(folder), "-", "--raw", "i420:96x64", stdin=decode(video))
    return split_frames(video.read_bytes()), seen(lines)


def sending(frames, **how):
    def script(session):
        session.send(frames, **how)
        session.stay_silent()

    return script


def watch(folder, *args):
    done = foveal("run", *echo(folder), *args, "--json", keys=ROOMY)
    assert PASSWORD not in done.out + done.err
    return done


def test_a_camera_is_joined_at_its_next_key_frame(tmp_path, film):
    frames, pixels = film
    with Camera(sending(frames[7:])) as camera:
        done = watch(tmp_path, camera.address, "--frames", "15")
    done.assert_refused(0, "15 frames", "0 dropped")
    assert_same_frames(seen(done.lines), pixels[10:25])
    assert [line["time"] for line in done.lines] == pytest.approx(np.arange(15) / 25)
    assert {line["source"] for line in done.lines} == {camera.shown}


def test_a_camera_that_hangs_up_or_falls_silent_is_reconnected(tmp_path, film):
    frames, pixels = film
    scripts = [lambda session: session.send(frames[:10]), None, sending(frames[10:16])]
    with Camera(*scripts, sending(frames[20:])) as camera:
        done = watch(tmp_path, camera.address, "--frames", "20", "--timeout", "2")
    done.assert_refused(0, "2 outages", "silent for longer")
    # A frame is known to be whole only when the next begins, so a silence takes the last one along.
    assert_same_frames(seen(done.lines), pixels[:15] + pixels[20:25])
    numbers = [*range(10), None, *range(10, 15), None, *range(15, 20)]
    assert [line.get("frame") for line in done.lines] == numbers
    times = [line["time"] for line in done.lines if "time" in line]
    assert min(np.diff(times)) > 0
    assert times[15] - times[14] > 1


def test_frames_that_depend_on_a_lost_one_are_dropped(tmp_path, film):
    frames, pixels = film
    with Camera(sending(frames * 3, lose=[4])) as camera:
        done = watch(tmp_path, camera.address, "--frames", "20")
    codes = [line.get("error", {}).get("code") for line in done.lines]
    good, dropped = codes.index("dropped"), codes.count("dropped")
    assert good in (3, 4)
    done.assert_refused(0, f"{dropped} dropped")
    assert_same_frames(seen(done.lines), pixels[:good] + pixels[10 : 30 - good - dropped])


def test_frames_that_the_model_has_no_time_for_are_counted(film):
    with Camera(sending(film[0] * 11)) as camera:
        done = foveal("run", RECIPE, camera.address, "--frames", "300", "--json")
    assert [line["frame"] for line in done.lines] == list(range(300))
    codes = [line["error"]["code"] for line in done.lines if "error" in line]
    assert set(codes) == {"dropped"}
    assert "detections" in done.lines[-1]
    done.assert_refused(0, f"{len(codes)} dropped")


def test_cameras_are_read_at_once(tmp_path, film):
    frames, pixels = film
    both_play = threading.Barrier(2, timeout=60)

    def from_frame(first):
        return lambda session: (both_play.wait(), sending(frames[first:])(session))

    with Camera(from_frame(0)) as left, Camera(from_frame(10)) as right:
        done = watch(tmp_path, left.address, right.address, "--frames", "10", "--timeout", "50")
    for camera, expected in ((left, pixels[:10]), (right, pixels[10:20])):
        lines = [line for line in done.lines if line["source"] == camera.shown]
        assert_same_frames(seen(lines), expected)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_live_run_with_its_summary(film, ending):
    with Camera(sending(film[0][:2])) as camera:
        command = [BIN / "foveal", "run", RECIPE, camera.address, "--json", "--timeout", "1000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert json.loads(process.stdout.readline())["frame"] == 0
            process.send_signal(ending)
            rest, summary = process.communicate(timeout=60)
    assert (process.returncode, rest) == (0, b"")
    assert b"1 frame in" in summary


def test_a_camera_that_never_worked_is_an_error_unless_it_is_waited_for(tmp_path, film):
    with Camera(sending([])) as camera:
        done = watch(tmp_path, camera.address.replace(PASSWORD, "x@" + PASSWORD))
    done.assert_refused(3, camera.shown, "401")
    with Camera(None, sending(film[0])) as camera:
        done = watch(tmp_path, camera.address, "--reconnect", "inf", "--frames", "1")
    done.assert_refused(0, "1 frame in", "1 outage")
    with Camera(*[None] * 100) as camera:
        watch(tmp_path, camera.address, "--reconnect", "0.5").assert_refused(3, "1 failed")
        assert 2 <= camera.connections <= 4


def start_run(camera, *flags):
    command = [BIN / "foveal", "run", RECIPE, camera.address, "--json", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, bufsize=0, **pipes)


def stall_the_reader(_run, resume):
    resume.wait()


def suspend_the_process(run, resume):
    run.send_signal(signal.SIGSTOP)
    resume.wait()
    run.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("stall", [stall_the_reader, suspend_the_process])
def test_a_frame_that_grew_old_in_a_stall_does_not_pass_as_fresh(film, stall):
    resume = threading.Event()

    def script(session):
        session.send(film[0] * 4, period=0.04)
        resume.set()
        session.send(film[0] * 100, period=0.04)

    with Camera(script) as camera, start_run(camera, "--set=engine.deadline_ms=1000") as run:
        lines = map(json.loads, run.stdout)
        next(line for line in lines if "detections" in line)
        stall(run, resume)
        # Frame 120 is being sent now, so those before 90 have missed their deadline.
        old = list(itertools.takewhile(lambda line: line["frame"] < 90, lines))
        next(line for line in lines if "detections" in line)
        run.terminate()
        run.communicate()
    assert [line["frame"] for line in old] == list(range(90 - len(old), 90))
    # The pipe holds one line, and one more may have been on its way.
    assert {line["error"]["code"] for line in old[2:]} <= {"timeout", "dropped"}
    assert len(old) > 30


def test_a_camera_whose_timestamps_run_slow_does_not_seem_late(film):
    with Camera(sending(film[0], period=0.2)) as camera:
        keys = {"engine.deadline_ms": 2000}
        lines = results(RECIPE, camera.address, "--frames", "20", keys=keys)
    assert "detections" in lines[-1]


def test_one_signal_ends_a_run_whose_reader_has_stalled(film):
    is_full = threading.Event()

    def script(session):
        session.send(film[0] * 50)
        is_full.set()
        session.stay_silent()

    with Camera(script) as camera, start_run(camera, "--set=engine.deadline_ms=200") as run:
        is_full.wait()
        until(lambda: select.select([run.stdout], [], [], 0)[0])
        time.sleep(0.5)
        run.terminate()
        assert run.wait(60) == 3
        assert b"results not printed, stopped by SIGTERM" in run.stderr.read()


def test_profile_leaves_out_the_wait_for_a_camera(tmp_path, film):
    trace = tmp_path / "trace.json"
    with Camera(sending(film[0], period=0.03)) as camera:
        flags = [*echo(tmp_path)[:-2], camera.address, "--frames", "10"]
        [report] = foveal("profile", *flags, "--json", "--trace", trace).lines
        foveal("profile", *flags, "--rate", "5").assert_refused(2, "its own pace")
    events = json.loads(trace.read_text())["traceEvents"]
    waited = sum(event["dur"] for event in events if event["name"] == "read") / 1e3
    assert report["frames"] == 10
    assert 0 < 10 * report["stages"]["read"]["mean"] < waited
    assert PASSWORD not in trace.read_text()


def test_a_missing_v4l2_camera_is_an_error():
    camera = "/dev/video-absent"
    foveal("run", RECIPE, camera).assert_refused(3, f"{camera}: cannot be opened", "No such file")
    foveal("run", RECIPE, camera, EXAMPLE / "images").assert_refused(2, "cannot go with files")


def test_a_v4l2_camera_is_read_also_after_it_was_unplugged(tmp_path):
    stand_in = {"LD_PRELOAD": str(BIN.parent / "lib" / "libv4l2_stand_in.so")}
    flags = ["/dev/video-stand-in", "--frames", "8", "--json"]
    done = foveal("run", *echo(tmp_path), *flags, keys=ROOMY, env=stand_in)
    done.assert_refused(0, "1 outage", "No such device")
    frames = b"".join(bytes([16 + number, 128]) * 64 * 48 for number in range(8))
    expected = seen(results(*echo(tmp_path), "-", "--raw", "yuyv:64x48", stdin=frames))
    assert_same_frames(seen(done.lines), expected)
    assert done.lines[0]["outputs"][0]["file"].endswith("/video-stand-in-000000.seen.npy")


@pytest.mark.parametrize(
    ("fault", "words"), [("damaged", "corrupted"), ("padded", "were expected")]
)
def test_a_v4l2_buffer_that_is_damaged_or_padded_is_a_lost_frame(fault, words):
    def watch_camera(bad_frames, *flags):
        stand_in = {"LD_PRELOAD": str(BIN.parent / "lib" / "libv4l2_stand_in.so")}
        stand_in[f"STAND_IN_{fault.upper()}"] = str(bad_frames)
        keys = {**ROOMY, "verdict.allow_blank": True, "verdict.count": [0, 99]}
        return foveal(
            "run", RECIPE, "/dev/video-stand-in", "--json", *flags, keys=keys, env=stand_in
        )

    done = watch_camera(2, "--frames", "5")
    done.assert_refused(0, "3 OK, 2 NG", "2 dropped")
    assert [line["verdict"] for line in done.lines] == ["OK", "NG", "NG", "OK", "OK"]
    assert words in done.lines[1]["error"]["message"]

    done = watch_camera(-1, "--timeout", "0.3")
    done.assert_refused(3, "no sound frame for longer than --timeout", words)
    assert len(done.lines) > 1 and {line["verdict"] for line in done.lines} == {"NG"}


def test_a_cameras_rejects_are_saved_without_its_password(tmp_path, film):
    keys = {**ROOMY, "verdict.count": 99, "rejects.folder": str(tmp_path)}
    with Camera(sending(film[0])) as camera:
        done = foveal("run", RECIPE, camera.address, "--frames", "1", keys=keys)
    done.assert_refused(0, "0 OK, 1 NG")
    [saved] = tmp_path.rglob("*.json")
    assert json.loads(saved.read_text())["source"] == camera.shown
    assert PASSWORD not in str(saved)
