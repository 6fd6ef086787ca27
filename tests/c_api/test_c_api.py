"""The C API from C, from C# and through ctypes, and its ABI."""

import ctypes
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import belts
import foveal as library
from harness import BIN, EXAMPLE, ROOT, echo_model, noise, results
from servers import PARTS, PATIENCE, RECIPE, findings

HERE, LIB = Path(__file__).parent, BIN.parent / "lib"
HEADER = ROOT / "include" / "foveal" / "foveal_c.h"
TOOLS = ROOT / ".dev" / "build"
DOTNET = ROOT / ".dev" / "dotnet" / "lib" / "dotnet" / "dotnet"
in_this_process = pytest.mark.unsanitized("a program with no sanitizer loads the library")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


@pytest.fixture
def compile_c(tmp_path, request):
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wno-missing-field-initializers"]
    flags += ["-fsanitize=address,undefined"] if request.config.option.sanitizer_reports else []
    flags += [f"-L{LIB}", "-lfoveal_c", "-pthread"]
    flags += [f"-Wl,-{option}={LIB}:{TOOLS}/lib" for option in ("rpath", "rpath-link")]

    def compiled(source, standard="c99", include=ROOT / "include"):
        compiler, program = next(TOOLS.glob("bin/*-gnu-gcc")), tmp_path / source.stem
        done = run(compiler, f"-std={standard}", f"-I{include}", source, *flags, "-o", program)
        assert done.returncode == 0, done.stderr
        return program

    return compiled


def test_the_c_example_prints_what_the_command_finds(compile_c):
    program = compile_c(ROOT / "examples" / "c" / "detect.c")
    [line] = results(RECIPE, PARTS[0])
    printed = [
        row.split()[:2] for row in run(program, RECIPE, PARTS[0], check=True).stdout.splitlines()
    ]
    assert printed and [label for label, _ in printed] == [
        one["label"] for one in line["detections"]
    ]
    scores = [one["score"] for one in line["detections"]]
    assert [float(score) for _, score in printed] == pytest.approx(scores, abs=0.001)
    assert run(program, RECIPE, PARTS[-1], check=True).stdout == ""
    failed = run(program, "absent.toml", PARTS[0])
    assert failed.returncode == 1 and "absent.toml" in failed.stderr


def test_null_pointers_short_structs_and_the_engines_callbacks(compile_c):
    done = run(compile_c(HERE / "calls.c"), RECIPE, PARTS[0])
    assert (done.stdout, done.returncode) == (library.__version__ + "\n", 0), done.stderr


def test_the_abi_is_as_promised_and_all_of_it_is_promised(compile_c):
    run(compile_c(HERE / "abi_1.c", "c11"), check=True)
    promised = set(re.findall(r"\w+", (HERE / "abi_1.c").read_text()))
    declared = set(re.findall(r"\b(FOVEAL_\w+) =", HEADER.read_text()))
    table = run(next(TOOLS.glob("bin/*-gnu-nm")), "-Dj", "--defined-only", LIB / "libfoveal_c.so.1")
    assert table.stdout and declared | set(table.stdout.split()) <= promised


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("FOVEAL_BGR = 2", "FOVEAL_BGR = 20"),
        ("int32_t bits", "int64_t bits"),
        ("size_t row", "int row"),
    ],
)
def test_a_change_of_the_abi_is_found(tmp_path, compile_c, old, new):
    (tmp_path / "foveal").mkdir()
    (tmp_path / "foveal" / HEADER.name).write_text(HEADER.read_text().replace(old, new))
    with pytest.raises(AssertionError, match=r"abi_1\.c"):
        compile_c(HERE / "abi_1.c", "c11", tmp_path)


@in_this_process
@pytest.mark.skipif(not DOTNET.exists(), reason="no .NET SDK; ./dev test installs it")
def test_the_csharp_example(tmp_path):
    project = shutil.copytree(ROOT / "examples" / "csharp", tmp_path / "app")
    env = os.environ | {"DOTNET_CLI_HOME": str(tmp_path), "LD_LIBRARY_PATH": str(LIB)}
    env |= dict.fromkeys(
        ["DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"], "1"
    )
    env |= {
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
    }
    flags = ["-o", tmp_path / "out", "--source", tmp_path, "--disable-build-servers"]
    built = run(DOTNET, "build", project, *flags, env=env)
    assert built.returncode == 0, built.stdout
    for image in PARTS[0], PARTS[-1]:
        pixels = np.asarray(Image.open(image).convert("RGB"))
        (tmp_path / "frame").write_bytes(pixels[..., ::-1].tobytes())
        arguments = [RECIPE, tmp_path / "frame", *map(str, pixels.shape[1::-1])]
        done = run(DOTNET, tmp_path / "out" / "Inspect.dll", *arguments, env=env)
        verdict, text = done.stdout.splitlines()
        [line] = results(RECIPE, image, "--set=verdict=true")
        assert (verdict, findings(json.loads(text))) == (line["verdict"], findings(line))
    failed = run(
        DOTNET, tmp_path / "out" / "Inspect.dll", EXAMPLE / "x.toml", *arguments[1:], env=env
    )
    assert failed.returncode == 1 and "x.toml" in failed.stderr


class Frame(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        *((name, ctypes.c_int32) for name in ("format", "width", "height", "bits")),
        ("flags", ctypes.c_uint64),
        ("planes", ctypes.c_void_p * 3),
        ("strides", ctypes.c_ssize_t * 3),
    )


class Column(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.c_void_p),
    )


class Pipeline:
    """Its handles last as long as the test's process."""

    def __init__(self, recipe, keys=None):
        self.c = ctypes.CDLL(str(LIB / "libfoveal_c.so.1"))
        self.c.foveal_last_error.restype = ctypes.c_char_p
        loaded = self.call("recipe_load", bytes(recipe))
        for key, value in (keys or {}).items():
            assert not self.c.foveal_recipe_set(loaded, key.encode(), json.dumps(value).encode())
        self.handle = self.call("pipeline_new", loaded)

    def call(self, name, *args, out=None):
        out = ctypes.c_void_p() if out is None else out
        status = getattr(self.c, f"foveal_{name}")(*args, ctypes.byref(out))
        assert status == 0, self.c.foveal_last_error()
        return out

    def run(self, name, size, *planes, bits=0, flags=0):
        [number] = re.findall(rf"FOVEAL_{name.upper()} = (\d+)", HEADER.read_text())
        frame = Frame(ctypes.sizeof(Frame), int(number), *size, bits, flags)
        for i, plane in enumerate(planes):
            frame.planes[i] = plane.ctypes.data
            frame.strides[i] = 0 if plane.flags.c_contiguous else plane.strides[0]
        return self.call("pipeline_run", self.handle, ctypes.byref(frame))

    def numbers(self, result, name, *row):
        function = "result_row" if row else "result_column"
        row = map(ctypes.c_size_t, row)
        got = self.call(function, result, name.encode(), *row, out=Column(ctypes.sizeof(Column)))
        element = {2: ctypes.c_float, 8: ctypes.c_int32}[got.type]
        data = ctypes.cast(got.data, ctypes.POINTER(element))
        return np.ctypeslib.as_array(data, got.shape[: got.rank])

    def json(self, result):
        return json.loads(self.call("result_json", result, out=ctypes.c_char_p()).value)


#: The bytes of each plane of a frame of 16x8.
PLANES = {"rgb": [384], "bgr": [384], "rgba": [512], "bgra": [512], "gray": [128], "yuyv": [256]}
PLANES |= {"uyvy": [256], "nv12": [128, 64], "nv21": [128, 64], "i420": [128, 32, 32]}
PLANES |= {f"bayer_{order}": [128] for order in ("rggb", "bggr", "grbg", "gbrg")}
RAW = {"decode.type": "raw", "preprocess.fit": "stretch"}


@in_this_process
def test_each_format_gives_the_tensor_that_the_command_does(tmp_path):
    model = echo_model(tmp_path, [1, 3, 8, 8])
    pipeline = Pipeline(model, RAW)

    def expected(spec, data):
        [line] = results(model, "-", "--raw", spec, keys=RAW, stdin=data.tobytes())
        return pytest.approx(line["outputs"][0]["values"], abs=1e-3)

    def seen(name, *planes, **how):
        return (
            pipeline.numbers(pipeline.run(name, (16, 8), *planes, **how), "seen").ravel().tolist()
        )

    for name, sizes in PLANES.items():
        data = noise(sum(sizes), 1, 1).ravel()
        planes = np.split(data, np.cumsum(sizes)[:-1])
        spelt = name.replace("_", "-") + "8" * name.startswith("bayer")
        assert seen(name, *planes) == expected(f"{spelt}:16x8", data), name
    data = noise(192, 1, 1).ravel()
    wanted = expected("nv12:16x8:matrix=bt709:range=full", data)
    assert seen("nv12", data[:128], data[128:], flags=3) == wanted
    padded = (noise(20, 8, 1)[..., 0].astype(np.uint16) << 4)[:, :16]
    assert seen("gray", padded, bits=12) == expected("Mono12:16x8", padded)


@in_this_process
def test_a_polygons_rows(tmp_path):
    keys = {"decode.type": "segment", "decode.blobs": True, "decode.multi_label": False}
    keys |= {"preprocess.fit": "stretch", "decode.activation": "softmax", "decode.layout": "nchw"}
    pixels = np.full((16, 16, 3), (200, 0, 0), np.uint8)
    pixels[2:6, 3:9], pixels[9:14, 1:4] = (0, 250, 0), (0, 0, 250)
    pipeline = Pipeline(echo_model(tmp_path, [1, 3, 16, 16]), keys)
    result = pipeline.run("rgb", (16, 16), pixels)
    polygons = [one["polygon"] for one in pipeline.json(result)["detections"]]
    assert len(polygons) == 2
    assert [pipeline.numbers(result, "polygon", row).tolist() for row in range(2)] == polygons


@in_this_process
def test_a_tracked_frame_is_not_ok_and_its_parts_come_at_the_end(tmp_path):
    rules = '[track]\nclasses = ["part"]\n[verdict.classes.part]\ncount = 1\n'
    pipeline = Pipeline(belts.write_recipe(tmp_path, rules))
    for x in 100, 108, 116:
        frame = belts.render(belts.Piece(x))
        assert not pipeline.c.foveal_result_is_ok(pipeline.run("rgb", frame.shape[1::-1], frame))
    [part] = pipeline.json(pipeline.call("pipeline_finish", pipeline.handle))["parts"]
    assert (part["frames"], part["verdict"]) == (3, "NG")
