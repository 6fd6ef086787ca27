"""A drawing leaves untinted the class that decoding takes for the background."""

import numpy as np
import pytest
from PIL import Image

from harness import results
from heads import PLAIN, Output, head_model, red_frame, save_red


@pytest.mark.parametrize(
    ("keys", "is_tinted"),
    [
        ({"model.labels": ["rust", "belt"]}, True),
        ({"model.labels": ["rust", "no object"]}, False),
        ({"model.labels": ["rust", "belt"], "decode.background": 1}, False),
        ({"model.labels": ["rust", "belt"], "decode.background": 1, "tile.size": 64}, False),
        ({"model.labels": ["rust", "background"], "decode.background": "none"}, True),
    ],
)
def test_a_mask_of_one_class(tmp_path, keys, is_tinted):
    logits = np.stack([np.full((8, 8), -3), np.full((8, 8), 3)])[None]
    model = head_model(tmp_path / "m.onnx", (64, 64), out=Output(logits, ending="Conv"))
    job = [model, save_red(tmp_path / "red.png", 256, 256), "--draw", tmp_path / "seen"]
    results(*job, keys=PLAIN | {"decode.type": "segment"} | keys)
    drawn = np.asarray(Image.open(tmp_path / "seen" / "red.png"))
    assert (drawn != red_frame(256, 256))[128:, 128:].any() == is_tinted
