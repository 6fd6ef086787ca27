"""Image operators. Sizes are (width, height), and defaults are OpenCV's.

Each returns a new NumPy array, or fills and returns `out`. `threads=0` takes all cores.
"""

from foveal._core.ops import *  # noqa: F403
