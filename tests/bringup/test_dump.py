"""`foveal dump`, against the runtimes' own Python interpreters."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper

import npus
import tflite_models
from harness import DATA, EXAMPLE, foveal, needs_data, save_model, save_noise, tensor_info

RECIPE = EXAMPLE / "recipe.toml"
PART = EXAMPLE / "images" / "part-1.jpg"
PLAIN = {"preprocess.divisor": 255}

pytestmark = pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")


def dump(folder, *args, keys=None):
    done = foveal("dump", *args, "-o", folder, "--json", keys=keys)
    assert done.status == 0, done.err
    assert done.lines == [json.loads((folder / "index.json").read_text())]
    return done.lines[0]


def tensors(folder, index, kind, image=0):
    listed = index["images"][image]["tensors"]
    return {one["name"]: np.load(folder / one["file"]) for one in listed if one["kind"] == kind}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def image(tmp_path):
    return save_noise(tmp_path / "noise.png", 8, 8)


@pytest.fixture
def small(tmp_path):
    """Its layer `log` holds NaN and Inf, and its input has any size."""
    nodes = [
        helper.make_node("Sub", ["image", "half"], ["a/[0]"], name="centre"),
        helper.make_node("Round", ["a/[0]"], ["round"]),
        helper.make_node("Log", ["round"], ["log"]),
        helper.make_node("Neg", ["half"], ["constant"]),
        helper.make_node("Mul", ["round", "constant"], ["out"]),
    ]
    ends = [[tensor_info(name, np.float32, [1, 3, "h", "w"])] for name in ("image", "out")]
    half = numpy_helper.from_array(np.float32(100), "half")
    return save_model(tmp_path / "small.onnx", nodes, *ends, [half])


SMALL = {"preprocess.fit": "none"}


def test_onnx_layers_equal_onnxruntimes_whatever_the_groups(tmp_path):
    index = dump(tmp_path, RECIPE, PART, "--type", "conv", "--memory", "4")
    model = onnx.load(EXAMPLE / "model.onnx")
    names = [node.output[0] for node in model.graph.node if node.op_type == "Conv"]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    expected = session.run(None, tensors(tmp_path, index, "input"))
    found = tensors(tmp_path, index, "output") | tensors(tmp_path, index, "layer")
    assert list(found) == [output.name for output in model.graph.output]
    for ours, theirs in zip(found.values(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)
    on_disk = sum(path.stat().st_size for path in tmp_path.rglob("*.*"))
    assert on_disk <= index["estimated_bytes"] <= 1.05 * on_disk


def assert_layers_equal_interpreters(folder, index, model, count, **tolerance):
    interpreter = Interpreter(str(model), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    (given,) = tensors(folder, index, "input").values()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], given)
    interpreter.invoke()
    indices = {one["name"]: one["index"] for one in interpreter.get_tensor_details()}
    layers = tensors(folder, index, "layer")
    assert len(layers) == count
    for name, ours in layers.items():
        at = int(name[1:]) if name.startswith("#") else indices[name]
        np.testing.assert_allclose(ours, interpreter.get_tensor(at), **tolerance)


@pytest.mark.parametrize("backend", ["litert", "tflite"])
def test_tflite_layers_with_a_signature_and_names_that_repeat(tmp_path, image, backend):
    model = tflite_models.chain("NEG", "TANH", "EXP", "SQRT", "LOGISTIC")
    model.graph.tensors[2].name = model.graph.tensors[3].name = "twice"
    model.graph.tensors[4].name = ""
    signature = schema.SignatureDefT()
    signature.signatureKey = "serve"
    signature.inputs, signature.outputs = [schema.TensorMapT()], [schema.TensorMapT()]
    signature.inputs[0].name, signature.outputs[0].name = "in", "out"
    signature.outputs[0].tensorIndex = 5
    model.model.signatureDefs = [signature]
    path = model.save(tmp_path / "chain.tflite")
    index = dump(tmp_path, path, image, "--layers", "*", "--backend", backend, keys=PLAIN)
    assert list(tensors(tmp_path, index, "layer")) == ["step0", "#2", "#3", "#4"]
    assert_layers_equal_interpreters(tmp_path, index, path, 4, atol=1e-5)


@needs_data
@pytest.mark.parametrize("backend", ["litert", "tflite"])
def test_the_layers_of_a_mobilenet_with_appended_labels(tmp_path, backend):
    model = DATA / "models/tflite/mobilenet_v1_0.25_224_1_metadata_1.tflite"
    flags = ["--preset", "tflite", "--layers", "*", "--backend", backend, "--memory", "2"]
    index = dump(tmp_path, model, DATA / "models/reference/burger.jpg", *flags)
    assert index["images"][0]["result"]["classes"][0]["label"] == "cheeseburger"
    assert_layers_equal_interpreters(tmp_path, index, model, 30, atol=2e-3)


def test_a_quantised_tensor_is_stored_as_it_is_with_its_real_range(tmp_path, image):
    model = tflite_models.Model()
    shape = [1, 8, 8, 3]
    given = model.tensor("image", shape)
    whole = model.operator("QUANTIZE", [given], model.tensor("q", shape, "int8", (0.01, -100)))
    model.operator("DEQUANTIZE", [whole], model.tensor("out", shape))
    index = dump(tmp_path, model.save(tmp_path / "q.tflite"), image, "--layers", "q", keys=PLAIN)
    _, layer, output = index["images"][0]["tensors"]
    assert (index["precision"], layer["dtype"], layer["zero_point"]) == ("int8", "i8", -100)
    assert np.load(tmp_path / layer["file"]).dtype == np.int8
    assert (layer["min"], layer["max"]) == pytest.approx((output["min"], output["max"]))


def test_the_index_counts_nan_and_inf_and_gives_the_finite_range(tmp_path, small, image):
    other = save_noise(tmp_path / "more" / "noise.png", 16, 12, seed=1)
    index = dump(tmp_path / "d", small, image, other, "--layers", "*", keys=SMALL)
    assert (index["format"], index["version"]) == ("foveal-dump", 1)
    for entry in index["images"]:
        names = [one["name"] for one in entry["tensors"]]
        assert names == ["image", "a/[0]", "round", "log", "out"]
        for one in entry["tensors"]:
            values = np.load(tmp_path / "d" / one["file"])
            finite = values[np.isfinite(values)]
            assert (one["nan"], one["inf"]) == (np.isnan(values).sum(), np.isinf(values).sum())
            assert (one["min"], one["max"]) == (finite.min(), finite.max())
            assert one["mean"] == pytest.approx(finite.mean(), abs=1e-3)
    log = index["images"][1]["tensors"][3]
    assert log["shape"] == [1, 3, 12, 16]
    assert min(log["nan"], log["inf"]) > 0


def test_layers_are_chosen_by_name_pattern_node_or_type(tmp_path, small, image):
    def listed(*flags):
        return [
            one["name"]
            for one in foveal("dump", small, "--list", "--json", *flags).lines[0]["layers"]
        ]

    assert listed() == ["a/[0]", "round", "log", "out"]
    assert listed("--layers", "a/[0]") == listed("--layers", "centre") == ["a/[0]"]
    assert listed("--type", "LOG", "--layers", "r*") == ["round", "log"]
    command = ["dump", small, image, "-o", tmp_path / "d"]
    foveal(*command, "--layers", "roun", keys=SMALL).assert_refused(2, "did you mean 'round'")
    foveal(*command, "--type", "Conv", keys=SMALL).assert_refused(2, "Conv", "Log, Mul")
    assert "fuses" not in foveal(*command, keys=SMALL).err
    done = foveal(*command, "--layers", "log", keys=SMALL)
    assert "fuses" in done.err
    assert " NaN, " in done.out


def test_a_dump_over_the_cap_or_the_free_space_is_refused_before_it_starts(tmp_path, image):
    # The file says that a layer takes 4 PB. The runtime finds its real shape.
    model = tflite_models.chain("NEG", "TANH")
    model.graph.tensors[1].shapeSignature = [1, 10**5, 10**5, 10**5]
    command = ["dump", model.save(tmp_path / "m.tflite"), image, "-o", tmp_path / "d"]
    foveal(*command, "--max-size", "0.001", keys=PLAIN).assert_refused(2, "cap", "--max-size")
    huge = foveal(*command, "--layers", "*", "--max-size", "1e12", keys=PLAIN)
    huge.assert_refused(3, "would take about", "has room for")
    assert not (tmp_path / "d").exists()


def test_a_dump_replaces_an_earlier_one_and_nothing_else(tmp_path, small, image):
    folder = tmp_path / "d"
    dump(folder, small, image, image, "--layers", "*", keys=SMALL)
    (folder / "0002-noise" / "notes.txt").write_text("mine")
    before = files_in(folder)
    foveal("dump", small, image, "-o", folder, "--max-size=1e-3", keys=SMALL).assert_refused(2)
    assert files_in(folder) == before
    dump(folder, small, image, keys=SMALL)
    own = ["0001-noise/input.npy", "0001-noise/output-0-out.npy"]
    assert files_in(folder) == [*own, "0002-noise/notes.txt", "index.json"]

    (folder / "index.json").write_text('{"mine": 1}')
    command = ["dump", small, image, "-o", folder]
    foveal(*command, keys=SMALL).assert_refused(3, "not the index of a dump")
    (folder / "index.json").unlink()
    (folder / own[0]).unlink()
    foveal(*command, keys=SMALL).assert_refused(3, "is there already")
    assert files_in(folder) == [own[1], "0002-noise/notes.txt"]


def test_a_bad_image_gets_its_own_error(tmp_path, small, image):
    (tmp_path / "cut.jpg").write_bytes(PART.read_bytes()[:2000])
    flags = ["-o", tmp_path / "d", "--layers", "round", "--json"]
    done = foveal("dump", small, tmp_path / "cut.jpg", image, *flags, keys=SMALL)
    done.assert_refused(3, "cut.jpg")
    bad, good = done.lines[0]["images"]
    assert (bad["error"]["code"], len(good["tensors"])) == ("bad-image", 3)


def test_another_backend_dumps_its_ends_and_says_so(tmp_path, image):
    board = npus.rknn(tmp_path)
    flags = ["-o", tmp_path / "d", "--layers", "*", "--json"]
    done = foveal("dump", board.model, image, *flags, keys=npus.RAW, env=board.env)
    done.assert_refused(0, "rknn cannot expose layers")
    assert {one["kind"] for one in done.lines[0]["images"][0]["tensors"]} == {"input", "output"}
