"""A station with its real peers: its latency, its alarms, and a long run among faults."""

from __future__ import annotations

import importlib
import shutil
import signal
import socket
import sqlite3
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from bench.common import FOVEAL, ROOT, judge, output_of

EXAMPLE = ROOT / "examples" / "inspection"
DETECTOR = f"""preset = "ultralytics"
model = {{ path = "{EXAMPLE}/model.onnx", labels = "{EXAMPLE}/labels.txt" }}
decode.score = 0.4
[verdict]
[[source]]
name = "top"
"""
PARTS, ROUNDS = 100_000, 5
TIMED_PARTS, RATE = 1200, 20
SOUND_FRAMES = 10_000
RESET_AT_CLOSE = struct.pack("ii", 1, 0)


def support(name: str) -> Any:
    """The tests' own peers."""
    if (folder := str(ROOT / "tests" / "support")) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


@contextmanager
def line() -> Iterator[tuple[Path, Any, ExitStack]]:
    """A folder, the peers' module, and a stack for them, in a network of their own."""
    peers = support("stations")
    with tempfile.TemporaryDirectory() as folder, peers.own_network(), ExitStack() as stack:
        yield Path(folder), peers, stack


def at_most(what: str, value: float, most: float, unit: str = "") -> bool:
    print(f"- {what}: {value:g}{unit}; the most is {most}{'' if value <= most else ': MISSED'}")
    return value <= most


def timed_parts(has_camera: bool) -> tuple[list[float], list[dict[str, Any]]]:
    """The milliseconds from the PLC's write to its read of the verdict, and the results."""
    images = [Image.open(file).convert("RGB") for file in sorted((EXAMPLE / "images").iterdir())]
    # As a Bayer sensor sees them.
    width, height = images[0].size
    colour = np.tile([[0, 1], [1, 2]], (height // 2, width // 2))[..., None]
    mosaics = [np.take_along_axis(np.asarray(image), colour, 2) for image in images]
    with line() as (folder, peers, stack):
        broker = stack.enter_context(peers.Broker(folder))
        heard = stack.enter_context(peers.Subscriber(broker))
        camera = stack.enter_context(peers.Camera(folder)) if has_camera else None
        features = f'Width = {width}, Height = {height}, PixelFormat = "BayerRG8"'
        source = f'address = "{EXAMPLE}/images"'
        source = f'address = "gige://127.0.0.1"\nfeatures = {{ {features} }}' if camera else source
        (folder / "line.toml").write_text(
            f'{DETECTOR}{source}\ntrigger = "modbus"\n[modbus]\nport = 0\n{broker.table}'
            '[engine]\ndeadline_ms = 200\n[rejects]\nfolder = "ng"\n[record]\npath = "parts.db"'
        )
        station = stack.enter_context(peers.Station(folder / "line.toml"))
        page = stack.enter_context(support("browsers").chromium(folder))
        page.call("Page.navigate", url=station.url)
        peers.until(lambda: page.within(".ready") == "Ready")
        plc = stack.enter_context(station.plc())
        times, began = [], time.monotonic()
        for part in range(1, TIMED_PARTS + 1):
            if camera:
                camera.show(mosaics[part % len(mosaics)])
            time.sleep(max(began + part / RATE - time.monotonic(), 0))
            start = time.monotonic()
            plc.trigger(part)
            while plc.read(2) != [part]:
                time.sleep(0.0002)
            times.append(1e3 * (time.monotonic() - start))
            plc.write(1, part)
        peers.until(lambda: page.within(".part") == f"Part {TIMED_PARTS}")
        peers.until(lambda: len(heard.of("result")) == TIMED_PARTS)
        return times, heard.of("result")


def station() -> bool:
    print(f"\n### {RATE} parts a second with a browser watching, from trigger to register\n")
    holds = True
    for name, has_camera in ("Replayed JPEGs", False), ("Aravis's fake camera", True):
        times, results = timed_parts(has_camera)
        median, p99 = np.percentile(times, [50, 99]).round(1)
        holds &= at_most(f"{name}, p99, with a median of {median}", p99, 50, " ms")
        unjudged = Counter(one["reasons"][0] for one in results if not one["judged"])
        holds &= at_most(f"Parts not judged {dict(unjudged)}", unjudged.total(), 0)
        if not has_camera:
            # The wait in the engine's queue counts against the station.
            own = [sum(one["ms"].values()) - one["ms"]["wait"] for one in results if "ms" in one]
            added = np.subtract([ms for ms, one in zip(times, results) if "ms" in one], own)
            median, p99 = np.percentile(added, [50, 99]).round(2)
            holds &= at_most(f"Added to the pipeline's time, with a p99 of {p99}", median, 2, " ms")
    return holds


def save_frames(
    folder: Path, renders: list[Path], count: int, change: Callable[[Image.Image], Image.Image]
) -> Path:
    """Each is one of the renders with a light and a noise of its own."""
    folder.mkdir(exist_ok=True)
    first = len(list(folder.iterdir()))
    rng = np.random.default_rng(first)
    pictures = [np.asarray(change(Image.open(file)), np.float32) for file in renders[:count]]
    grain = rng.normal(0, 2, pictures[0].size + 1000).astype(np.float32)
    for number in range(first, first + count):
        picture = pictures[rng.integers(len(pictures))]
        noise = grain[(start := rng.integers(1000)) : start + picture.size].reshape(picture.shape)
        pixels = (picture * np.float32(rng.uniform(0.95, 1.05)) + noise).clip(0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.jpg", quality=90)
    return folder


def frames_to_alarm(peers: Any, recipe: Path, frames: Path, alarm: str, sound: int) -> int:
    keys = {"source.top.address": str(frames), "source.top.trigger": "http"}
    with peers.Station(recipe, keys=keys) as one:
        for count in range(-sound + 1, 200):
            one.trigger()
            if raised := one.alarms:
                return count if count > 0 and raised == {alarm} else 1000
    return 1000


def alarms() -> bool:
    print("\n### Frames until an alarm, on renders of one product with the bundled detector\n")
    with line() as (folder, peers, _):
        counts = ["--taught=100", "--good=190", "--bad=10"]
        output_of(sys.executable, EXAMPLE / "products.py", folder, *counts)
        renders = sorted(folder.glob("test/*/*.jpg"))
        recipe = folder / "line.toml"
        recipe.write_text(f'{DETECTOR}address = "sound"\nbaseline = "top.json"')
        damaged = next(path for path in (folder / "test").iterdir() if path.name != "good")
        usual = save_frames(
            folder / "usual", [*damaged.iterdir(), *folder.glob("train/*/*")], 200, lambda i: i
        )
        output_of(FOVEAL, "check", recipe, usual, "--baseline", folder / "top.json")
        save_frames(folder / "sound", renders, SOUND_FRAMES, lambda image: image)
        done = subprocess.run([FOVEAL, "run", recipe], capture_output=True, text=True, check=True)
        print(f"- {done.stderr.splitlines()[-1]}")
        holds = at_most(f"Alarms in {SOUND_FRAMES} sound frames", done.stderr.count("alarm"), 0)
        changes: dict[str, Callable[[Image.Image], Image.Image]] = {
            "dark": lambda image: image.point(lambda level: int(0.6 * level)),
            "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(2)),
            "frozen": lambda image: image,
        }
        for alarm, change in changes.items():
            frames = save_frames(folder / alarm, renders, 50, lambda image: image)
            save_frames(frames, renders, 1 if alarm == "frozen" else 100, change)
            for number in range(51, 150) if alarm == "frozen" else ():
                shutil.copy(frames / "50.jpg", frames / f"{number}.jpg")
            holds &= at_most(alarm, frames_to_alarm(peers, recipe, frames, alarm, 50), 100)
    return holds


class Faults:
    """Each round has every fault once, and ends calmly."""

    def __init__(self, peers: Any, one: Any, camera: Any, broker: Any, disk: Path) -> None:
        def crash_broker() -> None:
            # It saves the subscriber's session, as a broker in service does.
            broker.process.send_signal(signal.SIGUSR1)
            time.sleep(0.05)
            broker.kill()

        self.by_twentieth: dict[int, Callable[[], object]] = {
            1: camera.kill,
            2: crash_broker,
            3: broker.start,
            5: lambda: one.process.send_signal(signal.SIGHUP),
            8: (disk / "ballast").unlink,
            10: lambda: one.process.send_signal(signal.SIGHUP),
        }
        self.camera = camera
        self.fill: Callable[[], object] = lambda: peers.fill(disk)
        self.camera_due = 0.0

    def before(self, number: int) -> None:
        step, rest = divmod(number % (PARTS // ROUNDS), PARTS // ROUNDS // 20)
        if rest == 0 and step in self.by_twentieth:
            self.by_twentieth[step]()
            self.camera_due = time.monotonic() + 1 if step == 1 else self.camera_due
        # Over and over, since old rejects give way.
        if step == 7 and rest % 20 == 0:
            self.fill()
        if not self.camera.process and time.monotonic() > self.camera_due:
            self.camera.start()


def drive(peers: Any, one: Any, camera: Any, faults: Faults) -> tuple[list[Any], list[float]]:
    """The id and the verdict that the PLC took for each part, and the memory after each round."""
    taken, memory = [], []
    plc = one.plc().__enter__()
    for number in range(PARTS):
        faults.before(number)
        part = number % 65535 + 1
        camera.show(peers.picture_of(part))
        plc.trigger(part)
        if number % 997 == 0:
            # With a part in hand. It then writes its registers again, as a PLC does.
            plc.client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_AT_CLOSE)
            plc.client.close()
            plc = one.plc().__enter__()
            plc.trigger(part)
        taken.append(plc.take(pause=0.0002))
        if taken[-1][1] == peers.UNJUDGED:
            time.sleep(0.01)
        if (number + 1) % (PARTS // ROUNDS) == 0:
            memory.append(one.metric("process_resident_memory_bytes"))
    taken += [plc.take()] if plc.read(4) != [0] else []
    plc.client.close()
    return taken, memory


def station_soak() -> bool:
    print(f"\n### {PARTS} triggered parts among faults\n")
    with line() as (folder, peers, stack):
        disk = stack.enter_context(support("rejects").small_disk(folder / "disk", 100_000))
        launcher, inside = peers.entering(disk)
        kept = f"allow_anonymous true\npersistence true\npersistence_location {folder}/"
        broker = stack.enter_context(peers.Broker(folder, kept))
        heard = stack.enter_context(peers.Subscriber(broker, client_id="mes", clean_session=False))
        camera = stack.enter_context(peers.Camera(folder, ticks=1000))
        more = f'{broker.table}[record]\npath = "{inside}/parts.db"\n'
        more += f'[rejects]\nfolder = "{inside}/ng"\nquota_mb = 10'
        recipe = peers.write_station(folder, peers.GIGE, more, deadline_ms=200)
        began = time.monotonic()
        with peers.Station(recipe, launcher=launcher) as one:
            one.await_ready()
            taken, memory = drive(peers, one, camera, Faults(peers, one, camera, broker, disk))
            peers.until(lambda: not one.state["mqtt"]["waiting"])
            state = one.state
            lost_rejects = one.metric("foveal_rejects_total", outcome="lost")
            one.status = 3 if lost_rejects else 0
        seconds = time.monotonic() - began
        with closing(sqlite3.connect(shutil.copy(disk / "parts.db", folder))) as record:
            rows = record.execute("SELECT part, verdict, judged FROM parts").fetchall()
        published = heard.of("result")
    grades = {("OK", 1): peers.OK, ("NG", 1): peers.NG, ("NG", 0): peers.UNJUDGED}
    recorded = [(int(part), grades[verdict, judged]) for part, verdict, judged in rows]
    ids = [number % 65535 + 1 for number in range(PARTS)]
    counts = Counter(verdict for _, verdict in taken)
    numbers = {result["number"] for result in published}
    alarms = Counter(text.split("'")[1] for text in one.log if "warning: the alarm" in text)
    print(f"- {counts[1]} OK, {counts[2]} NG and {counts[3]} not judged, in {seconds:.0f} s")
    print(
        f"- {one.said('reloaded')} reloads, {lost_rejects:.0f} lost rejects; alarms: {dict(alarms)}"
    )
    print(f"- The subscriber got {len(numbers)} parts, and {len(published) - len(numbers)} again")
    faults = {
        "Verdicts missing, doubled or out of order": abs(len(taken) - PARTS)
        + sum(part != due for (part, _), due in zip(taken, ids)),
        "Wrong verdicts": sum(v not in (peers.verdict_of(i), peers.UNJUDGED) for i, v in taken),
        "Results from another part's image": sum(
            peers.id_in(result) != result["part"] for result in published if "classes" in result
        ),
        "Rows that differ from what the PLC took": abs(len(recorded) - len(taken))
        + sum(row != result for row, result in zip(recorded, taken)),
        "Messages that the station lost": state["mqtt"]["lost"],
    }
    holds = all([at_most(what, count, 0) for what, count in faults.items()])
    print(f"- Memory after each round: {', '.join(f'{size / 1e6:.1f}' for size in memory)} MB")
    return judge("The most, beside the first", max(memory) / memory[0], at_most=1.05) and holds
