"""What the functions take, for type checkers."""

import os
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from foveal._core import VideoFrame

class DLPack(Protocol):
    """A NumPy array, a PyTorch tensor, or another library's."""

    def __dlpack_device__(self) -> tuple[int, int]: ...

class PillowImage(Protocol):
    def getbands(self) -> tuple[str, ...]: ...

Path: TypeAlias = str | os.PathLike[str]
File: TypeAlias = Path | bytes | bytearray | memoryview
Image: TypeAlias = File | PillowImage | VideoFrame | DLPack | tuple[DLPack, ...]
Array: TypeAlias = NDArray[Any]
Numbers: TypeAlias = DLPack | Sequence[float] | Sequence[Sequence[float]]
# Width and height, or one number for both.
Size: TypeAlias = int | Sequence[int]
