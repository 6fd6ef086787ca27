"""The four kinds of damage. Each alters a square patch of the surface and says where."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fields import Field, Rng, blur, field, length, noise, ramp

PATCH = 240
MARGIN = 4  # pixels between a defect and its box
Box = tuple[int, int, int, int]  # x1, y1, x2, y2


@dataclass
class Mark:
    cover: Field  # 0 to 1: how much of each pixel is damaged
    depth: Field  # how far the surface sinks, in pixels
    colour: tuple[float, float, float] = (0, 0, 0)  # RGB
    opacity: float = 0  # of the colour, where cover is 1


def stroke(rng: Rng, span: float, bend: float, jitter: float, width: float) -> Field:
    """A line through the middle of the patch that thins towards both ends."""
    t = np.linspace(-1, 1, 17)
    wander = np.cumsum(rng.normal(0, jitter * span, t.size))
    sideways = bend * span * (t * t - 0.3) + wander - np.interp(t, t[::8], wander[::8])
    path = (t * span / 2 + 1j * sideways) * np.exp(1j * rng.uniform(0, math.tau))
    zoom = 3
    points = [(round(p.real), round(p.imag)) for p in (path + PATCH / 2 * (1 + 1j)) * zoom]
    canvas = np.zeros((PATCH * zoom, PATCH * zoom), np.uint8)
    for start, end, along in zip(points, points[1:], t, strict=False):
        cv2.line(canvas, start, end, (255,), round(width * zoom * (1 - 0.5 * along**2)))
    return field(
        cv2.resize(canvas, (PATCH, PATCH), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    )


def blob(rng: Rng, radius: float) -> Field:
    """Distance from the middle of the patch, scaled to be 1 on a random ellipse."""
    y, x = field(np.indices((PATCH, PATCH))) - PATCH / 2
    angle = rng.uniform(0, math.pi)
    cos, sin = math.cos(angle), math.sin(angle)
    return length(x * cos + y * sin, (y * cos - x * sin) * rng.uniform(1, 1.5)) / radius


def scratch(rng: Rng) -> Mark:
    cover = stroke(
        rng, rng.uniform(60, 200), rng.uniform(-0.12, 0.12), 0.001, rng.uniform(2.8, 4.5)
    )
    return Mark(cover, blur(cover, 1.2) * 1.8, (1.15, 1.15, 1.15), rng.uniform(0.55, 0.9))


def dent(rng: Rng) -> Mark:
    radius = rng.uniform(18, 42)
    bowl = field(np.maximum(1 - blob(rng, radius) ** 2, 0))
    return Mark(ramp(bowl, 0, 0.1), field(bowl**1.6 * radius * rng.uniform(0.13, 0.28)))


def crack(rng: Rng) -> Mark:
    cover = stroke(rng, rng.uniform(60, 170), rng.uniform(-0.1, 0.1), 0.035, rng.uniform(2.8, 4.5))
    return Mark(cover, blur(cover, 1.5) * 2.5, (0.04, 0.04, 0.04), rng.uniform(0.75, 0.95))


def rust(rng: Rng) -> Mark:
    shape = (PATCH, PATCH)
    grit = noise(rng, shape, 2.5, 2.5)
    distance = blob(rng, rng.uniform(22, 55)) + 0.13 * noise(rng, shape, 14, 14) + 0.07 * grit
    cover = ramp(1 - distance, 0, 0.45)
    colour = (rng.uniform(0.38, 0.52), rng.uniform(0.18, 0.24), 0.08)
    return Mark(cover, cover * grit * 0.3, colour, rng.uniform(0.7, 0.95))


KINDS = (scratch, dent, crack, rust)
NAMES = tuple(kind.__name__ for kind in KINDS)


def place(rng: Rng, mark: Mark, free: Field) -> tuple[tuple[slice, slice], Box] | None:
    """Finds a window where the mark lies wholly on `free` metal, and takes that metal."""
    rows, columns = np.nonzero(mark.cover > 0.25)
    for _ in range(60):
        top, left = (int(rng.integers(side - PATCH)) for side in free.shape)
        if free[rows + top, columns + left].all():
            x1, x2 = left + int(columns.min()) - MARGIN, left + int(columns.max()) + 1 + MARGIN
            y1, y2 = top + int(rows.min()) - MARGIN, top + int(rows.max()) + 1 + MARGIN
            free[max(y1 - 8, 0) : y2 + 8, max(x1 - 8, 0) : x2 + 8] = 0
            return np.s_[top : top + PATCH, left : left + PATCH], (x1, y1, x2, y2)
    return None
