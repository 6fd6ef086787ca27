"""Heads of every family, of random sizes and with one planted object. Foveal finds it exactly or
refuses, and no other value in the output changes what it finds."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from heads import PLAIN, Output, cell_centres, head_model, logit, red_frame

SEEDS = range(40)


class Scene:
    """The choices of one seed. `clutter` changes only the values that are not the object's."""

    def __init__(self, seed, clutter):
        self.random = np.random.default_rng(seed)
        self.clutter = np.random.default_rng([seed, clutter])
        self.size = tuple(32 * self.random.integers(1, 11, 2))
        self.classes = int(self.pick(1, 1, 2, 2, 3, 4, 5, 8, 16, 64, 80))
        self.class_id = int(self.random.integers(self.classes))
        self.score = self.random.uniform(0.6, 0.99)
        sides = self.random.uniform(0.15, 0.4, 2) * self.size
        corner = self.random.uniform(0.05, 0.5, 2) * self.size
        self.box = np.concatenate([corner, corner + sides])
        self.unit = self.pick(np.ones(4), np.tile(self.size, 2))
        self.labelled = self.pick(True, False)
        self.form = self.pick("probabilities", "graph", "logits")

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def low(self, *shape):
        return self.clutter.uniform(1e-4, self.clutter.choice([1e-3, 0.2]), shape)

    def labels(self, before=0):
        names = [f"c{i}" for i in range(before + self.classes)]
        return {"model.labels": names} if self.labelled else {}

    def stored(self, scores):
        """For a head whose scores lie beside its boxes, so that the graph cannot tell."""
        return logit(scores) if self.form == "logits" else scores

    def told(self):
        return {"decode.activation": "sigmoid"} if self.form == "logits" else {}

    def sigmoids(self, red, idle):
        if self.form == "probabilities":
            return Output(red, idle)
        return Output(logit(red), logit(idle), "Sigmoid" if self.form == "graph" else "")

    def softmaxes(self, red, idle, axis=-1):
        if self.form == "probabilities":
            return Output(red, idle)
        shift = 4 if self.form == "logits" else 0
        ending = "Softmax" if self.form == "graph" else ""
        return Output(np.log(red) + shift, np.log(idle) + shift, ending, axis)

    def distribution(self, best, score, columns):
        rest = self.clutter.uniform(0.5, 1, columns)
        rest[best] = 0
        rest *= (1 - score) / rest.sum()
        rest[best] = score
        return rest


@dataclass
class Head:
    outputs: dict
    #: What any recipe for it says, and what answers every question.
    keys: dict
    answers: dict
    class_offset: int = 0


def centred(box):
    return np.concatenate([(box[..., :2] + box[..., 2:]) / 2, box[..., 2:] - box[..., :2]], -1)


def with_batch(*arrays):
    return [array[None] for array in arrays]


def unit_key(scene):
    return {"decode.coordinates": "pixels" if scene.unit[0] == 1 else "fractions"}


def yolo_grid(scene):
    layout = scene.pick("v8", "v8-transposed", "v5")
    centres = cell_centres(scene.size, anchors=scene.pick(1, 3) if layout == "v5" else 1)
    scores = scene.low(len(centres), scene.classes + (layout == "v5"))
    idle = np.hstack([centres[:, [0, 1, 2, 2]] / scene.unit, scene.stored(scores)])
    row, red = scene.random.integers(len(centres)), idle.copy()
    red[row, :4] = centred(scene.box) / scene.unit
    chosen = [4, 5 + scene.class_id] if layout == "v5" else [4 + scene.class_id]
    red[row, chosen] = scene.stored(scene.score ** (1 / len(chosen)))
    output = Output(*with_batch(*([red.T, idle.T] if layout == "v8" else [red, idle])))
    return Head({"out": output}, {"decode.type": "yolo"}, {"decode.layout": layout} | scene.told())


def yolo_list(scene):
    length = scene.pick(1, 2, 6, 7, 10, 21, 84, 100, 300, len(cell_centres(scene.size)))
    layout = scene.pick("padded", "end-to-end", "v7")
    rows = np.tile([*scene.box / scene.unit, 0, 0], (length, 1))
    rows[:, 4], rows[:, 5] = scene.low(length), scene.clutter.integers(scene.classes, size=length)
    idle, red = rows.copy(), rows
    red[0, 4:] = scene.score, scene.class_id
    if layout == "padded":
        output = Output(*with_batch(red, idle * scene.pick(0, 1)))
    else:
        red = red if layout != "v7" else np.insert(red[:, [0, 1, 2, 3, 5, 4]], 0, 0, axis=1)
        output = Output(red, red[:0])
    answers = {"decode.layout": "v7" if layout == "v7" else "end-to-end"} | unit_key(scene)
    return Head({"out": output}, {"decode.type": "yolo"}, answers)


def yolox(scene):
    centres = cell_centres(scene.size)
    scores = scene.stored(scene.low(len(centres), scene.classes + 1))
    idle = np.hstack([scene.clutter.uniform(0, 1, (len(centres), 4)), scores])
    wanted, red = centred(scene.box), idle.copy()
    row = np.abs(centres[:, :2] - wanted[:2]).sum(axis=1).argmin()
    stride = centres[row, 2]
    red[row, :4] = [*(wanted[:2] - centres[row, :2]) / stride + 0.5, *np.log(wanted[2:] / stride)]
    red[row, [4, 5 + scene.class_id]] = scene.stored(scene.score**0.5)
    return Head({"out": Output(*with_batch(red, idle))}, {"decode.type": "yolox"}, scene.told())


def split_yolo(scene):
    order, outputs = scene.pick((0, 1, 2, 3), (0, 2, 3, 1)), {}
    for stride in (8, 16, 32):
        grid = (scene.size[1] // stride, scene.size[0] // stride)
        distances = scene.clutter.uniform(2, 6, (1, 4, *grid))
        idle = scene.low(1, scene.classes, *grid)
        red = idle.copy()
        if stride == 16:
            x, y = (centred(scene.box)[:2] // stride).astype(int)
            distances[0, :, y, x] = (scene.box / stride - [x + 0.5, y + 0.5] * 2) * [-1, -1, 1, 1]
            red[0, scene.class_id, y, x] = scene.score
        outputs[f"box{stride}"] = distances.transpose(order)
        outputs[f"class{stride}"] = scene.sigmoids(red.transpose(order), idle.transpose(order))
    if scene.classes != 4 and scene.pick(True, False):
        outputs = dict(reversed(outputs.items()))
    answers = {"model.labels": [f"c{i}" for i in range(scene.classes)]}
    return Head(outputs, {"decode.type": "yolo"}, answers)


def ssd(scene):
    length = scene.pick(2, 4, 10, 100)
    scores, classes = scene.low(1, length), np.zeros((1, length))
    scores[0, 0], classes[0, 0] = scene.score, scene.class_id
    boxes = np.tile((scene.box / np.tile(scene.size, 2))[[1, 0, 3, 2]], (1, length, 1))
    outputs = {"boxes": boxes, "classes": classes, "scores": scene.stored(scores)}
    return Head(outputs | {"count": [length]}, {"decode.type": "ssd"}, scene.told())


def scored_rows(scene, rows, background):
    """`background` is the place of a softmax's class for nothing, or None for sigmoids."""
    if background is None:
        idle = scene.low(rows, scene.classes)
        red = idle.copy()
        red[0, scene.class_id] = scene.score
        return scene.sigmoids(*with_batch(red, idle)), "sigmoid"
    columns = scene.classes + 1
    idle = np.array([scene.distribution(background, 0.9, columns) for _ in range(rows)])
    red = idle.copy()
    red[0] = scene.distribution(scene.class_id + (background == 0), scene.score, columns)
    return scene.softmaxes(*with_batch(red, idle)), "softmax"


def boxes_scores(scene):
    rows, background = scene.pick(2, 4, 50, 500), scene.pick(0, None)
    scores, activation = scored_rows(scene, rows, background)
    outputs = {"boxes": np.tile(scene.box / scene.unit, (1, rows, 1)), "scores": scores}
    answers = {"decode.activation": activation if scene.form == "logits" else "none"}
    keys = {"decode.type": "boxes-scores", "decode.score": 0.5}
    return Head(outputs, keys, answers, class_offset=int(background == 0))


def detr(scene):
    rows, background = scene.pick(2, 4, 100), scene.pick(-1, None)
    scene.form = scene.pick("graph", "logits")
    scores, activation = scored_rows(scene, rows, background)
    boxes = np.tile(centred(scene.box) / scene.unit, (1, rows, 1))
    answers = {"decode.multi_label": activation == "sigmoid"}
    return Head({"logits": scores, "pred_boxes": boxes}, {"decode.type": "detr"}, answers)


def run(folder, scene, head, *, frame=None):
    """The result with no help, or else with the answers. Also whether it needed them."""
    model = head_model(folder / "head.onnx", tuple(map(int, scene.size)), **head.outputs)
    frame = red_frame(*(frame or scene.size))
    keys = PLAIN | scene.labels(head.class_offset) | head.keys | {"run.threads": 1}
    try:
        return foveal.Pipeline(model, **keys)(frame, "rgb"), False
    except foveal.RecipeError as error:
        assert "decode." in str(error) or "model.labels" in str(error)
    return foveal.Pipeline(model, **keys | head.answers)(frame, "rgb"), True


@pytest.mark.parametrize(
    "family", [yolo_grid, yolo_list, yolox, split_yolo, ssd, boxes_scores, detr]
)
def test_a_detector_finds_its_object_or_asks(tmp_path, family):
    asked = 0
    for seed in SEEDS:
        for clutter in range(2):
            scene = Scene(seed, clutter)
            head = family(scene)
            result, has_asked = run(tmp_path, scene, head)
            asked += has_asked
            assert result.class_ids.tolist() == [scene.class_id + head.class_offset], seed
            assert_allclose(result.scores, [scene.score], atol=1e-4, err_msg=f"seed {seed}")
            assert_allclose(result.boxes, [scene.box], atol=0.01, err_msg=f"seed {seed}")
    # Refusing everything would also never be wrong.
    assert asked < 1.3 * len(SEEDS)


def test_a_classifier_finds_its_class_or_asks(tmp_path):
    for seed in SEEDS:
        for clutter in range(2):
            scene = Scene(seed, clutter)
            # Nothing tells logits for sigmoids from those for a softmax, but a key.
            is_multi_label = scene.classes == 1 or scene.pick(True, False)
            keys = {"decode.type": "classify"}
            if is_multi_label:
                idle, red = scene.low(2, 1, scene.classes)
                red[0, scene.class_id] = scene.score
                output = scene.sigmoids(red, idle)
                keys |= {"decode.multi_label": True} if scene.form == "logits" else {}
            else:
                rows = [(scene.class_id, scene.score), (0, 0.7)]
                output = scene.softmaxes(*([scene.distribution(*r, scene.classes)] for r in rows))
            answers = {"decode.activation": "sigmoid" if scene.form == "logits" else "none"}
            result, _ = run(tmp_path, scene, Head({"out": output}, keys, answers))
            assert result.classes[0].class_id == scene.class_id, seed
            assert result.classes[0].score == pytest.approx(scene.score, abs=1e-4), seed


@pytest.mark.parametrize("turn", [0, 90, 180])
def test_a_mask_is_that_of_pytorchs_bilinear_scores(tmp_path, turn):
    for seed in SEEDS:
        scene = Scene(seed, 0)
        stride, frame = scene.pick(1, 4, 8), tuple(scene.random.integers(20, 200, 2))
        scene.classes = min(scene.classes, 16 if stride > 1 else 3)
        grid = (scene.size[1] // stride, scene.size[0] // stride)
        logits = torch.from_numpy(scene.random.normal(0, 3, (1, scene.classes, *grid))).float()
        is_multi_label = scene.classes == 1 or scene.pick(True, False)
        is_packed = scene.pick(True, False)
        stored = logits.permute(0, 2, 3, 1) if is_packed else logits
        ending = ("Sigmoid" if is_multi_label else "Softmax") if scene.form == "graph" else ""
        output = Output(stored.numpy(), ending=ending, axis=3 if is_packed else 1)
        keys = {"decode.type": "segment", "preprocess.rotate": turn}
        keys |= scene.told() if is_multi_label else {}
        keys |= {"decode.activation": "sigmoid"} if is_multi_label and not ending else {}
        answers = {"decode.layout": "nhwc" if is_packed else "nchw"}
        result, _ = run(tmp_path, scene, Head({"out": output}, keys, answers), frame=frame)

        values = {"Sigmoid": logits.sigmoid(), "Softmax": logits.softmax(1), "": logits}[ending]
        upright = frame if turn == 90 else frame[::-1]
        enlarged = torch.nn.functional.interpolate(values, list(map(int, upright)), mode="bilinear")
        enlarged = np.rot90(enlarged[0].numpy(), turn // 90, (1, 2))
        floor = np.full((1, *enlarged.shape[1:]), 0.5 if ending else 0)
        rivals = np.concatenate([floor, enlarged]) if is_multi_label else enlarged
        expected = rivals.argmax(0)
        if is_multi_label and scene.classes > 1:
            expected = np.uint8(expected - 1)
        # Rounding decides a tie.
        second, first = np.sort(rivals, axis=0)[-2:]
        is_clear = first - second > 1e-3
        assert is_clear.mean() > 0.98
        assert_array_equal(result.mask[is_clear], expected[is_clear], err_msg=f"seed {seed}")
        if is_multi_label and scene.classes > 1:
            counts = [{s.class_id: s.pixels for s in result.segments}.get(i, 0) for i in range(3)]
            wanted = (enlarged[:3] > floor).sum(axis=(1, 2))
            assert_allclose(counts[: len(wanted)], wanted, atol=2)
