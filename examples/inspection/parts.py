"""The shapes of the parts, as signed distances in pixels: positive inside the metal."""

import math
from dataclasses import dataclass

import numpy as np

from fields import Field, Rng, field, length


@dataclass
class Part:
    body: Field  # distance to the nearest edge or hole
    boss: Field  # distance to the rim of the raised area
    turned: bool  # finished on a lathe, so its grain runs in circles


def disc(x: Field, y: Field, radius: float) -> Field:
    return field(radius - length(x, y))


def slab(x: Field, y: Field, half_width: float, half_height: float, corner: float) -> Field:
    dx, dy = np.abs(x) - (half_width - corner), np.abs(y) - (half_height - corner)
    outside = length(np.maximum(dx, 0), np.maximum(dy, 0))
    return field(corner - outside - np.minimum(np.maximum(dx, dy), 0))


def drill(body: Field, *holes: Field) -> Field:
    for hole in holes:
        body = np.minimum(body, -hole)
    return body


def bolt_circle(x: Field, y: Field, count: int, radius: float, bore: float) -> Field:
    sector = math.tau / count
    turns = np.arctan2(y, x) / sector
    angle, distance = (turns - np.rint(turns)) * sector, length(x, y)
    return disc(distance * np.cos(angle) - radius, distance * np.sin(angle), bore)


def flange(rng: Rng, x: Field, y: Field) -> Part:
    radius, bore = rng.uniform(270, 310), rng.uniform(45, 75)
    bolts = bolt_circle(x, y, int(rng.integers(4, 9)), radius - 52, rng.uniform(15, 25))
    return Part(drill(disc(x, y, radius), disc(x, y, bore), bolts), disc(x, y, bore + 38), True)


def gear(rng: Rng, x: Field, y: Field) -> Part:
    radius, bore = rng.uniform(265, 295), rng.uniform(38, 55)
    teeth = np.clip(24 * np.cos(np.arctan2(y, x) * int(rng.integers(18, 28))), -18, 18)
    outline = (disc(x, y, radius) + teeth) * 0.7
    keyway = slab(x - bore, y, 14, 12, 3)
    bolts = bolt_circle(x, y, int(rng.integers(3, 6)), 165, rng.uniform(16, 34))
    return Part(drill(outline, disc(x, y, bore), keyway, bolts), disc(x, y, bore + 42), True)


def plate(rng: Rng, x: Field, y: Field) -> Part:
    width, height, bore = rng.uniform(300, 370), rng.uniform(190, 235), rng.uniform(35, 65)
    outline = slab(x, y, width, height, rng.uniform(20, 60))
    side, end = field(np.abs(x) - (width - 55)), field(np.abs(y) - (height - 55))
    bolts = disc(side, end, rng.uniform(14, 24))
    slots = slab(side, y, 15, rng.uniform(25, 65), 15)
    return Part(drill(outline, disc(x, y, bore), bolts, slots), disc(x, y, bore + 32), False)


def link(rng: Rng, x: Field, y: Field) -> Part:
    reach, radius, bore = rng.uniform(210, 250), rng.uniform(140, 170), rng.uniform(32, 55)
    end = field(np.abs(x) - reach)
    outline = np.maximum(disc(end, y, radius), slab(x, y, reach + 60, radius - 30, 20))
    slot = slab(x, y, rng.uniform(20, 80), 18, 18)
    return Part(drill(outline, disc(end, y, bore), slot), disc(end, y, bore + 28), False)


SHAPES = (flange, plate, gear, link)
