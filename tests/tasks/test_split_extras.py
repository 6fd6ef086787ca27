"""Split heads with masks, key points or angles give what their whole heads give."""

import numpy as np
import pytest

import foveal as library
from harness import constant_model, noise

STRIDES = (8, 16, 32)
EXTRAS = {"instances": 8, "pose": 6, "oriented": 1}


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def flat(maps):
    return np.concatenate([one.reshape(one.shape[1], -1) for one in maps], axis=1)


class Head:
    """Seeded maps, and their decoding as Ultralytics' papers and exports have it."""

    def __init__(self, kind, bins):
        random = np.random.default_rng(1)

        def maps(channels, mean, spread):
            return [random.normal(mean, spread, (1, channels, 64 // s, 64 // s)) for s in STRIDES]

        falling = -np.tile(np.arange(bins), 4)[:, None, None]
        self.distances = maps(4 * bins, falling, 1) if bins > 1 else maps(4, 1.5, 0.2)
        self.classes, self.extras = maps(3, -4, 2), maps(EXTRAS[kind], 0, 1)
        self.others = (
            {"prototypes": random.normal(size=(1, 8, 16, 16))} if kind == "instances" else {}
        )

        sides = flat(self.distances).reshape(4, bins, -1)
        shares = np.exp(sides) / np.exp(sides).sum(axis=1, keepdims=True)
        sides = (shares * np.arange(bins)[:, None]).sum(axis=1) if bins > 1 else sides[:, 0]
        cells = flat([np.indices((64 // s,) * 2)[None, ::-1] for s in STRIDES])
        strides = np.repeat(STRIDES, [64, 16, 4])
        offset, extras = (sides[2:] - sides[:2]) / 2, flat(self.extras)
        self.activated = extras
        if kind == "oriented":
            if bins > 1:
                self.activated = sigmoid(extras)
                extras = (self.activated - 0.25) * np.pi
            turned = (offset[0] + 1j * offset[1]) * np.exp(1j * extras[0])
            offset = np.stack([turned.real, turned.imag])
        elif kind == "pose":
            points = extras.reshape(2, 3, -1).copy()
            places = 2 * points[:, :2] + cells if bins > 1 else points[:, :2] + cells + 0.5
            self.activated = np.concatenate([places * strides, sigmoid(points[:, 2:])], axis=1)
            extras = self.activated.reshape(6, -1)
        boxes = np.concatenate([cells + 0.5 + offset, sides[:2] + sides[2:]]) * strides
        self.table = np.concatenate([boxes, sigmoid(flat(self.classes)), extras])[None]

    def as_hailo(self):
        levels = zip(self.distances, map(sigmoid, self.classes), self.extras, strict=True)
        maps = [one for level in levels for one in level] + [*self.others.values()]
        return [one.transpose(0, 2, 3, 1) for one in maps]

    def as_rockchip(self):
        if not self.others:
            joined = [
                np.concatenate(pair, axis=1)
                for pair in zip(self.distances, self.classes, strict=True)
            ]
            return [*joined, self.activated[None]]
        scores = [sigmoid(one) for one in self.classes]
        sums = [one.sum(axis=1, keepdims=True).clip(0, 1) for one in scores]
        levels = zip(self.distances, scores, sums, self.extras, strict=True)
        return [one for level in levels for one in level] + [*self.others.values()]


@pytest.mark.parametrize(("form", "bins"), [("as_hailo", 16), ("as_hailo", 1), ("as_rockchip", 16)])
@pytest.mark.parametrize("kind", EXTRAS)
def test_a_split_head_equals_the_whole_one(tmp_path, kind, form, bins):
    head = Head(kind, bins)
    keys = {"preset": "ultralytics", "type": kind, "labels": ["a", "b", "c"]}
    keys |= {"decode.keypoints": [2, 3]} if kind == "pose" else {}

    def columns(outputs):
        named = {f"out{i}": np.float32(one) for i, one in enumerate(outputs)}
        pipeline = library.Pipeline(constant_model(tmp_path, 64, **named), **keys)
        return pipeline(noise(200, 200), format="rgb").columns

    whole, split = columns([head.table, *head.others.values()]), columns(getattr(head, form)())
    assert len(whole["scores"]) > 3 and whole.keys() == split.keys()
    for name in whole.keys() - {"labels", "polygon", "mask_runs"}:
        np.testing.assert_allclose(split[name], whole[name], atol=1e-3, err_msg=name)
