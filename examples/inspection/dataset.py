"""Turns scenes into what the network sees: letterboxed images and batches of crops."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from fields import Field, Pixels, Rng, field
from render import Scene

SIZE = 320  # of the model's input
CROP = 160  # training on crops spends less time on empty belt


@dataclass
class Sample:
    image: Pixels
    boxes: Field  # [defects, 4]: x1, y1, x2, y2 in `image`
    classes: list[int]


def letterbox(scene: Scene) -> Sample:
    """The geometry of the `ultralytics` preset: OpenCV linear, centred, padded with 114."""
    pixels = scene.pixels()
    ratio = SIZE / max(pixels.shape[:2])
    height, width = (round(side * ratio) for side in pixels.shape[:2])
    left, top = (SIZE - width) // 2, (SIZE - height) // 2
    image = np.full((SIZE, SIZE, 3), 114, np.uint8)
    image[top : top + height, left : left + width] = cv2.resize(pixels, (width, height))
    boxes = field([box for _, box in scene.defects]).reshape(-1, 4) * ratio + [left, top] * 2
    return Sample(image, field(boxes), [kind for kind, _ in scene.defects])


def crop(rng: Rng, sample: Sample) -> Sample:
    """A random window, mirrored and transposed at random, with the defects centred in it."""
    left, top = np.clip(rng.normal((SIZE - CROP) / 2, 50, 2), 0, SIZE - CROP).astype(int)
    image = sample.image[top : top + CROP, left : left + CROP]
    boxes = np.subtract(sample.boxes, [left, top] * 2)
    for _ in range(2):
        if rng.random() < 0.5:
            image, boxes = image[:, ::-1], boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [CROP, 0] * 2
        if rng.random() < 0.5:
            image, boxes = image.swapaxes(0, 1), boxes[:, [1, 0, 3, 2]]
    inside = np.flatnonzero((np.abs((boxes[:, :2] + boxes[:, 2:]) - CROP) < CROP).all(1))
    return Sample(image, field(boxes[inside].clip(0, CROP)), [sample.classes[i] for i in inside])


def to_input(samples: list[Sample]) -> Tensor:
    """[batch, 3, height, width], RGB in 0..1."""
    return torch.from_numpy(np.stack([s.image for s in samples])).permute(0, 3, 1, 2) / 255
