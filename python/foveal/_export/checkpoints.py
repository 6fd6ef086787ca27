"""A user's own weights for one of the libraries' architectures."""

from __future__ import annotations

from collections.abc import Callable

import torch

from foveal.errors import ModelError, _warn


def _read(path: str) -> dict[str, torch.Tensor]:
    if path.endswith(".safetensors"):
        import safetensors.torch

        return safetensors.torch.load_file(path)
    saved = torch.load(path, map_location="cpu", weights_only=True)
    state = saved.get("state_dict", saved.get("model", saved))
    return {key.removeprefix("module."): value for key, value in state.items()}


def with_checkpoint(
    path: str, name: str, build: Callable[..., torch.nn.Module]
) -> tuple[torch.nn.Module, bool]:
    """The module, and whether it has the published model's number of classes."""
    try:
        state = _read(path)
        module = build()
        shapes = {key: value.shape for key, value in module.state_dict().items()}
        resized = [
            value for key, value in state.items() if shapes.get(key, value.shape) != value.shape
        ]
        if resized:
            module = build(num_classes=len(resized[0]))
        missing, unexpected = module.load_state_dict(state, strict=False)
    # An unpickler raises whatever a file's bytes lead it to.
    except Exception as error:
        raise ModelError(f"{path} is no state_dict of {name}: {error!r:.500}") from error
    # Auxiliary heads serve only in training, and come and go with it.
    for problem, keys in ("lacks", missing), ("has the unknown", unexpected):
        if wrong := [key for key in keys if not key.lower().startswith("aux")]:
            raise ModelError(f"{path} is no state_dict of {name}: it {problem} {wrong[0]}")
    _warn(f"the recipe has {name}'s usual preprocessing; change it if {path} was trained otherwise")
    return module, not resized
