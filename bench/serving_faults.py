"""100,000 requests while the tests' stand-in NPU dies and hangs, and the recipe is reloaded."""

from __future__ import annotations

import asyncio
import itertools
import json
import signal
import struct
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from bench.common import FOVEAL, judge
from bench.serving_load import Server, started
from tools.builds import RELEASE

IMAGE = b"P6 64 48 255\n" + bytes(range(256)) * 36
RECIPE = """
model.path = "first.rknn"
preprocess.fit = "stretch"
decode.type = "raw"
run.timeout_ms = 200
engine = { retry_ms = 20, max_retry_ms = 100 }
[[fallback]]
model.path = "second.onnx"
"""


def _write_models(folder: Path) -> Path:
    (folder / "first.rknn").write_bytes(struct.pack("<8sQQ1040xQ2s", b"RKNN", 6, 1000, 2, b"{}"))
    ends = [[helper.make_tensor_value_info(end, TensorProto.FLOAT, [1, 3, 6, 20])] for end in "xy"]
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "second", ends[0], ends[1])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (folder / "second.onnx").write_bytes(model.SerializeToString())
    (folder / "line.toml").write_text(RECIPE)
    return folder / "line.toml"


async def _disturb(server: Server, recipe: Path) -> None:
    """Goes round the faults, each followed by a calm in which the NPU may be taken back."""
    for fault in itertools.cycle(["dead", "reload", "stuck", "bad reload", "dead reload"]):
        marker = recipe.with_name(fault.split()[0])
        marker.touch()
        if "reload" in fault:
            recipe.write_text("[model" if "bad" in fault else RECIPE)
            server.process.send_signal(signal.SIGHUP)
        try:
            await asyncio.sleep(0.4)
        finally:
            marker.unlink()
        async with server.client() as vanishing:
            vanishing.writer.write(b"GET /v2 HTTP/1.1\r\nContent-")
        await asyncio.sleep(0.2)


async def _soak(
    server: Server, recipe: Path, count: int
) -> tuple[Counter[str], Counter[str], list[float], dict[str, float]]:
    """The replies by request and by outcome, the memory along the way, and the server's metrics."""
    answered: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    memory = []

    async def keep_posting(numbers: Iterator[int]) -> None:
        async with server.client() as client:
            for number in numbers:
                is_cut = number % 50 == 0
                _, reply = await client.ask(f"/run?name={number}", IMAGE[: -1 if is_cut else None])
                line = json.loads(reply)
                outcome = line["error"]["code"] if "error" in line else line["device"]
                assert outcome in (["bad-image"] if is_cut else ["npu", "cpu"]) + ["timeout"], line
                answered[line["source"]] += 1
                outcomes[outcome] += 1
                if number % 100 == 0:
                    memory.append(server.megabytes())
            client.writer.write_eof()
            assert await client.reader.read() == b"", "a reply came that no request was owed"

    disturbing, numbers = asyncio.create_task(_disturb(server, recipe)), iter(range(count))
    await asyncio.gather(*(keep_posting(numbers) for _ in range(16)))
    assert disturbing.cancel(), disturbing.exception()
    async with server.client() as client:
        lines = (await client.ask("/metrics", b"", "GET"))[1].decode().splitlines()
    samples = (line.rpartition(" ") for line in lines if line[0] != "#")
    return answered, outcomes, memory, {name: float(value) for name, _, value in samples}


def soak(count: int = 100_000) -> bool:
    RELEASE.configure(tests=True)
    RELEASE.build("rknnrt", quiet=True)
    with tempfile.TemporaryDirectory() as name:
        recipe = _write_models(Path(name))
        library = RELEASE.folder / "lib" / "stand_ins" / "librknnrt.so"
        env = {"FOVEAL_RKNN": str(library), "STAND_IN_FAULTS": name}
        with started(FOVEAL, "serve", recipe, "--port=0", "--json", env=env) as server:
            answered, outcomes, memory, metrics = asyncio.run(_soak(server, recipe, count))

    def total(name: str, label: str = "") -> int:
        return int(sum(n for key, n in metrics.items() if key.startswith(name) and label in key))

    lost = sum(str(number) not in answered for number in range(count))
    twice = sum(times > 1 for times in answered.values())
    frames, outages = total("foveal_frames_total"), total("foveal_device_outages_total")
    reloads, failed = (total("foveal_reloads_total", word) for word in ('"ok"', '"failed"'))
    tenths = [float(np.median(part)) for part in np.array_split(memory, 10)]
    print(f"\n### {count:,} requests, with a stand-in NPU that dies and hangs\n")
    print(f"{outages} outages, {reloads} reloads and {failed} bad ones. Replies: {dict(outcomes)}.")
    print(f"MiB by tenth: {[round(mb, 1) for mb in tenths]}.\n")
    print(f"- {lost} lost and {twice} answered twice; the server counted {frames:,} frames")
    was_disturbed = all([outages, reloads, failed, outcomes["cpu"], outcomes["timeout"]])
    is_whole = (lost, twice, frames, server.process.returncode) == (0, 0, count, 0)
    if not (was_disturbed and is_whole):
        print("- Each fault met, each request answered once, and a clean exit: MISSED")
    is_flat = judge("Memory, last tenth over second", tenths[-1] / tenths[1], at_most=1.05)
    return is_flat and was_disturbed and is_whole
