"""A user's own weights for one of the libraries' architectures."""

from __future__ import annotations

import pickle
from collections.abc import Callable

import torch

from foveal.errors import ModelError, _warn


def with_checkpoint(
    path: str, name: str, build: Callable[..., torch.nn.Module]
) -> tuple[torch.nn.Module, int]:
    """The module, built for as many classes as the file's last layer has, and that count."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        state = saved.get("state_dict", saved.get("model", saved))
        state = {key.removeprefix("module."): value for key, value in state.items()}
        classes = len(list(state.values())[-1])
        module = build(num_classes=classes)
        module.load_state_dict(state)
    except (OSError, RuntimeError, AttributeError, TypeError, pickle.UnpicklingError) as error:
        raise ModelError(f"{path} is no state_dict of {name}: {str(error)[:500]}") from error
    _warn(f"the recipe has {name}'s usual preprocessing; change it if {path} was trained otherwise")
    return module, classes
