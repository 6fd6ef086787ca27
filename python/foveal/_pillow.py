"""Pillow's images as arrays. Pillow pads its pixels, so this is the one input that is copied."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from foveal.errors import ImageError

if TYPE_CHECKING:
    from PIL import Image

    from foveal._types import Array

_MP_ENTRIES = 0xB002
_SUBFILE_TYPE = 254
_REDUCED_OR_MASK = 0b101


def _has_several_images(image: Image.Image) -> bool:
    """Thumbnails and previews do not count."""
    count: int = getattr(image, "n_frames", 1)
    if count > 1 and image.format == "MPO":
        entries = getattr(image, "mpinfo", {}).get(_MP_ENTRIES, [])
        if any("Multi-Frame" in entry["Attribute"]["MPType"] for entry in entries):
            return True
    if count > 1 and image.format in ("MPO", "TIFF"):
        shown, area, count = image.tell(), image.width * image.height, 0
        for frame in range(getattr(image, "n_frames", 1)):
            image.seek(frame)
            if image.format == "MPO":
                count += image.width * image.height >= area
            else:
                count += not image.getexif().get(_SUBFILE_TYPE, 0) & _REDUCED_OR_MASK
        image.seek(shown)
    return count > 1


def to_array(image: Image.Image, is_judged: bool) -> Array:
    try:
        has_others = is_judged and _has_several_images(image)
        image.load()
    except OSError as error:
        raise ImageError(f"Pillow cannot read the image: {error}") from error
    if has_others:
        raise ImageError(
            "the file holds more than one image, and a verdict would cover only one; "
            "pass frame.copy() for each frame of ImageSequence.Iterator(image)"
        )
    # Pillow opens some 16-bit files as 32-bit integers, and its conversion would clip them.
    if image.mode.startswith("I"):
        samples = np.asarray(image)
        if samples.min() < 0 or samples.max() > 65535:
            raise ImageError("a Pillow image of mode I must hold values from 0 to 65535")
        return samples.astype(np.uint16, copy=False)
    return np.asarray(image if image.mode in ("L", "RGB", "RGBA", "F") else image.convert("RGB"))
