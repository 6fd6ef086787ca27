"""The keywords that stand for recipe keys."""

from __future__ import annotations

from foveal.errors import RecipeError

# Frozen, so that a new key never changes what a keyword means. A new key goes with its table.
_WORDS = {
    "model": "path labels",
    "input": "exif bits max_megapixels reduce",
    "preprocess": """region rotate flip steps size fit short_side max_side crop_pct crop_mode
        crop_rounding anchor rounding upscale gain stride pad resize pillow tile_rows
        channels keep_depth divisor mean std dtype scale zero_point quantize""",
    "baked": "frame tensor_shape tensor_dtype",
    "decode": """type outputs score activation multi_label top_k iou agnostic max_detections
        coordinates boxes background strides anchors upsample""",
    "rejects": "folder quota_mb save_as when_slow",
    "run": """backend device provider custom_ops options threads streams batch
        batch_delay_ms timeout_ms share spinning optimization warmup cpus""",
    "run.cuda": "memory_limit_mb arena graph keep_outputs",
    "engine": "queue when_full deadline_ms retry_ms max_retry_ms",
}
SHORTCUTS = {word: f"{table}.{word}" for table, words in _WORDS.items() for word in words.split()}
_AMBIGUOUS = {"layout": ["preprocess", "decode"]}


def full_name(key: str) -> str:
    if tables := _AMBIGUOUS.get(key):
        choices = [f"{table}={{{key!r}: ...}}" for table in tables]
        raise RecipeError(f"{key} is a key of several tables; write {' or '.join(choices)}")
    return SHORTCUTS.get(key, key)
