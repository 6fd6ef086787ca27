"""The reader of TFLite files, against the schema's own generated code."""

import functools
import io
import json
import subprocess
import zipfile
from unittest import mock

import flatbuffers
import numpy as np
import pytest

from harness import BIN, DATA, needs_data
from tflite_models import Model, chain, schema

BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
NAMES = '{"names": {"0": "nut", "1": "bolt"}}'


def read(*paths):
    output = subprocess.check_output([BIN / "print_tflite_graph", *paths])
    return [json.loads(line) for line in output.splitlines()]


class SharingBuilder(flatbuffers.Builder):
    """Writes equal strings only once."""

    def __init__(self):
        super().__init__()
        self.CreateString = functools.cache(self.CreateString)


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
    assert [graph["metadata"] for graph in graphs] == [{"names": '{"0":"nut","1":"bolt"}'}] * 3


def test_a_damaged_or_cut_off_archive_is_refused(tmp_path):
    whole = append_names(chain("ABS").save(tmp_path / "whole")).read_bytes()
    (tmp_path / "damaged").write_bytes(whole.replace(b"bolt", b"belt"))
    (tmp_path / "cut").write_bytes(whole[:-9])
    for graph in read(tmp_path / "damaged", tmp_path / "cut"):
        assert graph["code"] == "bad-model"
        assert "archive of labels" in graph["message"]


def test_a_small_file_cannot_unfold_into_a_huge_graph(tmp_path):
    nodes, notes = chain("x" * 10_000), chain("ABS")
    nodes.graph.operators *= 100
    notes.note("long", b"x" * 10_000)
    notes.model.metadata *= 100
    names = chain(*["ABS"] * 100)
    for tensor in names.graph.tensors:
        tensor.name = "x" * 10_000
    paths = [nodes.save(tmp_path / "nodes"), notes.save(tmp_path / "notes")]
    with mock.patch.object(flatbuffers, "Builder", SharingBuilder):
        paths.append(names.save(tmp_path / "names"))
    assert [graph.get("code") for graph in read(*paths)] == ["bad-model"] * 3


def test_a_file_whose_fields_overlap_is_not_rewritten(tmp_path, monkeypatch):
    sound = chain("NEG", "TANH").save(tmp_path / "sound")
    file = bytearray(sound.read_bytes())
    table = schema.Model.GetRootAs(file).Subgraphs(0)._tab.Pos
    vtable = table - int.from_bytes(file[table : table + 4], "little", signed=True)
    # The field of the inputs becomes that of the outputs.
    file[vtable + 6 : vtable + 8] = file[vtable + 8 : vtable + 10]
    (tmp_path / "overlapping").write_bytes(file)
    monkeypatch.setenv("EXPOSE", "step0")
    rewritten, refused = read(sound, tmp_path / "overlapping")
    assert (rewritten["inputs"], rewritten["outputs"]) == ([0], [2, 1])
    assert refused["code"] == "bad-model"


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
