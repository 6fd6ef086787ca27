"""Live sources, against a small RTSP server and a stand-in for a V4L2 driver."""

import json
import signal
import subprocess
import threading

import numpy as np
import pytest

from harness import BIN, EXAMPLE, foveal, results
from rtsp_camera import PASSWORD, Camera, split_frames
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


def test_a_password_stays_out_of_every_message(tmp_path):
    with Camera(*[None] * 100) as camera:
        for args in [
            ["run", RECIPE, f"rtsp://{camera.host}/user=admin&password={PASSWORD}&channel=1"],
            ["run", RECIPE, camera.address.replace(PASSWORD, f"{PASSWORD}/{PASSWORD}")],
            ["run", camera.address, RECIPE],
            ["preprocess", camera.address, "-o", tmp_path / "a.npy", "--preset", "raw"],
            ["profile", RECIPE, camera.address],
        ]:
            done = foveal(*args, "--json")
            assert done.status in (2, 3)
            assert "***" in done.err
            assert PASSWORD not in done.out + done.err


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


def test_a_cameras_rejects_are_saved_without_its_password(tmp_path, film):
    keys = {**ROOMY, "verdict.count": 99, "rejects.folder": str(tmp_path)}
    with Camera(sending(film[0])) as camera:
        done = foveal("run", RECIPE, camera.address, "--frames", "1", keys=keys)
    done.assert_refused(0, "0 OK, 1 NG")
    [saved] = tmp_path.rglob("*.json")
    assert json.loads(saved.read_text())["source"] == camera.shown
    assert PASSWORD not in str(saved)
