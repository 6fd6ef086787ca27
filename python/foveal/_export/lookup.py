"""Which library a name or a module belongs to. Only that one is imported."""

from __future__ import annotations

import copy
import difflib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from foveal._export.source import Source
from foveal._export.transforms import input_rounding, read_transform
from foveal.errors import ArgumentError, ModelError


def from_name(name: str, weights: str | None) -> Source:
    name = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if Path(name).is_file():
        raise ArgumentError(
            f"{name} is a file; name its architecture and pass it as --weights, or load it in "
            "Python and call foveal.export(module)"
        )
    if "/" in name or (Path(name) / "config.json").exists():
        return _from_repository(name, weights)

    import torchvision

    if name.removeprefix("torchvision:") in torchvision.models.list_models():
        from foveal._export import from_torchvision

        return from_torchvision.load(name.removeprefix("torchvision:"), weights)

    import timm

    from foveal._export import from_timm

    if timm.is_model(name.removeprefix("timm:")):
        return from_timm.load(name.removeprefix("timm:"), weights)
    near = difflib.get_close_matches(name, [*torchvision.models.list_models(), *timm.list_models()])
    hint = f"did you mean {near[0]}?" if near else "a Hugging Face id is OWNER/NAME"
    raise ArgumentError(f"neither torchvision nor timm has a model {name}; {hint}")


def _from_repository(name: str, weights: str | None) -> Source:
    import huggingface_hub

    is_folder = Path(name).is_dir()
    try:
        path = (
            f"{name}/config.json"
            if is_folder
            else huggingface_hub.hf_hub_download(name, "config.json")
        )
        config = json.loads(Path(path).read_bytes())
    # The hub's client lets those of its HTTP library through.
    except Exception as error:
        raise ModelError(f"cannot get the config.json of {name}: {error}") from error
    if "architecture" in config and "model_type" not in config:
        from foveal._export import from_timm

        return from_timm.load(f"{'local-dir' if is_folder else 'hf-hub'}:{name}", weights)
    if weights:
        raise ArgumentError("a Transformers model takes no weights; name the folder that has them")

    from foveal._export import from_transformers

    return from_transformers.load(name)


def from_module(
    given: torch.nn.Module, transform: Callable[..., Any] | None, has_keys: bool
) -> Source:
    """Leaves the caller's module on its device and in its mode."""
    module = copy.deepcopy(given)
    name = type(module).__name__
    if hasattr(module, "save_pretrained") and hasattr(module, "name_or_path"):
        from foveal._export import from_transformers

        return from_transformers.describe(module, str(module.name_or_path) or name, transform)
    if type(getattr(module, "transform", None)).__name__ == "GeneralizedRCNNTransform":
        from foveal._export import detectors

        return detectors.describe(module, name, transform)
    if transform:
        rounding = input_rounding(transform)
        return Source(name, module, transform, read_transform(transform), input_rounding=rounding)
    if has_keys:
        return Source(name, module, None, {})
    if hasattr(module, "pretrained_cfg"):
        from foveal._export import from_timm

        return from_timm.describe(module, name)
    raise ArgumentError(
        "nothing says how images were prepared in training; pass the evaluation transform=, or "
        'recipe keys such as preset="torchvision"'
    )
