"""From PyTorch to an ONNX file, its labels and its recipe. PyTorch is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from foveal._export.report import Export
from foveal._secrets import refusing_secrets
from foveal.errors import _from_native

if TYPE_CHECKING:
    import torch

    from foveal._types import File, Path

__all__ = ["Export", "export"]


@refusing_secrets
def export(
    model: str | torch.nn.Module,
    output: Path = ".",
    *,
    transform: Callable[..., Any] | None = None,
    weights: Path | None = None,
    labels: Path | Sequence[str] | None = None,
    image: File | None = None,
    **keys: object,
) -> Export:
    """Writes the three files, then runs PyTorch and Foveal on `image` and compares them.

    `model` is a torchvision or timm name, a Hugging Face id or folder, or a module. A module of
    your own needs its evaluation `transform`, or recipe `keys` such as `preset="torchvision"`.
    `output` is a folder or the ONNX file's path.
    """
    try:
        from foveal._export.exporter import run

        return run(model, output, transform, weights, labels, image, keys)
    except ModuleNotFoundError as error:
        message = f"exporting needs {error.name}: `pip install 'foveal[export]'`"
        raise _from_native("runtime-missing", message) from error
