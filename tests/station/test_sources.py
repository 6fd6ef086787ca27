"""RTSP through MediaMTX, a watched folder, and tracked parts."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import belts
from harness import ROOT, foveal
from servers import until
from stations import (
    NG,
    OK,
    UNJUDGED,
    Peer,
    Station,
    free_port,
    id_in,
    is_bad,
    listens,
    own_network,
    picture_of,
    require,
    save_pictures,
    write_replay,
    write_station,
)
from videos import FFMPEG, ffmpeg, needs_video

MEDIAMTX = ROOT / ".dev" / "mediamtx" / "bin" / "mediamtx"
GOOD, BAD = (next(part for part in range(1, 99) if is_bad(part) == bad) for bad in (False, True))


class MediaMtx(Peer):
    def __init__(self, folder):
        require(MEDIAMTX.exists(), "MediaMTX")
        self.folder, self.port = folder, free_port()
        self.url = f"rtsp://operator:s3cr3t@127.0.0.1:{self.port}/top"
        allowed = [{"action": "read"}, {"action": "publish"}]
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "operator", "pass": "s3cr3t", "permissions": allowed}],
            "paths": {"top": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def start(self):
        self.process = subprocess.Popen([MEDIAMTX], cwd=self.folder, stdout=subprocess.DEVNULL)
        until(lambda: listens(self.port))

    @contextmanager
    def showing(self, part):
        """With noise, so that the picture is not frozen."""
        image = save_pictures(self.folder, [part]) / f"{part}.png"
        flags = "-vf noise=alls=8:allf=t -pix_fmt yuv420p -c:v libx264 -tune zerolatency -g 5"
        command = [FFMPEG, "-v", "quiet", "-re", "-loop", "1", "-i", image, *flags.split()]
        command += ["-f", "rtsp", "-rtsp_transport", "tcp", self.url]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as publisher:
            try:
                yield
            finally:
                publisher.kill()


@needs_video
def test_rtsp_from_mediamtx_across_an_outage(tmp_path):
    with own_network(), MediaMtx(tmp_path) as server:
        recipe = write_station(tmp_path, f'address = "{server.url}"\ndelay_ms = 0', trigger="http")
        with Station(recipe) as station:
            for part in GOOD, BAD:
                until(lambda: station.alarms == {"offline"})
                reply = station.trigger()
                assert (reply.status, reply.json["verdict"]) == (503, "NG")
                with server.showing(part):
                    station.await_ready()
                    lines = [station.trigger().json for _ in range(3)]
                    assert [id_in(line) for line in lines] == [part] * 3
                    assert lines[0]["frame"] < lines[1]["frame"] < lines[2]["frame"]
            station.rows(8)
            shown = [station.ask(f"/{path}").body.decode() for path in ("station", "metrics")]
            shown += [station.ask("/station/top/record.csv").body.decode(), json.dumps(lines)]
        with server.showing(GOOD):
            recipe = write_station(tmp_path, f'address = "{server.url}"', trigger="none")
            done = foveal("run", recipe, "--frames=5", "--json")
    assert {id_in(line) for line in done.lines if "error" not in line} == {GOOD}
    assert "s3cr3t" not in "".join([*shown, *station.log, done.out, done.err])
    assert "operator:***@" in shown[0]


@needs_video
def test_a_video_file_gives_one_frame_for_each_trigger(tmp_path):
    frames = np.stack([picture_of(part) for part in (5, 6, 7)])
    raw = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "68x16", "-i", "-", "-c:v", "ffv1"]
    ffmpeg(*raw, tmp_path / "belt.mkv", stdin=frames.tobytes())
    with Station(write_station(tmp_path, 'address = "belt.mkv"', trigger="http")) as station:
        assert [id_in(station.trigger().json) for _ in range(5)] == [5, 6, 7, 5, 6]


@pytest.fixture
def watching(tmp_path):
    inbox = save_pictures(tmp_path / "inbox", [BAD])
    save_pictures(tmp_path / "ready", [GOOD, BAD])
    more = '[modbus]\nport = 0\n[rejects]\nfolder = "inbox/rejects"'
    recipe = write_station(tmp_path, 'address = "watch://inbox"', more, trigger="none")
    with Station(recipe) as station, station.plc() as plc:
        yield (
            station,
            plc,
            inbox,
            {part: (tmp_path / "ready" / f"{part}.png") for part in (GOOD, BAD)},
        )


def test_a_watched_folder_takes_each_new_image_once_it_is_whole(watching):
    station, plc, inbox, ready = watching
    data = ready[GOOD].read_bytes()
    with open(inbox / "slow.png", "wb", buffering=0) as slow:
        slow.write(data[:40])
        shutil.copy(ready[BAD], inbox / ".upload.tmp").rename(inbox / "moved.png")
        assert plc.take() == (1, NG)
        slow.write(data[40:])
    assert plc.take() == (2, OK)
    (inbox / "notes.txt").write_text("no image")
    (inbox / "slow.png").touch()
    (inbox / "twice.png").touch()
    (inbox / "twice.png").write_bytes(data)
    assert plc.take() == (3, OK)
    shutil.copy(ready[BAD], inbox / "twice.png")
    assert plc.take() == (4, NG)
    save_pictures(inbox / "2027" / "03", [GOOD])
    assert plc.take() == (5, OK)
    (inbox / "cut.png").write_bytes(data[:60])
    assert plc.take() == (6, UNJUDGED)
    (inbox / "empty.png").touch()
    assert plc.take() == (7, UNJUDGED)
    assert station.counts["parts"] == 7


def test_a_file_that_is_written_over_is_not_taken_for_the_earlier_part(watching):
    station, plc, inbox, ready = watching
    station.process.send_signal(signal.SIGSTOP)
    os.waitpid(station.process.pid, os.WUNTRACED)
    for part in BAD, GOOD:
        shutil.copy(ready[part], inbox / "latest.png")
    station.process.send_signal(signal.SIGCONT)
    assert [plc.take(), plc.take()] == [(1, UNJUDGED), (2, OK)]


def test_a_watched_folder_that_goes_is_an_alarm_and_its_old_files_are_no_parts(watching):
    station, plc, inbox, ready = watching
    away = inbox.rename(inbox.with_name("away"))
    until(lambda: station.alarms == {"offline"})
    away.rename(inbox)
    until(lambda: not station.alarms)
    shutil.copy(ready[GOOD], inbox)
    assert plc.take() == (1, OK)


def test_tidying_a_watched_folder_makes_no_parts(watching):
    station, plc, inbox, ready = watching
    os.link(ready[GOOD], inbox / "linked.png")
    assert plc.take() == (1, OK)
    save_pictures(inbox / "day", [GOOD])
    assert plc.take() == (2, OK)
    (inbox / "linked.png").rename(inbox / "day" / "done.png")
    (inbox / "day").rename(inbox / "monday")
    archive = (inbox / "monday").rename(inbox.with_name("archive"))
    shutil.copy(ready[GOOD], archive / "more.png")
    shutil.copy(ready[BAD], inbox / "last.png")
    assert plc.take() == (3, NG) and station.counts["parts"] == 3


def test_a_file_is_late_from_when_it_was_written_and_a_stop_leaves_none_out(tmp_path):
    recipe = write_station(tmp_path, 'address = "watch://inbox"', trigger="none", deadline_ms=100)
    with Station(recipe) as station:
        assert station.alarms == {"offline"}
        (tmp_path / "inbox").mkdir()
        station.await_ready()
        station.process.send_signal(signal.SIGSTOP)
        os.waitpid(station.process.pid, os.WUNTRACED)
        save_pictures(tmp_path / "inbox", range(1, 101))
        time.sleep(0.2)
        station.stop()
        station.process.send_signal(signal.SIGCONT)
    assert station.said("top: 100 parts, 0 OK, 100 NG")


def test_with_tracks_each_part_has_one_verdict(tmp_path):
    belt = belts.Belt(12)
    (tmp_path / "belt").mkdir()
    for i in range(int(belt.seconds * 25)):
        Image.fromarray(belt.frame(i / 25)).save(tmp_path / "belt" / f"{i}.png", compress_level=1)
    more = '[track]\nclasses = ["part"]\n[verdict]\n[verdict.classes.part]\ncount = 1\n'
    recipe = belts.write_recipe(tmp_path, more)
    plain = foveal("run", recipe, tmp_path / "belt", "--json").lines
    expected = [
        (part["track"], part["verdict"]) for line in plain for part in line.get("parts", [])
    ]
    assert len(expected) == 12 and {verdict for _, verdict in expected} == {"OK", "NG"}
    more += '[[source]]\nname = "top"\naddress = "belt"\n[modbus]\nport = 0'
    with Station(belts.write_recipe(tmp_path, more)) as station, station.plc() as plc:
        taken = [plc.take() for _ in expected]
    assert taken == [(i + 1, OK if one[1] == "OK" else NG) for i, one in enumerate(expected)]
    lines = foveal("run", recipe, "--json").lines
    assert [(line["track"], line["verdict"]) for line in lines] == expected
    foveal("run", recipe, "--set=source.top.trigger=modbus").assert_refused(2, "[track]")


def test_two_recipes_cannot_share_a_cameras_name(tmp_path):
    recipe = write_replay(tmp_path, [1], trigger="http")
    other = shutil.copy(recipe, tmp_path / "other.toml")
    foveal("serve", recipe, other, "--port=0").assert_refused(2, "both have a source 'top'")
