"""A small RTSP camera on loopback: H.264 over TCP, behind a password."""

import base64
import contextlib
import re
import socket
import struct
import threading
import time

PASSWORD = "s3cr3t"
SDP = "v=0\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:v\r\n"
DELIMITER = b"\0\0\0\1\x09"


def split_frames(stream):
    """The NAL units of each frame of an Annex B stream with access unit delimiters."""
    frames = [DELIMITER + frame for frame in stream.split(DELIMITER)[1:]]
    return [re.split(b"\0\0\0?\1", frame)[1:] for frame in frames]


class Session:
    """A client that has asked to play."""

    def __init__(self, connection):
        self.connection = connection
        self.sequence = self.frame = 0

    def send(self, frames, lose=(), period=0.0):
        """The frames whose indices are in `lose` get lost on their way."""
        began = time.monotonic()
        for index, units in enumerate(frames):
            for unit in units:
                kind = 96 | (128 if unit is units[-1] else 0)
                packet = (
                    struct.pack(">BBHII", 128, kind, self.sequence, self.frame * 3600, 1) + unit
                )
                self.sequence = (self.sequence + 1) % 65536
                if index not in lose:
                    self.connection.sendall(b"$\0" + struct.pack(">H", len(packet)) + packet)
            self.frame += 1
            time.sleep(max(began + (index + 1) * period - time.monotonic(), 0))

    def stay_silent(self):
        while self.connection.recv(4096):
            pass


class Camera:
    """The next of `scripts` plays each connection, which then closes. None hangs up at once."""

    def __init__(self, *scripts):
        self.scripts = scripts
        self.connections = self.players = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.address = f"rtsp://admin:{PASSWORD}@{self.host}/main"
        self.shown = self.address.replace(PASSWORD, "***")

    def __enter__(self):
        threading.Thread(target=self.serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def serve(self):
        for script in self.scripts:
            with contextlib.suppress(OSError), self.listener.accept()[0] as connection:
                self.connections += 1
                if script and self.negotiate(connection):
                    self.players += 1
                    script(Session(connection))
        self.__exit__()

    def negotiate(self, connection):
        credentials = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        lines = connection.makefile(newline="\r\n")
        while request := "".join(iter(lambda: lines.readline().lstrip("\r\n"), "")):
            method = request.split()[0]
            status, header, body = "200 OK", "Session: 1", ""
            if credentials not in request:
                status, header = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"'
            elif method == "DESCRIBE":
                header, body = f"Content-Base: rtsp://{self.host}/main/", SDP
            elif method == "SETUP":
                header += "\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
            head = [f"RTSP/1.0 {status}", re.search(r"CSeq: \d+", request)[0], header]
            reply = "\r\n".join([*head, f"Content-Length: {len(body)}", "", body])
            connection.sendall(reply.encode())
            if method == "PLAY":
                return True
        return False
