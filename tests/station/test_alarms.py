"""A baseline from `check`, and the alarms that it makes possible."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageFilter

import foveal as library
from harness import BIN, EXAMPLE, foveal
from servers import until
from stations import (
    UNJUDGED,
    Broker,
    Plc,
    Station,
    Subscriber,
    is_bad,
    save_pictures,
    write_replay,
    write_station,
)

PHOTO = Image.open(EXAMPLE / "images" / "part-6.jpg").convert("L").resize((256, 192))
#: It finds no fault in any picture.
LENIENT = {"verdict.classes.bad.max_score": 0.99}
pytestmark = pytest.mark.filterwarnings("ignore:a baseline from under 100 images")


def save_views(folder, count, change=lambda image: image, first=0):
    """The part lies a little differently each time, and the sensor adds its noise last."""
    folder.mkdir(exist_ok=True)
    for seed in range(first, first + count):
        rng = np.random.default_rng(seed)
        image = change(PHOTO.rotate(rng.uniform(-3, 3), Image.BICUBIC, fillcolor=60))
        pixels = np.asarray(image) * rng.uniform(0.95, 1.05) + rng.normal(0, 2, (192, 256))
        Image.fromarray(np.uint8(pixels.clip(0, 255))).save(folder / f"{seed}.pgm")
    return folder


def record_baseline(recipe, images, keys=None):
    file = recipe.with_name("top.json")
    report = library.check(library.Recipe(recipe, **(keys or {})), images, baseline=file, frames=2)
    assert report["baseline"] == str(file)
    return {"source.top.baseline": str(file)} | (keys or {})


@pytest.mark.parametrize(
    ("alarm", "change"),
    [
        ("dark", lambda image: image.point(lambda level: level * 0.6)),
        ("blurred", lambda image: image.filter(ImageFilter.GaussianBlur(1.5))),
    ],
)
def test_a_spoilt_picture_raises_its_alarm_and_no_part_is_ok(tmp_path, alarm, change):
    save_views(tmp_path / "parts", 30, first=100)
    save_views(tmp_path / "parts", 30, change, first=200)
    with Broker(tmp_path) as broker, Subscriber(broker) as heard:
        recipe = write_station(tmp_path, 'address = "parts"', broker.table, trigger="http")
        keys = record_baseline(recipe, save_views(tmp_path / "usual", 20), LENIENT)
        with Station(recipe, keys=keys) as station:
            assert {station.trigger().json["verdict"] for _ in range(30)} == {"OK"}
            assert not station.alarms
            last = [station.trigger().json for _ in range(30)][-1]
            assert (last["verdict"], last["judged"]) == ("NG", False) and alarm in last["reasons"][
                0
            ]
            [model] = station.ask("/v2/health/ready").json["models"]
            assert model["health"] == "degraded"
            assert [(one["camera"], one["alarm"]) for one in model["alarms"]] == [("top", alarm)]
            assert station.metric("foveal_station_alarm") == 1
            assert station.metric("foveal_station_alarm", alarm=alarm, camera="top") == 1
            until(lambda: heard.of("health")[-1]["alarms"])
            assert [station.trigger().json["verdict"] for _ in range(30)][-1] == "OK"
            until(lambda: [one.get("alarm") for one in heard.of("event")] == [None, alarm, alarm])
        with Station(recipe, keys=keys | {"source.top.reject_on_alarm": False}) as station:
            assert {station.trigger().json["verdict"] for _ in range(60)} == {"OK"}
            assert station.alarms == {alarm}


def test_a_reader_that_stalls_does_not_hold_up_an_alarm(tmp_path):
    save_views(tmp_path / "parts", 8, lambda image: image.point(lambda level: level * 0.5))
    recipe = write_station(tmp_path, 'address = "parts"')
    keys = record_baseline(recipe, save_views(tmp_path / "usual", 5), LENIENT)
    command = [
        BIN / "foveal",
        "run",
        recipe,
        "--json",
        *(f"--set={k}={v}" for k, v in keys.items()),
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
    with subprocess.Popen(command, **pipes) as run:
        try:
            with Plc(int(run.stderr.readline().split()[-1])) as plc:
                assert [plc.inspect(part) for part in range(1, 101)][-1] == UNJUDGED
        finally:
            run.kill()


def alarms_after(recipe, keys):
    done = foveal("run", recipe, keys=keys)
    assert done.status == 0, done.err
    return {line.split("'")[1] for line in done.err.splitlines() if "warning: the alarm" in line}


def test_the_ng_rate_and_the_scores_drift(tmp_path):
    parts = range(1, 301)
    recipe = write_replay(tmp_path, parts, trigger="none")
    keys = record_baseline(recipe, save_pictures(tmp_path / "usual", range(301, 401)))
    assert alarms_after(recipe, keys) == set()
    for part in parts[100:]:
        if not is_bad(part) and part % 4:
            (tmp_path / "parts" / f"{part}.png").unlink()
    save_pictures(tmp_path / "parts", filter(is_bad, range(401, 801)))
    assert alarms_after(recipe, keys) == {"ng-rate"}

    for part in parts:
        file = save_pictures(tmp_path / "faded", [part]) / f"{part}.png"
        Image.open(file).point(lambda level: min(level, 190)).save(file)
    faded = {"source.top.address": str(tmp_path / "faded")}
    assert alarms_after(recipe, keys | faded) == {"score-drift"}


@pytest.mark.unsanitized("check loads OpenVINO, which needs RTLD_DEEPBIND")
def test_a_baseline_is_written_only_by_a_check_that_passes_and_is_read_with_care(tmp_path):
    recipe = write_replay(tmp_path, range(1, 6), trigger="none")
    file = tmp_path / "top.json"
    command = ["check", recipe, tmp_path / "parts", "--baseline", file, "--frames=2"]
    foveal(*command).assert_refused(0, "under 100 images")
    sound = json.loads(file.read_text())
    assert (sound["images"], sound["ng"]) == (5, sum(map(is_bad, range(1, 6))))
    (tmp_path / "parts" / "2.png").write_bytes(b"")
    assert foveal(*command).status == 1
    assert json.loads(file.read_text()) == sound
    for text, words in [
        (json.dumps(sound | {"baseline_version": 2}), "version 2"),
        (json.dumps(sound | {"brightness": "dim"}), "'brightness'"),
        (json.dumps(sound | {"images": 0}), "damaged"),
        (json.dumps(sound)[:50], "foveal check --baseline"),
    ]:
        file.write_text(text)
        foveal("run", recipe, keys={"source.top.baseline": str(file)}).assert_refused(3, words)
