"""ONNX Runtime's Python package, whose tools `quantize` and `convert` use.

No extra can depend on it. Its builds have different names and the same files, so pip would put the
CPU's over whichever is there.
"""

from __future__ import annotations

import os
from typing import Any

from foveal.errors import _from_native

_OLDEST = (1, 22)


def import_onnxruntime() -> Any:
    """Raises an error that says what to install, if there is none or it is too old."""
    # It reads this as it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    needed = "this needs ONNX Runtime's Python package, {}.{} or later".format(*_OLDEST)
    try:
        import onnxruntime
    except ImportError as error:
        advice = "`pip install onnxruntime`, or one other build of it, such as onnxruntime-gpu"
        if error.name != "onnxruntime":
            advice = f"the one here does not load ({error}); install it anew"
        raise _from_native("runtime-missing", f"{needed}: {advice}") from error
    # Removing one of two builds leaves the other's folder without its modules.
    version = getattr(onnxruntime, "__version__", None)
    if version is None:
        message = f"{needed}: the one here has lost its files; install it anew"
        raise _from_native("runtime-missing", message)
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        raise _from_native("runtime-missing", f"{needed}: upgrade the {version} that is here")
    return onnxruntime


def open_session(model: bytes, *, optimised: bool = True) -> Any:
    """On the CPU, and quiet."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
