"""A station and its peers: a camera, a PLC and a broker, all on loopback.

Its parts carry their ids as sixteen stripes, which its model reads. So each result shows whose
image it was made from.
"""

import ctypes.util
import fcntl
import json
import mmap
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from pymodbus.client import ModbusTcpClient

import fake_camera
from harness import save_model, tensor_info
from servers import PATIENCE, Server, until

WIDTH, HEIGHT, STRIPES = 68, 16, 17
OK, NG, UNJUDGED = 1, 2, 3
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
READER = """
model = { path = "reader.onnx", labels = "reader.txt" }
preprocess = { fit = "stretch", channels = "gray", divisor = 255 }
decode = { type = "classify", activation = "none", multi_label = true, top_k = 17, score = 0.5 }
run.threads = 1
verdict.classes.bad.max_score = 0.5
"""
GIGE = f'address = "gige://127.0.0.1"\nfeatures = {{ Width = {WIDTH}, Height = {HEIGHT} }}'


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("FOVEAL_REQUIRE_STATION") else pytest.skip)(f"no {what}")


def require_libraries(*names):
    for name in names:
        require(ctypes.util.find_library(name), f"lib{name}")


def is_bad(part):
    return part * 2654435761 % 2**32 < 2**32 // 5


def verdict_of(part):
    return NG if is_bad(part) else OK


def picture_of(part):
    """Its first row is noise, which no stripe is read from."""
    bits = [part >> bit & 1 for bit in range(STRIPES - 1)] + [is_bad(part)]
    picture = np.tile(np.where(bits, 220, 40).astype(np.uint8).repeat(4), (HEIGHT, 1))
    picture[0] = np.arange(WIDTH) * 37 + part % 251
    return picture


def id_in(line):
    """Of the part whose image gave this result."""
    seen = [one["class"] for one in line["classes"] if one["score"] > 0.5]
    return sum(1 << bit for bit in seen if bit < STRIPES - 1)


def save_pictures(folder, parts):
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts:
        Image.fromarray(picture_of(part)).save(folder / f"{part}.png")
    return folder


def write_station(folder, source, more="", trigger="modbus", deadline_ms=20_000):
    """`source` is its keys beside its name, which is "top", and its trigger."""
    weights = np.zeros((STRIPES, HEIGHT, WIDTH), np.float32)
    for stripe in range(STRIPES):
        weights[stripe, 4:12, 4 * stripe + 1 : 4 * stripe + 3] = 1 / 16
    save_model(
        folder / "reader.onnx",
        [
            helper.make_node("Flatten", ["image"], ["flat"]),
            helper.make_node("MatMul", ["flat", "weights"], ["scores"]),
        ],
        [tensor_info("image", np.float32, [1, 1, HEIGHT, WIDTH])],
        [tensor_info("scores", np.float32, [1, STRIPES])],
        [numpy_helper.from_array(weights.reshape(STRIPES, -1).T.copy(), "weights")],
    )
    (folder / "reader.txt").write_text("".join(f"bit{i}\n" for i in range(STRIPES - 1)) + "bad\n")
    modbus = "[modbus]\nport = 0\n" if trigger == "modbus" and "[modbus]" not in more else ""
    (folder / "line.toml").write_text(
        f'{READER}engine.deadline_ms = {deadline_ms}\n[[source]]\nname = "top"\n'
        f'trigger = "{trigger}"\n{source}\n{modbus}{more}'
    )
    return folder / "line.toml"


def write_replay(folder, parts=range(1, 41), more="", **how):
    save_pictures(folder / "parts", parts)
    return write_station(folder, 'address = "parts"', more, **how)


@contextmanager
def own_network():
    """Moves this thread, and all that it starts, to a namespace with loopback alone.

    Aravis broadcasts on every interface to find its cameras.
    """
    with open("/proc/thread-self/ns/net") as home:
        try:
            os.unshare(os.CLONE_NEWNET)
        except PermissionError:
            require(False, "right to make a network namespace")
        try:
            set_flags, up = 0x8914, 1
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
            yield
        finally:
            os.setns(home, os.CLONE_NEWNET)


def free_port():
    with socket.socket() as one:
        one.bind(("127.0.0.1", 0))
        return one.getsockname()[1]


def listens(port):
    with socket.socket() as one:
        return one.connect_ex(("127.0.0.1", port)) == 0


class Peer:
    """A program that can be killed and started again."""

    process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self.process:
            with self.process:
                self.process.kill()
        self.process = None


class Camera(Peer):
    """Only within `own_network`. It looks for a trigger `ticks` times a second."""

    def __init__(self, folder, ticks=200):
        require_libraries("aravis-0.8")
        assert socket.if_nameindex() == [(1, "lo")]
        self.arguments = [folder / "stage", str(ticks)]
        with open(folder / "stage", "w+b") as file:
            file.truncate(fake_camera.PICTURE + fake_camera.LARGEST)
            self.stage = mmap.mmap(file.fileno(), 0)
        self.show(picture_of(0))

    def start(self):
        command = [sys.executable, fake_camera.__file__, *self.arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.process.stdout.readline()

    def show(self, pixels):
        self.stage[fake_camera.PICTURE : fake_camera.PICTURE + pixels.nbytes] = pixels.tobytes()

    def order(self, what, value=1):
        self.stage[what] = value
        if what in (fake_camera.PULSE, fake_camera.SKIPPED_IDS):
            until(lambda: not self.stage[what])


class Broker(Peer):
    def __init__(self, folder, settings="allow_anonymous true", port=None):
        require(MOSQUITTO, "mosquitto")
        require_libraries("mosquitto")
        self.port, self.file = port or free_port(), folder / "mosquitto.conf"
        self.file.write_text(
            f"user root\nmax_queued_messages 0\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        self.table = f'[mqtt]\nbroker = "mqtt://127.0.0.1:{self.port}"\ntopic = "line"\n'

    def start(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.file], stderr=subprocess.DEVNULL)
        until(lambda: listens(self.port))


class Subscriber:
    def __init__(self, broker, prepare=lambda _: None, topic="line", **options):
        self.messages, self.is_subscribed = [], False
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, **options)
        self.client.on_connect = lambda client, *_: client.subscribe(f"{topic}/#", qos=1)
        self.client.on_subscribe = lambda *_: setattr(self, "is_subscribed", True)
        self.client.on_message = lambda _, __, message: self.messages.append(message)
        self.client.reconnect_delay_set(0.05, 0.05)
        prepare(self.client)
        self.client.connect("127.0.0.1", broker.port)

    def __enter__(self):
        self.client.loop_start()
        until(lambda: self.is_subscribed)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def of(self, subtopic):
        return [json.loads(one.payload) for one in self.messages if one.topic.endswith(subtopic)]


class Plc:
    """It drives the source of this index."""

    def __init__(self, port, source=0, **options):
        self.base = 100 * source
        self.client = ModbusTcpClient("127.0.0.1", port=port, timeout=PATIENCE, **options)

    def __enter__(self):
        assert self.client.connect()
        return self

    def __exit__(self, *_):
        self.client.close()

    def read(self, address, count=1):
        return self.client.read_input_registers(self.base + address, count=count).registers

    def write(self, address, value):
        assert not self.client.write_register(self.base + address, value).isError()

    @property
    def is_ready(self):
        return self.read(1) == [1]

    @property
    def counters(self):
        words = self.read(10, 10)
        names = ["parts", "ok", "ng", "unjudged", "not_ready"]
        return {name: words[2 * i] << 16 | words[2 * i + 1] for i, name in enumerate(names)}

    def trigger(self, part):
        self.write(0, part)

    def take(self, pause=0.001):
        """The oldest result's id and verdict, once there is one."""
        end = time.monotonic() + PATIENCE
        while not (result := self.read(2, 2))[0]:
            assert time.monotonic() < end, "no result came"
            time.sleep(pause)
        self.write(1, result[0])
        return tuple(result)

    def inspect(self, part, camera=None):
        if camera:
            camera.show(picture_of(part))
        self.trigger(part)
        taken, verdict = self.take()
        assert taken == part
        return verdict


class Station(Server):
    def __init__(self, recipe, *args, token=None, **options):
        require_libraries("sqlite3", *["modbus"] * ("[modbus]" in Path(recipe).read_text()))
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        env = options.pop("env", {}) | ({"FOVEAL_TOKEN": token} if token else {})
        super().__init__(recipe, *args, env=env, **options)

    def ask(self, path, body=None, headers=None, method=None):
        return super().ask(path, body, self.headers if headers is None else headers, method)

    def plc(self, source=0, **options):
        return Plc(self.started["modbus_ports"][0], source, **options)

    @property
    def state(self):
        return self.ask("/station").json["stations"][0]

    @property
    def counts(self):
        return self.state["cameras"][0]["counts"]

    @property
    def alarms(self):
        return {one["alarm"] for one in self.state["alarms"]}

    def await_ready(self):
        until(lambda: self.state["cameras"][0]["ready"])

    def trigger(self, query=""):
        return self.ask(f"/station/top/trigger?{query}", b"")

    def rows(self, count=0, query=""):
        """Those of the record, oldest first, once there are so many."""

        def enough():
            rows = self.ask(f"/station/top/parts?limit=1000&{query}").json["parts"]
            return len(rows) >= count and [rows[::-1]]

        return until(enough)[0]


def entering(disk):
    """A Station's launcher, and the folder's own path, for what `small_disk` has given."""
    _, _, holder, _, *folder = disk.parts
    return ["nsenter", "-t", holder, "-U", "-m", "--preserve-credentials"], Path("/", *folder)


def fill(disk):
    """Returns the file to delete."""
    with open(disk / "ballast", "wb", buffering=0) as file:
        try:
            while file.write(bytes(1 << 16)):
                pass
        except OSError:
            pass
    return disk / "ballast"
