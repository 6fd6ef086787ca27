"""Where a test needs one setting to be faster, it is so several times over."""

import numpy as np
import pytest
import tomllib
from PIL import Image

from harness import DATA, EXAMPLE, constant_model, echo_model, foveal, needs_data, noise, results

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
RAW = {"preprocess.fit": "stretch", "decode.type": "raw", "run.threads": 2}


def tune(folder, *args, seconds, **options):
    done = foveal(
        "tune", *args, "-o", folder / "tuned.toml", "--json", f"--seconds={seconds}", **options
    )
    assert done.status == 0, done.err
    return done.lines[0]


def verdicts(report, key):
    return {t["keys"][key]: t["verdict"] for t in report["trials"] if key in t["keys"]}


def test_large_jpegs_are_reduced_and_a_fallback_is_left_as_it_was(tmp_path):
    Image.new("RGB", (3000, 2000), "teal").save(tmp_path / "large.jpg")
    constant_model(tmp_path, 32, scores=np.float32([[0.9, 0.1]]))
    (tmp_path / "given.toml").write_text(
        'preset = "tflite"\nmodel.path = "constant.onnx"\n[[fallback]]\ndecode.top_k = 1\n'
    )
    report = tune(
        tmp_path / "out",
        tmp_path / "given.toml",
        tmp_path / "large.jpg",
        "--for=latency",
        seconds=8,
    )
    assert report["keys"]["input.reduce"] > 1
    assert report["speedup"] > 1
    tuned = tomllib.loads((tmp_path / "out" / "tuned.toml").read_text())
    assert (tuned["model"]["path"], tuned["run"]["streams"]) == ("../constant.onnx", 1)
    assert tuned["input"]["reduce"] == report["keys"]["input.reduce"]
    assert tuned["fallback"][0]["input"]["reduce"] == 1
    assert results(tmp_path / "out" / "tuned.toml", tmp_path / "large.jpg")[0]["width"] == 3000


def test_a_candidate_with_other_answers_is_rejected(tmp_path):
    Image.fromarray(noise(256, 256)).save(tmp_path / "noise.jpg", quality=95)
    model = echo_model(tmp_path, ["n", 3, 32, 32])
    report = tune(tmp_path, model, tmp_path / "noise.jpg", keys=RAW, seconds=8)
    assert verdicts(report, "input.reduce") == dict.fromkeys([2, 4, 8], "rejected")
    assert "noise.jpg" in report["trials"][0]["reason"]
    assert "reduce" not in report["recipe"]
    assert set(verdicts(report, "run.batch")) == {2, 4, 8, 16}
    assert set(verdicts(report, "run.streams")) == {1}


def test_what_is_searched_for_latency(tmp_path):
    model = echo_model(tmp_path, ["n", 3, 32, 32])
    report = tune(tmp_path, model, IMAGES / "part-1.jpg", "--for=latency", keys=RAW, seconds=1e-6)
    assert {key for trial in report["trials"] for key in trial["keys"]} == {
        *["input.reduce", "run.provider", "run.threads", "run.streams", "run.spinning"],
        "preprocess.tile_rows",
    }
    assert {trial["verdict"] for trial in report["trials"]} == {"no-time"}
    assert (report["keys"], report["speedup"], report["tuned"]) == ({}, 1, report["given"])


@needs_data
def test_backends_and_delegates(tmp_path):
    model = DATA / "models" / "tflite" / "mobilenet_v1_0.25_224_quant.tflite"
    burger = DATA / "models" / "reference" / "burger.jpg"
    report = tune(tmp_path, model, burger, "--preset=tflite", "--threads=1", seconds=20)
    tried = {tuple(t["keys"].values()): t for t in report["trials"]}
    assert tried["tflite",]["speedup"] > 0
    assert tried["tflite", "edgetpu"]["verdict"] == "unavailable"
    assert results(tmp_path / "tuned.toml", burger)[0]["classes"][0]["label"] == "cheeseburger"


@pytest.mark.parametrize("rows", [1, 7, 10_000])
def test_tiles_change_no_pixel(tmp_path, rows):
    for name, keys in [("a.npy", {}), ("b.npy", {"preprocess.tile_rows": rows})]:
        flags = ["--preset=torchvision", "--threads=3", "-o", tmp_path / name]
        assert foveal("preprocess", IMAGES / "part-1.jpg", *flags, keys=keys).status == 0
    assert (tmp_path / "a.npy").read_bytes() == (tmp_path / "b.npy").read_bytes()


def test_the_page(tmp_path):
    done = foveal(
        "tune", RECIPE, IMAGES / "part-1.jpg", "-o", tmp_path / "t.toml", "--seconds=0.01"
    )
    for words in ["Trials for throughput", "no time", "nothing is faster", "t.toml"]:
        assert words in done.out


def test_images_with_nothing_in_them_bring_a_warning(tmp_path):
    flags = ["-o", tmp_path / "t.toml", "--seconds=0.01"]
    foveal("tune", RECIPE, IMAGES / "part-6.jpg", *flags).assert_refused(0, "prove little")
    assert "warning" not in foveal("tune", RECIPE, IMAGES / "part-1.jpg", *flags).err


def test_a_fallback_never_stands_in(tmp_path):
    (tmp_path / "gpu.toml").write_text(
        f'preset = "ultralytics"\nmodel.path = "{EXAMPLE}/model.onnx"\nrun.device = "cuda"\n'
        '[[fallback]]\nrun.device = "cpu"\n'
    )
    foveal("tune", tmp_path / "gpu.toml", IMAGES, "-o", tmp_path / "t.toml").assert_refused(
        4, "cuda"
    )
    assert not (tmp_path / "t.toml").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-o", RECIPE], "overwrite"),
        (["-o", "model.onnx"], ".toml"),
        (["-o", "t.toml", "--for", "speed"], "latency or throughput"),
        (["-o", "t.toml", "--seconds", "0"], "seconds"),
        (["-o", "t.toml", "--min-iou", "70"], "from 0 to 1"),
    ],
)
def test_bad_flags(flags, words):
    foveal("tune", RECIPE, IMAGES, *flags).assert_refused(2, words)
