"""Runs vision models with the preprocessing that they were trained with.

pipeline = foveal.Pipeline("yolox_nano.onnx", preset="yolox")
pipeline("cat.jpg").detections
"""

from foveal import ops
from foveal._convert import Converted, convert
from foveal._core import (
    VERSION,
    CudaArray,
    Geometry,
    read_image,
    read_labels,
    set_simd_target,
    simd_target,
    simd_targets,
    write_image,
)
from foveal._export import Export, export
from foveal._quantize import Quantized, quantize
from foveal.engine import DeviceStatus, Engine, EngineStatus, RejectsStatus
from foveal.errors import (
    ArgumentError,
    BackendError,
    BusyError,
    DeadlineError,
    DroppedError,
    Error,
    FileError,
    FovealWarning,
    ImageError,
    ModelError,
    RecipeError,
)
from foveal.pipeline import Pipeline, Preprocessor
from foveal.recipe import Recipe
from foveal.results import (
    Anomaly,
    Classification,
    Detection,
    Reject,
    Result,
    Segment,
    Timings,
    Verdict,
)
from foveal.tools import (
    bake,
    check,
    compare,
    doctor,
    dump,
    evaluate,
    inspect,
    match,
    profile,
    split,
    teach,
    teach_update,
    tune,
)

__version__ = VERSION
__all__ = [
    "Anomaly",
    "ArgumentError",
    "BackendError",
    "BusyError",
    "Classification",
    "Converted",
    "CudaArray",
    "DeadlineError",
    "Detection",
    "DeviceStatus",
    "DroppedError",
    "Engine",
    "EngineStatus",
    "Error",
    "Export",
    "FileError",
    "FovealWarning",
    "Geometry",
    "ImageError",
    "ModelError",
    "Pipeline",
    "Preprocessor",
    "Quantized",
    "Recipe",
    "RecipeError",
    "Reject",
    "RejectsStatus",
    "Result",
    "Segment",
    "Timings",
    "Verdict",
    "bake",
    "check",
    "compare",
    "convert",
    "doctor",
    "dump",
    "evaluate",
    "export",
    "inspect",
    "match",
    "ops",
    "profile",
    "quantize",
    "read_image",
    "read_labels",
    "set_simd_target",
    "simd_target",
    "simd_targets",
    "split",
    "teach",
    "teach_update",
    "tune",
    "write_image",
]
