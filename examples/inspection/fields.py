"""Smooth random fields and the other small tools that the renderer shares."""

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Rng = np.random.Generator


def field(values: object) -> Field:
    return np.asarray(values, dtype=np.float32)


def noise(rng: Rng, shape: tuple[int, ...], across: float, down: float) -> Field:
    """Noise of about unit spread, whose features are `across` by `down` pixels."""
    height, width = shape
    coarse = rng.standard_normal((int(height / down) + 2, int(width / across) + 2), np.float32)
    return field(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def blur(values: Field, sigma: float) -> Field:
    return field(cv2.GaussianBlur(values, (0, 0), sigma))


def length(x: Field, y: Field) -> Field:
    return field(np.sqrt(x * x + y * y))


def ramp(values: Field, low: float, high: float) -> Field:
    """0 below `low`, 1 above `high`, and a straight line between."""
    return field(np.clip((values - low) / (high - low), 0, 1))
