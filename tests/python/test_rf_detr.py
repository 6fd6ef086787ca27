"""Models that the real `rfdetr` package exports give its results."""

import numpy as np
import pytest
from PIL import Image

import foveal
from exporters import exported, mask_ious
from harness import EXAMPLE


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "side"), [("RFDETRNano", 384), ("RFDETRSegNano", 312)])
def test_its_boxes_and_masks(tmp_path, kind, side):
    # At the model's own size, since seeded weights amplify a resize's rounding.
    Image.open(EXAMPLE / "images" / "part-1.jpg").resize((side, side)).save(tmp_path / "a.png")
    path, theirs = exported(tmp_path, "rf_detr", kind, "a.png")
    ours = foveal.Pipeline(path, preset="rf-detr")(tmp_path / "a.png")
    # Its segmenter keeps the best hundred.
    kept = min(len(ours.boxes), 100) if "masks" in theirs else len(ours.boxes)
    assert kept == len(theirs["boxes"]) > 0
    errors = np.abs(ours.boxes[:, None] - theirs["boxes"]).max(axis=2)
    errors += 100 * np.abs(ours.scores[:, None] - theirs["scores"])
    assert errors.min(axis=0).max() <= 0.5
    if "masks" in theirs:
        assert mask_ious(ours.masks[errors.argmin(axis=0)], theirs["masks"]).min() >= 0.99
