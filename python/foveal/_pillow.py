"""Pillow's images as arrays. Pillow pads its pixels, so this is the one input that is copied."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from foveal.errors import ImageError

if TYPE_CHECKING:
    from PIL import Image

    from foveal._types import Array


def to_array(image: Image.Image) -> Array:
    try:
        image.load()
    except OSError as error:
        raise ImageError(f"Pillow cannot read the image: {error}") from error
    # Pillow opens some 16-bit files as 32-bit integers, and its conversion would clip them.
    if image.mode.startswith("I"):
        samples = np.asarray(image)
        if samples.min() < 0 or samples.max() > 65535:
            raise ImageError("a Pillow image of mode I must hold values from 0 to 65535")
        return samples.astype(np.uint16, copy=False)
    return np.asarray(image if image.mode in ("L", "RGB", "RGBA", "F") else image.convert("RGB"))
