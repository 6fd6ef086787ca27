"""A server's process, and clients that are light enough to share its cores."""

from __future__ import annotations

import asyncio
import json
import os
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def send(self, path: str, body: bytes, method: str = "POST") -> None:
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        self.writer.writelines([head.encode(), body] if body else [head.encode()])

    async def ask(self, path: str, body: bytes, method: str = "POST") -> tuple[int, bytes]:
        self.send(path, body, method)
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].partition(b"\r")[0])
        return int(head[9:12]), await self.reader.readexactly(length)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        client = Client(*await asyncio.open_connection("127.0.0.1", self.port))
        try:
            yield client
        finally:
            client.writer.close()

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextmanager
def started(*command: str | Path, env: dict[str, str] | None = None) -> Iterator[Server]:
    """The command must print its port as JSON. Its warnings are of faults that were meant."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | (env or {})
    ) as process:
        try:
            line = process.stdout.readline() if process.stdout else b""
            if b'"port"' not in line:
                raise SystemExit(f"{command[0]} did not start: {line.decode()}")
            yield Server(process, json.loads(line)["port"])
        finally:
            process.terminate()
