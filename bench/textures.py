"""Unevenly lit textures with faint defects of a few pixels, in MVTec's folder layout."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 512
Plane = NDArray[np.float64]
ROWS, COLUMNS = np.indices((SIDE, SIDE), np.float64)


def _grain(rng: np.random.Generator, across: float, down: float) -> Plane:
    smooth = cv2.GaussianBlur(rng.standard_normal((SIDE, SIDE)), (0, 0), across, sigmaY=down)
    return np.asarray(smooth / smooth.std())


def _weave(rng: np.random.Generator) -> Plane:
    warp, weft = (
        np.sin(axis * 0.55 + rng.uniform(0, 7) + 0.25 * _grain(rng, 14, 14))
        for axis in (COLUMNS, ROWS)
    )
    return np.asarray(1 + 0.05 * (warp + weft + warp * weft) + 0.015 * _grain(rng, 1, 1))


def _brushed(rng: np.random.Generator) -> Plane:
    return 1 + 0.04 * _grain(rng, 30, 0.7) + 0.01 * _grain(rng, 1, 1)


def _cast(rng: np.random.Generator) -> Plane:
    return 1 + 0.025 * _grain(rng, 1, 1) + 0.015 * _grain(rng, 8, 8)


SURFACES = {"weave": _weave, "brushed": _brushed, "cast": _cast}


def _light(rng: np.random.Generator) -> Plane:
    """A lamp of any strength, anywhere above the frame."""
    x, y = rng.uniform(0, SIDE, 2)
    falloff = np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / rng.uniform(250, 450) ** 2)
    return np.asarray(rng.uniform(140, 195) * (0.5 + 0.5 * falloff))


def _flaw(rng: np.random.Generator, kind: str) -> Plane:
    """From 0 to 1: a spot 4 to 8 pixels across, or a line of 2 by 10 to 20."""
    x, y = rng.uniform(16, SIDE - 16, 2)
    turned = ((COLUMNS - x) + 1j * (ROWS - y)) * np.exp(1j * rng.uniform(0, np.pi))
    half_length, radius = (0, rng.uniform(2, 4)) if kind == "spot" else (rng.uniform(4, 9), 1)
    distance = np.hypot(np.maximum(np.abs(turned.real) - half_length, 0), turned.imag)
    return np.asarray(np.clip(radius + 0.5 - distance, 0, 1))


def write_texture(folder: Path, surface: str, seed: int, taught: int, good: int, bad: int) -> None:
    """A flaw is 12 to 25 % lighter or darker than its surface."""
    rng = np.random.default_rng(seed)

    def save(name: str, pixels: Plane) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), np.clip(np.rint(pixels), 0, 255).astype(np.uint8))

    counts = {"train/good": taught, "test/good": good, "test/spot": bad // 2, "test/line": bad // 2}
    for place, count in counts.items():
        for number in range(count):
            pixels = SURFACES[surface](rng) * _light(rng)
            if (kind := Path(place).name) != "good":
                flaw = _flaw(rng, kind)
                pixels *= 1 + flaw * rng.choice([-1, 1]) * rng.uniform(0.12, 0.25)
                save(f"ground_truth/{kind}/{number:03}_mask.png", np.where(flaw >= 0.5, 255.0, 0.0))
            save(f"{place}/{number:03}.png", pixels + rng.normal(0, 1.5, pixels.shape))
