"""Starts `foveal serve` on loopback, and talks to it."""

import http.client
import json
import os
import signal
import socket
import subprocess
import threading
import time
from dataclasses import dataclass

import numpy as np
import tritonclient.http as triton
from prometheus_client.parser import text_string_to_metric_families

import npus
from harness import BIN, EXAMPLE, echo_model, save_noise

RECIPE = EXAMPLE / "recipe.toml"
PARTS = sorted((EXAMPLE / "images").iterdir())
PATIENCE = 120


def until(condition):
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end, "it never came to pass"
        time.sleep(0.01)
    return value


def findings(line):
    """A line of `run` without what differs from one run to the next."""
    return {key: value for key, value in line.items() if key not in ("source", "ms")}


def image_input(*files):
    tensor = triton.InferInput("image", [len(files)], "BYTES")
    return tensor.set_data_from_numpy(np.array(files, object))


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @classmethod
    def from_socket(cls, client):
        with http.client.HTTPResponse(client) as response:
            response.begin()
            return cls.of(response)

    @property
    def json(self):
        return json.loads(self.body)

    def assert_refused(self, status, *words):
        assert self.status == status, self.body
        error = self.json["error"]
        for word in words:
            assert word in (error if isinstance(error, str) else error["message"])


class Server:
    """At the end of a `with`, SIGTERM must make it exit with `status`."""

    def __init__(self, *args, keys=None, env=None, status=0, launcher=(), **popen):
        self.status, self.is_stopping = status, False
        flags = [f"--set={key}={json.dumps(value)}" for key, value in (keys or {}).items()]
        self.process = subprocess.Popen(
            [*launcher, BIN / "foveal", "serve", *args, *flags, "--port=0", "--json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **(env or {})},
            text=True,
            **popen,
        )
        self.log = []
        self._reader = threading.Thread(target=self.log.extend, args=[self.process.stderr])
        self._reader.start()
        self.started = json.loads(self.process.stdout.readline())
        assert "url" in self.started, self.started
        self.url, self.port = self.started["url"], self.started["port"]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.process:
            try:
                self.process.kill() if failure else self.stop()
                status = self.process.wait(PATIENCE)
            finally:
                self.process.kill()
                self._reader.join()
        assert failure or (status == self.status and not self.said("Sanitizer")), "".join(self.log)

    def stop(self):
        """A second signal would end it at once."""
        if not self.is_stopping:
            self.is_stopping = True
            self.process.send_signal(signal.SIGTERM)

    def said(self, words):
        return sum(words in line for line in self.log)

    def reload(self, expecting="reloaded"):
        before = self.said(expecting)
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self.said(expecting) > before)

    def ask(self, path, body=None, headers=None, method=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            method = method or ("GET" if body is None else "POST")
            connection.request(method, path, body, headers or {})
            return Reply.of(connection.getresponse())
        finally:
            connection.close()

    def connect(self, sending=b""):
        client = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        client.sendall(sending)
        return client

    def post(self, body, path="/run", held_back=0):
        """A socket on which the request has been sent, but for its last bytes."""
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        return self.connect(head.encode() + body[: len(body) - held_back])

    def triton(self):
        address = f"127.0.0.1:{self.port}"
        return triton.InferenceServerClient(address, network_timeout=PATIENCE)

    def samples(self):
        families = text_string_to_metric_families(self.ask("/metrics").body.decode())
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the samples with these labels."""
        samples = [each for each in self.samples() if each.name == name]
        return sum(each.value for each in samples if labels.items() <= each.labels.items())


class NpuServer(Server):
    """One stream on a stand-in NPU, which is `dead` or `stuck` while that file exists."""

    def __init__(self, folder, *args, fallback=False, keys=None):
        board = npus.rknn(folder)
        self.dead, self.stuck = folder / "dead", folder / "stuck"
        self.image = save_noise(folder / "part.png").read_bytes()
        echo_model(folder, [1, 3, npus.HEIGHT, npus.WIDTH])
        recipe = folder / "npu.toml"
        second = '[[fallback]]\nmodel.path = "echo.onnx"' if fallback else ""
        recipe.write_text(f'model.path = "{board.model.name}"\n{second}')
        retry = {"engine.retry_ms": 20, "engine.max_retry_ms": 40}
        keys = npus.RAW | retry | {"run.threads": 1, "run.timeout_ms": 0} | (keys or {})
        super().__init__(recipe, *args, keys=keys, env=board.env | {"STAND_IN_FAULTS": str(folder)})

    def block(self):
        """The socket of a request that is held on the device until `stuck` goes."""
        self.stuck.touch()
        client = self.post(self.image)
        until(lambda: self.said("stand-in: stuck"))
        return client

    def await_queue(self, length):
        until(lambda: self.metric("foveal_queue_waiting") == length)
