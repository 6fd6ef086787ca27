"""The page, driven in Chromium over the DevTools protocol."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
import zxingcpp
from PIL import Image

from harness import results
from servers import PARTS, PATIENCE, RECIPE, Server, until

HOSTILE = "<img src=x onerror=alert(1)>&amp;#.jpg"
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")


class Browser:
    def __init__(self, process):
        self.process, self.calls, self.session, self.events = process, 0, {}, []
        self.unread = b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                self.unread += self.process.stdout.read1() or pytest.fail("Chromium has ended")
            text, _, self.unread = self.unread.partition(b"\0")
            if (reply := json.loads(text)).get("id") == self.calls:
                return reply["result"]
            self.events.append(reply)

    def value(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return reply["result"].get("value")

    def text(self, name):
        return self.value(f"document.getElementById('{name}')?.innerText") or ""

    def drop(self, name, contents):
        self.value(f"""{{
          const bytes = Uint8Array.from(atob('{base64.b64encode(contents).decode()}'),
                                        (c) => c.charCodeAt(0));
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([bytes], {json.dumps(name)}));
          part('drop').dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true}}));
        }}""")
        until(lambda: self.text("source") == name)


@contextmanager
def chromium(folder):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--remote-debugging-pipe", f"--user-data-dir={folder / 'chromium'}"]
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
            process.wait(PATIENCE)


@needs_chromium
def test_the_page_asks_for_the_token_and_shows_a_dropped_image(tmp_path):
    [line] = results(RECIPE, PARTS[0])
    with Server(RECIPE, env={"FOVEAL_TOKEN": "s3cret"}) as server, chromium(tmp_path) as page:
        page.call("Network.enable")
        page.call("Page.navigate", url=server.url)
        until(lambda: "Enter the server's token" in page.text("error"))
        for token, name, words in [("wrong", "error", "not the"), ("s3cret", "health", "ok")]:
            page.value(f"part('token').value = '{token}'")
            page.value("part('token').dispatchEvent(new Event('change'))")
            until(lambda name=name, words=words: words in page.text(name))

        page.drop(HOSTILE, PARTS[0].read_bytes())
        rows = [row.split("\t")[0] for row in page.text("found").splitlines()]
        assert rows == [each["label"] for each in line["detections"]]
        assert "onnxruntime on cpu" in page.text("facts")
        until(lambda: page.value("part('picture').naturalWidth") == line["width"])
        assert page.value("document.images.length") == 1
        narrow = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        page.call("Emulation.setDeviceMetricsOverride", **narrow)
        assert page.value("document.documentElement.scrollWidth") <= 390

        page.drop("notes.txt", b"no image")
        assert "not a JPEG" in page.text("error")
        assert page.value("part('picture').hidden") and not page.text("found")
        sent = [each for each in page.events if each["method"] == "Network.requestWillBeSent"]
        urls = [each["params"]["request"]["url"] for each in sent]
        assert urls and all(url.startswith((server.url, "data:")) for url in urls)


@needs_chromium
def test_the_page_shows_a_code_as_text(tmp_path):
    code = zxingcpp.create_barcode(HOSTILE, zxingcpp.QRCode).to_image(scale=4)
    Image.fromarray(np.asarray(code)).save(tmp_path / "code.png")
    (tmp_path / "codes.toml").write_text("[codes]")
    with Server(tmp_path / "codes.toml") as server, chromium(tmp_path) as page:
        page.call("Page.navigate", url=server.url)
        until(lambda: "ok" in page.text("health"))
        page.drop("code.png", (tmp_path / "code.png").read_bytes())
        assert page.text("found").split("\t") == [HOSTILE, "qr"]
        assert page.value("document.images.length") == 1
