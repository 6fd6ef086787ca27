"""`foveal convert` with stand-ins for the compilers; test_real_compilers.py has the real ones."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

import foveal
import npus
import tflite_models
from harness import EXAMPLE, Done, results, save_model, save_noise, tensor_info
from harness import foveal as command
from outliers import chain_with_an_outlier
from yolo_heads import assert_same_objects, chain, detector, save_patches

RECIPE = EXAMPLE / "recipe.toml"
IMAGES = EXAMPLE / "images"
RAW = {"preprocess": {"fit": "stretch", "divisor": 255}, "decode": {"type": "raw"}}


def convert_command(*args):
    words = [sys.executable, "-m", "foveal", "convert", *args]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    return Done(done.returncode, done.stdout, done.stderr)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def no_compilers(tmp_path, monkeypatch):
    for name in ("FOVEAL_RKNN_TOOLKIT", "FOVEAL_VELA", "FOVEAL_ATC", "ASCEND_HOME_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Puts the stand-in toolkit where it is looked for. This folder gets what that was given."""
    home = tmp_path / "data" / "foveal" / "rknn"
    npus.install_rknn_stand_in(home, monkeypatch)
    return home


def test_the_example_converts_and_its_recipe_falls_back(tmp_path, record):
    output = tmp_path / "new folder" / "parts.rknn"
    flags = ["--target", "RK3588", "--calibrate", IMAGES, "--limit", "2", "-o", output, "--json"]
    done = convert_command(RECIPE, *flags, "--option", "optimization_level=2")
    assert done.status == 0, done.err
    [report] = done.lines
    assert report["pass"] and report["comparison"]["cosine"] > 0.999999
    assert report["placement"]["on_cpu"] == [{"type": "Exp", "name": "/Exp", "reason": ""}]
    assert 0.9 < report["placement"]["share"] < 1
    assert sorted(output.parent.iterdir()) == [output, output.with_suffix(".toml")]
    assert foveal.inspect(output)["compiled_for"] == "rk3588"
    assert 'coordinates = "pixels"' in output.with_suffix(".toml").read_text().split("[[")[0]
    assert json.loads((record / "config.json").read_text())["optimization_level"] == 2

    pixels = foveal.Preprocessor(preset="ultralytics", size=320, divisor=1, dtype="u8")
    expected = np.concatenate([pixels(image) for image in sorted(IMAGES.iterdir())[::4]])
    np.testing.assert_array_equal(np.load(record / "samples.npy"), expected)
    in_f16 = (record / "hybrid.yaml").read_text().split("quantize_parameters")[0]
    assert "output0-rs" in in_f16 and "/stem/" not in in_f16

    lines = results(report["recipe"], IMAGES)
    assert {line["fallback"] for line in lines} == {1}
    assert_same_objects(lines, results(RECIPE, IMAGES))


def test_a_yolov8_is_cut_and_keeps_what_its_metadata_said(tmp_path, record):
    notes = {"author": "Ultralytics", "task": "detect", "names": "{0: 'a', 1: 'b \"', 2: 'é'}"}
    model = detector(tmp_path / "v8.onnx", metadata=notes)
    images = save_patches(tmp_path / "images")
    keys = {"decode": {"layout": "v8"}, "preprocess": {"layout": "nchw"}, "device": "cpu"}
    done = foveal.convert(model, tmp_path / "v8.rknn", target="rk3576", calibrate=images, **keys)
    assert done.split_at == [f"{kind}{s}" for s in (8, 16, 32) for kind in ("box", "class")]
    assert done.agrees and not done.kept
    assert sum(image["matched"] for image in done.comparison["images"]) > 0

    # The cut model has no metadata, as the compiled one has none.
    cut = onnx.load(record / "model.onnx")
    assert "Softmax" not in {node.op_type for node in cut.graph.node}
    del cut.metadata_props[:]
    onnx.save(cut, tmp_path / "cut.onnx")
    lines = results(done.recipe, images, keys={"model.path": str(tmp_path / "cut.onnx")})
    assert_same_objects(lines, results(model, images))
    assert {one["label"] for line in lines for one in line["detections"]} == {"a", 'b "', "é"}


def test_layers_that_int8_harms_are_held_back_unasked(tmp_path, record):
    for seed in range(3):
        save_noise(tmp_path / "images" / f"{seed}.png", seed=seed)
    model = chain_with_an_outlier(tmp_path, "Abs")
    asked = {"target": "rk3588", "calibrate": tmp_path / "images", **RAW}
    done = foveal.convert(model, tmp_path / "m.rknn", **asked)
    assert done.kept == dict.fromkeys(["second", "active", "depthwise"], "f16")
    assert (done.calibrated_on, len(done.comparison["images"])) == (2, 1)
    assert not foveal.convert(model, tmp_path / "m.rknn", max_loss=1, **asked).kept


def test_a_missing_onnxruntime_is_named(tmp_path, record, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(foveal.BackendError, match="`pip install onnxruntime`"):
        foveal.convert(RECIPE, tmp_path / "parts.rknn", target="rk3588", to="f16")


def test_a_head_that_decodes_otherwise_is_not_cut(tmp_path, record):
    model = detector(tmp_path / "other.onnx", centre=0.0)
    asked = {"target": "rk3588", "to": "f16", "head": "split", "preset": "ultralytics"}
    with pytest.raises(foveal.ModelError, match="has none"):
        foveal.convert(model, tmp_path / "other.rknn", **asked)


def test_normalisation_is_compiled_in_once_for_a_dynamic_nhwc_model(tmp_path, record):
    ends = [[tensor_info(name, np.float32, ["n", "h", "w", 3])] for name in ("image", "seen")]
    model = save_model(tmp_path / "m.onnx", [helper.make_node("Neg", ["image"], ["seen"])], *ends)
    size = [npus.WIDTH, npus.HEIGHT]
    keys = {"size": size, "channels": "bgr", "divisor": 250, "mean": [0.1, 0.2, 0.4], "std": 0.5}
    image = tmp_path / "frame.png"
    Image.fromarray(npus.PIXELS).save(image)
    asked = {"target": "rk3588", "to": "f16", "compare_on": image, "dump": tmp_path / "dump"}
    done = foveal.convert(model, tmp_path / "m.rknn", preprocess=keys, type="raw", **asked)
    assert (done.mean, done.std) == ([25, 50, 100], [125] * 3)
    assert done.comparison["b"]["precision"] == "f16" and done.comparison["max_abs"] < 1e-6
    assert foveal.compare(foveal.Recipe(model, preprocess=keys), tmp_path / "dump")["pass"]

    # On a board, the runtime gets the bytes.
    board = npus.rknn(tmp_path)
    dumped = command("dump", done.recipe, image, "-o", tmp_path / "board", env=board.env)
    assert dumped.status == 0 and "fallback" not in dumped.err, dumped.err
    [given] = (tmp_path / "board").glob("*/input.npy")
    np.testing.assert_array_equal(np.load(given)[0], npus.PIXELS[..., ::-1])


@pytest.mark.filterwarnings("ignore:the tensors are of each")
def test_a_tiled_recipe_is_calibrated_on_tiles(tmp_path, record):
    model = detector(tmp_path / "v8.onnx")
    image = save_noise(tmp_path / "wide.png", 160, 64)
    keys = {"preset": "ultralytics", "tile": {"overlap": 32}, "score": 0.01}
    foveal.convert(model, tmp_path / "v8.rknn", target="rk3588", calibrate=image, **keys)
    planes = np.array(Image.open(image)).transpose(2, 0, 1)
    tiles = [planes[..., :96], planes[..., 64:]]
    np.testing.assert_array_equal(np.load(record / "samples.npy"), tiles)


def test_a_first_stage_is_converted_and_each_fallback_keeps_its_meaning(tmp_path, record):
    parts = tmp_path / "parts.toml"
    foveal.split(RECIPE, output=parts)
    assert 'layout = "v8"' in parts.read_text()
    whole = f'[[fallback]]\nmodel.path = "{EXAMPLE}/model.onnx"\n'
    parts.write_text(f"{parts.read_text()}\n[[fallback]]\ndecode.score = 0.5\n{whole}")
    done = foveal.convert(parts, tmp_path / "npu.rknn", target="rk3588", calibrate=IMAGES)
    assert done.agrees and done.comparison["b"]["device"] == "npu+cpu"
    first, second, third = done.recipe.read_text().split("[[fallback]]")[1:]
    assert first.strip() == 'stage.1.model.path = "parts.1.onnx"'
    assert first.strip() in second and "0.5" in second and "stage" not in third
    assert_same_objects(results(done.recipe, IMAGES), results(RECIPE, IMAGES))


def test_other_answers_fail_and_the_files_stay(tmp_path, record, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "wrong")
    output = tmp_path / "parts.rknn"
    flags = ["--target", "rk3588", "--to", "f16", "--compare-on", IMAGES, "-o", output]
    done = convert_command(RECIPE, *flags)
    done.assert_refused(1, "the files are written")
    assert "simulator fail" in done.out and "cpu       Exp 1" in done.out and output.exists()


@pytest.mark.parametrize(("kind", "result"), [("Acosh", np.float32), ("NonZero", np.int64)])
def test_a_rejected_operator_is_named_with_its_cut(tmp_path, record, kind, result):
    model = chain(tmp_path / "odd.onnx", "Exp", kind, result=result)
    with pytest.raises(foveal.ModelError, match=f"(?s){kind} '{kind.lower()}'.*--at t1$"):
        foveal.convert(model, tmp_path / "out" / "odd.rknn", target="rk3588", to="f16", **RAW)
    assert not (tmp_path / "out").exists()


def test_a_broken_optimisation_is_left_out_and_a_crash_leaves_the_earlier_files(
    tmp_path, record, monkeypatch
):
    model, output = chain(tmp_path / "m.onnx"), tmp_path / "out" / "m.rknn"
    monkeypatch.setenv("STAND_IN_FAULT", "rule")
    with pytest.warns(foveal.FovealWarning, match="without it|the simulator was not run") as said:
        assert foveal.convert(model, output, target="rk3588", to="f16", **RAW).agrees is None
    assert len(said) == 2
    before = {file: file.read_bytes() for file in output.parent.iterdir()}
    monkeypatch.setenv("STAND_IN_FAULT", "crash")
    with pytest.raises(foveal.BackendError, match="signal 9"):
        foveal.convert(model, output, target="rk3568", to="f16", log=tmp_path / "c.log", **RAW)
    assert {file: file.read_bytes() for file in output.parent.iterdir()} == before
    assert "Network Layer" in (tmp_path / "c.log").read_text()


def test_a_missing_toolkit_gives_the_command_that_installs_it(tmp_path):
    output = tmp_path / "m.rknn"
    asked = {"target": "rk3588", "to": "f16"}
    made = f"python3 -m venv {tmp_path}/data/foveal/rknn && .*pip install rknn-toolkit2"
    with pytest.raises(foveal.BackendError, match=made):
        foveal.convert(RECIPE, output, **asked)
    with pytest.raises(foveal.BackendError, match=f"(?s)No module named 'rknn'.*{made}"):
        foveal.convert(RECIPE, output, toolkit=sys.executable, **asked)
    with pytest.raises(foveal.BackendError, match="--toolkit names"):
        foveal.convert(RECIPE, output, toolkit=tmp_path, **asked)
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_be_done_is_refused_before_anything_is_written(tmp_path, record):
    recipe = Path(shutil.copytree(EXAMPLE, tmp_path / "line")) / "recipe.toml"
    (recipe.parent / "makers.rknn").write_text("kept")
    before = sorted(recipe.parent.iterdir())
    (tmp_path / "cut.jpg").write_bytes((IMAGES / "part-1.jpg").read_bytes()[:3000])
    for name, asked, error, words in [
        ("recipe.rknn", {}, foveal.ArgumentError, "is not the recipe of"),
        ("makers.rknn", {}, foveal.ArgumentError, "no recipe beside it"),
        ("m.rknn", {"compare_on": tmp_path / "cut.jpg"}, foveal.ImageError, "cut.jpg"),
        ("m.onnx", {}, foveal.ArgumentError, "ends in .rknn"),
        ("m.rknn", {"target": "rk9"}, foveal.ArgumentError, "rk3588"),
        ("m.rknn", {"calibrate": ()}, foveal.ArgumentError, "needs --calibrate"),
        ("m.rknn", {"calibrate": tmp_path / "none"}, FileNotFoundError, "none"),
        ("m.rknn", {"calibrate": tmp_path / "cut.jpg"}, foveal.ImageError, "cut.jpg"),
        ("m.rknn", {"keep": "nothing"}, foveal.ArgumentError, "matches no operator"),
        ("m.rknn", {"compiler_options": {"mean_values": 0}}, foveal.ArgumentError, "the recipe"),
        ("m.rknn", {"log": recipe}, foveal.ArgumentError, "ends in .log"),
        ("labels.txt/m.rknn", {}, foveal.FileError, "cannot write"),
        ("m.rknn", {"to": "int16"}, foveal.ArgumentError, "has int8 and f16"),
        ("m.tflite", {"target": "imx93", "to": "f16"}, foveal.ArgumentError, "int8 and int16"),
        ("m.tflite", {"target": "imx93", "calibrate": ()}, foveal.ArgumentError, "--calibrate"),
        ("m.tflite", {"target": "imx93", "calibration": "kl"}, foveal.ArgumentError, "Rockchip"),
        ("m.om", {"target": "Ascend310P3", "to": "f16"}, foveal.ArgumentError, "--to is for"),
    ]:
        with pytest.raises(error, match=words):
            usual = {"target": "rk3588", "calibrate": IMAGES}
            foveal.convert(recipe, recipe.parent / name, **usual | asked)
    assert sorted(recipe.parent.iterdir()) == before


def test_vela_s_refusals_are_given_with_its_counts(tmp_path):
    model = tflite_models.chain("RELU", "SIN").save(tmp_path / "m.tflite")
    asked = {"target": "imx93", "preset": "tflite", "type": "raw"}
    with pytest.raises(foveal.ArgumentError, match="the original itself"):
        foveal.convert(model, model, **asked)
    with pytest.raises(foveal.ModelError, match="must be ONNX"):
        foveal.convert(model, tmp_path / "m.rknn", **asked | {"target": "rk3588", "to": "f16"})
    with pytest.raises(foveal.ArgumentError, match="--keep-first is for an ONNX model"):
        foveal.convert(model, tmp_path / "u65.tflite", keep_first=1, **asked)
    with pytest.raises(foveal.BackendError, match="pip install ethos-u-vela"):
        foveal.convert(model, tmp_path / "u65.tflite", **asked)

    compiled = tflite_models.chain("ethos-u", "SIN").save(tmp_path / "compiled.tflite")
    stand_in = f"""[ "$1" = --version ] && echo 5.2.0 && exit
[ "$2" = --accelerator-config=ethos-u65-256 ] && mkdir "${{3#*=}}" || exit 1
cp {compiled} "${{3#*=}}/m_vela.tflite"
echo "Warning (supported operators) operator: SIN, ofm: 'step1'"
printf 'Reason: Unsupported opType\\nCPU operators = 1 (25.0%%)\\nNPU operators = 3 (75.0%%)\\n'"""
    script(tmp_path / "env" / "bin" / "vela", stand_in)
    done = foveal.convert(model, tmp_path / "u65.tflite", toolkit=tmp_path / "env", **asked)
    assert done.compiler == "Vela 5.2.0" and done.placement.share == 0.75
    assert "SIN 'step1': Unsupported opType" in str(done)
    assert done.model.read_bytes() == compiled.read_bytes()


def test_each_translated_tensor_gets_the_precision_of_its_onnx_node(tmp_path):
    model, output = chain(tmp_path / "m.onnx", "Exp", "Sin", "Cos"), tmp_path / "out" / "m.tflite"
    asked = {"target": "imx93", "toolkit": tmp_path / "env", "calibrate": IMAGES, **RAW}
    script(tmp_path / "env" / "bin" / "vela", "exit 1")
    with pytest.raises(foveal.BackendError, match=r"(?s)onnx2tf does not load.*pip install"):
        foveal.convert(model, output, **asked)

    def answer(translating, quantising):
        """As the worker does, and keeps what the last step was asked."""
        cases = (
            f"translating) echo '{json.dumps(translating)}';; *) echo '{json.dumps(quantising)}'"
        )
        script(tmp_path / "env/bin/python", f'cp "$4" {tmp_path}; case $3 in {cases};; esac > "$4"')

    tensors = ["image_ncx", "conv_output_nhwc", "sin_input_nhwc", "t2_nhwc", "t3", "t30"]
    answer({"tensors": tensors, "version": "0"}, {"error": "stopped here"})
    with pytest.raises(foveal.ModelError, match=r"AI Edge Quantizer cannot convert.*stopped here"):
        foveal.convert(model, output, keep_first=1, keep="Sin", **asked)
    orders = json.loads((tmp_path / "quantising.json").read_text())
    assert list(orders["precisions"].values()) == [
        "int16",
        "int16",
        "int8",
        "int16",
        "int8",
        "int8",
    ]
    assert (orders["std"], len(orders["samples"])) == ([255] * 3, 4)

    for said in ("unresolved custom op: ONNX_SIN.", "op=Sin node=sin reason_code=x message=no"):
        answer({"error": said}, {})
        with pytest.raises(foveal.ModelError, match=r"(?s)onnx2tf rejects.*Sin 'sin'.*--at t1$"):
            foveal.convert(model, output, **asked)

    foveal.bake(RECIPE, output=tmp_path / "baked.onnx", raw="rgb:960x720")
    with pytest.raises(foveal.ModelError, match="--normalize-only"):
        foveal.convert(
            tmp_path / "baked.toml",
            output,
            target="imx93",
            calibrate=IMAGES,
            toolkit=asked["toolkit"],
        )
    assert not output.parent.exists()


def test_without_atc_its_command_is_printed_and_makes_the_recipe_s_model(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(foveal.__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    model = chain(tmp_path / "a model.onnx", shape=["n", 3, "h", "w"])
    flags = ["--preset", "ultralytics", "--set", "decode.type=raw", "--option", "log=error"]
    flags += ["--option", "enable_single_stream=true", "--set", "preprocess.device=cpu"]
    done = convert_command(model, "--target", "ascend310p3", "-o", "v1.2.om", "--json", *flags)
    done.assert_refused(4, "set_env.sh")
    assert shlex.split(done.lines[0]["command"]) == [
        "atc",
        "--framework=5",
        "--model=a model.onnx",
        "--output=v1.2",
        "--soc_version=Ascend310P3",
        "--input_format=NCHW",
        "--input_shape=image:1,3,640,640",
        "--log=error",
        "--enable_single_stream=true",
    ]
    assert not done.lines[0]["converted"] and 'path = "v1.2.om"' in Path("v1.2.toml").read_text()
    for_npu, fallback = Path("v1.2.toml").read_text().split("[[fallback]]")
    assert ("device" in for_npu, 'preprocess.device = "cpu"' in fallback) == (False, True)

    Path("v1.2.om").write_text("of other weights")
    again = convert_command(model, "--target", "ascend310p3", "-o", "v1.2.om", *flags)
    again.assert_refused(2, "an earlier model")
    unnamed = convert_command(model, "--target", "ascend310p3", *flags)
    assert unnamed.status == 4 and "--output=a model-ascend310p3" in unnamed.out


def test_a_stand_in_for_atc_is_run_and_its_rejection_explained(tmp_path, monkeypatch):
    model, output = chain(tmp_path / "m.onnx", "Exp", "Sin"), tmp_path / "out" / "m.om"
    compiled = npus.ascend(tmp_path).model
    atc = tmp_path / "cann" / "bin" / "atc"
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path / "cann"))
    said = "E19010: No parser is registered for Op [sin, optype [ai.onnx::17::Sin]]."
    script(atc, f'echo half > "${{3#*=}}.om"; echo "{said}"; exit 255')
    with pytest.raises(foveal.ModelError, match=r"(?s)Sin 'sin': E19010.*--at t1$"):
        foveal.convert(model, output, target="Ascend310B4", **RAW)
    assert not output.parent.exists()

    script(atc, f'touch fusion_result.json; cp {compiled} "${{3#*=}}.om"')
    done = foveal.convert(model, output, target="Ascend310B4", **RAW)
    assert sorted(output.parent.iterdir()) == [output, done.recipe]
    assert output.read_bytes() == compiled.read_bytes()
