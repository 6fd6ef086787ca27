"""The tracker alone, on boxes."""

import numpy as np
import pytest

import foveal as library
from bench import mot


@pytest.mark.parametrize("sequence", mot.SEQUENCES)
@pytest.mark.parametrize(("flaws", "step"), [(1, 1), (2, 1), (1, 5)])
def test_it_does_at_least_as_well_as_a_public_bytetrack(sequence, flaws, step):
    ours, theirs = (
        np.mean([mot.mota_and_idf1(make, sequence, flaws, seed, step) for seed in range(3)], axis=0)
        for make in (mot.ours, mot.bytetrack)
    )
    assert theirs.min() > 0.2
    assert (ours >= theirs).all()


def square(x, y=100, side=40):
    return [x, y, x + side, y + side]


def test_an_id_comes_with_the_second_box_and_is_never_shared():
    tracker = library.Tracker(frame_rate=25)
    pair = [square(0), square(200)]
    assert tracker.update(pair, [0.9, 0.9], [0, 0]).tolist() == [0, 0]
    assert tracker.update(pair[::-1]).tolist() == [1, 2]
    assert tracker.update([*pair, square(400)]).tolist() == [2, 1, 0]
    assert tracker.update([]).tolist() == []


def test_a_weak_box_carries_on_a_track_and_starts_none():
    tracker = library.Tracker()
    for score in (0.9, 0.9, 0.1, 0.1):
        ids = tracker.update([square(0), square(200)], [score, 0.1])
    assert ids.tolist() == [1, 0]


def test_the_frames_own_times_bridge_a_gap():
    tracker = library.Tracker()
    times = [0, 0.04, 0.08, 0.12, 0.16, 0.56]
    ids = [tracker.update([square(300 * t), square(300 * t - 120)], time=t).tolist() for t in times]
    assert ids[1:] == [[1, 2]] * 5


@pytest.mark.parametrize("time", [30, -1])
def test_a_break_in_time_ends_every_track(time):
    tracker = library.Tracker()
    ids = [tracker.update([square(0)], time=t)[0] for t in (0, 0.04, time, time + 0.04)]
    assert ids == [0, 1, 0, 2]


@pytest.mark.parametrize("step", [2, 5, 10, 14, 17, 24, 32, 44, 80])
def test_a_lone_object_keeps_its_id_at_any_speed(step):
    tracker, rng = library.Tracker(), np.random.default_rng(step)
    ids = [tracker.update(square(step * i) + rng.normal(0, 0.5, (1, 4)))[0] for i in range(30)]
    assert set(ids[2:]) == {1}


def test_a_belt_that_starts_and_stops_keeps_its_ids():
    tracker, rng = library.Tracker(5), np.random.default_rng(0)
    starts = np.cumsum([0, 40, 40, 75, 40, 130, 55])
    for i, shift in enumerate(np.cumsum([0, 0, 0, 35, 35, 35, 0, 0, 35, 35, 0])):
        ids = tracker.update([square(x + shift) for x in starts] + rng.normal(0, 1, (7, 4)))
        assert ids.tolist() == ([0] * 7 if i == 0 else [1, 2, 3, 4, 5, 6, 7])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: library.Tracker(0), "frame_rate"),
        (lambda: library.Tracker().update([[9, 0, 1, 5]]), "is no box"),
        (lambda: library.Tracker().update([square(np.nan)]), "box"),
        (lambda: library.Tracker().update([square(0)], [1, 1]), "scores"),
        (lambda: library.Tracker().update([square(0)], time=np.inf), "time"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(library.ArgumentError, match=words):
        call()
