"""The backends litert and tflite on the CPU, each on a real runtime."""

import shutil
import subprocess

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harness import BIN, DATA, ROOT, foveal, needs_data, noise, results, save_noise
from tflite_models import Model, chain, interpret, load

MODELS, REFERENCE = DATA / "models" / "tflite", DATA / "models" / "reference"
OLD_LITERT = BIN.parent / "lib" / "libold_litert.so"
RAW = ["--preset", "tflite", "--set", "decode.type=raw"]

on_both = pytest.mark.parametrize("backend", ["litert", "tflite"])


@pytest.fixture
def image(tmp_path):
    return save_noise(tmp_path / "in" / "frame.png", 8, 8)


def saved_outputs(line):
    return {output["name"]: np.load(output["file"]) for output in line["outputs"]}


def centred(pixels):
    return pixels[None] / np.float32(127.5) - 1


@on_both
def test_a_float_model_runs_and_the_runtime_prints_nothing(tmp_path, image, backend):
    model = chain("ABS", "SIN", "LOGISTIC").save(tmp_path / "m.tflite")
    done = foveal("run", model, image, *RAW, "--backend", backend, "-o", tmp_path, "--json")
    [line] = done.lines
    assert (line["backend"], line["device"]) == (backend, "cpu")
    assert all(said.startswith("foveal: ") for said in done.err.splitlines())
    expected = interpret(model, centred(noise(8, 8)))["step2"]
    assert_allclose(saved_outputs(line)["step2"], expected, atol=1e-6)


@on_both
def test_values_are_quantised_on_the_way_in_and_back_on_the_way_out(tmp_path, backend):
    model = Model()
    ends = [model.tensor(name, [1, 1, 1, 3], "int8", (1 / 255, -128)) for name in ("in", "out")]
    model.operator("RESHAPE", [ends[0], model.tensor("to", [4], "int32", value=[1, 1, 1, 3])], 1)
    path = model.save(tmp_path / "m.tflite", [ends[1]])
    Image.new("RGB", (1, 1), (0, 114, 255)).save(tmp_path / "dot.png")
    keys = {"preprocess.divisor": 255, "decode.type": "classify", "decode.activation": "none"}
    keys["preprocess.layout"] = "nhwc"
    [line] = results(path, tmp_path / "dot.png", "--backend", backend, keys=keys)
    assert [c["class"] for c in line["classes"]] == [2, 1, 0]
    assert [c["score"] for c in line["classes"]] == pytest.approx([1, 114 / 255, 0], abs=1e-4)


@on_both
@pytest.mark.parametrize("streams", [1, 2])
def test_a_dynamic_model_takes_each_frame_at_its_own_size(tmp_path, backend, streams):
    model = chain("ABS", "SIN", shape=[-1, -1, -1, 3]).save(tmp_path / "m.tflite")
    sizes = [(8, 8), (40, 24), (5, 3), (40, 24)]
    images = [save_noise(tmp_path / "in" / f"{i}.png", *size, i) for i, size in enumerate(sizes)]
    keys = {"preprocess.fit": "none", "run.threads": 2, "run.streams": streams}
    lines = results(model, *images, *RAW, "--backend", backend, "-o", tmp_path, keys=keys)
    for seed, (line, size) in enumerate(zip(lines, sizes, strict=True)):
        expected = np.sin(abs(centred(noise(*size, seed=seed))))
        assert_allclose(saved_outputs(line)["step1"], expected, atol=1e-6)


def test_an_output_whose_size_depends_on_values(tmp_path):
    model = chain("RELU", shape=[1, 64, 64, 3])
    found = model.operator("WHERE", [1], model.tensor("found", [-1, 4], "int64"))
    model.operator("NEG", [found], model.tensor("negated", [-1, 4], "int64"))
    path = model.save(tmp_path / "m.tflite")
    images = [save_noise(tmp_path / "in" / f"{seed}.png", seed=seed) for seed in range(3)]
    flags = [*RAW, "--threads", "1", "-o", tmp_path]
    for seed, line in enumerate(results(path, *images, *flags)):
        expected = -np.argwhere(centred(noise(64, 64, seed=seed)) > 0)
        assert_array_equal(saved_outputs(line)["negated"], expected)
    refused = foveal("run", path, images[0], *flags, "--backend", "litert")
    refused.assert_refused(3, "after its WHERE", "use the backend tflite")


@on_both
def test_a_model_that_cannot_run_is_named_for_what_it_is(tmp_path, image, backend):
    def run(model):
        return foveal("run", model, image, *RAW, "--backend", backend)

    run(chain("ABS", "MyOwnOp").save(tmp_path / "m")).assert_refused(3, "MyOwnOp")
    run(chain("ABS", 999).save(tmp_path / "m")).assert_refused(3, "newer")
    too_new = chain("ABS")
    too_new.model.operatorCodes[0].version = 99
    run(too_new.save(tmp_path / "m")).assert_refused(3, "'ABS' version '99'")
    (tmp_path / "cut").write_bytes((tmp_path / "m").read_bytes()[:200])
    run(tmp_path / "cut").assert_refused(3, "cut off")


@on_both
@pytest.mark.parametrize(
    ("keys", "status", "word"),
    [
        ({"run.options.speed": "high"}, 2, "speed"),
        ({"run.custom_ops": "libops.so"}, 2, "run.custom_ops"),
        ({"run.device": "cuda"}, 4, "device"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, image, backend, keys, status, word):
    model = chain("ABS").save(tmp_path / "m.tflite")
    foveal("run", model, image, *RAW, "--backend", backend, keys=keys).assert_refused(status, word)


def test_a_missing_or_old_runtime_is_named(tmp_path, image):
    def run(*flags, **env):
        return foveal("run", chain("ABS").save(tmp_path / "m"), image, *RAW, *flags, env=env)

    run(FOVEAL_LITERT="libabsent.so").assert_refused(4, "libabsent.so", "foveal[litert]")
    run(FOVEAL_LITERT=OLD_LITERT).assert_refused(4, "older than 2.1.6")
    run("--backend=tflite", FOVEAL_TFLITE=OLD_LITERT).assert_refused(4, "TfLiteVersion")


def test_litert_is_the_default_unless_the_box_has_only_the_classic_runtime(tmp_path, image):
    model = chain("ABS").save(tmp_path / "m.tflite")
    assert results(model, image, *RAW)[0]["backend"] == "litert"
    board = tmp_path / "board"
    (board / "lib" / "foveal").mkdir(parents=True)
    (board / "lib" / "foveal" / "litert_lm").symlink_to(BIN.parent / "lib" / "foveal" / "litert_lm")
    (board / "bin").mkdir()
    command = [shutil.copy(BIN / "foveal", board / "bin"), "run", model, image, *RAW, "--json"]
    assert b'"backend":"tflite"' in subprocess.check_output(command)


@on_both
def test_xnnpack_is_placed_on_the_cpu(tmp_path, backend):
    model = chain("ABS", "ZEROS_LIKE", "LOGISTIC").save(tmp_path / "m.tflite")
    nodes, _ = load(model, backend=backend)
    assert nodes == ["0 ABS xnnpack cpu", f"1 ZEROS_LIKE {backend} cpu", "2 LOGISTIC xnnpack cpu"]
    nodes, _ = load(model, backend=backend, optimization="none")
    assert [node.split()[2] for node in nodes] == [backend] * 3


@on_both
@pytest.mark.parametrize(("threads", "streams", "each"), [(1, 1, 1), (3, 1, 3), (5, 2, 2)])
def test_a_stream_gets_its_share_of_the_threads(tmp_path, backend, threads, streams, each):
    model = chain("ABS").save(tmp_path / "m.tflite")
    assert load(model, backend=backend, threads=threads, streams=streams)[1] == each


@needs_data
@pytest.mark.parametrize("model", sorted(MODELS.glob("*.tflite")), ids=lambda path: path.stem)
def test_outputs_equal_the_python_packages(tmp_path, model):
    image, tensor = REFERENCE / "cats_and_dogs.jpg", tmp_path / "tensor.npy"
    flags = ["--preset", "yolox" if "yolox" in model.name else "tflite"]
    assert foveal("preprocess", image, "--recipe", model, *flags, "-o", tensor).status == 0
    [line] = results(model, image, *flags, "-o", tmp_path, keys={"decode.type": "raw"})
    expected = interpret(model, np.load(tensor))
    assert list(saved_outputs(line)) == list(expected)
    for name, values in saved_outputs(line).items():
        assert_array_equal(values, expected[name])


@needs_data
@on_both
@pytest.mark.parametrize("name", ["quant", "1_metadata_1"])
def test_mobilenet_with_its_own_labels(backend, name):
    model = MODELS / f"mobilenet_v1_0.25_224_{name}.tflite"
    [line] = results(model, REFERENCE / "burger.jpg", "--preset", "tflite", "--backend", backend)
    assert (line["classes"][0]["class"], line["classes"][0]["label"]) == (934, "cheeseburger")
    assert name != "quant" or line["classes"][0]["score"] == pytest.approx(0.96, abs=0.02)


def run_shipped_recipe(name, folder, image, *args):
    for file in [ROOT / "examples" / "recipes" / name, *MODELS.iterdir()]:
        (folder / file.name).symlink_to(file)
    return results(folder / name, REFERENCE / image, *args)[0]


@needs_data
@on_both
def test_ssd(tmp_path, backend):
    line = run_shipped_recipe("ssd.toml", tmp_path, "cats_and_dogs.jpg", "--backend", backend)
    published = [
        ("cat", 0.64, 54, 396, 393, 196),
        ("cat", 0.61, 602, 157, 394, 447),
        ("cat", 0.56, 260, 394, 180, 209),
        ("dog", 0.50, 389, 197, 278, 409),
    ]
    # They come from another resize, and are not clipped. A cell of the input is 4 pixels wide.
    for found, (label, score, x, y, w, h) in zip(line["detections"], published, strict=True):
        assert (found["label"], found["score"]) == (label, pytest.approx(score, abs=0.02))
        assert found["box"] == pytest.approx([x, y, x + w, min(y + h, 600)], abs=6)


@needs_data
@on_both
def test_deeplab(tmp_path, backend):
    flags = ["--backend", backend, "--draw", tmp_path / "out"]
    image = "segmentation_input_rotation0.jpg"
    line = run_shipped_recipe("deeplab-tflite.toml", tmp_path, image, *flags)
    golden = cv2.imread(REFERENCE / "segmentation_golden_rotation0.png", cv2.IMREAD_GRAYSCALE)
    assert np.mean(np.array(Image.open(line["mask"])) * 10 != golden) <= 0.01
    assert {s["label"] for s in line["segments"]} == {"background", "horse", "person"}


@needs_data
@on_both
def test_yolox_finds_what_it_finds_through_onnx_runtime(backend):
    names = ["cat_1080p.jpg", "pets.jpg", "astronaut.png", "coffee.png"]
    arguments = [*(DATA / "photos" / name for name in names), "--preset", "yolox"]
    ours = results(MODELS / "yolox_nano_float16_quantize.tflite", *arguments, "--backend", backend)
    for line, other in zip(ours, results(DATA / "models/onnx/yolox_nano.onnx", *arguments)):
        assert other["detections"]
        for found, expected in zip(line["detections"], other["detections"], strict=True):
            assert found["class"] == expected["class"]
            # The TFLite file's weights are rounded to f16.
            assert found["score"] == pytest.approx(expected["score"], abs=0.01)
            assert found["box"] == pytest.approx(expected["box"], abs=2)
