"""Runs an f32 TFLite model, and shows its inner tensors."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from ai_edge_litert.interpreter import Interpreter


class Model:
    def __init__(self, path: str) -> None:
        self._interpreter = Interpreter(path, experimental_preserve_all_tensors=True)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]
        self.input: str = self._input["name"]
        self.outputs: list[str] = [one["name"] for one in self._interpreter.get_output_details()]

    def run(self, planes: Any, wanted: Container[str]) -> dict[str, Any]:
        """The values of those tensors, by name, for an input in NCHW."""
        self._interpreter.set_tensor(self._input["index"], planes.transpose(0, 2, 3, 1))
        self._interpreter.invoke()
        tensors = (one for one in self._interpreter.get_tensor_details() if one["name"] in wanted)
        return {one["name"]: self._interpreter.tensor(one["index"])().copy() for one in tensors}
