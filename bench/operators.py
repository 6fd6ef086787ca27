"""The operators against OpenCV, on 1080p u8."""

from __future__ import annotations

from bench.common import has_vnni_and_bf16, judge, mean_speedup, native, one_cpu, show


def operators() -> bool:
    with one_cpu():
        suites = ["colors", "geometry", "warps", "filters"]
        contests = [contest for suite in suites for contest in native(suite)]
    show("Operators on 1080p u8, one thread", contests)
    worst = min(contests, key=lambda contest: contest.speedup("OpenCV"))
    none_loses = judge(f"The lowest ({worst.job})", worst.speedup("OpenCV"), at_least=0.95)
    return (
        judge(
            "Geometric mean",
            mean_speedup(contests, "OpenCV"),
            at_least=2.2 if has_vnni_and_bf16() else 1.8,
        )
        and none_loses
    )


def copy() -> bool:
    with one_cpu():
        [contest] = native("copy")
    show("BGR to RGB, one thread", [contest])
    return judge("Time", 1 / contest.speedup("memcpy"), at_most=1.25)


def threads() -> bool:
    [contest] = native("threads")
    show("Two threads against one", [contest])
    # It has no target, since on a shared host it measures the other guests.
    return True
