"""What each tensor of a float model holds on the calibration images."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from foveal._onnxruntime import open_session

_MOST_MIXED = 1024


@dataclass
class Spread:
    """A row for each image, and a column for each channel. Only NCHW has more than one."""

    low: Any
    high: Any
    mean: Any
    #: For the input of a convolution, the mean product of each two channels.
    products: Any = None

    def scale(self, gains: Any) -> None:
        self.low, self.high, self.mean = self.low * gains, self.high * gains, self.mean * gains
        if self.products is not None:
            self.products = self.products * np.outer(gains, gains)

    def is_finite(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).all())

    def reach(self) -> Any:
        """Each channel's largest magnitude."""
        return np.maximum(self.high, -self.low).max(0)

    def widest(self) -> tuple[float, float]:
        return float(self.low.min()), float(self.high.max())

    def average(self) -> tuple[float, float]:
        return float(self.low.min(1).mean()), float(self.high.max(1).mean())


@np.errstate(all="ignore")
def measure(model: onnx.ModelProto, feeds: Iterable[dict[str, Any]]) -> dict[str, Spread]:
    """Only one image's tensors are in memory at a time."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    listed = {value.name for value in model.graph.output}
    made = [name for node in model.graph.node for name in node.output if name]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=one) for one in made if one not in listed)
    session = open_session(exposed.SerializeToString(), optimised=False)
    rows: dict[str, list[tuple[Any, Any, Any]]] = {}
    products: dict[str, Any] = {}
    mixed = {node.input[0] for node in model.graph.node if _mixes_channels(node)}
    for feed in feeds:
        for name, values in [*feed.items(), *zip(made, session.run(made, feed), strict=True)]:
            if getattr(values, "dtype", None) == np.float32 and values.size:
                rows.setdefault(name, []).append(_by_channel(values))
                if name in mixed and values.ndim == 4 and values.shape[1] <= _MOST_MIXED:
                    products[name] = products.get(name, 0) + _products(values)
    spreads = {name: _gathered(seen) for name, seen in rows.items()}
    for name, total in products.items():
        spreads[name].products = total / len(rows[name])
    return spreads


def _mixes_channels(node: onnx.NodeProto) -> bool:
    is_grouped = any(one.name == "group" and one.i > 1 for one in node.attribute)
    return node.op_type == "Conv" and not is_grouped


def _products(values: Any) -> Any:
    planes = values[0].reshape(values.shape[1], -1)
    return np.float64(planes @ planes.T) / planes.shape[1]


def _by_channel(values: Any) -> tuple[Any, Any, Any]:
    is_planar = values.ndim == 4 and values.shape[1] <= 4096
    planes = (
        values.reshape(len(values), values.shape[1], -1) if is_planar else values.reshape(1, 1, -1)
    )
    return planes.min(2).min(0), planes.max(2).max(0), planes.mean(2).mean(0)


def _gathered(rows: list[tuple[Any, Any, Any]]) -> Spread:
    # The second axis of some tensors follows the image.
    if len({len(low) for low, _, _ in rows}) > 1:
        rows = [([low.min()], [high.max()], [mean.mean()]) for low, high, mean in rows]
    low, high, mean = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    return Spread(low, high, mean)
