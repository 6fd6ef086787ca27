"""The page to try an image on."""

import numpy as np
import zxingcpp
from PIL import Image

from browsers import HOSTILE, chromium, needs_chromium
from harness import results
from servers import PARTS, RECIPE, Server, until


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
        page.resize(390, 800)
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
