"""The steps of an export."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import PIL
import torch
from PIL import Image

from foveal import _core
from foveal._export import agreement, lookup
from foveal._export.onnx_file import write_onnx, write_traced
from foveal._export.report import Export
from foveal._export.source import Flattened, Keys, Source
from foveal._files import settled
from foveal.errors import ArgumentError, FileError, ModelError
from foveal.pipeline import Preprocessor
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal import _types


def run(
    model: str | torch.nn.Module,
    output: _types.Path,
    transform: Callable[..., Any] | None,
    weights: _types.Path | None,
    labels: _types.Path | Sequence[str] | None,
    image: _types.File | None,
    keys: Keys,
) -> Export:
    # What is quick to refuse comes before any download.
    stated = str(Recipe(**keys))
    names = _core.read_labels(labels) if isinstance(labels, (str, os.PathLike)) else labels
    picture = agreement.drawn_image() if image is None else Image.fromarray(_core.read_image(image))
    source = _find(model, transform, weights, "preset" in keys or "[preprocess]" in stated)
    source.labels = source.labels if names is None else list(names)
    picture = picture.convert("RGB")

    recipe = Recipe(Recipe(preprocess=_with_pillow_release(source.preprocess)), **keys)
    preprocessor = Preprocessor(recipe)
    if source.transform:
        prepared = source.transform(picture)
        if not isinstance(prepared, torch.Tensor):
            raise ArgumentError("the transform must end in a tensor, as after ToTensor")
        example = prepared.as_subclass(torch.Tensor)[None]
    else:
        example = torch.from_numpy(preprocessor(picture))
    module = Flattened(source).cpu().float().eval()
    try:
        with torch.no_grad():
            outputs = module.named(example)
    except (RuntimeError, TypeError, ValueError) as error:
        shape = tuple(example.shape)
        raise ModelError(f"{source.name} does not run on an input of {shape}: {error}") from error
    if not outputs:
        raise ModelError(f"{source.name} must return a tensor, or a tuple or a dict of them")
    if "preset" not in keys or source.decode:
        recipe = Recipe(recipe.set("decode", _decode_for(source, outputs)), **keys)

    path = _model_path(Path(output), source.name)
    axes = _dynamic_axes(preprocessor, picture, example)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A failure leaves the files of an earlier export as they were.
        with tempfile.TemporaryDirectory(prefix=".foveal-", dir=path.parent) as folder:
            draft = Path(folder) / path.name
            write = write_traced if source.is_traced else write_onnx
            write(module, example, list(outputs), axes, draft)
            _write_recipe(recipe, source.labels, draft)
            checks = agreement.compare(source, recipe, picture, example, list(outputs.values()))
            if source.is_traced:
                checks.append(agreement.at_another_size(source, recipe, picture))
            for file in sorted(Path(folder).iterdir()):
                file.replace(path.with_name(file.name))
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error
    labels_path = path.with_suffix(".labels.json") if source.labels else None
    return Export(path, path.with_suffix(".toml"), labels_path, checks)


def _find(
    model: object, transform: Callable[..., Any] | None, weights: _types.Path | None, has_keys: bool
) -> Source:
    if isinstance(model, torch.nn.Module):
        if weights:
            raise ArgumentError("weights go with a model's name; a module has its own")
        return lookup.from_module(model, transform, has_keys)
    if not isinstance(model, (str, os.PathLike)):
        raise TypeError(f"model must be a name or a torch.nn.Module, not {type(model).__name__}")
    if transform:
        raise ArgumentError("a transform goes with a module; a named model has its own")
    return lookup.from_name(os.fspath(model), os.fspath(weights) if weights else None)


def _with_pillow_release(preprocess: Keys) -> Keys:
    """The library's transform resizes with the Pillow that is installed here."""
    if not str(preprocess.get("resize")).startswith("pillow-"):
        return preprocess
    return {**preprocess, "pillow": 13 if int(PIL.__version__.split(".")[0]) >= 13 else 12}


def _decode_for(source: Source, outputs: dict[str, torch.Tensor]) -> Keys:
    shapes = [output.shape for output in outputs.values()]
    is_row_of_scores = len(shapes) == 1 and len(shapes[0]) == 2
    keys = source.decode or {"type": "classify" if is_row_of_scores else "raw"}
    if keys["type"] == "detr":
        # Transformers gives only the models that take a softmax a column for "no object".
        has_label_each = shapes[0][-1] == len(source.labels or ())
        return {**keys, "activation": "sigmoid" if has_label_each else "softmax"}
    # The softmax of one logit is always 1.
    is_binary = keys.get("activation") == "softmax" and shapes[0][1] == 1
    return {**keys, "activation": "sigmoid"} if is_binary else keys


def _dynamic_axes(
    preprocessor: Preprocessor, image: Image.Image, example: torch.Tensor
) -> dict[int, str]:
    """The height and the width are among them if they follow the image's."""
    sizes = {
        preprocessor.geometry(size).tensor for size in (image.size, (3001, 4003), (4003, 3001))
    }
    width, height = preprocessor.geometry(image.size).tensor
    first = 2 if example.shape[2:] == (height, width) else 1
    return {0: "batch"} if len(sizes) == 1 else {0: "batch", first: "height", first + 1: "width"}


def _model_path(output: Path, name: str) -> Path:
    if output.suffix.lower() in (".onnx", ".toml"):
        return output.with_suffix(".onnx")
    return output / f"{re.split('[/:]', name.rstrip('/'))[-1].lstrip('.') or 'model'}.onnx"


def _write_recipe(recipe: Recipe, labels: list[str] | None, model: Path) -> None:
    recipe.set("model.path", model)
    if labels:
        path = model.with_suffix(".labels.json")
        path.write_text(json.dumps(labels, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
        recipe.set("model.labels", path)
    settled(recipe).save(model.with_suffix(".toml"))
