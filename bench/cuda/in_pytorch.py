"""Prints the milliseconds that PyTorch takes for each of timing.cc's batches.

usage: in_pytorch.py FRAMES REPEATS STEPS,FORMAT,WIDTH,HEIGHT...
"""

from __future__ import annotations

import functools
import statistics
import sys

try:
    import torch
    from torch.nn import functional
except ImportError:
    sys.exit(f"{sys.executable} has no PyTorch")


def from_bgr(frames: torch.Tensor) -> torch.Tensor:
    """The channels are swapped after the resize, where it costs least."""
    return frames.permute(0, 3, 1, 2).float()


def from_nv12(frames: torch.Tensor) -> torch.Tensor:
    """BT.601 with a limited range. Each chroma sample is broadcast to its four pixels."""
    count, rows, columns = len(frames), frames.shape[1] // 3, frames.shape[2] // 2
    luma = frames[:, : 2 * rows].float().sub_(16).clamp_(min=0).view(count, 1, rows, 2, columns, 2)
    u, v = frames[:, 2 * rows :].float().sub_(128).view(count, rows, columns, 2).unbind(3)
    chroma = torch.stack([1.596 * v, -0.391 * u - 0.813 * v, 2.018 * u], 1)
    rgb = torch.add(chroma.view(count, 3, rows, 1, columns, 1), luma, alpha=1.164).clamp_(0, 255)
    return rgb.view(count, 3, 2 * rows, 2 * columns)


def letterbox(planes: torch.Tensor, *, reverses: bool) -> torch.Tensor:
    small = functional.interpolate(planes, (360, 640), mode="bilinear")
    rgb = small.flip(1) if reverses else small
    return functional.pad(rgb.div_(255).contiguous(), (0, 0, 140, 140), value=114 / 255)


@functools.cache
def imagenet_mean_and_std() -> torch.Tensor:
    values = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device="cuda")
    return 255 * values.view(2, 3, 1, 1)


def torchvision(planes: torch.Tensor, *, reverses: bool) -> torch.Tensor:
    small = functional.interpolate(planes, (256, 455), mode="bilinear", antialias=True)
    centre = small[..., 16:240, 116:340]
    mean, std = imagenet_mean_and_std()
    return torch.sub(centre.flip(1) if reverses else centre, mean).div_(std).contiguous()


def time_job(job: str, count: int, repeats: int) -> float:
    name, pixel_format, *sides = job.split(",")
    width, height = map(int, sides)
    steps = {"letterbox": letterbox, "torchvision": torchvision}[name]
    is_bgr = pixel_format == "bgr"
    read, shape = (
        (from_bgr, (height, width, 3)) if is_bgr else (from_nv12, (height * 3 // 2, width))
    )
    frames = torch.randint(0, 256, (count, *shape), dtype=torch.uint8, device="cuda")
    rounds = []
    for _ in range(5):
        start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(repeats):
            steps(read(frames), reverses=is_bgr)
        end.record()
        end.synchronize()
        rounds.append(start.elapsed_time(end) / repeats)
    return float(statistics.median(rounds))


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit(f"the PyTorch of {sys.executable} has no CUDA")
    for each in sys.argv[3:]:
        print(time_job(each, int(sys.argv[1]), int(sys.argv[2])))
