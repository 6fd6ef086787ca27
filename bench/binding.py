"""What calling from Python or C costs, and what a second Python thread gains."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

import foveal
from bench.common import ROOT, Contest, judge, mean_speedup, native, one_cpu, show

CALLS = 20


def _frame() -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)


def _letterbox() -> tuple[Callable[[], None], Callable[[], None]]:
    """CALLS letterboxes from Python, and as many in C++, on the same buffers."""
    frame = _frame()
    preprocessor = foveal.Preprocessor(preset="ultralytics")
    out = preprocessor(frame, "bgr")
    expected = out.copy()
    library = ctypes.CDLL(str(ROOT / "build" / "lib" / "libletterbox_loop.so"))
    library.new_letterbox.restype = ctypes.c_void_p
    addresses = (library.new_letterbox(), frame.ctypes.data, out.ctypes.data)
    pointers = [ctypes.c_void_p(address) for address in addresses]

    def in_python() -> None:
        for _ in range(CALLS):
            preprocessor(frame, "bgr", out=out)

    def in_cpp() -> None:
        library.letterbox_loop(*pointers, CALLS)

    out.fill(0)
    in_cpp()
    np.testing.assert_array_equal(out, expected)
    return in_python, in_cpp


def _contest(job: str, rounds: int, calls: int, **contenders: Callable[[], object]) -> Contest:
    contest = Contest(job, {name.replace("_", " "): [] for name in contenders})
    for _ in range(rounds):
        for run, times in zip(contenders.values(), contest.ms.values()):
            start = time.perf_counter()
            run()
            times.append(1e3 * (time.perf_counter() - start) / calls)
    return contest


def python() -> bool:
    """Where its rows lie in memory moves a preprocessor's time by 1 or 2 %, so many are timed."""
    contest = Contest("1920x1080", {"Python": [], "C++": []})
    with one_cpu():
        for in_python, in_cpp in [_letterbox() for _ in range(20)]:
            pair = _contest(contest.job, 50, CALLS, Python=in_python, **{"C++": in_cpp})
            for name, times in pair.ms.items():
                contest.ms[name] += times
    show("A 640 letterbox, called from Python", [contest])
    _two_threads()
    # They have no targets, since a shared host's noise is larger than what they measure.
    return True


def _two_threads() -> None:
    """The letterbox is bound by memory and the crop by arithmetic."""

    def repeat(job: Callable[[], object]) -> None:
        for _ in range(20):
            job()

    def crop() -> Callable[[], object]:
        preprocessor, frame = foveal.Preprocessor(preset="torchvision"), _frame()
        return lambda: [preprocessor(frame, "bgr") for _ in range(CALLS // 4)]

    from_python, from_cpp = zip(_letterbox(), _letterbox())
    crops = [crop(), crop()]
    with ThreadPoolExecutor(2) as pool:
        letterboxes = _contest(
            "A 640 letterbox",
            60,
            2 * 20 * CALLS,
            Two_threads=lambda: list(pool.map(repeat, from_python)),
            One_thread=lambda: list(map(repeat, from_python)),
            **{"Two in C++": lambda: list(pool.map(repeat, from_cpp))},
        )
        cropped = _contest(
            "The torchvision preset",
            40,
            2 * 20 * CALLS // 4,
            Two_threads=lambda: list(pool.map(repeat, crops)),
            One_thread=lambda: list(map(repeat, crops)),
        )
    for contest in (letterboxes, cropped):
        show("Two Python threads, each with its own 1080p frame", [contest])


def c_api() -> bool:
    """C++ reads a result's members as they are, while C first has its columns made."""
    example = ROOT / "examples" / "inspection"
    with one_cpu():
        pairs = native("c-api", example / "recipe.toml", example / "images" / "part-1.jpg")
    runs, readings = pairs[::2], pairs[1::2]
    pooled = [
        Contest(
            some[0].job, {name: [ms for one in some for ms in one.ms[name]] for name in some[0].ms}
        )
        for some in (runs, readings)
    ]
    show("The bundled detector through the C API", pooled)
    print(f"- With its boxes, beside C++: {mean_speedup(readings, 'C'):.3f}x")
    return judge("A run, beside C++", mean_speedup(runs, "C"), at_most=1.01)
