"""Where a test needs one setting to be faster, it is so several times over."""

import json
import shutil
import sys

import numpy as np
import pytest
import tomllib
from onnx import helper, numpy_helper
from PIL import Image

from harness import (
    DATA,
    EXAMPLE,
    constant_model,
    echo_model,
    foveal,
    needs_data,
    noise,
    results,
    save_model,
    save_noise,
    tensor_info,
)

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
BY_THE_BOX = {"run.provider", "run.device", "run.precision"}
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
    first = report["trials"][0]
    assert "noise.jpg" in first["reason"] and first["loss"] > 0.1 and first["speedup"] > 0
    assert "reduce" not in report["recipe"]
    assert set(verdicts(report, "run.batch")) == {2, 4, 8, 16}
    assert set(verdicts(report, "run.streams")) == {1}


def test_what_is_searched_for_latency(tmp_path):
    model = echo_model(tmp_path, ["n", 3, 32, 32])
    report = tune(tmp_path, model, IMAGES / "part-1.jpg", "--for=latency", keys=RAW, seconds=1e-6)
    assert {key for trial in report["trials"] for key in trial["keys"]} - BY_THE_BOX == {
        *["input.reduce", "run.backend", "run.threads", "run.streams", "run.spinning"],
        "run.optimization",
        *["model.path", "preprocess.tile_rows"],
    }
    assert {trial["verdict"] for trial in report["trials"]} == {"no-time"}
    assert (report["keys"], report["speedup"], report["tuned"]) == ({}, 1, report["given"])


def test_the_extras_that_are_missing_are_named(tmp_path):
    for seed in range(12):
        save_noise(tmp_path / "images" / f"{seed}.png", seed=seed)
    absent = {"FOVEAL_OPENVINO": "/absent.so", "FOVEAL_PYTHON": "/absent"}
    arguments = constant_model(tmp_path, 32, scores=np.float32([[0.9, 0.1]])), tmp_path / "images"
    keys = {"preset": "tflite", "run.threads": 1}
    assert tune(tmp_path, *arguments, keys=keys, env=absent, seconds=5)["extras"] == [
        "openvino",
        "quantize",
    ]
    report = tune(tmp_path, *arguments, "--same-model", keys=keys, env=absent, seconds=5)
    assert report["extras"] == ["openvino"] and not verdicts(report, "model.path")


@pytest.mark.parametrize("reasons", [[], ["the answers differ on 3 of 4 images"]])
def test_an_int8_copy_is_kept_only_if_it_holds_on_the_images_held_out(tmp_path, reasons):
    """In place of `quantize`, a script gives a model with the same answers and no work to do."""
    scores = numpy_helper.from_array(np.float32([[0.9, 0.1]]), "given")
    heavy = [helper.make_node("Sin", [f"x{i}"], [f"x{i + 1}"]) for i in range(6)]
    heavy += [
        helper.make_node("ReduceMax", ["x6"], ["most"], keepdims=0),
        helper.make_node("Sub", ["most", "most"], ["zero"]),
        helper.make_node("Add", ["given", "zero"], ["scores"]),
    ]
    ends = (
        [tensor_info("x0", np.float32, [1, 3, 256, 256])],
        [tensor_info("scores", np.float32, [1, 2])],
    )
    save_model(tmp_path / "heavy.onnx", heavy, *ends, [scores])
    light = constant_model(tmp_path, 256, scores=np.float32([[0.9, 0.1]]))
    script = tmp_path / "python"
    said = json.dumps({"reasons": reasons})
    script.write_text(f"#!/bin/sh\ncp {light} \"${{5#--output=}}\"\necho '{said}'\n")
    script.chmod(0o755)
    for seed in range(12):
        save_noise(tmp_path / "images" / f"{seed}.png", seed=seed)
    (tmp_path / "given.toml").write_text(
        'preset = "tflite"\nmodel.path = "heavy.onnx"\ndecode.activation = "none"\n'
        "run.threads = 1\n[[fallback]]\ndecode.top_k = 1\n"
    )
    env = {"FOVEAL_PYTHON": script, "FOVEAL_OPENVINO": "/absent.so"}
    report = tune(
        tmp_path / "out", tmp_path / "given.toml", tmp_path / "images", env=env, seconds=8
    )
    assert list(verdicts(report, "model.path").values()) == ["rejected" if reasons else "faster"]
    tuned = tomllib.loads((tmp_path / "out" / "tuned.toml").read_text())
    copies = [path.name for path in (tmp_path / "out").glob("*.onnx")]
    assert copies == ([] if reasons else [tuned["model"]["path"]])
    assert (tuned["model"] | tuned["fallback"][0].get("model", {}))["path"] == "../heavy.onnx"
    assert (
        results(tmp_path / "out" / "tuned.toml", tmp_path / "images")[0]["classes"][0]["score"]
        == 0.9
    )


def test_quantize_itself_makes_the_copy(tmp_path):
    for number, image in enumerate(sorted(IMAGES.iterdir()) * 2):
        shutil.copy(image, tmp_path / f"{number}.jpg")
    env, flags = {"FOVEAL_PYTHON": sys.executable}, ["--threads=1", "--for=latency"]
    report = tune(tmp_path / "out", RECIPE, tmp_path, *flags, env=env, seconds=20)
    [trial] = [trial for trial in report["trials"] if "model.path" in trial["keys"]]
    assert 0 < trial["loss"] < 0.05 and trial["speedup"] > 0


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
