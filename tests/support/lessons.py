"""A small seeded backbone, and parts for it to learn."""

import json
from functools import partial

import numpy as np
from onnx import helper, numpy_helper
from PIL import Image

import foveal as library
from harness import foveal, save_model, tensor_info

WIDTH, HEIGHT = 160, 128


def save_backbone(folder, seed=0, side=64, widths=(8, 8, 24, 32, 16)):
    """A classifier that halves its input with each stage. Returns its recipe."""
    rng = np.random.RandomState(seed)
    nodes, weights, last, channels = [], [], "image", 3
    for stage, width in enumerate(widths):
        kernel = rng.normal(0, (2 / 9 / channels) ** 0.5, (width, channels, 3, 3))
        weights.append(numpy_helper.from_array(np.float32(kernel), f"w{stage}"))
        weights.append(numpy_helper.from_array(np.full(width, 0.2, np.float32), f"b{stage}"))
        inputs = [last, f"w{stage}", f"b{stage}"]
        nodes.append(helper.make_node("Conv", inputs, [f"c{stage}"], strides=[2, 2], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"c{stage}"], [last := f"stage{stage}"]))
        channels = width
    nodes.append(helper.make_node("ReduceMean", [last], ["logits"], axes=[2, 3], keepdims=0))
    image = tensor_info("image", np.float32, [1, 3, side, side])
    logits = tensor_info("logits", np.float32, [1, channels])
    folder.mkdir(exist_ok=True)
    save_model(folder / "net.onnx", nodes, [image], [logits], weights)
    (folder / "net.toml").write_text('preset = "torchvision"\nmodel.path = "net.onnx"\n')
    return folder / "net.toml"


def part(seed, flaw=None, size=(WIDTH, HEIGHT), is_there=True):
    """A plate on a belt. `flaw` is the corner of a red mark of 12 pixels."""
    rng = np.random.RandomState(seed)
    width, height = size
    pixels = rng.normal((40, 70, 60), 6, (height, width, 3))
    x, y = rng.randint(17, 20, 2)
    pixels[y : height - 32 + y, x : width - 32 + x] += (140, 110, 125) if is_there else 0
    if flaw:
        pixels[flaw[1] : flaw[1] + 12, flaw[0] : flaw[0] + 12] = (220, 30, 30)
    return np.uint8(np.clip(pixels * rng.uniform(0.95, 1.05), 0, 255))


def save_parts(folder, seeds, **how):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        Image.fromarray(part(seed, **how)).save(folder / f"{seed}.png", compress_level=1)
    return folder


def pipeline_of(recipe, **keys):
    """For RGB arrays."""
    return partial(library.Pipeline(recipe, **keys), format="rgb")


def teach(good, output, backbone, *flags, **options):
    small = [] if "--size" in flags or "--tile" in flags else ["--size", f"{WIDTH}x{HEIGHT}"]
    small += [] if "--patches" in flags else ["--patches", "256"]
    chosen = ["--backbone", backbone, *small]
    return foveal("teach", good, "-o", output, *chosen, *flags, **options)


def taught(*args, **options):
    """The report of a lesson that must succeed."""
    done = teach(*args, "--json", **options)
    assert done.status == 0, done.err
    return json.loads(done.out)
