"""Each key of [decode], stated for each kind of output, changes the result or is refused."""

import numpy as np
import pytest

from harness import foveal
from heads import PLAIN, Output, cell_centres, head_model, logit, save_red

SIZE = (64, 64)
# The first two overlap by 0.39 and have one class, and the third covers the first.
CORNERS = np.float32([[8, 10, 40, 50], [22, 10, 54, 50], [8, 10, 40, 48]])
CENTRED = np.hstack([(CORNERS[:, :2] + CORNERS[:, 2:]) / 2, CORNERS[:, 2:] - CORNERS[:, :2]])
SCORES = np.float32([[0.9, 0.01, 0.02], [0.7, 0.01, 0.02], [0.01, 0.8, 0.02]])
BEST = np.stack([SCORES.max(axis=1), SCORES.argmax(axis=1)], axis=1)
MAP = np.random.default_rng(0).normal(0, 3, (1, 3, 8, 8))


def grid_rows(boxes, objectness):
    rows = np.zeros((len(cell_centres(SIZE)), 7 + objectness))
    rows[:3] = np.hstack([boxes, np.ones((3, objectness)), SCORES])
    return rows[None]


def with_columns(count):
    return np.pad(grid_rows(CENTRED, 0), [(0, 0), (0, 0), (0, count)]).transpose(0, 2, 1)


def yolox_rows():
    cells = [[0, 0], [1, 0], [2, 0]]
    return grid_rows(np.hstack([CENTRED[:, :2] / 8 - cells, np.log(CENTRED[:, 2:] / 8)]), 1)


def split_maps():
    distances, scores = np.ones((1, 4, 8, 8)), np.full((1, 3, 8, 8), 0.01)
    for column, (corners, row) in enumerate(zip(CORNERS, SCORES), 3):
        distances[0, :, 3, column] = (corners / 8 - [column + 0.5, 3.5] * 2) * [-1, -1, 1, 1]
        scores[0, :, 3, column] = row
    return {"box": distances, "class": Output(logit(scores), ending="Sigmoid")}


def grid_maps(boxes):
    """The three boxes are in one row of cells, at the finer of two strides."""
    fine = np.zeros((1, 8, 8, 8))
    fine[0, :, 3, 2:5] = np.hstack([boxes, np.ones((3, 1)), SCORES]).T
    return {"fine": fine, "coarse": np.zeros((1, 8, 2, 2))}


def text_map():
    lines = np.zeros((1, 1, 64, 64))
    lines[..., 10:16, 10:50], lines[..., 30:36, 10:40], lines[..., 30:36, 40:50] = 0.9, 0.8, 0.4
    return lines


KINDS = {
    "classify": ("classify", {"out": Output([[2, 1, -1]], ending="Softmax")}),
    "v8": ("yolo", {"out": grid_rows(CENTRED, 0).transpose(0, 2, 1)}),
    "v5": ("yolo", {"out": grid_rows(CENTRED, 1)}),
    "end-to-end": ("yolo", {"out": np.pad(np.hstack([CORNERS, BEST]), [(0, 7), (0, 0)])[None]}),
    "pose": ("pose", {"out": with_columns(6)}),
    "instances": (
        "instances",
        {"out": with_columns(2), "prototypes": np.ones((1, 2, 16, 16))},
    ),
    "oriented": ("oriented", {"out": with_columns(1)}),
    "list": ("list", {"boxes": [CORNERS], "scores": [BEST[:, 0]], "labels": [BEST[:, 1]]}),
    "movenet": ("movenet", {"out": np.full((1, 1, 2, 3), 0.5)}),
    "heatmaps": ("heatmaps", {"out": np.full((1, 2, 16, 16), 0.5)}),
    "embedding": ("embedding", {"out": [[3, 4]]}),
    "split": ("yolo", split_maps()),
    "yolox": ("yolox", {"out": yolox_rows()}),
    "yolox maps": (
        "yolox",
        grid_maps(
            np.hstack([CENTRED[:, :2] / 8 - [[2, 3], [3, 3], [4, 3]], np.log(CENTRED[:, 2:] / 8)])
        ),
    ),
    "v5 maps": ("yolo", grid_maps([[0, 0.5, 0.5, 0.5], [0.5] * 4, [0.25, 0.5, 0.5, 0.5]])),
    "ssd": (
        "ssd",
        {"b": [CORNERS / 64], "classes": [BEST[:, 1]], "scores": [BEST[:, 0]], "count": [3]},
    ),
    "boxes-scores": ("boxes-scores", {"boxes": [CORNERS], "scores": [SCORES]}),
    "detr": ("detr", {"boxes": [CENTRED / 64], "logits": [logit(SCORES)]}),
    "classes' logits": ("segment", {"out": Output(MAP, ending="Conv")}),
    "classes' sigmoids": ("segment", {"out": Output(MAP, ending="Sigmoid")}),
    "one channel": ("segment", {"out": Output(MAP[:, :1], ending="Conv")}),
    "class map": ("segment", {"out": MAP.argmax(axis=1)}),
    "text-lines": ("text-lines", {"out": text_map()}),
    "text": (
        "text",
        {"out": Output(logit(np.float32([[[0.1, 0.7, 0.1, 0.1]]])) / 2, ending="Softmax")},
    ),
    "raw": ("raw", {"out": MAP}),
}
# Of a key's values, at least one differs from what each kind has by default.
VALUES = {
    "outputs": ["absent"],
    "bank": ["absent.bank"],
    "raw_threshold": [3],
    "centre_crop": [0.5],
    "score": [0.85],
    "activation": ["sigmoid", "none"],
    "multi_label": [True, False],
    "top_k": [1],
    "layout": ["v7", "nhwc"],
    "iou": [0.2, 0.9],
    "agnostic": [True],
    "max_detections": [1],
    "coordinates": ["pixels", "fractions"],
    "boxes": ["xyxy", "yxyx"],
    "background": [1],
    "strides": [[8, 16]],
    "anchors": [[20, 20, 50, 50]],
    "upsample": ["bilinear", "nearest"],
    "keypoints": [[3, 2]],
    "classes": [[0], [1]],
    "blobs": [True],
    "normalize": [True],
    "list_size": [1],
    "pixel_score": [0.5],
    "unclip": [1],
}
# These show only in a verdict.
RULES = {
    ("classify", "multi_label"): {"decode.top_k": 2, "verdict.classes.c.max_score": 0.4},
    ("segment", "background"): {"verdict": True},
}


def test_every_key_is_tried():
    listed = {line.split()[0] for line in foveal("keys").out.splitlines() if line.strip()}
    wanted = {f"decode.{key}" for key in [*VALUES, "type"]}
    assert {word for word in listed if word.startswith("decode.")} == wanted


@pytest.mark.parametrize("kind", KINDS)
def test_a_stated_key_is_honoured_or_refused(tmp_path, kind):
    decoder, outputs = KINDS[kind]
    given = [head_model(tmp_path / "m.onnx", SIZE, **outputs), save_red(tmp_path / "a.png", *SIZE)]
    usual = PLAIN | {
        "decode.type": decoder,
        "model.labels": list(
            "abc"[: {"one channel": 2, "movenet": 1, "heatmaps": 1, "text-lines": 1}.get(kind, 3)]
        ),
    }
    usual |= {"decode.layout": "class-map"} if kind == "class map" else {}
    usual |= {"decode.keypoints": [2, 3]} if kind == "pose" else {}
    usual |= {"decode.anchors": [32, 40, 50, 50]} if kind == "v5 maps" else {}

    def outcome(keys):
        done = foveal("run", *given, "--json", keys=usual | keys)
        assert done.status in (0, 2), done.err
        return {k: v for k, v in done.lines[0].items() if k != "ms"} if done.status == 0 else None

    for key, values in VALUES.items():
        rules = RULES.get((decoder, key), {})
        default = outcome(rules)
        assert default is not None
        stated = [outcome(rules | {f"decode.{key}": value}) for value in values]
        assert any(each != default for each in stated), key


def test_a_refusal_names_the_line_and_a_flag_may_replace_the_decoder(tmp_path):
    head_model(tmp_path / "m.onnx", SIZE, **KINDS["v8"][1])
    recipe, image = tmp_path / "r.toml", save_red(tmp_path / "a.png", *SIZE)
    recipe.write_text("preset = 'ultralytics'\nmodel.path = 'm.onnx'\ndecode.top_k = 3\n")
    foveal("run", recipe, image).assert_refused(2, "r.toml:3: decode.top_k has no effect", "iou")
    assert foveal("run", recipe, image, keys={"decode.type": "raw"}).status == 0
