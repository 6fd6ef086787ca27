"""GigE Vision, against Aravis's fake camera in a network namespace of the test's own."""

import itertools
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from fake_camera import DELAY_CENTISECONDS, IS_FROZEN, LOST_PERCENT, PULSE, SKIPPED_IDS
from harness import ROOT, foveal
from servers import PATIENCE, until
from stations import (
    GIGE,
    OK,
    UNJUDGED,
    Broker,
    Camera,
    Station,
    Subscriber,
    id_in,
    is_bad,
    own_network,
    picture_of,
    require,
    require_libraries,
    verdict_of,
    write_station,
)

GOOD = [part for part in range(1, 100) if not is_bad(part)]
BAD = [part for part in range(1, 100) if is_bad(part)]


@pytest.fixture(autouse=True)
def network():
    with own_network():
        yield


def test_the_documented_example(tmp_path):
    page = (ROOT / "docs" / "guides" / "station.md").read_text()
    [camera_command] = re.findall(r"^(arv-fake-gv-camera.*?) &", page, re.MULTILINE)
    require(shutil.which(camera_command.split()[0]), "aravis-tools")
    for name in ("station", "inspection"):
        leave = shutil.ignore_patterns("rejects", "parts.db*")
        shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=leave)
    recipe = tmp_path / "station" / "station.toml"
    with (
        Broker(tmp_path, port=1883) as broker,
        Subscriber(broker, topic="foveal/line3") as heard,
        subprocess.Popen(camera_command.split(), stderr=subprocess.DEVNULL) as camera,
    ):
        try:
            # A busy machine may need longer than a line allows.
            with Station(recipe, keys={"engine.deadline_ms": 20_000}) as station:
                plc = recipe.with_name("plc.py")
                plc.write_text(plc.read_text().replace("PATIENCE = 1.0", f"PATIENCE = {PATIENCE}"))
                said = subprocess.check_output([sys.executable, plc], text=True, timeout=PATIENCE)
                until(lambda: len(heard.of("result")) == 5)
        finally:
            camera.kill()
    lines = heard.of("result")
    assert said.splitlines() == [f"part {line['part']}: {line['verdict']}" for line in lines]
    assert [(line["part"], line["width"]) for line in lines] == [(i, 512) for i in range(1, 6)]
    assert len(foveal("record", recipe, "--json").lines) == 5
    assert station.said("top: 5 parts")


def test_each_software_trigger_has_its_own_frame_across_the_wrap_of_the_ids(tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker) as heard, Camera(tmp_path) as camera:
        recipe = write_station(tmp_path, GIGE, broker.table)
        with Station(recipe) as station, station.plc() as plc:
            station.await_ready()
            # The fake camera's ids start 135 before their end.
            parts = range(1000, 1160)
            assert [plc.inspect(part, camera) for part in parts] == list(map(verdict_of, parts))
            until(lambda: len(heard.of("result")) == len(parts))
    assert [(line["part"], id_in(line)) for line in heard.of("result")] == [(i, i) for i in parts]


@pytest.mark.unsanitized("its deadline is short")
def test_a_late_frame_is_ng_and_is_not_the_next_parts(tmp_path):
    recipe = write_station(tmp_path, GIGE, deadline_ms=1000)
    with Camera(tmp_path) as camera, Station(recipe) as station, station.plc() as plc:
        station.await_ready()
        camera.order(DELAY_CENTISECONDS, 120)
        assert plc.inspect(GOOD[0], camera) == UNJUDGED
        camera.order(DELAY_CENTISECONDS, 0)
        # The good part's frame comes after this trigger, and before this part's own.
        assert plc.inspect(BAD[0], camera) != OK
        until(lambda: plc.inspect(GOOD[1], camera) == OK or plc.trigger(0))
        late = station.rows(2)[0]
    assert late["latency_ms"] >= 1000 and "no frame came" in late["reasons"][0]


def test_a_trigger_that_overtakes_a_frame_spoils_both_parts(tmp_path):
    recipe = write_station(tmp_path, GIGE)
    with Camera(tmp_path) as camera, Station(recipe) as station, station.plc() as plc:
        station.await_ready()
        camera.order(DELAY_CENTISECONDS, 200)
        camera.show(picture_of(GOOD[0]))
        plc.trigger(1)
        assert not plc.is_ready
        plc.trigger(2)
        camera.order(DELAY_CENTISECONDS, 0)
        assert [plc.take(), plc.take()] == [(1, UNJUDGED), (2, UNJUDGED)]
        assert plc.counters["not_ready"] == 1
        station.await_ready()
        assert plc.inspect(BAD[0], camera) == verdict_of(BAD[0])


def test_a_camera_that_is_absent_or_killed_is_ng_until_it_is_back(tmp_path):
    camera = Camera(tmp_path)
    with Station(write_station(tmp_path, GIGE)) as station, station.plc() as plc:
        assert not plc.is_ready and plc.read(5) == [1] and station.alarms == {"offline"}
        assert plc.inspect(GOOD[0]) == UNJUDGED
        for part in GOOD[1], GOOD[3]:
            with camera:
                station.await_ready()
                assert plc.inspect(part, camera) == OK and not station.alarms
                if part == GOOD[3]:
                    station.stop()
                    station.process.wait(PATIENCE)
                    break
            assert plc.inspect(GOOD[2]) == UNJUDGED
            assert station.ask("/v2/health/ready").json["health"] == "degraded"
    assert station.said("the alarm 'offline' of top is over") == 2


def test_a_hardware_trigger_numbers_its_parts_and_a_gap_is_ng(tmp_path):
    recipe = write_station(tmp_path, GIGE, "[modbus]\nport = 0", trigger="hardware")
    with Camera(tmp_path) as camera, Station(recipe) as station, station.plc() as plc:
        station.await_ready()

        def pulse(part):
            camera.show(picture_of(part))
            camera.order(PULSE)
            return plc.take()

        assert [pulse(GOOD[0]), pulse(BAD[0])] == [(1, OK), (2, verdict_of(BAD[0]))]
        camera.order(SKIPPED_IDS, 2)
        assert [pulse(GOOD[1]), plc.take(), plc.take()] == [(3, UNJUDGED), (4, UNJUDGED), (5, OK)]
        assert "gap in the camera's frame ids" in station.rows(5)[2]["reasons"][0]


def test_an_incomplete_frame_is_ng_and_counts_once(tmp_path):
    source = GIGE.replace("}", ", AcquisitionFrameRate = 100 }")
    with Camera(tmp_path) as camera:
        camera.show(picture_of(GOOD[0]))
        camera.order(LOST_PERCENT, 10)
        recipe = write_station(tmp_path, source, trigger="none")
        lines = foveal("run", recipe, "--frames=120", "--json").lines
    assert [line["frame"] for line in lines] == list(range(120))
    lost = [line for line in lines if "error" in line]
    assert any("incomplete" in line["reasons"][0] for line in lost)
    assert all(line["verdict"] == "NG" for line in lost)
    assert {id_in(line) for line in lines if line not in lost} == {GOOD[0]}


def test_a_picture_that_comes_again_is_not_ok(tmp_path):
    recipe, camera, parts = write_station(tmp_path, GIGE), Camera(tmp_path), itertools.count(100)
    camera.show(picture_of(GOOD[0]))
    camera.order(IS_FROZEN)
    with camera, Station(recipe) as station, station.plc() as plc:
        station.await_ready()
        until(lambda: plc.inspect(next(parts)) != UNJUDGED or station.alarms)
        assert station.alarms == {"frozen"} and station.counts["unjudged"] >= 65
        camera.order(IS_FROZEN, 0)
        plc.inspect(GOOD[1], camera)
        until(lambda: not station.alarms)
        assert plc.inspect(GOOD[2], camera) == OK


def packed_12p(samples):
    low, high = samples.reshape(-1, 2).T.astype(np.uint32)
    return (low | high << 12).astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].copy()


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("BayerRG8", lambda pixels: pixels),
        ("RGB8", lambda pixels: pixels.repeat(3)),
        ("Mono16", lambda pixels: pixels.astype("<u2") * 257),
        ("Mono12p", lambda pixels: packed_12p(pixels.astype(np.uint16) << 4)),
    ],
)
def test_pixel_formats(tmp_path, name, encode):
    source = GIGE.replace("}", f', PixelFormat = "{name}" }}')
    with Camera(tmp_path) as camera:
        camera.show(encode(picture_of(0x5A5A)))
        recipe = write_station(tmp_path, source, trigger="none")
        [line] = foveal("run", recipe, "--frames=1", "--json").lines
    assert id_in(line) == 0x5A5A


@pytest.mark.parametrize(
    ("feature", "words"),
    [
        ("ExposureTiem = 800", "did you mean ExposureTime?"),
        ("width = 64", "did you mean Width?"),
        ("Width = 99999", "Width cannot be 99999"),
        ("Width = 64.5", "whole number"),
        ('Width = "wide"', "whole number"),
        ('PixelFormat = "Mono9"', "Mono8"),
        ("SensorWidth = 64", "SensorWidth cannot be 64"),
        ("AcquisitionStart = 1", "takes no value"),
        ('TriggerMode = "Off"', "follows from source.trigger"),
    ],
)
def test_a_wrong_feature_is_named(tmp_path, feature, words):
    require_libraries("sqlite3")
    source = f'address = "gige://127.0.0.1"\nfeatures = {{ {feature} }}'
    with Camera(tmp_path):
        done = foveal("run", write_station(tmp_path, source, trigger="none"), "--frames=1")
    done.assert_refused(2, "line.toml:", words)
