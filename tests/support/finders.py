"""Small ONNX models that really look at their input, so that a test paints what they find."""

import numpy as np
import onnx
import onnx.parser
from PIL import Image

LABELS = ["scratch", "screw", "dust"]
BOXES = {
    "preprocess.upscale": False,
    "decode.type": "yolo",
    "decode.layout": "end-to-end",
    "decode.coordinates": "pixels",
    "decode.outputs": "boxes",
}


def paint(width, height, boxes=(), path=None):
    """Each is x1, y1, x2, y2, and perhaps a class and a score: its channel and its brightness."""
    pixels = np.zeros((height, width, 3), np.uint8)
    for box in boxes:
        x1, y1, x2, y2, class_id, score = (*box, *(0, 1)[len(box) - 4 :])
        pixels[y1:y2, x1:x2, class_id] = round(255 * score)
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return path or pixels


def _recipe(folder, name, graph, keys, labels=LABELS):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
    onnx.save(model, folder / f"{name}.onnx")
    keys = {
        "model.path": f"{name}.onnx",
        "model.labels": labels,
        "preprocess.fit": "letterbox",
        "preprocess.divisor": 255,
        **keys,
    }
    lines = [f"{key} = {str(v).lower() if v is False else repr(v)}\n" for key, v in keys.items()]
    (folder / f"{name}.toml").write_text("".join(lines))
    return folder / f"{name}.toml"


def _axis(side):
    return f"""first = Constant<value = float {{0}}>()
        end = Constant<value = float {{{side}}}>()
        one = Constant<value = float {{1}}>()
        axis = Range(first, end, one)"""


def rectangle_finder(folder, side=64, labels=LABELS):
    """The recipe of a detector of up to 32 rectangles that do not touch. Its second output is there
    to show that it keeps a batch apart."""
    graph = f"""finder (float[n,3,{side},{side}] image)
        => (float[n,32,6] boxes, float[n,3,1,1] mean) {{
        {_axis(side)}
        mean = GlobalAveragePool(image)
        level = ReduceMax<axes = [1], keepdims = 0>(image)
        lit = Sign(level)
        right = Constant<value_ints = [0, 0, 1, 0, 0, -1]>()
        down = Constant<value_ints = [0, 1, 0, 0, -1, 0]>()
        lit_left = Pad(lit, right)
        lit_above = Pad(lit, down)
        lit_before = Max(lit_left, lit_above)
        is_first = Sub(one, lit_before)
        corners = Mul(level, is_first)
        flat = Flatten(corners)
        most = Constant<value_ints = [32]>()
        score, place = TopK(flat, most)
        best = ArgMax<axis = 1, keepdims = 0>(image)
        classes = Flatten(best)
        class = GatherElements<axis = 1>(classes, place)
        last = Constant<value_ints = [2]>()
        side = Constant<value_int = {side}>()
        places = Unsqueeze(place, last)
        column = Mod(places, side)
        row = Div(places, side)
        x1 = Cast<to = 1>(column)
        y1 = Cast<to = 1>(row)
        turned = Transpose<perm = [0, 2, 1]>(lit)
        across = GatherND<batch_dims = 1>(lit, row)
        along = GatherND<batch_dims = 1>(turned, column)
        {_first_dark("x2", "across", "x1")}
        {_first_dark("y2", "along", "y1")}
        scores = Unsqueeze(score, last)
        class_column = Unsqueeze(class, last)
        class_ids = Cast<to = 1>(class_column)
        boxes = Concat<axis = 2>(x1, y1, x2, y2, scores, class_ids)
    }}"""
    return _recipe(folder, "rectangles", graph, BOXES, labels)


def _first_dark(name, lines, start):
    return f"""{name}_dark = Less({lines}, one)
        {name}_after = Greater(axis, {start})
        {name}_stops = And({name}_dark, {name}_after)
        {name}_places = Where({name}_stops, axis, end)
        {name} = ReduceMin<axes = [2]>({name}_places)"""


def shape_finder(folder, side=64):
    """The recipe of a detector that gives the one box around all that is lit."""
    extents = "".join(
        f"""{name}_level = ReduceMax<axes = [1, {other}], keepdims = 0>(image)
        {name}_lit = Greater({name}_level, first)
        {name}_low = Where({name}_lit, axis, end)
        {name}_high = Where({name}_lit, next, first)
        {name}1 = ReduceMin<axes = [1]>({name}_low)
        {name}2 = ReduceMax<axes = [1]>({name}_high)
        """
        for name, other in (("x", 2), ("y", 3))
    )
    graph = f"""finder (float[1,3,{side},{side}] image) => (float[1,1,6] boxes) {{
        {_axis(side)}
        next = Add(axis, one)
        {extents}
        score = ReduceMax<axes = [1]>(x_level)
        class = Mul(score, first)
        row = Concat<axis = 1>(x1, y1, x2, y2, score, class)
        middle = Constant<value_ints = [1]>()
        boxes = Unsqueeze(row, middle)
    }}"""
    return _recipe(folder, "shape", graph, BOXES)


def colour_classifier(folder, labels=("good", "crack", "rust")):
    """The recipe of a classifier whose scores are the image's mean red, green and blue."""
    graph = """mean (float[1,3,8,8] image) => (float[1,3,1,1] scores) {
        scores = GlobalAveragePool(image)
    }"""
    keys = {"preprocess.fit": "stretch", "decode.type": "classify", "decode.activation": "none"}
    return _recipe(folder, "classifier", graph, keys, list(labels))


def colour_segmenter(folder, side=64):
    """The recipe of a segmenter whose class is a pixel's brightest channel; black is the first."""
    graph = f"""echo (float[1,3,{side},{side}] image) => (float[1,3,{side},{side}] scores) {{
        scores = Identity(image)
    }}"""
    labels = ["background", "rust", "glue"]
    keys = {"preprocess.upscale": False, "decode.type": "segment", "decode.multi_label": False}
    return _recipe(folder, "segmenter", graph, keys, labels)
