"""ONNX Runtime's providers as the tests reach them, and a model that two of them must share."""

import platform

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness import BIN, ROOT, results, save_model, tensor_info

LIB = BIN.parent / "lib"
CUSTOM_OPS = LIB / "libsoft_threshold.so"
BUILT_IN = LIB / "foveal" / "onnxruntime-openvino"
REAL_PLUGIN = LIB / "foveal/onnxruntime_ep_openvino/libonnxruntime_providers_openvino_plugin.so"
# Intel's plugin, on a CPU that it takes for Intel's.
PLUGIN = LIB / "libort_stand_in.so"
EXTERNAL_WEIGHTS = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}

# Its wheels are for x86, and it loads libraries with RTLD_DEEPBIND, which ASan refuses.
needs_openvino = pytest.mark.skipif(
    platform.machine() != "x86_64" or "sanitized" in BIN.parts, reason="OpenVINO cannot run here"
)


def disguised(folder, version="1.24.2", **more):
    """The variables for a real runtime that claims this version and all providers."""
    return {
        "FOVEAL_ONNXRUNTIME": PLUGIN,
        "REAL_RUNTIME": ROOT / ".dev" / "build" / "lib" / "libonnxruntime.so.1",
        "REAL_PLUGIN": REAL_PLUGIN,
        "STAND_IN_VERSION": version,
        "STAND_IN_LOG": folder / "log",
        "FOVEAL_CUDA_LIBRARY": LIB / "libcuda_stand_in.so",
        **more,
    }


def scaling_model(path, gain, shape, name="image", **saving):
    """Gives its one weight for any image that is not black. All else stays the same."""
    nodes = [
        helper.make_node("ReduceMax", [name], ["brightest"], axes=[1, 2, 3]),
        helper.make_node("Sign", ["brightest"], ["one"]),
        helper.make_node("Mul", ["one", "gain"], ["out"]),
    ]
    ends = (
        [tensor_info(name, np.float32, shape)],
        [tensor_info("out", np.float32, [shape[0], 1, 1, 1])],
    )
    weight = numpy_helper.from_array(np.float32([gain]), "gain")
    # ONNX would append to it.
    path.with_name(EXTERNAL_WEIGHTS["location"]).unlink(missing_ok=True)
    return save_model(path, nodes, *ends, [weight], **saving)


def gain_of(model, image, **options):
    """The weight with which a scaling model runs."""
    [line] = results(model, image, "-o", model.parent / "out", **options)
    return np.load(line["outputs"][0]["file"]).item()


def split_model(folder, shape=(1, 3, 16, 16), **saving):
    """Only the CPU has its middle operator. No node has a name, and no inner tensor a size."""
    nodes = [
        helper.make_node("MaxPool", ["image"], ["pooled"], kernel_shape=[1, 1], strides=[2, 2]),
        helper.make_node("Sub", ["pooled", "half"], ["centred"]),
        helper.make_node("Identity", ["centred"], ["same"]),
        helper.make_node("SoftThreshold", ["same"], ["shrunk"], domain="com.example", amount=0.25),
        helper.make_node("Tanh", ["shrunk"], ["out"]),
    ]
    half = numpy_helper.from_array(np.full((3, 1, 1), 0.5, np.float32), "half")
    ends = [tensor_info("image", np.float32, shape)], [tensor_info("out", np.float32, [None] * 4)]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.example", 1)]
    graph = helper.make_graph(
        nodes, "split", *ends, [half], value_info=[tensor_info("shrunk", np.float32, [None] * 4)]
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=opsets),
        folder / "split.onnx",
        **saving,
    )
    return folder / "split.onnx"
