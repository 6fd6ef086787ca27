"""Models that give chosen outputs for a red frame, and others for the frames of probe runs."""

from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper
from PIL import Image

from harness import noise, save_model, tensor_info

PLAIN = {"preprocess.fit": "stretch", "preprocess.divisor": 255}
ULTRALYTICS = {"author": "Ultralytics", "task": "detect", "end2end": "False"}


@dataclass
class Output:
    red: np.ndarray
    #: For other frames. By default the same.
    idle: np.ndarray | None = None
    #: The graph's last operator: Sigmoid, Softmax, or a Conv that changes nothing.
    ending: str = ""
    axis: int = -1


def red_frame(width, height):
    pixels = noise(width, height) // 6
    pixels[..., 0] = 255
    return pixels


def save_red(path, width, height):
    Image.fromarray(red_frame(width, height)).save(path)
    return path


def head_model(path, size, metadata=None, **outputs):
    """It takes RGB from 0 to 1. An output is an Output, or values that it gives for any frame."""
    nodes, weights, ends = [], [], []

    def constant(value):
        weights.append(numpy_helper.from_array(value, f"weight{len(weights)}"))
        return weights[-1].name

    def add(kind, *inputs, name=None, **attributes):
        name = name or f"{kind}{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    redness = add("Conv", "image", constant(np.float32([1, -1, 0]).reshape(1, 3, 1, 1)))
    is_red = add("Greater", add("ReduceMax", redness, keepdims=0), constant(np.float32(0.8)))
    for name, given in outputs.items():
        output = given if isinstance(given, Output) else Output(given)
        red = np.asarray(output.red, np.float32)
        idle = red if output.idle is None else np.asarray(output.idle, np.float32)
        branches = {
            f"{key}_branch": helper.make_graph(
                [helper.make_node("Constant", [], [key], value=numpy_helper.from_array(value))],
                key,
                [],
                [tensor_info(key, np.float32, None)],
            )
            for key, value in (("then", red), ("else", idle))
        }
        values = add("If", is_red, **branches)
        if output.ending == "Conv":
            same = np.eye(red.shape[1], dtype=np.float32)[..., None, None]
            add("Conv", values, constant(same), name=name)
        else:
            attributes = {"axis": output.axis} if output.ending == "Softmax" else {}
            add(output.ending or "Identity", values, name=name, **attributes)
        shape = [a if a == b else "n" for a, b in zip(red.shape, idle.shape, strict=True)]
        ends.append(tensor_info(name, np.float32, shape))
    image = tensor_info("image", np.float32, [1, 3, size[1], size[0]])
    return save_model(path, nodes, [image], ends, weights, metadata)


def logit(probability):
    return np.log(probability) - np.log1p(-np.asarray(probability))


def cell_centres(size, strides=(8, 16, 32), anchors=1):
    """x, y and the stride of each row of a grid head."""
    return np.float32(
        [
            ((x + 0.5) * stride, (y + 0.5) * stride, stride)
            for stride in strides
            for _, y, x in np.ndindex(anchors, size[1] // stride, size[0] // stride)
        ]
    )
