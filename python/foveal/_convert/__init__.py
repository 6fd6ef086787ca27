"""From a model to one compiled for an NPU, and its recipe. ONNX is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foveal._convert import converter
from foveal._convert.plan import Plan
from foveal._convert.report import Converted
from foveal._files import as_paths
from foveal._secrets import refusing_secrets
from foveal.recipe import Recipe

if TYPE_CHECKING:
    from foveal import _types
    from foveal._files import Paths

__all__ = ["Converted", "convert"]


@refusing_secrets
def convert(
    recipe: _types.Path | Recipe,
    output: _types.Path,
    *,
    target: str,
    calibrate: Paths = (),
    compare_on: Paths = (),
    to: str = Plan.to,
    head: str = Plan.head,
    keep: str | Sequence[str] = (),
    keep_first: int = 0,
    max_loss: float = Plan.max_loss,
    seconds: float = Plan.seconds,
    allow_unseen: bool = False,
    calibration: str = Plan.calibration,
    limit: int = Plan.limit,
    compiler_options: Mapping[str, object] | None = None,
    toolkit: _types.Path | None = None,
    dump: _types.Path | None = None,
    log: _types.Path | None = None,
    progress: Callable[[str], None] | None = None,
    **keys: object,
) -> Converted:
    """Compiles the recipe's model for `target`, and writes it at `output` with a recipe beside it.

    A model that is quantised on the way is also simulated and compared with the original; the
    files stay whatever the verdict. `progress` is told what is being done. `keys` are recipe
    keys, and the other arguments are the flags of `foveal convert`.
    """
    plan = Plan(
        target=target,
        calibrate=as_paths(calibrate),
        compare_on=as_paths(compare_on),
        to=to,
        head=head,
        keep=[keep] if isinstance(keep, str) else list(keep),
        keep_first=keep_first,
        max_loss=max_loss,
        seconds=seconds,
        allow_unseen=allow_unseen,
        calibration=calibration,
        limit=limit,
        options=dict(compiler_options or {}),
        toolkit=None if toolkit is None else Path(toolkit),
        dump=None if dump is None else Path(dump),
        log=None if log is None else Path(log),
    )
    return converter.run(Recipe(recipe, **keys), Path(output), plan, progress or (lambda _: None))
