"""A model that plain int8 ruins."""

import numpy as np
from onnx import helper, numpy_helper

from harness import save_model, tensor_info


def node(kind, inputs, output, **attributes):
    return helper.make_node(kind, inputs, [output], **attributes)


def chain_with_an_outlier(folder, activation):
    """One channel of "second" is hundreds of times the rest, which then round to nothing."""
    rng = np.random.default_rng(0)
    shapes = {"w1": (32, 3, 1, 1), "w2": (8, 32, 1, 1), "w3": (8, 1, 3, 3), "w4": (8, 8, 1, 1)}
    values = {name: np.float32(rng.uniform(0.5, 1, shape)) for name, shape in shapes.items()}
    values["w5"] = values["w4"].copy()
    gain = 1000 if activation == "Abs" else 200
    values["w2"][0] *= gain
    values["w3"][0] /= gain
    nodes = [
        node("Conv", ["image", "w1"], "first"),
        node("Conv", ["first", "w2"], "second"),
        node(activation, ["second"], "active"),
        node("Conv", ["active", "w3"], "depthwise", group=8),
        node("Conv", ["depthwise", "w4"], "fourth"),
        node("Conv", ["fourth", "w5"], "last"),
    ]
    weights = [numpy_helper.from_array(array, name) for name, array in values.items()]
    ends = (
        [tensor_info("image", np.float32, [1, 3, 16, 16])],
        [tensor_info("last", np.float32, [1, 8, 14, 14])],
    )
    return save_model(folder / "outlier.onnx", nodes, *ends, weights)
