"""Compares Foveal with PyTorch on one image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image, ImageDraw

from foveal._export.report import Check
from foveal._export.source import Flattened, Source
from foveal.pipeline import Pipeline, Preprocessor
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal._types import Array
    from foveal.results import Result

INPUT_LIMIT = 1e-5
# Times the largest output, or 1 if that is more.
OUTPUT_LIMIT = 1e-4
BOX_LIMIT = 0.5
SCORE_LIMIT = 1e-3
LEAST_MASK_IOU = 0.99
_MASK_CELLS = 28


def drawn_image() -> Image.Image:
    """Shapes with sharp edges, at a size that shows how a resize and a crop round."""
    random = np.random.default_rng(0)
    image = Image.new("RGB", (643, 427), (110, 130, 150))
    canvas = ImageDraw.Draw(image)
    for size in range(300, 0, -3):
        x, y = random.integers(-50, 600), random.integers(-50, 400)
        shape = canvas.ellipse if size % 2 else canvas.rectangle
        shape((int(x), int(y), int(x) + size, int(y) + size), tuple(random.integers(0, 256, 3)))
    return image


def _within(name: str, ours: Sequence[Array], theirs: Sequence[Array], limit: float) -> Check:
    shapes = [[one.shape for one in side] for side in (ours, theirs)]
    if shapes[0] != shapes[1]:
        return Check(name, False, f"Foveal has the shape {shapes[0]}, and PyTorch {shapes[1]}")
    error = float(
        np.max(
            [np.abs(a.astype(float) - b).max(initial=0) for a, b in zip(ours, theirs, strict=True)]
        )
    )
    detail = f"the largest difference is {error:.1e}, and the limit {limit:.1e}"
    return Check(name, error <= limit, detail, error if np.isfinite(error) else None)


def _same_class(result: Result, scores: torch.Tensor) -> Check:
    top, theirs = result.classes[0], int(scores.argmax())
    detail = f"{top.label} ({top.class_id})"
    same = top.class_id == theirs
    return Check("top class", same, detail if same else f"{detail}, and PyTorch has {theirs}")


def _same_boxes(result: Result, rows: Array) -> Check:
    if len(rows) != len(result.detections):
        return Check("boxes", False, f"{len(result.detections)}, and PyTorch has {len(rows)}")
    boxes = rows[:, 2:].clip(0, [result.width, result.height] * 2)
    distances = np.abs(result.boxes[:, None] - boxes).max(axis=2)
    distances[result.class_ids[:, None] != rows[:, 0]] = max(result.width, result.height)
    error = float(distances.min(axis=1).max()) if len(rows) else 0.0
    detail = f"{len(rows)} on both sides" + (f", within {error:.2f} px" if len(rows) else "")
    return Check("boxes", error <= BOX_LIMIT, detail, error)


def _on_our_tensor(source: Source, recipe: Recipe, image: Image.Image) -> Sequence[torch.Tensor]:
    with torch.no_grad():
        return Flattened(source).eval().forward(torch.from_numpy(Preprocessor(recipe)(image)))


def _pasted_at(boxes: Array) -> Array:
    """torchvision pastes at whole pixels, so the least change in a box can move its mask by one."""
    margins = (boxes[:, 2:] - boxes[:, :2]) / _MASK_CELLS
    return np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + margins]).astype(np.int64)


def _in_order_of(theirs: Sequence[Array], ours: Sequence[Array]) -> Sequence[Array]:
    """Rounding may swap two boxes of nearly one score."""
    if ours[0].shape != theirs[0].shape or not len(ours[0]):
        return ours
    distances = np.abs(theirs[0][:, None] - ours[0]).max(axis=2)
    order = np.where(theirs[1][:, None] == ours[1], distances, np.inf).argmin(axis=1)
    return [output[order] for output in ours] if len(set(order)) == len(order) else ours


def _same_list(name: str, ours: Sequence[Array], theirs: Sequence[Array]) -> Check:
    """Boxes, labels, scores and perhaps masks, each in its own unit."""
    ours = _in_order_of(theirs, ours)
    boxes = _within(name, ours[:1], theirs[:1], BOX_LIMIT)
    scores = _within(name, ours[1:3], theirs[1:3], SCORE_LIMIT)
    if not boxes.agrees or not scores.agrees or len(ours) < 4:
        return scores if boxes.agrees else boxes
    alike = (_pasted_at(ours[0]) == _pasted_at(theirs[0])).all(axis=1)
    # With no such mask, all are compared, or the check could not fail.
    alike |= not alike.any()
    a, b = ours[3][alike] > 0.5, theirs[3][alike] > 0.5
    iou = float(((a & b).sum() + 1) / ((a | b).sum() + 1))
    detail = f"{scores.detail}; the masks have an IoU of {iou:.3f}"
    return Check(name, iou >= LEAST_MASK_IOU, detail, scores.max_abs)


def _same_outputs(
    name: str, source: Source, recipe: Recipe, image: Image.Image, outputs: Sequence[torch.Tensor]
) -> Check:
    theirs = [output.numpy() for output in outputs]
    ours = list(Pipeline(recipe, type="raw")(image).outputs.values())
    if source.is_traced:
        return _same_list(name, ours, theirs)
    largest = max(1.0, *(float(np.abs(output).max()) for output in theirs))
    return _within(name, ours, theirs, OUTPUT_LIMIT * largest)


def at_another_size(source: Source, recipe: Recipe, image: Image.Image) -> Check:
    """A trace may keep its example's size, or the number of things in it."""
    other = image.crop((0, 0, image.width * 3 // 4, image.height))
    return _same_outputs("other size", source, recipe, other, _on_our_tensor(source, recipe, other))


def compare(
    source: Source,
    recipe: Recipe,
    image: Image.Image,
    example: torch.Tensor,
    outputs: Sequence[torch.Tensor],
) -> list[Check]:
    """`example` is what PyTorch was given, and `outputs` what it gave."""
    checks = []
    if source.transform:
        limit = INPUT_LIMIT + source.input_rounding
        checks.append(_within("input", [Preprocessor(recipe)(image)], [example.numpy()], limit))
        if checks[0].max_abs is None:
            return checks
    alike = _on_our_tensor(source, recipe, image) if source.input_rounding else outputs
    checks.append(_same_outputs("outputs", source, recipe, image, alike))
    if not checks[-1].agrees and checks[-1].max_abs is None:
        return checks
    if source.find_boxes:
        score = source.decode["score"]
        rows = source.find_boxes(outputs, image.size, score).numpy()
        checks.append(_same_boxes(Pipeline(recipe, score=score)(image), rows))
    elif (result := Pipeline(recipe)(image)).classes:
        checks.append(_same_class(result, outputs[0]))
    return checks
