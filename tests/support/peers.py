"""What OpenCV and Pillow make of the same input."""

import cv2
import numpy as np
import PIL
from PIL import Image

#: The installed release. `./dev test` runs the tests that are marked `pillow` with 12 and with 13.
PILLOW = int(PIL.__version__.split(".")[0])
AS_INSTALLED = {"preprocess.pillow": PILLOW}
MODES = {
    "opencv-nearest": cv2.INTER_NEAREST,
    "opencv-linear": cv2.INTER_LINEAR,
    "opencv-area": cv2.INTER_AREA,
    "pillow-nearest": Image.Resampling.NEAREST,
    "pillow-box": Image.Resampling.BOX,
    "pillow-bilinear": Image.Resampling.BILINEAR,
    "pillow-bicubic": Image.Resampling.BICUBIC,
    "pillow-lanczos": Image.Resampling.LANCZOS,
}
YUV = ["nv12", "nv21", "i420", "yuyv", "uyvy"]
BAYER = ["bayer-rggb", "bayer-bggr", "bayer-grbg", "bayer-gbrg"]


def resized_by_peer(pixels, size, mode):
    if mode.startswith("opencv"):
        return cv2.resize(pixels, size, interpolation=MODES[mode])
    return np.asarray(Image.fromarray(pixels).resize(size, MODES[mode]))


def camera_frame(name, width, height, bits=8):
    """Random samples of a format, and OpenCV's RGB of them."""
    shape = (height, width, 2) if name in ("yuyv", "uyvy") else (height * 3 // 2, width)
    shape = shape if name in YUV else (height, width)
    samples = np.random.default_rng(0).integers(
        0, 1 << bits, shape, np.uint8 if bits == 8 else np.uint16
    )
    # OpenCV's four-letter Bayer names are the camera makers'; its two-letter ones are not.
    source = f"YUV2RGB_{name.upper()}" if name in YUV else f"Bayer{name[6:].upper()}2RGB"
    return samples, cv2.cvtColor(
        samples, getattr(cv2, "COLOR_GRAY2RGB" if name == "gray" else f"COLOR_{source}")
    )
