"""foveal.Engine, against foveal.Pipeline. The scheduler's own rules are tested in C++."""

import gc
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import foveal
from harness import EXAMPLE

RECIPE = EXAMPLE / "recipe.toml"
PARTS = sorted((EXAMPLE / "images").iterdir())


@pytest.fixture
def held(tmp_path):
    """A path that keeps the worker which reads it, and a function that lets the worker go."""
    path = tmp_path / "pipe.jpg"
    os.mkfifo(path)
    return path, lambda: path.write_bytes(PARTS[0].read_bytes())


def test_many_threads_get_the_pipelines_results_from_every_kind_of_image():
    expected = [foveal.Pipeline(RECIPE, threads=1)(part).detections for part in PARTS[:2]]

    def ask(number):
        part = PARTS[number % 2]
        if number // 2 < 3:
            return engine([part, part.read_bytes(), Image.open(part)][number // 2])
        pixels = np.array(Image.open(part))
        future = engine.submit(pixels, "rgb")
        pixels[:] = 0
        return future.result()

    with foveal.Engine(RECIPE, threads=2) as engine, ThreadPoolExecutor(4) as callers:
        assert [result.detections for result in callers.map(ask, range(8))] == expected * 4
        engine.drain()
        device = foveal.DeviceStatus(0, "onnxruntime", "cpu", None, 8, 0)
        assert engine.status() == foveal.EngineStatus("ok", 0, 0, [device])
        assert "rust" in engine.labels


def test_a_bad_image_fails_its_future_and_a_bad_call_raises():
    with foveal.Engine(RECIPE) as engine:
        assert isinstance(engine.submit("no.jpg").exception(), FileNotFoundError)
        assert isinstance(engine.submit(b"no image").exception(), foveal.ImageError)
        with pytest.raises(ValueError, match="format"):
            engine.submit(np.zeros((4, 4, 3), np.uint8))
        with pytest.raises(ValueError, match="deadline"):
            engine.submit(PARTS[0], deadline_ms=float("nan"))
        engine.drain()
    with pytest.raises(ValueError, match="closed"):
        engine.submit(PARTS[0])


def test_each_way_of_giving_up_has_its_exception(held):
    path, let_go = held
    with foveal.Engine(RECIPE, threads=1, queue=1, when_full="refuse") as engine:
        engine.submit(path)
        assert isinstance(engine.submit(PARTS[0], deadline_ms=1).exception(), TimeoutError)
        engine.submit(PARTS[0])
        with pytest.raises(foveal.BusyError, match="queue is full"):
            engine.submit(PARTS[0])
        let_go()
    with foveal.Engine(
        RECIPE, threads=1, engine={"queue": 1, "when_full": "drop-oldest"}
    ) as engine:
        futures = [engine.submit(image) for image in (path, PARTS[0], PARTS[1])]
        assert isinstance(futures[1].exception(), foveal.DroppedError)
        let_go()
    assert futures[2].result(0).detections


def test_callbacks_have_run_after_a_drain_and_cannot_wait_for_their_engine():
    refusals = []

    def callback(future):
        with pytest.raises(ValueError, match="cannot wait") as refusal:
            engine(PARTS[0])
        refusals.append((refusal, future.result().width))

    with foveal.Engine(RECIPE) as engine:
        for part in PARTS[:3]:
            engine.submit(part, callback=callback)
        engine.drain()
        assert len(refusals) == 3


def test_a_callback_that_exits_or_lags_loses_nothing(capsys):
    pixel, lagging, futures = np.zeros((1, 1), np.uint8), threading.Event(), []
    with foveal.Engine(RECIPE, queue=1, when_full="refuse") as engine:
        engine.submit(pixel, callback=lambda _: sys.exit()).result()
        engine.submit(pixel, callback=lambda _: lagging.wait()).result()
        refusal = ""
        while "callbacks" not in refusal and len(futures) < 100:
            try:
                futures.append(engine.submit(b"no image"))
            except foveal.BusyError as error:
                refusal = str(error)
        lagging.set()
    assert "answers wait for their callbacks" in refusal
    assert all(future.done() for future in futures)
    assert "SystemExit" in capsys.readouterr().err


def test_a_forgotten_engine_answers_and_leaves_no_thread():
    threads = threading.active_count()
    future = foveal.Engine(RECIPE).submit(PARTS[0])
    gc.collect()
    assert future.result(0).detections
    assert threading.active_count() == threads


def test_an_answer_that_grows_old_behind_a_slow_callback_misses_its_deadline():
    pixel = np.zeros((1, 1), np.uint8)
    is_held, may_go = threading.Event(), threading.Event()
    with foveal.Engine(RECIPE) as engine:
        engine.submit(pixel, callback=lambda _: (is_held.set(), may_go.wait()))
        is_held.wait()
        late = engine.submit(pixel, deadline_ms=1000)
        time.sleep(1.1)
        may_go.set()
        assert isinstance(late.exception(), foveal.DeadlineError)


def test_what_is_left_at_exit_is_answered_and_a_forked_child_is_refused():
    script = f"""
import os, sys, warnings, foveal
engine = foveal.Engine({str(RECIPE)!r})
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    try:
        engine.submit("any.jpg")
    except ValueError as error:
        print(error)
    sys.exit()
os.wait()
for _ in range(3):
    engine.submit({str(PARTS[0])!r}, callback=lambda done: print(done.result().width))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True
    )
    assert "does not survive a fork" in done.stdout
    assert done.stdout.splitlines()[1:] == ["960"] * 3
