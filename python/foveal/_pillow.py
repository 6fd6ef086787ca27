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
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16, copy=False)
    return np.asarray(image if image.mode in ("L", "RGB", "RGBA", "F") else image.convert("RGB"))
