"""The fused preprocessor against OpenCV and torchvision, on one thread."""

from __future__ import annotations

import json
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import transforms
from torchvision.transforms import v2

from bench.common import (
    FOVEAL,
    Contest,
    has_vnni_and_bf16,
    judge,
    mean_speedup,
    native,
    one_cpu,
    output_of,
    show,
)

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def _letterbox_target() -> float:
    return 5 if has_vnni_and_bf16() else 4


def letterbox() -> bool:
    with one_cpu():
        contests = native("letterbox")
    show("BGR to a 640 letterbox, f32 NCHW, one thread", contests)
    return judge(
        "Geometric mean", mean_speedup(contests, "OpenCV, tuned"), at_least=_letterbox_target()
    )


def nv12() -> bool:
    with one_cpu():
        boxed, cropped = native("nv12-letterbox"), native("nv12-crop")
    show("NV12 to a 640 letterbox, f32 NCHW, one thread", boxed)
    holds = judge(
        "Geometric mean", mean_speedup(boxed, "OpenCV, tuned"), at_least=_letterbox_target()
    )
    show("NV12 to a 224 crop with opencv-linear, one thread", cropped)
    return judge("Speed", mean_speedup(cropped, "OpenCV, tuned"), at_least=8) and holds


def torchvision() -> bool:
    torch.set_num_threads(1)
    pixels = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    on_pillow = transforms.Compose(
        [
            transforms.Resize(256),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    on_uint8 = v2.Compose(
        [
            v2.Resize(256),
            v2.CenterCrop(224),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    )
    peers = {
        "torchvision on Pillow": partial(on_pillow, Image.fromarray(pixels)),
        # Channels-last is the layout that its AVX2 resize is fastest on.
        "v2 on uint8": partial(on_uint8, torch.from_numpy(pixels).permute(2, 0, 1)),
    }
    contest = Contest("1920x1080", {name: [] for name in ["Foveal", *peers]})
    with tempfile.TemporaryDirectory() as folder, one_cpu():
        frame, tensor = Path(folder, "frame.rgb"), Path(folder, "tensor.npy")
        pixels.tofile(frame)
        flags = ["--raw", "rgb:1920x1080", "--preset", "torchvision", "--threads", "1", "--json"]
        for _ in range(21):
            line = output_of(FOVEAL, "preprocess", frame, "-o", tensor, "--repeat", "21", *flags)
            contest.ms["Foveal"].append(json.loads(line)["ms"]["preprocess"])
            for name, peer in peers.items():
                contest.ms[name].append(
                    1e3 * float(np.median(timeit.repeat(peer, number=1, repeat=21)))
                )
        np.testing.assert_array_equal(np.load(tensor)[0], peers["torchvision on Pillow"]())
    show("The torchvision preset, one thread", [contest])
    exact = judge("Against Pillow", contest.speedup("torchvision on Pillow"), at_least=8)
    return judge("Against v2", contest.speedup("v2 on uint8"), at_least=2) and exact
