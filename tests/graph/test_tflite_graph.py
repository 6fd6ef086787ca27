"""The reader of TFLite files, against the schema's own generated code."""

import io
import json
import subprocess
import zipfile

import numpy as np
import pytest

from harness import BIN, DATA, needs_data
from tflite_models import Model, chain, schema

BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
NAMES = '{"names": {"0": "nut", "1": "bolt"}}'


def read(*paths):
    output = subprocess.check_output([BIN / "print_tflite_graph", *paths])
    return [json.loads(line) for line in output.splitlines()]


def append_names(path, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "a", compression) as archive:
        archive.writestr("readme.txt", "first")
        archive.writestr("metadata.json", NAMES)
    return path


def test_tensors_nodes_and_versions(tmp_path):
    model = Model()
    image = model.tensor("image", [-1, 4, 4, 3], "int8", (0.5, -3))
    bias = model.tensor("bias", [2], "int32", value=[1, 2])
    model.operator("NeutronGraph", [image, -1, bias], model.tensor("words", [], "string"))
    model.note("min_runtime_version", b"2.3.0\0\0\0")
    model.note("line", b"three")
    model.note("binary", b"\1\2")
    assert read(model.save(tmp_path / "m.tflite")) == [
        {
            "versions": {"schema": "3", "producer": "a test", "oldest runtime": "2.3.0"},
            "metadata": {"line": "three"},
            "tensors": [
                ["image", "i8", [-1, 4, 4, 3], [0.5, -3], False],
                ["bias", "i32", [2], None, True],
                ["words", "", None, None, False],
            ],
            "nodes": [["NeutronGraph", [0, 1], [2], "Neutron"]],
            "inputs": [0],
            "outputs": [2],
        }
    ]


def test_every_builtin_has_its_name_and_a_newer_one_its_code(tmp_path):
    known = {code: name for code, name in BUILTINS.items() if name != "CUSTOM"}
    [graph] = read(chain(*known, 999).save(tmp_path / "m.tflite"))
    assert [node[0] for node in graph["nodes"]] == [*known.values(), "BUILTIN_999"]


def test_labels_come_from_an_archive_however_it_was_appended(tmp_path):
    stored, deflated, joined = (chain("ABS").save(tmp_path / name) for name in "abc")
    archive = append_names(io.BytesIO())
    joined.write_bytes(joined.read_bytes() + archive.getvalue())
    graphs = read(append_names(stored), append_names(deflated, zipfile.ZIP_DEFLATED), joined)
    assert [graph["metadata"] for graph in graphs] == [{"labels": NAMES}] * 3


def test_a_damaged_or_cut_off_archive_is_refused(tmp_path):
    whole = append_names(chain("ABS").save(tmp_path / "whole")).read_bytes()
    (tmp_path / "damaged").write_bytes(whole.replace(b"bolt", b"belt"))
    (tmp_path / "cut").write_bytes(whole[:-9])
    for graph in read(tmp_path / "damaged", tmp_path / "cut"):
        assert graph["code"] == "bad-model"
        assert "archive of labels" in graph["message"]


def test_each_cut_is_refused_and_no_damage_crashes(tmp_path):
    model = chain("ABS", "ethos-u")
    model.tensor("weight", [4], "uint8", (0.5, 1), value=[1, 2, 3, 4])
    model.note("line", b"three")
    plain = model.save(tmp_path / "m").read_bytes()
    whole = append_names(tmp_path / "m", zipfile.ZIP_DEFLATED).read_bytes()
    # The last bytes are a string's padding.
    cuts = [plain[:size] for size in range(len(plain) - 4)]
    flips = [whole[:i] + bytes([whole[i] ^ 0xFF]) + whole[i + 1 :] for i in range(len(whole))]
    paths = [tmp_path / str(i) for i in range(len(cuts + flips))]
    for path, contents in zip(paths, cuts + flips):
        path.write_bytes(contents)
    codes = [graph.get("code") for graph in read(*paths)]
    assert set(codes[: len(cuts)]) == {"bad-model"}
    assert set(codes[len(cuts) :]) == {"bad-model", None}


@needs_data
@pytest.mark.parametrize("path", sorted(DATA.glob("models/*/*.tflite")), ids=lambda path: path.stem)
def test_real_models(path):
    [graph] = read(path)
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    main = model.subgraphs[0]
    types = [
        code.customCode.decode() if code.customCode else BUILTINS[code.deprecatedBuiltinCode]
        for code in model.operatorCodes
    ]
    assert [node[:3] for node in graph["nodes"]] == [
        [types[node.opcodeIndex], [i for i in node.inputs if i >= 0], list(node.outputs)]
        for node in main.operators
    ]
    for (name, _, shape, *_), tensor in zip(graph["tensors"], main.tensors, strict=True):
        assert name == tensor.name.decode()
        axes = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
        assert (shape or []) == ([] if axes is None else np.asarray(axes).tolist())
    compiled_for = {"vela": {"Ethos-U"}, "edgetpu": {"Edge TPU"}}.get(path.stem.split("_")[-1])
    assert {node[3] for node in graph["nodes"]} - {""} == (compiled_for or set())
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            assert graph["metadata"]["labels"] == archive.read(archive.namelist()[0]).decode()
        assert graph["metadata"]["mean"] == graph["metadata"]["std"] == "[127.5]"
