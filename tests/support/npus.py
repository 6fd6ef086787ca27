"""Models for the stand-in NPU runtimes, in containers as their makers' compilers write them."""

import json
import shlex
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from harness import BIN, ROOT, foveal, noise

STAND_INS = BIN.parent / "lib" / "stand_ins"
# What every stand-in's network takes.
WIDTH, HEIGHT = 20, 6
PIXELS = noise(WIDTH, HEIGHT)
RAW = {"preprocess.fit": "stretch", "decode.type": "raw"}
GRAPH = bytes(1000)


def install_rknn_stand_in(home, monkeypatch):
    """Makes `home` look like RKNN-Toolkit2's environment. It also gets what that is given."""
    path = shlex.quote(f"{home}:{ROOT / 'tests' / 'convert' / 'stand_ins'}")
    python = home / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nshift; PYTHONPATH={path} exec {sys.executable} -B "$@"\n')
    python.chmod(0o755)
    (home / "rknn_toolkit2-0.dist-info").mkdir()
    (home / "rknn_toolkit2-0.dist-info" / "METADATA").write_text("Name: rknn-toolkit2\nVersion: 0")
    monkeypatch.setenv("STAND_IN_RECORD", str(home))


@dataclass
class Board:
    """A model, and the variables that choose a stand-in and describe its board."""

    model: Path
    env: dict

    def run(self, *args, keys=RAW, images=(PIXELS,), recipe=None, **board):
        folder = self.model.parent
        files = [folder / f"{i}.png" for i in range(len(images))]
        for file, pixels in zip(files, images):
            Image.fromarray(pixels).save(file)
        env = self.env | {f"STAND_IN_{name}": str(value) for name, value in board.items()}
        done = foveal("run", recipe or self.model, *files, "--json", *args, keys=keys, env=env)
        assert "violation" not in done.err, done.err
        return done

    def outputs(self, keys=None, **board):
        """What the model gives for PIXELS, by name."""
        done = self.run("-o", self.model.parent / "out", keys=RAW | (keys or {}), **board)
        assert done.status == 0, done.err
        return {output["name"]: np.load(output["file"]) for output in done.lines[0]["outputs"]}


def _board(model, contents, backend, library):
    model.write_bytes(contents)
    return Board(model, {f"FOVEAL_{backend}": str(STAND_INS / library)})


def rknn(folder, chip="rk3588", toolkit="2.3.2"):
    about = json.dumps({"target_platform": [chip], "version": toolkit}).encode()
    head = struct.pack("<8sQQ40x", b"RKNN", 6, len(GRAPH))
    contents = head + GRAPH + struct.pack("<Q", len(about)) + about
    return _board(folder / "model.rknn", contents, "RKNN", "librknnrt.so")


def ascend(folder, library="libascendcl.so", wide_size=True):
    sizes = (0, len(GRAPH)) if wide_size else (len(GRAPH), 0)
    head = struct.pack("<4sI68xI104xQ64x", b"IMOD", 256, *sizes)
    return _board(folder / "model.om", head + GRAPH, "ASCEND", library)


def hailo(folder, version=2):
    rest = ["20x", "4xQ4x", "8xQ16x", "8xQ28x"][version]
    sizes = (len(GRAPH),) if version == 0 else (100, len(GRAPH) - 100)
    head = struct.pack(f">4sII{rest}", b"\1HEF", version, *sizes)
    return _board(folder / "model.hef", head + GRAPH, "HAILO", "libhailort.so")
