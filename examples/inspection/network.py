"""A small anchor-free detector with the output layout of YOLOv8."""

import torch
from torch import Tensor, nn

STRIDES = (8, 16, 32)
WIDTH = 32  # channels in the feature pyramid


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, stride=2), conv(outputs, outputs))


def anchors(size: int) -> Tensor:
    """Centre x, centre y and stride of every cell of a square input: [3, anchors]."""
    cells = [
        (x + stride / 2, y + stride / 2, stride)
        for stride in STRIDES
        for y in range(0, size, stride)
        for x in range(0, size, stride)
    ]
    return torch.tensor(cells).T.contiguous()


class Detector(nn.Module):
    """Takes RGB in 0..1. Gives [batch, 4 + classes, anchors]: centre, size, then scores."""

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        self.anchors = anchors(size)
        self.stem = nn.Sequential(conv(3, 16, stride=2), conv(16, 24, stride=2))
        self.stages = nn.ModuleList([stage(24, 32), stage(32, 48), stage(48, 56)])
        self.laterals = nn.ModuleList(conv(channels, WIDTH, 1) for channels in (32, 48, 56))
        self.heads = nn.ModuleList(self.head(classes) for _ in STRIDES)

    @staticmethod
    def head(classes: int) -> nn.Sequential:
        last = nn.Conv2d(WIDTH, 4 + classes, 1)
        last.bias = nn.Parameter(torch.tensor([0, 0, 1, 1] + [-4.5] * classes))  # defects are rare
        return nn.Sequential(conv(WIDTH, WIDTH), last)

    def boxes_and_logits(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features, levels = self.stem(images), []
        for down, lateral in zip(self.stages, self.laterals, strict=True):
            features = down(features)
            levels.append(lateral(features))
        for i in (1, 0):
            levels[i] = levels[i] + nn.functional.interpolate(levels[i + 1], scale_factor=2.0)
        outputs = [head(level).flatten(2) for head, level in zip(self.heads, levels, strict=True)]
        raw, centres, strides = torch.cat(outputs, 2), self.anchors[:2], self.anchors[2:]
        boxes = torch.cat([centres + raw[:, :2] * strides, raw[:, 2:4].exp() * strides], 1)
        return boxes, raw[:, 4:]

    def forward(self, images: Tensor) -> Tensor:
        boxes, logits = self.boxes_and_logits(images)
        return torch.cat([boxes, logits.sigmoid()], 1)
