"""The flags and the progress bar that `foveal quantize` and `foveal convert` have in common."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

REPEATED: dict[str, Any] = {"action": "append", "default": []}


def add_precision_flags(
    add: Callable[..., object],
    defaults: type,
    choices: Mapping[str, Sequence[str]],
    meanings: Mapping[str, str],
    kept_in: str,
) -> None:
    """One for each of `meanings`, with its default from the plan's class, and then --keep."""
    for name, meaning in meanings.items():
        usual = getattr(defaults, name)
        add(f"--{name}", choices=choices[name], default=usual, help=f"{meaning}; default: {usual}")
    add(
        "--keep",
        metavar="PATTERN",
        help=f"layers to keep in {kept_in}, by name or type",
        **REPEATED,
    )
    add("--keep-first", metavar="N", type=int, default=0, help="and the first N weighted layers")
    for name, metavar, meaning in (
        ("max_loss", "SHARE", "the mean change of an answer that is allowed; 1 ends all search"),
        ("seconds", "S", "the time limit of the search"),
    ):
        usual = getattr(defaults, name)
        flag, meaning = f"--{name.replace('_', '-')}", f"{meaning}; default: {usual}"
        add(flag, metavar=metavar, type=float, default=usual, help=meaning)
    add(
        "--allow-unseen",
        action="store_true",
        help="pass although no image shows some class, or an NG",
    )
    most = vars(defaults)["limit"]
    add("--limit", metavar="N", type=int, default=most, help="calibrate on at most so many")


def progress_bar(step: str, share: float) -> str:
    """Nothing for no step."""
    return f"[{'#' * round(20 * share):<20}] {step}" if step else ""
