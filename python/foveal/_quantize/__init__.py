"""From a float ONNX model to an int8 or f16 one and its recipe. ONNX is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foveal._files import as_paths
from foveal._onnxruntime import import_onnxruntime
from foveal._quantize.plan import Plan, Quantized, Show
from foveal._secrets import refusing_secrets
from foveal.errors import _from_native
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal import _types
    from foveal._files import Paths

__all__ = ["Quantized", "quantize"]


@refusing_secrets
def quantize(
    recipe: _types.Path | Recipe,
    inputs: Paths,
    output: _types.Path,
    *,
    to: str = Plan.to,
    head: str = Plan.head,
    keep: str | Sequence[str] = (),
    keep_first: int = 0,
    max_loss: float = Plan.max_loss,
    seconds: float = Plan.seconds,
    allow_slower: bool = False,
    allow_unseen: bool = False,
    calibration: str = Plan.calibration,
    percentile: float | None = None,
    limit: int = Plan.limit,
    per_tensor: bool = False,
    symmetric: bool = False,
    weight_bits: int = Plan.weight_bits,
    compare_on: Paths | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keys: object,
) -> Quantized:
    """Writes the model at `output` and a recipe beside it, then compares the two models.

    `inputs` are images and folders of them. Some are held out to compare the models on, unless
    `compare_on` names others, and int8 is calibrated on up to `limit` of the rest. The files stay
    whatever the verdict. `progress` is told how many hundredths of each step are done. `keys` are
    recipe keys, and the other arguments are the flags of `foveal quantize`.
    """
    plan = Plan(
        to=to,
        head=head,
        keep=[keep] if isinstance(keep, str) else keep,
        keep_first=keep_first,
        max_loss=max_loss,
        seconds=seconds,
        allow_slower=allow_slower,
        allow_unseen=allow_unseen,
        calibration=calibration,
        percentile=percentile,
        limit=limit,
        per_tensor=per_tensor,
        symmetric=symmetric,
        weight_bits=weight_bits,
    )

    def show(_: str, share: float) -> None:
        if progress:
            progress(round(100 * share), 100)

    others = as_paths(compare_on or [])
    return carry_out(Recipe(recipe, **keys), as_paths(inputs), others, Path(output), plan, show)


def carry_out(
    recipe: Recipe, inputs: list[Path], compare_on: list[Path], output: Path, plan: Plan, show: Show
) -> Quantized:
    import_onnxruntime()
    try:
        from foveal._quantize.quantizer import run
    except ModuleNotFoundError as error:
        message = f"quantising needs {error.name}: `pip install 'foveal[quantize]'`"
        raise _from_native("runtime-missing", message) from error
    return run(recipe, inputs, compare_on, output, plan, show)
