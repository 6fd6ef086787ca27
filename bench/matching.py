"""How long `foveal match` takes to recover every preset and 50 seeded random recipes."""

from __future__ import annotations

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.common import FOVEAL, PHOTO_1080P, judge, output_of

SEEDS = range(50)
LIMIT_SECONDS = 5
MODES = ["opencv-nearest", "opencv-linear", "opencv-area"] + [
    f"pillow-{name}" for name in ("nearest", "box", "bilinear", "bicubic", "lanczos")
]


def _random_fit(draw: random.Random, longest: int) -> dict[str, object]:
    def side() -> int:
        return draw.choice([draw.randint(48, longest), 32 * draw.randint(2, longest // 32)])

    width = side()
    size = [width, draw.choice([width, width, side()])]
    rounding = {"rounding": draw.choice(["down", "even"])}
    padding = {
        "anchor": draw.choice(["center", "top-left"]),
        "pad": draw.choice([0, 114, draw.randrange(256), [draw.randrange(256) for _ in range(3)]]),
        "stride": draw.choice([0, 0, 32, 64]),
    }
    zooms: list[dict[str, float]] = [
        {"short_side": max(size) + draw.randint(0, 64)},
        {"crop_pct": draw.randint(70, 100) / 100},
    ]
    zoom = draw.choice(zooms)
    crop = {
        "fit": "crop",
        "size": size,
        "crop_mode": draw.choice(["center", "center", "squash", "border"]),
        "crop_rounding": draw.choice(["even", "down"]),
        "pad": padding["pad"],
        **zoom,
        **rounding,
    }
    upscale = draw.random() < 0.7
    letterbox = {"fit": "letterbox", "size": size, "upscale": upscale, **padding, **rounding}
    sides = {"short_side": width, "max_side": draw.choice([0, width * 5 // 3])}
    fits: list[dict[str, object]] = [
        {"fit": "stretch", "size": size},
        crop,
        letterbox,
        {"fit": "short-side", **sides, **padding, **rounding},
        {"fit": "none", **padding},
    ]
    return draw.choices(fits, weights=[3, 7, 6, 3, 1])[0]


def random_recipe(seed: int, longest: int = 640) -> dict[str, object]:
    """The keys of a [preprocess] table, whose size is at most `longest` on a side."""
    draw = random.Random(seed)
    keys = _random_fit(draw, longest) | {
        "resize": draw.choice(MODES),
        "channels": draw.choice(["rgb", "rgb", "bgr", "bgr", "gray"]),
        "layout": draw.choice(["nchw", "nhwc"]),
        "dtype": draw.choice(["f32", "f32", "f32", "f32", "f16", "u8", "i8"]),
    }
    if keys["dtype"] in ("u8", "i8"):
        keys["quantize"] = "pixels"
    else:
        divisor = keys["divisor"] = draw.choice([1, 127.5, 255, 255])
        digits = draw.randint(2, 4)
        for key, low, high in (("mean", 0.3, 0.6), ("std", 0.15, 0.6)):
            values = [draw.uniform(low, high) * 255 / divisor for _ in range(3)]
            keys[key] = [float(f"{value:.{digits}g}") for value in values]
    if keys["channels"] == "gray":
        keys |= {k: v[0] for k, v in keys.items() if k != "size" and isinstance(v, list)}
    return keys


def _seconds_to_recover(flags: list[str], folder: Path) -> float:
    tensor, again, recipe = folder / "tensor.npy", folder / "again.npy", folder / "found.toml"
    output_of(FOVEAL, "preprocess", PHOTO_1080P, "-o", tensor, *flags)
    start = time.perf_counter()
    output_of(FOVEAL, "match", PHOTO_1080P, tensor, "-o", recipe)
    seconds = time.perf_counter() - start
    output_of(FOVEAL, "preprocess", PHOTO_1080P, "-o", again, "--recipe", recipe)
    np.testing.assert_array_equal(np.load(again), np.load(tensor), str(flags), strict=True)
    return seconds


def _presets() -> list[str]:
    return [one["name"] for one in json.loads(output_of(FOVEAL, "keys", "--json"))["presets"]]


def match() -> bool:
    """Times the whole process. A recipe that is not recovered bit for bit ends the run."""
    groups = {
        "Presets": [["--preset", name] for name in _presets()],
        "Random recipes": [
            [f"--set=preprocess.{k}={json.dumps(v)}" for k, v in random_recipe(seed).items()]
            for seed in SEEDS
        ],
    }
    print("\n### `foveal match` on a 1080p JPEG\n")
    print("| s | Recovered | Median | Slowest |\n|---|--:|--:|--:|")
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, group in groups.items():
            seconds = [_seconds_to_recover(flags, Path(folder)) for flags in group]
            slowest = max(slowest, *seconds)
            median = statistics.median(seconds)
            print(f"| {name} | {len(seconds)} | {median:.2f} | {max(seconds):.2f} |")
    print()
    return judge(f"The slowest against {LIMIT_SECONDS} s", slowest / LIMIT_SECONDS, at_most=1)
