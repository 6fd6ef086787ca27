"""Renders a metal part on a conveyor. The seed decides everything in the picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from defects import KINDS, Box, place
from fields import Field, Pixels, Rng, blur, field, noise, ramp
from parts import SHAPES

WIDTH, HEIGHT = 960, 720
SHAPE = (HEIGHT, WIDTH)
METALS = ((0.80, 0.83, 0.88), (0.88, 0.88, 0.88), (0.70, 0.75, 0.82), (0.92, 0.78, 0.48))
BELTS = ((0.07, 0.24, 0.19), (0.08, 0.17, 0.30), (0.13, 0.14, 0.16))


@dataclass
class Scene:
    jpeg: bytes
    defects: list[tuple[int, Box]]  # class and box

    def pixels(self) -> Pixels:
        """The picture in RGB, as a reader of the file sees it."""
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        return np.asarray(image, np.uint8)


def pose(rng: Rng) -> tuple[Field, Field]:
    """Each pixel's position in the frame of a part that lies near the middle of the belt."""
    x = field(np.arange(WIDTH) - WIDTH / 2 + rng.uniform(-55, 55))[None, :]
    y = field(np.arange(HEIGHT) - HEIGHT / 2 + rng.uniform(-15, 15))[:, None]
    angle, scale = rng.uniform(-0.35, 0.35), rng.uniform(0.98, 1.12)
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return x * cos + y * sin, y * cos - x * sin


def finish(rng: Rng, x: Field, y: Field, turned: bool) -> Field:
    """The brightness of the flat face: fine grain under the broad sheen that it causes."""
    if turned:
        across, angle = cv2.cartToPolar(x, y)
        along = np.abs(angle - math.pi) * 40
        sheen = np.cos(angle + rng.uniform(0, math.pi)) ** 2
    else:
        across, along = y + 400, x * 0.3 + 200
        sheen = np.exp(-(((x + 0.25 * y - rng.uniform(-220, 220)) / rng.uniform(160, 300)) ** 2))
    streaks = noise(rng, (800, 400), 22, 1.4)
    grain = cv2.remap(streaks, field(along), field(across), cv2.INTER_LINEAR)
    face = 0.66 + rng.uniform(0.2, 0.4) * sheen * sheen
    return field(face * (1 + rng.uniform(0.02, 0.04) * grain))


def shade(height: Field, azimuth: float) -> Field:
    """Lights a height map with one lamp. A flat face comes out near 0.85."""
    dx = field(cv2.Sobel(height, cv2.CV_32F, 1, 0, scale=1 / 8))
    dy = field(cv2.Sobel(height, cv2.CV_32F, 0, 1, scale=1 / 8))
    towards = -dx * math.cos(azimuth) - dy * math.sin(azimuth)
    normal_z = 1 / np.sqrt(1 + dx * dx + dy * dy)
    diffuse = np.maximum((0.75 * towards + 0.66) * normal_z, 0)
    gloss = np.exp(28 * ((0.5 * towards + 0.866) * normal_z - 1))
    return field(0.2 + 0.97 * diffuse + 0.45 * gloss)


def conveyor(rng: Rng, design: Rng) -> Field:
    """A ribbed rubber belt between two steel rails."""
    ribs = np.sin(np.arange(WIDTH) * design.uniform(0.25, 0.5) + rng.uniform(0, math.tau))
    wear = 0.04 * noise(rng, SHAPE, 300, 14) + 0.04 * noise(rng, SHAPE, 3, 3)
    rail = design.uniform(14, 30)
    inset = field(HEIGHT / 2 - np.abs(np.arange(HEIGHT) - HEIGHT / 2))[:, None]
    rubber = (1 + field(0.08 * ribs) + wear) * (0.4 + 0.6 * ramp(inset, rail, rail + 22))
    belt = field(cv2.merge([rubber * c for c in BELTS[design.integers(len(BELTS))]]))
    on_rail = inset[:, 0] < rail
    belt[on_rail] = (0.42 + 0.2 * ramp(inset, rail - 5, rail) + wear)[on_rail, :, None]
    return belt


def shadow(solid: Field, azimuth: float) -> Field:
    """How much light reaches the belt beside the part."""
    shift = field([[1, 0, -13 * math.cos(azimuth)], [0, 1, -13 * math.sin(azimuth)]])
    cast = cv2.warpAffine(cv2.stackBlur(solid, (35, 35)), shift, (WIDTH, HEIGHT))
    return 1 - 0.75 * field(cast)


def render(seed: int, defects: int | None = None, product: int | None = None) -> Scene:
    """A part with up to `defects` defects; by default the seed picks from none to five.

    The parts of one `product` share their shape, their metal and their belt.
    """
    rng = np.random.default_rng(seed)
    design = rng if product is None else np.random.default_rng(product)
    x, y = pose(rng)
    part = SHAPES[(seed if product is None else product) % len(SHAPES)](design, x, y)
    bevel = design.uniform(6, 11)
    height = bevel * 0.8 * ramp(part.body, 0, bevel) + 6 * ramp(part.boss, 0, 7)
    brightness = finish(rng, x, y, part.turned)
    metal = field(cv2.merge([brightness * c for c in METALS[design.integers(len(METALS))]]))

    found = []
    free = field((part.body > bevel + 3) & (part.boss < -4))
    for kind in rng.integers(len(KINDS), size=rng.integers(6) if defects is None else defects):
        mark = KINDS[kind](rng)
        if spot := place(rng, mark, free):
            window, box = spot
            height[window] -= mark.depth
            alpha = mark.opacity * mark.cover[..., None]
            metal[window] += alpha * (field(mark.colour) - metal[window])
            found.append((int(kind), box))

    azimuth = rng.uniform(0, math.tau)
    solid = ramp(part.body, -0.7, 0.7)
    lamp = rng.uniform(0.95, 1.2) * (1 - (x * x + y * y) * rng.uniform(3e-7, 9e-7))
    on_metal = lamp * solid * shade(blur(height, 0.7), azimuth)
    on_belt = lamp * (1 - solid) * shadow(solid, azimuth)
    image = metal * cv2.merge([on_metal] * 3) + conveyor(rng, design) * cv2.merge([on_belt] * 3)
    bgr = cv2.cvtColor(cv2.convertScaleAbs(image, alpha=255), cv2.COLOR_RGB2BGR)
    return Scene(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 84])[1].tobytes(), found)
