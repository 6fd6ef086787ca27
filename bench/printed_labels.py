"""Rendered labels with known text, and PP-OCRv4 to read them: in Foveal, and in RapidOCR."""

from __future__ import annotations

import random
import string
from importlib.metadata import distribution
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

MODELS = Path(str(distribution("rapidocr-onnxruntime").locate_file("rapidocr_onnxruntime/models")))
DETECTOR = MODELS / "ch_PP-OCRv4_det_infer.onnx"
READER = MODELS / "ch_PP-OCRv4_rec_infer.onnx"
RECIPE = f"""
preset = "ppocr-det"
model.path = "{DETECTOR}"

[[then]]
name = "read"
recipe = "{READER}"
preset = "ppocr-rec"
"""


def _rows(rng: random.Random) -> list[str]:
    def digits(count: int) -> str:
        return "".join(rng.choices(string.digits, k=count))

    letters = "".join(rng.choices("ABCDEFGHKLMNPRSTUVWXYZ", k=2))
    return [
        rng.choice(["Hex bolt", "Spur gear", "Flange nut", "Ball bearing"]) + f" M{digits(2)}",
        f"LOT {letters}{digits(6)}",
        f"EXP 20{rng.randint(27, 39)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        digits(rng.randint(4, 10)),
    ]


def label(seed: int, degrees: float = 0) -> tuple[Image.Image, list[str]]:
    """A paper label on a belt, turned anticlockwise, and its rows."""
    rng = random.Random(seed)
    rows, size = _rows(rng), rng.randint(20, 32)
    paper = Image.new("RGBA", (12 * size, 7 * size), (*(rng.randint(200, 255) for _ in "rgb"), 255))
    draw, ink = ImageDraw.Draw(paper), (rng.randint(0, 70),) * 3
    for i, row in enumerate(rows):
        draw.text((size, size * (0.5 + 1.55 * i)), row, ink, ImageFont.load_default(size))
    paper = paper.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    belt = Image.frombytes("L", (640, 480), rng.randbytes(640 * 480)).point(lambda v: 70 + v // 12)
    frame = belt.convert("RGB")
    frame.paste(paper, ((640 - paper.width) // 2, (480 - paper.height) // 2), paper)
    return frame.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.9))), rows


def rows_read(expected: list[str], pieces: list[str]) -> int:
    """How many were read with no mistake. Spaces do not count, and words may come one by one."""
    whole = {piece.replace(" ", "") for piece in pieces}
    return sum(row.replace(" ", "") in whole or whole >= set(row.split()) for row in expected)
