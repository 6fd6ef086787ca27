"""Which anchors answer for which defect, and what their mistakes cost."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import box_convert, generalized_box_iou_loss

from dataset import Sample


def assign(samples: list[Sample], anchors: Tensor) -> tuple[Tensor, Tensor]:
    """A class (-1 for none) and a box for every anchor of every sample.

    A defect takes the cells around its centre at stride 8, and at each coarser stride
    where it is more than one and a half cells long.
    """
    x, y, stride = anchors.numpy()
    classes = np.full((len(samples), len(x)), -1)
    boxes = np.zeros((len(samples), len(x), 4), np.float32)
    for i, sample in enumerate(samples):
        for kind, box in zip(sample.classes, sample.boxes, strict=True):
            centre, longest = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]).max()
            near = np.maximum(abs(x - centre[0]), abs(y - centre[1])) < stride
            chosen = near & ((stride == stride.min()) | (longest > 1.5 * stride))
            classes[i, chosen], boxes[i, chosen] = kind, box
    return torch.from_numpy(classes), torch.from_numpy(boxes)


def detection_loss(boxes: Tensor, logits: Tensor, anchors: Tensor, samples: list[Sample]) -> Tensor:
    """Scores learn the overlap of their own box, so that suppression keeps the best one."""
    classes, wanted = assign(samples, anchors)
    positive = classes >= 0
    predicted = box_convert(boxes.transpose(1, 2)[positive], "cxcywh", "xyxy")
    box_loss: Tensor = generalized_box_iou_loss(predicted, wanted[positive])

    logits = logits.transpose(1, 2)
    targets = torch.zeros_like(logits)
    targets[(*positive.nonzero().T, classes[positive])] = (1 - box_loss.detach()).clamp(min=0.1)
    score_loss = binary_cross_entropy_with_logits(logits, targets, reduction="sum")
    return (score_loss + 3 * box_loss.sum()) / positive.sum().clamp(min=1)
