"""Takes a step's name, and a JSON file with that step's arguments. Its reply replaces the file."""

from __future__ import annotations

import importlib
import importlib.metadata
import json
import sys
import traceback
from pathlib import Path
from typing import Any

_PACKAGES = {"translating": "onnx2tf", "quantising": "ai-edge-quantizer"}


def _answer(step: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        module = importlib.import_module(step)
    except (ImportError, OSError) as error:
        return {"missing": str(error)}
    try:
        reply = module.run(**arguments)
    except Exception as error:  # These tools raise many types, with no common base.
        traceback.print_exc()
        return {"error": " ".join(str(error).split()) or type(error).__name__}
    return {**reply, "version": importlib.metadata.version(_PACKAGES[step])}


if __name__ == "__main__":
    file = Path(sys.argv[2])
    file.write_text(json.dumps(_answer(sys.argv[1], json.loads(file.read_text()))))
