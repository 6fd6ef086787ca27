"""Chromium, driven over the DevTools protocol."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from servers import PATIENCE, until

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

    def within(self, selector):
        return self.value(f"document.querySelector({json.dumps(selector)})?.innerText") or ""

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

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
