"""A rendered belt, and a detector for it that is small enough to write down."""

from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from harness import save_model, tensor_info

WIDTH, HEIGHT = 400, 128
SIDE = 48
COLOURS = {
    "hub": (20, 20, 250),
    "flaw": (250, 20, 20),
    "good": (90, 170, 90),
    "rusty": (150, 110, 60),
}
GRAIN = np.random.default_rng(0).integers(40, 80, (HEIGHT, WIDTH, 1), np.uint8).repeat(3, axis=2)
DETECTOR = """
[model]
path = "finder.onnx"
labels = ["part", "flaw"]
[preprocess]
fit = "stretch"
divisor = 255
[decode]
type = "boxes-scores"
background = "none"
activation = "none"
coordinates = "pixels"
boxes = "xyxy"
"""
GRADER = """
model = { path = "grader.onnx", labels = ["rusty", "good"] }
preprocess = { fit = "stretch", divisor = 255 }
decode = { type = "classify", activation = "softmax" }
"""


def weights(**arrays):
    return [numpy_helper.from_array(np.asarray(value), name) for name, value in arrays.items()]


def save_finder(folder):
    """It gives a box of a part's size around each blue hub, and a smaller one around each flaw."""
    y, x = np.mgrid[2 : HEIGHT - 1 : 2, 2 : WIDTH - 1 : 2].reshape(2, -1)
    boxes = [np.stack([x - r, y - r, x + r, y + r], axis=1) for r in (SIDE / 2, 10)]
    kernel = np.float32([[-1, -1, 2], [2, -1, -1]]).reshape(2, 3, 1, 1) * np.ones((4, 4), "f") / 32
    nodes = [
        helper.make_node("Conv", ["image", "kernel", "bias"], ["maps"], strides=[2, 2]),
        helper.make_node("Relu", ["maps"], ["found"]),
        helper.make_node("Reshape", ["found", "by_class"], ["columns"]),
        helper.make_node("Mul", ["columns", "own"], ["spread"]),
        helper.make_node("Reshape", ["spread", "rows"], ["scores"]),
        helper.make_node("Identity", ["grid"], ["boxes"]),
    ]
    known = weights(
        kernel=kernel,
        bias=np.float32([-0.15, -0.15]),
        by_class=np.int64([2, -1, 1]),
        own=np.eye(2, dtype="f")[:, None],
        rows=np.int64([1, -1, 2]),
        grid=np.float32(np.concatenate(boxes))[None],
    )
    image = tensor_info("image", np.float32, [1, 3, HEIGHT, WIDTH])
    ends = [
        tensor_info(name, np.float32, [1, 2 * len(x), n])
        for name, n in [("boxes", 4), ("scores", 2)]
    ]
    save_model(folder / "finder.onnx", nodes, [image], ends, known)


def save_grader(folder):
    """It tells a rusty part from a good one by their colours."""
    nodes = [
        helper.make_node("ReduceMean", ["image"], ["colour"], axes=[2, 3], keepdims=0),
        helper.make_node("MatMul", ["colour", "tints"], ["logits"]),
    ]
    image = tensor_info("image", np.float32, ["n", 3, 16, 16])
    tints = weights(tints=np.float32([[20, 0], [0, 20], [0, 0]]))
    save_model(
        folder / "grader.onnx", nodes, [image], [tensor_info("logits", np.float32, ["n", 2])], tints
    )
    (folder / "grader.toml").write_text(GRADER)


def write_recipe(folder, more="", name="belt.toml"):
    save_finder(folder)
    save_grader(folder)
    (folder / name).write_text(DETECTOR + more)
    return folder / name


@dataclass
class Piece:
    x: float
    y: float = 64
    colour: str = "good"
    has_flaw: bool = False
    #: The detector misses one without.
    has_hub: bool = True


def render(*pieces):
    frame = GRAIN.copy()

    def square(x, y, side, colour):
        left, top = round(x - side / 2), round(y - side / 2)
        frame[max(top, 0) : top + side, max(left, 0) : max(left + side, 0)] = COLOURS[colour]

    for one in pieces:
        square(one.x, one.y, SIDE, one.colour)
        if one.has_hub:
            square(one.x, one.y, 6, "hub")
        if one.has_flaw:
            square(one.x + 13, one.y - 13, 6, "flaw")
    return frame


class Belt:
    """Parts in two lanes, of which a third touch the one before. A flaw shows only in the glare
    of one stretch of the belt, and rust all the time.
    """

    SPEED = 200
    GLARE = range(240, 340)

    def __init__(self, count, seed=0):
        rng = np.random.default_rng(seed)
        self.parts, behind = [], [30.0, 50.0]
        for i in range(count):
            behind[i % 2] += SIDE + (0 if rng.random() < 1 / 3 else rng.uniform(10, 120))
            kind = rng.choice(["good", "flawed", "rusty"], p=[0.8, 0.1, 0.1])
            self.parts.append((behind[i % 2], 36 + 54 * (i % 2) + rng.uniform(-3, 3), kind))
        self.seconds = (max(behind) + WIDTH + 4 * SIDE) / self.SPEED

    def frame(self, time):
        places = [(self.SPEED * time - behind, y, kind) for behind, y, kind in self.parts]
        return render(
            *(
                Piece(
                    x,
                    y,
                    "rusty" if kind == "rusty" else "good",
                    kind == "flawed" and round(x) in self.GLARE,
                )
                for x, y, kind in places
                if -SIDE < x < WIDTH + SIDE
            )
        )

    def index_at(self, time, box):
        """Of the part that this box shows."""
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        return np.argmin(
            [np.hypot(self.SPEED * time - b - x, lane - y) for b, lane, _ in self.parts]
        )
