"""Writes small, valid inputs for each fuzz target into a folder of its name."""

import io
import json
import struct
import sys
import tempfile
import zipfile
from itertools import product
from pathlib import Path

import flatbuffers
import numpy as np
from onnx import ModelProto, helper, numpy_helper
from PIL import Image

import boxes
import npus
from harness import noise, save_model, tensor_info
from tflite_models import Model, chain

PICTURE = Image.fromarray(noise(9, 5))


def saved(mode, kind, **options):
    file = io.BytesIO()
    image = PICTURE.quantize(7) if mode == "P" else PICTURE.convert("L").convert(mode)
    (PICTURE if mode == "RGB" else image).save(file, kind, **options)
    return file.getvalue()


def request(_folder):
    def body(*inputs, binary=b"", **more):
        text = json.dumps({"inputs": inputs, **more}, separators=(",", ":")).encode()
        return text + b"\n" + binary if binary else text

    def tensor(datatype, shape, data=None, size=None, name="image"):
        where = {"parameters": {"binary_data_size": size}} if data is None else {"data": data}
        return {"name": name, "datatype": datatype, "shape": shape, **where}

    for datatype in ("UINT8", "UINT16", "INT8", "INT16", "INT32", "FP16", "FP32", "FP64"):
        yield body(tensor(datatype, [2, 2], [[1, 20], [3e1, 4.0]]))
    yield body(tensor("BOOL", [2], [True, False]), tensor("INT64", [1], [2**62], name="b"))
    yield body(tensor("FP32", [0, 4000000000, 40], []))
    yield body(tensor("BYTES", [2], ["YWJjZA==", "data:image/png;base64,YWJj"]), id="a")
    yield body(tensor("BYTES", [1, 1], size=7), binary=b"\3\0\0\0abc")
    options = {"binary_data_output": True, "priority": 1, "timeout": 50000}
    outputs = [{"name": "a"}, {"name": "b", "parameters": {"binary_data": False}}]
    yield body(tensor("INT16", [1, 2], size=4), binary=b"abcd", parameters=options, outputs=outputs)


def npy(_folder):
    values = np.arange(12).reshape(2, 3, 2)
    arrays = [values.astype(code) for code in ("<f4", ">f2", "u1", "<i8", "?", ">f8")]
    arrays += [np.asfortranarray(values.astype(">i2")), np.array(1.5), np.zeros((2, 0, 3))]
    for array, version in product(arrays, [(1, 0), (3, 0)]):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version)
        yield file.getvalue()


def raw(_folder):
    for description, size in {
        "rgb:2x2": 12,
        "bgra:2x1:stride=12": 12,
        "gray12:3x2:rows=3": 18,
        "Mono10p:5x3": 19,
        "BayerRG12Packed:4x4:stride=7": 28,
        "nv12:4x2:stride=8:rows=4:matrix=bt709:range=full": 48,
        "i420:4x4:rows=5": 32,
        "yuyv:4x2:matrix=bt601:range=limited": 16,
        "bayer-grbg10:4x4": 32,
    }.items():
        yield f"{description}\n".encode() + bytes(range(size)) * 2


def bmp(_folder):
    def file(header, tables, pixels):
        return struct.pack("<2s8xI", b"BM", 14 + len(header + tables)) + header + tables + pixels

    def header(bits, compression, height=2):
        return struct.pack("<IiiHHI12xI4x", 40, 4, height, 1, bits, compression, 3)

    yield from (saved(mode, "BMP") for mode in ("1", "L", "P", "RGB", "RGBA"))
    colours = bytes(range(12))
    yield file(header(8, 1), colours, b"\1\2\0\3\1\2\1\0\0\0\0\2\1\0\3\1\0\1")
    yield file(header(4, 2), colours, b"\4\x12\0\0\0\4\x12\x01\0\1")
    yield file(header(16, 3, -2), struct.pack("<3I", 0xF800, 0x7E0, 0x1F), bytes(range(16)))
    yield file(struct.pack("<I4H", 12, 4, 2, 1, 1), colours[:6], bytes(range(8)))


def pnm(_folder):
    yield from (saved(mode, "PPM") for mode in ("1", "L", "I;16", "RGB"))
    yield from (b"P1 2 2 01 1\n0", b"P2\n# a note\n2 1 4095 7 4000\n", b"P3 1 1 9 1 2 3\n")


def several(_folder):
    others = [PICTURE.rotate(180), Image.new("RGB", PICTURE.size, "red")]
    for kind in ("TIFF", "PNG", "WEBP", "MPO"):
        yield saved("RGB", kind, save_all=True, append_images=others)
    yield saved("RGB", "MPO", save_all=True, append_images=[PICTURE.resize((4, 3))])
    yield b"\n".join(saved("L", kind) for kind in ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP"))


def turned(orientation):
    tags = Image.Exif()
    tags[0x010F], tags[0x0112] = "a camera", orientation
    return tags


def codecs(_folder):
    for mode in ("1", "L", "I;16", "P", "RGB", "RGBA", "CMYK", "YCbCr"):
        yield saved(mode, "TIFF", exif=turned(6))
    for compression in ("tiff_lzw", "packbits", "jpeg"):
        yield saved("RGB", "TIFF", compression=compression)
    yield saved("1", "TIFF", compression="group4")
    yield from (saved(mode, "JPEG", exif=turned(3)) for mode in ("L", "RGB", "CMYK"))
    yield from (saved(mode, "PNG", exif=turned(8)) for mode in ("1", "I;16", "P", "RGBA"))
    yield from (saved("RGB", "WEBP", lossless=each, exif=turned(5)) for each in (False, True))


def exif(_folder):
    for orientation, order in product((2, 6, 7), "<>"):
        tags = turned(orientation)
        tags.endian = order
        yield b"\n" + tags.tobytes()
    yield from (b'<a tiff:Orientation="8"/>\n', b"<tiff:Orientation>3</tiff:Orientation>\n")


def labels(_folder):
    texts = ["cat\r\ncafé", "0 cat\n1 dog", "names:\n  0: 'it''s'\n  2: dog", "n01440764 tench\na"]
    texts += ['id,name\n0,cat\n"1","dog"\n,\n', '["cat", "caf\\u00e9"]', '{"a": 1, "b": 0}']
    texts += ['{"id2label": {"0": ["n01", "cat"]}, "a": [{}]}', "{0: 'a\\'b', 1: 'caf\\xe9',}"]
    texts += ["nc: 2\nnames: [a, 'b'] # c\nd: &e {f: *e}", "- a\n- b", 'name,id\n"a,b",1\nc,0']
    yield from (text.encode() for text in texts)
    yield texts[0].encode("utf-8-sig")


def onnx(folder):
    node = helper.make_node
    ends = [tensor_info("x", np.int8, ["n", 3, 4])], [tensor_info("y", np.float32, None)]
    weights = [
        numpy_helper.from_array(np.array(0.5, "f4"), "s"),
        helper.make_tensor("z", 3, [], [7]),
    ]
    branch = helper.make_graph([node("Neg", ["x"], ["b"])], "branch", [], ends[1])
    scale = helper.make_tensor("", 1, [], [0.25])
    for nodes in (
        [node("DequantizeLinear", ["x", "s", "z"], ["y"], name="first")],
        [node("Constant", [], ["c"], value=scale), node("QuantizeLinear", ["x", "c"], ["y"])],
        [node("QLinearConv", ["x", *"szzszsz"], ["y"]), node("Own", ["y", ""], [], domain="own")],
        [node("If", ["z"], ["y"], then_branch=branch, else_branch=branch)],
    ):
        whole = save_model(folder / "m.onnx", nodes, *ends, weights, {"a": "b"}).read_bytes()
        yield whole + b"\x12\x05torch\x1a\x032.1"


def onnx_edit(folder):
    node = helper.make_node
    ends = [tensor_info("x", np.float32, ["n", 3])], [tensor_info("y", np.float32, None)]
    weights = [numpy_helper.from_array(np.array(0.5, "f4"), "s")]
    branch = helper.make_graph([node("Add", ["x", "a"], ["y"])], "branch", [], ends[1])
    start = [node("Relu", ["x"], ["r"]), node("Mul", ["r", "s"], ["a"])]
    quantized = [node("QuantizeLinear", ["a", "s"], ["q"]), node("DequantizeLinear", "qs", ["d"])]
    choice = node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)
    for end in (
        [*quantized, node("Add", ["d", "r"], ["y"])],
        [node("Constant", [], ["c"], value=weights[0]), choice],
    ):
        whole = save_model(folder / "m.onnx", start + end, *ends, weights, {"a": "b"}).read_bytes()
        yield whole
    model = ModelProto.FromString(whole)
    model.opset_import[0].domain = "own"
    yield model.SerializeToString()
    body = [node("Neg", ["in"], ["out"])]
    model.functions.append(helper.make_function("own", "Relu", ["in"], ["out"], body, []))
    model.graph.node[0].domain = "own"
    yield model.SerializeToString()


def tflite_metadata():
    """A name, an input's mean and deviation, and an output's label file."""
    builder = flatbuffers.Builder()

    def table(kind=None, **children):
        builder.StartObject(8)
        for slot, child in children.items():
            builder.PrependUOffsetTRelativeSlot(int(slot[1:]), child, 0)
        if kind:
            builder.PrependUint8Slot(*kind, 0)
        return builder.EndObject()

    def listed(child):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(child)
        return builder.EndVector()

    numbers = builder.CreateNumpyVector(np.float32([127.5]))
    image = table(f4=listed(table((0, 1), f1=table(f0=numbers, f1=numbers))))
    scores = table(f6=listed(table((2, 2), f0=builder.CreateString("labels.txt"))))
    subgraph = table(f2=listed(image), f3=listed(scores))
    builder.Finish(table(f0=builder.CreateString("a name"), f3=listed(subgraph)))
    return bytes(builder.Output())


def tflite(folder):
    path, model = folder / "m.tflite", Model()
    image = model.tensor("image", [-1, 4, 4, 3], "int8", (0.5, -3))
    bias = model.tensor("bias", [2], "int32", value=[1, 2])
    model.operator("ethos-u", [image, -1, bias], model.tensor("out", []))
    model.note("min_runtime_version", b"2.3.0\0\0\0")
    model.note("TFLITE_METADATA", tflite_metadata())
    yield model.save(path).read_bytes()
    for each, name, text, compression in (
        (model, "labels.txt", "nut\nbolt\n" * 3, zipfile.ZIP_STORED),
        (chain("ABS", 999), "metadata.json", '{"names": {"0": "nut"}}', zipfile.ZIP_DEFLATED),
    ):
        with zipfile.ZipFile(each.save(path), "a") as archive:
            archive.writestr(zipfile.ZipInfo("readme"), "first")
            archive.writestr(zipfile.ZipInfo(name), text, compression)
        yield path.read_bytes()


def compiled(folder):
    boards = [npus.rknn, npus.ascend, *(lambda at, n=n: npus.hailo(at, n) for n in range(4))]
    yield from (board(folder).model.read_bytes() for board in boards)
    tensor = {"url": "image", "size": [1, 3, 4, 4], "dtype": {"vx_type": "int8"}}
    ends = [{"left": side, "right_tensor_id": i} for i, side in enumerate(["input", "output"])]
    about = {"target_platform": ["a"], "version": "2", "graph": ends, "norm_tensor": [tensor] * 2}
    text = json.dumps(about, separators=(",", ":")).encode()
    yield struct.pack("<8s3Q", b"RKNN", 1, 0, len(text)) + text
    yield struct.pack("<4x4s4sI3Q16x", b"ET12", b"eh00", 32, 40, 40, 16)


def elf(_folder):
    wants = ("libc.so.6", "GLIBC_2.31")
    for machine in ("aarch64", "arm"):
        yield boxes.elf(machine, ["libc.so.6"], "$ORIGIN", "/opt", wants, ["a", "b"])


TARGETS = [
    request,
    npy,
    raw,
    bmp,
    pnm,
    codecs,
    several,
    exif,
    labels,
    onnx,
    onnx_edit,
    tflite,
    compiled,
    elf,
]


def write_seeds(target, folder):
    """Returns the files."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = {folder / str(i): seed for i, seed in enumerate(target(Path(scratch)))}
    for path, seed in seeds.items():
        path.write_bytes(seed)
    return list(seeds)


if __name__ == "__main__":
    for each in TARGETS:
        write_seeds(each, Path(sys.argv[1]) / each.__name__)
