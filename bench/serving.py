"""`foveal serve` on loopback with YOLOX-nano: its throughput, and twice what it can bear."""

from __future__ import annotations

import asyncio
import gc
import json
import os
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path

import numpy as np

from bench.common import FOVEAL, PHOTO_1080P, YOLOX, Contest, judge, show
from bench.running import link_copies, run_folder
from bench.serving_load import Client, Server, started
from tools.environments import prefix

CLIENTS = 16
DEADLINE_MS = 250
SERVE: list[str | Path] = [FOVEAL, "serve", YOLOX, "--preset=yolox", "--port=0", "--json"]


async def _closed_loop(server: Server, count: int) -> tuple[list[bytes], float]:
    """The replies, and the seconds for each from the first request to the last reply."""
    photo, turns, replies = PHOTO_1080P.read_bytes(), iter(range(count)), []

    async def keep_posting() -> None:
        async with server.client() as client:
            for _ in turns:
                status, reply = await client.ask("/run", photo)
                assert status == 200, reply
                replies.append(reply)

    start = time.perf_counter()
    await asyncio.gather(*(keep_posting() for _ in range(CLIENTS)))
    return replies, (time.perf_counter() - start) / count


def _rows(line: str | bytes) -> list[list[float]]:
    return [[d["class"], d["score"], *d["box"]] for d in json.loads(line)["detections"]]


def serve(count: int = 120) -> bool:
    """FastAPI gets the same threads in both of the ways to use them, and its better time counts."""
    threads = len(os.sched_getaffinity(0))
    python = prefix("fastapi") / "bin" / "python"
    fastapi: list[str | Path] = [python, "-m", "bench.serving_fastapi", YOLOX]
    peers = {
        "FastAPI, a frame for each core": [*fastapi, str(threads), "1"],
        "FastAPI, all cores on a frame": [*fastapi, "1", str(threads)],
    }
    commands = {"foveal serve": [*SERVE, f"--threads={threads}"]} | peers
    ms: dict[str, list[float]] = {name: [] for name in ["foveal serve", "foveal run", *peers]}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        link_copies([PHOTO_1080P], count, Path(folder))
        servers = {name: stack.enter_context(started(*each)) for name, each in commands.items()}
        for server in servers.values():
            asyncio.run(_closed_loop(server, CLIENTS))
        for _ in range(5):
            lines, each, _whole = run_folder(folder, threads)
            ms["foveal run"].append(1e3 * each)
            for name, server in servers.items():
                replies, each = asyncio.run(_closed_loop(server, count))
                ms[name].append(1e3 * each)
                for reply, line in zip(replies, lines, strict=True):
                    np.testing.assert_allclose(_rows(reply), _rows(line), atol=0.01)
    contest = Contest(f"Each of {count} images", ms)
    show(f"{CLIENTS} clients posting 1080p JPEGs, YOLOX-nano, {threads} threads", [contest])
    keeps_up = judge("Throughput, of foveal run's", contest.speedup("foveal run"), at_least=0.9)
    lead = min(contest.speedup(peer) for peer in peers)
    return judge("Throughput, of FastAPI's at its best", lead, at_least=1.5) and keeps_up


async def _open_loop(
    server: Server, rate: float, seconds: int
) -> tuple[list[tuple[int, float]], list[float]]:
    """Each reply's status and its ms since the request was due, and the memory at each second."""
    photo = PHOTO_1080P.read_bytes()
    replies: list[tuple[int, float]] = []
    memory: list[float] = []
    free: list[Client] = []

    async def post(due: float) -> None:
        client = free.pop() if free else await connections.enter_async_context(server.client())
        status, _ = await client.ask(f"/run?deadline_ms={DEADLINE_MS}", photo)
        replies.append((status, 1e3 * (time.perf_counter() - due)))
        free.append(client)

    async with AsyncExitStack() as connections:
        gaps = np.random.default_rng(0).exponential(1 / rate, round(rate * seconds))
        start, posts = time.perf_counter(), []
        for offset in gaps.cumsum():
            await asyncio.sleep(start + offset - time.perf_counter())
            posts.append(asyncio.create_task(post(start + offset)))
            if offset > len(memory):
                memory.append(server.megabytes())
        await asyncio.gather(*posts)
    return replies, memory


def overload(seconds: int = 60) -> bool:
    """Requests come at random moments, whether or not the earlier ones were answered."""
    with started(*SERVE) as server:
        capacity = 1 / asyncio.run(_closed_loop(server, 200))[1]
        # Sweeping all that the other benchmarks import would stall the clients.
        gc.freeze()
        replies, memory = asyncio.run(_open_loop(server, 2 * capacity, seconds))
    refused = [ms for status, ms in replies if status == 503]
    accepted = [ms for status, ms in replies if status != 503]
    statuses = Counter(status for status, _ in replies)
    assert statuses.keys() <= {200, 503, 504}, statuses
    print(f"\n### {2 * capacity:.0f} requests a second, with a deadline of {DEADLINE_MS} ms\n")
    print("| | Requests | Median ms | p99 ms | Longest ms |\n|---|--:|--:|--:|--:|")
    for name, times in {"Refused": refused, "Accepted": accepted}.items():
        cells = " | ".join(f"{ms:.1f}" for ms in np.percentile(times, [50, 99, 100]))
        print(f"| {name} | {len(times)} | {cells} |")
    quarters = [float(np.median(part)) for part in np.array_split(memory, 4)]
    print(f"\n{statuses[504]} timed out. MiB by quarter: {[round(mb, 1) for mb in quarters]}.\n")
    refusal, answer = (float(np.percentile(ms, 99)) / DEADLINE_MS for ms in (refused, accepted))
    verdicts = [
        judge("A refusal's p99, of the deadline", refusal, at_most=0.1),
        judge("An accepted request's p99, of the deadline", answer, at_most=1),
        judge("Results, of what it can bear", statuses[200] / seconds / capacity, at_least=0.8),
        judge("Memory, last quarter over first", quarters[-1] / quarters[0], at_most=1.05),
    ]
    return all(verdicts)
