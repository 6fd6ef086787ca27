"""The Open Inference Protocol, with NVIDIA's own client."""

import base64
import json

import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from PIL import Image
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from harness import (
    EXAMPLE,
    constant_model,
    echo_model,
    noise,
    results,
    save_model,
    save_noise,
    tensor_info,
)
from servers import PARTS, RECIPE, Server, findings, image_input

FILES = [part.read_bytes() for part in PARTS]
DTYPES = ["bool", "uint8", "uint16", "int8", "int16", "int32", "int64", "float16", "float64"]
RAW = 'preprocess.fit = "stretch"\ndecode.type = "raw"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def server(folder):
    def recipe(name, model, keys):
        path = folder / f"{name}.toml"
        path.write_text(f'model.path = "{model.rename(folder / f"{name}.onnx")}"\n{keys}')
        return path

    scores = np.array([[0.1, 0.7, 0.2]], np.float32)
    extremes = {name: np.array([[0, 1, 1]], name) for name in DTYPES}
    extremes["int64"] = np.array([[-(2**63), 2**53 + 1, 2**63 - 1]])
    extremes["float16"] = np.array([[0.1, -65504, 6e-8]], np.float16)
    extremes["float64"] = np.array([[0.1, 1e300, np.nan]])
    mean = helper.make_node("ReduceMean", ["x"], ["mean"], axes=[2, 3], keepdims=0)
    half = save_model(
        folder / "model.onnx",
        [mean],
        [tensor_info("x", np.float16, ["n", 3, 2, 2])],
        [tensor_info("mean", np.float16, ["n", 3])],
    )
    classify, segment = (RAW.replace("raw", kind) for kind in ("classify", "segment"))
    recipes = [
        recipe("half", half, RAW),
        recipe("echo é", echo_model(folder, [1, 3, 2, 4]), RAW),
        recipe("bytes", echo_model(folder, [1, 3, 2, 4], np.uint8), RAW),
        recipe("types", constant_model(folder, 4, **extremes), RAW),
        recipe("sorter", constant_model(folder, 4, scores=scores), classify),
        recipe("painter", echo_model(folder, [1, 3, 8, 8]), segment),
    ]
    with Server(RECIPE, *recipes) as running:
        yield running


@pytest.fixture
def client(server):
    with server.triton() as connected:
        yield connected


def tensor_input(name, array, binary=True):
    tensor = triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
    return tensor.set_data_from_numpy(array, binary_data=binary)


def test_health_and_metadata(server, client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("echo é") and client.is_model_ready("recipe", "1")
    assert not client.is_model_ready("absent") and not client.is_model_ready("recipe", "2")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    metadata = client.get_model_metadata("half")
    assert metadata["inputs"] == [{"name": "x", "datatype": "FP16", "shape": [-1, 3, 2, 2]}]
    assert metadata["outputs"] == [{"name": "mean", "datatype": "FP16", "shape": [-1, 3]}]
    assert server.ask("/v2/models").json["models"] == server.started["models"]
    with pytest.raises(InferenceServerException, match=r"no model 'recipy'.*recipe"):
        client.get_model_metadata("recipy")


def test_raw_tensors_equal_the_runtimes_own(client):
    session = onnxruntime.InferenceSession(EXAMPLE / "model.onnx")
    [given], [taken] = session.get_inputs(), session.get_outputs()
    shape = [axis if isinstance(axis, int) else 1 for axis in given.shape]
    pixels = np.random.default_rng(0).random(shape, np.float32)
    reply = client.infer("recipe", [tensor_input(given.name, pixels)])
    [expected] = session.run(None, {given.name: pixels})
    assert_allclose(reply.as_numpy(taken.name), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_compression_changes_nothing(client, algorithm):
    both = {f"{way}_compression_algorithm": algorithm for way in ("request", "response")}
    plain, compressed = (client.infer("recipe", [image_input(*FILES[:2])], **o) for o in ({}, both))
    assert_array_equal(compressed.as_numpy("boxes"), plain.as_numpy("boxes"))


@pytest.mark.parametrize("binary_in", [True, False])
@pytest.mark.parametrize("binary_out", [True, False])
def test_binary_and_json_carry_the_same_bits(client, binary_in, binary_out):
    floats = np.random.default_rng(0).normal(size=(1, 3, 2, 4)).astype(np.float32)
    floats[0, 0, 0] = [np.finfo(np.float32).max, 1e-45, 0, -16777216]
    for model, array in [("echo é", floats), ("bytes", noise(2, 3, 4)[None])]:
        wanted = [triton.InferRequestedOutput("seen", binary_data=binary_out)]
        inputs = [tensor_input("image", array, binary_in)]
        reply = client.infer(model, inputs, outputs=wanted, request_id="lot 7", priority=1)
        assert_array_equal(reply.as_numpy("seen"), array, strict=True)
        assert reply.get_response()["id"] == "lot 7"
        assert reply.get_response()["parameters"]["device"] == "cpu"


def test_a_dynamic_batch_of_halves_in_nested_json(server):
    batch = np.arange(24).reshape(2, 3, 2, 2) / 4
    entry = {"data": batch.tolist(), "name": "x", "datatype": "FP16", "shape": batch.shape}
    [mean] = server.ask("/v2/models/half/infer", json.dumps({"inputs": [entry]})).json["outputs"]
    assert (mean["shape"], mean["data"]) == ([2, 3], batch.mean((2, 3)).ravel().tolist())


def test_every_type_of_output_is_the_same_in_json(client, folder):
    zeros = np.zeros((1, 3, 4, 4), np.float32)
    expected = onnxruntime.InferenceSession(folder / "types.onnx").run(DTYPES, {"image": zeros})
    for binary in (True, False):
        wanted = [triton.InferRequestedOutput(name, binary_data=binary) for name in DTYPES]
        reply = client.infer("types", [tensor_input("image", zeros)], outputs=wanted)
        for name, values in zip(DTYPES, expected):
            assert_array_equal(reply.as_numpy(name), values, strict=True)


def test_images_give_the_boxes_of_run_and_a_bad_one_fails_alone(client):
    lines = results(RECIPE, *PARTS)
    reply = client.infer("recipe", [image_input(*FILES, FILES[0][:9000])])
    assert reply.as_numpy("count").tolist() == [len(line["detections"]) for line in lines] + [-1]
    assert [bool(error) for error in reply.as_numpy("error")] == [False] * len(FILES) + [True]
    assert json.loads(reply.as_numpy("json")[-1])["error"]["code"] == "bad-image"
    for i, line in enumerate(lines):
        assert findings(json.loads(reply.as_numpy("json")[i])) == findings(line)
        assert reply.as_numpy("size")[i].tolist() == [line["width"], line["height"]]
        assert (reply.as_numpy("classes")[i, len(line["detections"]) :] == -1).all()
        for k, found in enumerate(line["detections"]):
            assert_allclose(reply.as_numpy("boxes")[i, k], found["box"], atol=0.006)
            assert_allclose(reply.as_numpy("scores")[i, k], found["score"], atol=6e-5)
            assert reply.as_numpy("classes")[i, k] == found["class"]
            assert reply.as_numpy("labels")[i, k].decode() == found["label"]
    with pytest.raises(InferenceServerException, match="not a JPEG") as refusal:
        client.infer("recipe", [image_input(b"text")])
    assert refusal.value.status() == "400"


def test_an_image_in_json_is_base64_and_alone_needs_no_json(server, client):
    expected = client.infer("recipe", [image_input(FILES[0])]).as_numpy("labels")[0]
    texts = [base64.b64encode(FILES[0]), base64.encodebytes(FILES[0])]
    texts += [b"data:image/jpeg;base64," + base64.urlsafe_b64encode(FILES[0]).rstrip(b"=")]
    image = tensor_input("image", np.array(texts, object), binary=False)
    reply = client.infer("recipe", [image], outputs=[triton.InferRequestedOutput("labels", False)])
    assert reply.as_numpy("labels").tolist() == [[label.decode() for label in expected]] * 3
    assert reply.as_numpy("boxes") is None

    header = "Inference-Header-Content-Length"
    bare = server.ask("/v2/models/recipe/infer", FILES[0], {header: "0"})
    parsed = client.parse_response_body(bare.body, header_length=int(bare.headers[header]))
    assert_array_equal(parsed.as_numpy("labels")[0], expected)


@pytest.mark.parametrize("model", ["recipe", "sorter", "painter", "echo é"])
def test_metadata_describes_what_the_pipeline_gives(client, model):
    described = client.get_model_metadata(model)["pipeline"]["outputs"]
    given = client.infer(model, [image_input(*FILES[:2])]).get_response()["outputs"]
    for promise, output in zip(described, given, strict=True):
        assert (promise["name"], promise["datatype"]) == (output["name"], output["datatype"])
        assert all(a in (-1, b) for a, b in zip(promise["shape"], output["shape"], strict=True))


def test_classes_masks_and_raw_outputs_have_a_row_for_each_image(client, folder, tmp_path):
    images = [save_noise(tmp_path / "in" / "a.png", 30, 10), save_noise(tmp_path / "in" / "b.png")]
    inputs = [image_input(b"", *(image.read_bytes() for image in images))]
    sorted_ = client.infer("sorter", inputs)
    assert sorted_.as_numpy("classes").tolist() == [[-1] * 3, [1, 2, 0], [1, 2, 0]]
    assert_allclose(sorted_.as_numpy("scores")[1], [0.7, 0.2, 0.1])

    painted = client.infer("painter", inputs)
    expected = np.full((3, 64, 64), 255, np.uint8)
    for i, line in enumerate(results(folder / "painter.toml", *images, "-o", tmp_path / "out"), 1):
        expected[i, : line["height"], : line["width"]] = Image.open(line["mask"])
        assert painted.as_numpy("pixels")[i].tolist() == [s["pixels"] for s in line["segments"]]
    assert_array_equal(painted.as_numpy("mask"), expected, strict=True)

    lines = results(folder / "echo é.toml", *images, "-o", tmp_path / "out")
    rows = [np.zeros((1, 3, 2, 4))] + [np.load(line["outputs"][0]["file"]) for line in lines]
    assert_array_equal(client.infer("echo é", inputs).as_numpy("seen"), np.concatenate(rows))


GOOD = {"name": "image", "datatype": "UINT8", "shape": [1, 3, 2, 4], "data": [0] * 24}
BINARY = {"data": None, "parameters": {"binary_data_size": 24}}
IMAGE = {"datatype": "BYTES", "shape": [1], "data": None, "parameters": {"binary_data_size": 6}}


@pytest.mark.parametrize(
    ("entry", "rest", "tail", "words"),
    [
        ({"data": [0] * 23}, {}, b"", "24 elements, but 'data' has 23"),
        ({"data": [[0] * 12] * 2}, {}, b"", "nested as [2,12]"),
        ({"data": [[0] * 13, [0] * 11]}, {}, b"", "differ in length"),
        ({"data": [0, [0] * 23]}, {}, b"", "differ in length or depth"),
        ({"data": [256] * 24}, {}, b"", "256 is no UINT8"),
        ({"data": [0.5] * 24}, {}, b"", "0.5 is no UINT8"),
        ({"data": [1e39] * 24, "datatype": "FP32"}, {}, b"", "is no FP32"),
        ({"data": [2**63] * 24, "datatype": "INT64"}, {}, b"", "is no INT64"),
        ({"data": ["0"] * 24}, {}, b"", "all other data numbers"),
        ({"data": [None] * 24}, {}, b"", "only numbers"),
        ({"data": None}, {}, b"", "either an array 'data'"),
        ({"shape": [-1, 24]}, {}, b"", "integers of 0 or more"),
        ({"shape": [2**40, 2**40]}, {}, b"", "no tensor can have"),
        ({"shape": [0, 2**40, 2**40], "data": []}, {}, b"", "no tensor can have"),
        ({"shape": [24]}, {}, b"", "is u8 [1,3,2,4], not u8 [24]"),
        ({"shape": "24"}, {}, b"", "'shape' must be a JSON array"),
        ({"datatype": "BF16"}, {}, b"", "'BF16' is not supported"),
        ({"datatype": "FP32"}, {}, b"", "not f32"),
        ({"name": "other"}, {}, b"", "input 'image' is missing"),
        (BINARY, {}, bytes(23), "24 bytes, but only 23"),
        (BINARY, {}, bytes(25), "belong to no input"),
        (BINARY | {"shape": [2**40]}, {}, bytes(24), "but its data has 24"),
        (IMAGE, {}, b"\3\0\0\0ab", "3 bytes, but only 2"),
        (IMAGE, {}, b"\1\0\0\0ab", "more data than the shape"),
        (IMAGE | {"name": "photo"}, {}, bytes(6), "named 'image'"),
        ({"datatype": "BYTES", "shape": [1], "data": ["a.jpg"]}, {}, b"", "not base64"),
        ({}, {"inputs": []}, b"", "'inputs' is empty"),
        ({}, {"inputs": [GOOD, GOOD]}, b"", "given twice"),
        ({}, {"inputs": [7]}, b"", "belongs in an object"),
        ({}, {"outputs": [{"name": "boxes"}]}, b"", "choose from seen"),
        ({}, {"outputs": [{"name": "seen", "parameters": {"classification": 3}}]}, b"", "not supp"),
        ({}, {"parameters": {"timeout": -1}}, b"", "0 or more"),
    ],
)
def test_a_wrong_request_is_a_400_that_says_why(server, entry, rest, tail, words):
    text = json.dumps({"inputs": [GOOD | entry]} | rest).encode()
    headers = {"Inference-Header-Content-Length": len(text)} if tail else {}
    server.ask("/v2/models/bytes/infer", text + tail, headers).assert_refused(400, words)


@pytest.mark.parametrize(
    ("body", "json_size", "words"),
    [
        (b"", None, "not valid JSON"),
        (FILES[0], None, "a bare image goes to /run"),
        (b'{"id": "\xff"}', None, "not valid JSON"),
        (b'{"id": "a", "id": "b"}', None, "'id' twice"),
        (b"[" * 100_000, None, "--max-json-depth"),
        (b'{"inputs":[{"data":' + b"[" * 100, None, "--max-json-depth"),
        (b"[" + b"{}," * 100_000, None, "values beside its tensors"),
        (b"{}", "3", "only 2 are left"),
        (b"{}", "-1", "0 or more"),
    ],
    ids=range(9),
)
def test_what_is_no_request_is_a_400_too(server, body, json_size, words):
    headers = {"Inference-Header-Content-Length": json_size} if json_size else {}
    server.ask("/v2/models/bytes/infer", body, headers).assert_refused(400, words)
