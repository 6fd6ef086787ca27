"""[[count]], and the faults that users of other tools report."""

import numpy as np
import pytest
from PIL import Image

import foveal as library
from belts import Piece, render, write_recipe
from harness import DATA, foveal, needs_data
from videos import needs_video

GATE = '[[count]]\nname = "gate"\nline = [[200, 0], [200, 128]]\n'
ZONE = '[[count]]\nname = "gate"\nzone = [[180, 20], [240, 20], [240, 110], [180, 110]]\n'


def counted(folder, frames, more=GATE, rate=25):
    """Each frame is a list of pieces, or the place of one."""
    pipeline = library.Pipeline(write_recipe(folder, more), track={"frame_rate": rate})
    for frame in frames:
        pieces = frame if isinstance(frame, list) else [Piece(frame)]
        count = pipeline(render(*pieces), "rgb").counts["gate"]
    return count


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        (range(20, 390, 10), (1, 0)),
        (range(380, 10, -10), (0, 1)),
        ([*range(100, 200, 10), *[194, 206] * 30, *range(200, 300, 10)], (1, 0)),
        ([194, 206] * 30, (0, 0)),
        ([*range(100, 200, 10), *[200] * 80, *range(200, 300, 10)], (1, 0)),
        ([*range(100, 200, 10), *[204] * 80, *range(200, 100, -10)], (0, 0)),
        ([*range(100, 260, 10), *range(260, 100, -10)], (1, 1)),
    ],
    ids=[
        "in",
        "out",
        "flickers",
        "only flickers",
        "stops",
        "turns back on it",
        "turns back beyond",
    ],
)
def test_a_way_across_a_line(tmp_path, way, expected):
    count = counted(tmp_path, way)
    assert (count.in_, count.out) == expected


def test_boxes_that_never_become_tracks_are_never_counted(tmp_path):
    frames = [[Piece(x, y)] for x, y in [(150, 30), (250, 100)] * 20]
    count = counted(tmp_path, [each for frame in frames for each in (frame, [], [])])
    assert (count.in_, count.out) == (0, 0)


def test_a_crossing_before_its_track_is_confirmed_counts_once(tmp_path):
    count = counted(tmp_path, range(185, 300, 15), GATE + "[track]\nmin_frames = 5")
    assert (count.in_, count.out) == (1, 0)


def test_two_frames_a_second(tmp_path):
    behind = np.cumsum([30, 150, 210, 120, 260, 140, 170, 300])
    frames = [
        [Piece(70 * i - one) for one in behind if abs(70 * i - one - 200) < 230] for i in range(28)
    ]
    count = counted(tmp_path, frames, rate=2)
    assert (count.in_, count.out) == (8, 0)


def test_a_way_past_the_lines_end_does_not_count(tmp_path):
    frames = [[Piece(x, 30), Piece(x - 20, 100)] for x in range(100, 300, 10)]
    assert counted(tmp_path, frames, GATE.replace("128", "64")).in_ == 1


def test_totals_go_by_class(tmp_path):
    frames = [[Piece(x, 40, has_flaw=True), Piece(400 - x, 100)] for x in range(100, 300, 6)]
    count = counted(tmp_path, frames)
    assert count.classes == {"part": library.Crossings(1, 1), "flaw": library.Crossings(1, 0)}
    count = counted(tmp_path, frames, GATE + 'on = ["flaw"]')
    assert (count.in_, count.out, count.classes) == (1, 0, {})


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        (range(100, 220, 10), (1, 0)),
        (range(100, 320, 10), (1, 1)),
        (range(30, 400, 110), (1, 1)),
        ([*range(100, 180, 10), *[176, 184] * 20], (0, 0)),
        ([210] * 5 + [[]] * 40, (1, 1)),
    ],
    ids=["enters", "passes", "leaps over", "flickers", "is set down and taken"],
)
def test_a_way_through_a_zone(tmp_path, way, expected):
    count = counted(tmp_path, way, ZONE)
    assert (count.in_, count.out) == expected


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (GATE.replace("128", "720"), "(200, 720), which is outside the 400x128 frame"),
        (GATE.replace("[200, 0]", "[-5, 0]"), "outside the frame"),
        (GATE.replace("128", "0"), "must be two points"),
        (GATE + "zone = [[0, 0], [9, 0], [9, 9]]", "either a line or a zone"),
        (GATE + 'on = ["bolt"]', "which is no label"),
        (GATE + 'on = ["flaw"]\n[track]\nclasses = "part"', "track.classes leaves out"),
        (GATE + "[track]\nenabled = false", "cannot be false"),
        (GATE + "[verdict]", "set track.classes"),
        ('[track]\nclasses = ["part", "flaw"]\n[verdict]', "must say how many"),
        ("[track]\nmax_ng_share = 0.1", "no effect without verdicts"),
    ],
)
def test_a_wrong_counter_is_refused(tmp_path, more, words):
    Image.fromarray(render()).save(tmp_path / "empty.png")
    foveal("run", write_recipe(tmp_path, more), tmp_path / "empty.png").assert_refused(2, words)


@needs_data
@needs_video
def test_real_cars_are_counted_although_their_classes_flicker(tmp_path):
    model, video = DATA / "models/onnx/yolox_nano.onnx", DATA / "video/car-detection.mp4"
    keys = {"preset": "yolox", "count.gate.line": [[0, 216], [768, 216]]}
    done = foveal("run", model, video, "--json", "--draw", tmp_path / "cars.mp4", keys=keys)
    gate = done.lines[-1]["counts"]["gate"]
    assert (gate["in"], gate["out"]) == (2, 2)
    assert all(line.startswith("foveal: ") for line in done.err.splitlines())
