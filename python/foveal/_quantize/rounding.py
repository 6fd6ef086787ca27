"""Rounds the weights of convolutions so that their errors cancel on the calibration images."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto

from foveal._quantize.layers import Weights
from foveal._quantize.statistics import Spread

# Of the channels' mean variance. It keeps a rare image from meeting errors that only others cancel.
_DAMPING = 0.01


@dataclass(frozen=True)
class Rounded:
    #: The kernel, which is a whole number of steps, and the bias if there is one, by name.
    weights: dict[str, Any]
    kernel: str
    #: For each output channel.
    steps: Any


def round_convolutions(
    graph: GraphProto, spreads: dict[str, Spread], *, avoids_overflow: bool
) -> dict[str, Rounded]:
    """By the node's name."""
    weights = Weights(graph)
    found = {}
    for node in filter(weights.is_plain_convolution, graph.node):
        if (seen := spreads.get(node.input[0])) is None or not seen.is_finite():
            continue
        kernel = weights.constant(node.input[1]).astype(np.float64)
        means = seen.mean.mean(0)
        is_depthwise = kernel.shape[:2] == (len(means), 1) and len(means) > 1
        # Runtimes sum a depthwise layer in 32 bits.
        limited = avoids_overflow and not is_depthwise
        levels = kernel / (steps := _steps(kernel, limited)).reshape(-1, 1, 1, 1)
        has_bias = len(node.input) > 2
        if seen.products is not None and kernel.shape[1] == len(means):
            moments = seen.products - np.outer(means, means) * has_bias
            whole = _cancelling(levels, moments)
        else:
            whole = np.rint(levels)
        rounded = (_without_overflow(whole) if limited else whole) * steps.reshape(-1, 1, 1, 1)
        changed = {node.input[1]: rounded}
        if has_bias and len(means) % kernel.shape[1] == 0:
            by_group = means.reshape(-1, kernel.shape[1])
            inputs = np.repeat(by_group, len(kernel) // len(by_group), axis=0)
            shift = ((rounded - kernel).sum((2, 3)) * inputs).sum(1)
            changed[node.input[2]] = weights.constant(node.input[2]) - shift
        found[node.name] = Rounded(changed, node.input[1], steps.astype(np.float32))
    return found


def _steps(kernel: Any, avoids_overflow: bool) -> Any:
    """x86 without VNNI adds two products of a byte and a weight in 16 bits. Whichever two those
    are, the weights must not add up to more than 128."""
    rows = np.sort(kernel.reshape(len(kernel), -1))
    steps = np.maximum(rows[:, -1], -rows[:, 0]) / 127
    if avoids_overflow:
        steps = np.maximum(steps, np.maximum(rows[:, -2:].sum(1), -rows[:, :2].sum(1)) / 127)
    return np.where(steps > 1e-20, steps, 1)


def _cancelling(levels: Any, moments: Any) -> Any:
    """Takes the input channels in turn, and moves each one's error to those that are left, as far
    as they vary together. This is the idea of Optimal Brain Surgeon and GPTQ."""
    order = np.argsort(-np.diag(moments), kind="stable")
    moments = moments[np.ix_(order, order)].astype(np.float64)
    moments += np.eye(len(order)) * max(_DAMPING * np.diag(moments).mean(), 1e-12)
    try:
        shares = np.linalg.cholesky(np.linalg.inv(moments)).T
    except np.linalg.LinAlgError:  # The input hardly varies.
        return np.rint(levels)
    wanted = levels.transpose(1, 0, 2, 3).reshape(len(order), -1)[order]
    whole, errors = np.empty_like(wanted), np.empty_like(wanted)
    for i, channel in enumerate(order):
        aim = wanted[i] - shares[:i, i] @ errors[:i]
        whole[channel] = np.clip(np.rint(aim), -127, 127)
        errors[i] = (aim - whole[channel]) / shares[i, i]
    return whole.reshape(len(order), len(levels), *levels.shape[2:]).transpose(1, 0, 2, 3)


def _without_overflow(whole: Any) -> Any:
    """Rounding may have lifted the second largest of a sign beyond what the largest leaves."""
    rows = whole.reshape(len(whole), -1).copy()
    each = np.arange(len(rows))
    for sign in (1, -1):
        signed = sign * rows
        best = signed.argmax(1)
        largest = signed[each, best]
        signed = np.minimum(signed, np.minimum(largest, 128 - largest)[:, None])
        signed[each, best] = largest
        rows = sign * signed
    return rows.reshape(whole.shape)
