"""These tests hold figures to each other and to a stand-in's sleeps, never to this box's speed."""

import json
from itertools import pairwise

import numpy as np
import onnx
import pytest

import npus
from harness import DATA, EXAMPLE, foveal, needs_data, noise, save_noise

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
STAGES = ["read", "preprocess", "copy", "infer", "decode"]


def profile(*args, status=0, **options):
    done = foveal("profile", *args, "--json", **options)
    assert done.status == status, done.err
    return done.lines[0]


def on_board(board, *args, **settings):
    image = save_noise(board.model.parent / "frame.png")
    env = board.env | {f"STAND_IN_{name}": str(value) for name, value in settings.items()}
    done = foveal("profile", board.model, image, "--json", *args, keys=npus.RAW, env=env)
    assert done.status == (0 if done.lines[0]["pass"] else 1), done.err
    return done.lines[0]


@pytest.mark.parametrize("streams", [1, 2])
def test_the_figures_are_those_of_the_trace(tmp_path, streams):
    keys = {"run.threads": 2, "run.streams": streams}
    report = profile(RECIPE, IMAGES, "--frames", "20", "--trace", tmp_path / "t.json", keys=keys)
    assert (report["frames"], report["streams"], list(report["stages"])) == (20, streams, STAGES)
    assert min(report["load_ms"], report["first_run_ms"]) > 0
    assert 10e6 < report["peak_bytes"] < 1e9

    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    for stage in ["read", "preprocess", "infer", "decode"]:
        ms = [span["dur"] / 1e3 for span in spans if span["name"] == stage]
        wanted = [*np.percentile(ms, [50, 90, 99], method="inverted_cdf"), max(ms), np.mean(ms)]
        given = [report["stages"][stage][figure] for figure in ["p50", "p90", "p99", "max", "mean"]]
        assert len(ms) == 20
        assert given == pytest.approx(wanted, abs=0.002)
    for track in {span["tid"] for span in spans}:
        own = [span for span in spans if span["tid"] == track]
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(own))

    busy = np.zeros(round(report["wall_ms"] * 1e3), bool)
    for span in (span for span in spans if span["name"] == "infer"):
        busy[span["ts"] : span["ts"] + span["dur"]] = True
    assert report["model_idle"] == pytest.approx(1 - busy.mean(), abs=0.005)
    total = sum(span["dur"] for span in spans) / 1e3
    assert report["accounted"] == pytest.approx(total / report["wall_ms"] / streams, abs=0.005)
    begins = [event for event in events if event["ph"] == "b"]
    assert [begin["args"]["source"] for begin in begins[5:7]] == [
        str(IMAGES / "part-6.jpg"),
        str(IMAGES / "part-1.jpg"),
    ]


def test_fast_in_a_loop_and_slow_when_triggered(tmp_path):
    board, sleeps = npus.rknn(tmp_path), {"BUSY_MS": 10, "WAKING_MS": 80}
    paced = on_board(board, "--rate", "2", "--budget", "50", "--frames", "3", **sleeps)
    assert not paced["pass"]
    assert paced["latency"]["p99"] >= 80
    assert paced["late"] >= 2
    assert paced["wall_ms"] >= 1000
    # A busy machine may hold up any one run.
    loops = (on_board(board, "--budget", "50", "--frames", "5", **sleeps) for _ in range(10))
    tight = next(report for report in loops if report["pass"])
    assert (tight["late"], tight["bottleneck"]) == (0, "infer")
    assert tight["first_run_ms"] >= 80
    assert "after a pause" in paced["advice"][0]


def test_lateness_counts_from_when_a_frame_was_due(tmp_path):
    sleeps = {"BUSY_MS": 20, "WAKING_MS": 20}
    report = on_board(npus.rknn(tmp_path), "--rate", "200", "--frames", "20", **sleeps)
    # The last is due after 95 ms, and done after 400.
    assert report["latency"]["max"] >= 305
    assert (report["late"], report["bottleneck"], report["pass"]) == (20, "wait", False)
    assert "queue up" in report["advice"][0]


def test_copies_to_a_device_are_a_stage(tmp_path):
    assert on_board(npus.ascend(tmp_path), "--frames", "3")["stages"]["copy"]["mean"] > 0
    assert profile(RECIPE, IMAGES, "--frames", "1")["stages"]["copy"]["max"] == 0


def test_operators_are_those_of_the_file_when_nothing_is_fused(tmp_path):
    keys, env = {"run.optimization": "none"}, {"TMPDIR": str(tmp_path)}
    report = profile(RECIPE, IMAGES, "--frames", "1", keys=keys, env=env)
    types = [node.op_type for node in onnx.load(EXAMPLE / "model.onnx").graph.node]
    assert {one["type"]: one["count"] for one in report["types"]} == {
        kind: types.count(kind) for kind in set(types) - {"Constant"}
    }
    assert sum(one["share"] for one in report["operators"]) == pytest.approx(1, abs=0.01)
    assert not list(tmp_path.iterdir())


@needs_data
@pytest.mark.parametrize("backend", ["litert", "tflite"])
def test_operators_of_tflite(backend):
    model = DATA / "models" / "tflite" / "mobilenet_v1_0.25_224_1_metadata_1.tflite"
    flags = [model, IMAGES, "--preset", "tflite", "--backend", backend, "--frames", "1"]
    plain = profile(*flags, keys={"run.optimization": "none"})
    counts = {one["type"]: one["count"] for one in plain["types"]}
    assert (counts["CONV_2D"], counts["DEPTHWISE_CONV_2D"]) == (15, 13)
    # XNNPACK's operators count, and not the delegate that holds them too.
    types = profile(*flags)["types"]
    assert sum(one["count"] for one in types) >= 28
    assert not [one for one in types if "Delegate" in one["type"]]


def test_operators_of_an_npu(tmp_path):
    assert on_board(npus.rknn(tmp_path), "--frames", "1")["operators"][0]["ms"] > 0
    assert on_board(npus.hailo(tmp_path), "--frames", "1")["types"] == []


def test_raw_frames():
    frames = noise(64, 48 * 3 // 2 * 2, 1).tobytes()
    report = profile(RECIPE, "-", "--raw", "nv12:64x48", "--frames", "5", stdin=frames)
    assert report["frames"] == 5


def test_the_page_names_the_bottleneck_and_judges_the_budget():
    done = foveal("profile", RECIPE, IMAGES, "--frames", "2", "--budget", "0.001")
    assert done.status == 1
    for words in [*STAGES, "first frame", "Conv", "Bottleneck: ", "try", "FAIL", "2 of 2 frames"]:
        assert words in done.out


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--rate", "-1"], 2, "rate"),
        (["--budget", "0"], 2, "budget"),
        (["--budget", "nan"], 2, "budget"),
        (["--seconds", "inf"], 2, "seconds"),
        (["--frames", "-3"], 2, "frames"),
        (["--trace", "part.jpg"], 2, ".json"),
        (["--trace", RECIPE / "t.json"], 3, "cannot be written"),
        (["absent.png"], 3, "absent.png"),
        (["-"], 2, "standard input"),
    ],
)
def test_bad_input(flags, status, words):
    foveal("profile", RECIPE, IMAGES, *flags).assert_refused(status, words)
