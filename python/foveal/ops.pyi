from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import DTypeLike

from foveal._types import Array, DLPack, Image, Numbers, Size

_Border: TypeAlias = Literal["constant", "replicate", "reflect101"]
_Fill: TypeAlias = float | Sequence[float]
_Interpolation: TypeAlias = Literal["nearest", "linear"]
_Padding: TypeAlias = Literal["zeros", "border", "reflection"]
_Resize: TypeAlias = Literal[
    "opencv-nearest",
    "opencv-linear",
    "opencv-area",
    "pillow-nearest",
    "pillow-box",
    "pillow-bilinear",
    "pillow-bicubic",
    "pillow-lanczos",
    "torch-bilinear",
]
_Shape: TypeAlias = Literal["rectangle", "cross", "ellipse"]
_Threshold: TypeAlias = Literal[
    "binary", "binary-inverse", "truncate", "to-zero", "to-zero-inverse"
]

def cvt_color(
    image: Image,
    source: str,
    target: str,
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def convert_type(
    image: Image,
    dtype: DTypeLike,
    scale: float = 1,
    offset: float = 0,
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def to_planar(
    image: Image, *, out: DLPack | None = None, threads: int = 1, device: str | None = None
) -> Array: ...
def from_planar(
    planes: DLPack, *, out: DLPack | None = None, threads: int = 1, device: str | None = None
) -> Array: ...
def resize(
    image: Image,
    size: Size,
    mode: _Resize = "opencv-linear",
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def crop(
    image: Image,
    region: Sequence[int],
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def pad(
    image: Image,
    top: int,
    bottom: int,
    left: int,
    right: int,
    *,
    border: _Border = "constant",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def flip(
    image: Image,
    axes: Literal["horizontal", "vertical", "both"],
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def rotate(
    image: Image,
    degrees: int,
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def warp_affine(
    image: Image,
    matrix: Numbers,
    size: Size,
    *,
    interpolation: _Interpolation = "linear",
    border: _Border = "constant",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def warp_perspective(
    image: Image,
    matrix: Numbers,
    size: Size,
    *,
    interpolation: _Interpolation = "linear",
    border: _Border = "constant",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def remap(
    image: Image,
    map_x: DLPack,
    map_y: DLPack,
    *,
    interpolation: _Interpolation = "linear",
    border: _Border = "constant",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def box_blur(
    image: Image,
    size: Size,
    *,
    border: _Border = "reflect101",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def gaussian_blur(
    image: Image,
    size: int,
    sigma: float = 0,
    *,
    border: _Border = "reflect101",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def separable_filter(
    image: Image,
    kernel_x: Numbers,
    kernel_y: Numbers,
    *,
    dtype: DTypeLike | None = None,
    border: _Border = "reflect101",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def filter_2d(
    image: Image,
    kernel: Numbers,
    *,
    dtype: DTypeLike | None = None,
    border: _Border = "reflect101",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def sobel(
    image: Image,
    dx: int,
    dy: int,
    size: int = 3,
    *,
    dtype: DTypeLike | None = None,
    border: _Border = "reflect101",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def median_blur(
    image: Image,
    size: int,
    *,
    border: _Border = "replicate",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def threshold(
    image: Image,
    level: float | Literal["otsu"],
    high: float = 255,
    kind: _Threshold = "binary",
    *,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def erode(
    image: Image,
    size: Size = 3,
    shape: _Shape = "rectangle",
    *,
    border: _Border | None = None,
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def dilate(
    image: Image,
    size: Size = 3,
    shape: _Shape = "rectangle",
    *,
    border: _Border | None = None,
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def morph_open(
    image: Image,
    size: Size = 3,
    shape: _Shape = "rectangle",
    *,
    border: _Border | None = None,
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def morph_close(
    image: Image,
    size: Size = 3,
    shape: _Shape = "rectangle",
    *,
    border: _Border | None = None,
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def morph_gradient(
    image: Image,
    size: Size = 3,
    shape: _Shape = "rectangle",
    *,
    border: _Border | None = None,
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def roi_align(
    features: DLPack,
    boxes: Numbers,
    size: Size,
    *,
    spatial_scale: float = 1,
    sampling_ratio: int = 0,
    aligned: bool = False,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def crop_and_resize(
    image: Image,
    boxes: Numbers,
    size: Size,
    *,
    interpolation: _Interpolation = "linear",
    border: _Border = "replicate",
    value: _Fill = 0,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def grid_sample(
    input: DLPack,
    grid: DLPack,
    *,
    interpolation: _Interpolation = "linear",
    padding: _Padding = "zeros",
    align_corners: bool = False,
    out: DLPack | None = None,
    threads: int = 1,
    device: str | None = None,
) -> Array: ...
def otsu_level(image: Image, *, threads: int = 1) -> int: ...
def box_iou(a: Numbers, b: Numbers, *, out: DLPack | None = None) -> Array: ...
def nms(
    boxes: Numbers,
    scores: Numbers,
    iou: float,
    classes: Numbers | None = None,
    *,
    most: int | None = None,
) -> Array: ...
def connected_components(image: Image, connectivity: int = 8) -> tuple[Array, Array, Array]: ...
def find_contours(image: Image) -> list[Array]: ...
