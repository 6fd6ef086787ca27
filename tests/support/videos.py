"""Makes videos with the ffmpeg program, and shows which pixels of them reach a model."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import BIN, ROOT, echo_model

FFMPEG = Path(os.environ.get("FOVEAL_TEST_FFMPEG", ROOT / ".dev" / "video" / "bin" / "ffmpeg"))
MODULE = BIN.parent / "lib" / "foveal" / "libfoveal_video_59.so"

needs_video = pytest.mark.skipif(
    not (FFMPEG.exists() and MODULE.exists()), reason="built without FFmpeg"
)


def ffmpeg(*args, stdin=b""):
    command = [FFMPEG, "-v", "error", "-y", *map(str, args)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def encode(path, flags="", frames=12, size="96x64"):
    """A moving pattern at 25 frames a second, in 4:2:0 unless `flags` say otherwise."""
    pattern = ["-f", "lavfi", "-i", f"testsrc=s={size}:r=25", "-frames:v", frames]
    ffmpeg(*pattern, "-pix_fmt", "yuv420p", "-threads", 1, *flags.split(), f"file:{path}")
    return path


def decode(path, flags=""):
    """Every frame, as it is stored unless `flags` say otherwise."""
    return ffmpeg("-i", path, "-fps_mode", "passthrough", *flags.split(), "-f", "rawvideo", "-")


def echo(folder):
    """The arguments of a run that saves the RGB pixels which its model was given."""
    model = echo_model(folder, [1, "height", "width", 3], np.uint8)
    return [model, "--preset", "raw", "--set", "decode.type=raw", "-o", folder / "seen"]


def seen(lines):
    return [np.load(line["outputs"][0]["file"])[0] for line in lines if "error" not in line]


def assert_same_frames(got, expected):
    assert len(got) == len(expected) > 0
    np.testing.assert_array_equal(got, expected)
