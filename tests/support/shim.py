"""Calls the functions that tests/ops/*_shim.cc offer, on NumPy arrays."""

import ctypes
from dataclasses import dataclass

import numpy as np

from harness import BIN, foveal

TARGETS = foveal("simd", "--json").lines[0]["targets"]
DTYPES = ["float32", "float16", "uint8", "int8", "uint16", "int16", "int32", "int64", "float64"]

library = ctypes.CDLL(BIN.parent / "lib" / "libops_shim.so")
library.foveal_call.restype = ctypes.c_char_p


class Array(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("format", ctypes.c_char_p),
        ("numbers", ctypes.c_int64 * 7),
        ("shape", ctypes.c_int64 * 4),
        ("strides", ctypes.c_int64 * 4),
    ]


@dataclass
class Frame:
    """An array as an image. With no format it is gray, rgb or rgba, by its channels."""

    pixels: np.ndarray
    format: str = ""
    bits: int = 16
    bt709: bool = False
    full_range: bool = False


def _describe(argument):
    is_image = isinstance(argument, Frame)
    frame = argument if is_image else Frame(argument)
    array, name, width, height = frame.pixels, "", 0, 0
    if is_image:
        name = (
            frame.format or {(): "gray", (1,): "gray", (3,): "rgb", (4,): "rgba"}[array.shape[2:]]
        )
        height, width = array.shape[:2]
        height = height * 2 // 3 if name in ("nv12", "nv21", "i420") else height
    numbers = DTYPES.index(array.dtype.name), array.ndim, width, height, frame.bits
    numbers += frame.bt709, frame.full_range
    return Array(array.ctypes.data, name.encode(), numbers, array.shape, array.strides)


def call(name, arrays, numbers=(), *, target=TARGETS[0], threads=1, band_rows=0):
    """`arrays` are Frames, or plain arrays for tensors. A refusal is a ValueError."""
    result = ctypes.c_double()
    message = library.foveal_call(
        name.encode(),
        target.encode(),
        (Array * len(arrays))(*map(_describe, arrays)),
        len(arrays),
        (ctypes.c_double * len(numbers))(*numbers),
        len(numbers),
        threads,
        band_rows,
        ctypes.byref(result),
    )
    if message:
        raise ValueError(message.decode())
    return result.value
