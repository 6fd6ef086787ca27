"""The live page in Chromium, and teaching from it."""

import json
from urllib.parse import quote

import pytest

import lessons
from browsers import HOSTILE, chromium, needs_chromium
from harness import foveal
from servers import until
from stations import Station, is_bad, write_replay

REJECTS = '[rejects]\nfolder = "rejects"\n'
FLAW = (40, 30)


def enter(page, selector, text):
    field = f"document.querySelector({json.dumps(selector)})"
    page.value(f"{field}.value = {json.dumps(text)}; {field}.dispatchEvent(new Event('input'))")


def cards(page):
    return page.value("[...document.querySelectorAll('.reject b')].map((one) => one.textContent)")


@needs_chromium
@pytest.mark.unsanitized("the routes have tests of their own")
def test_the_page_follows_the_line(tmp_path):
    recipe = write_replay(tmp_path, more=REJECTS, trigger="http")
    bad = list(filter(is_bad, range(1, 41)))
    with Station(recipe, token="s3cret") as station, chromium(tmp_path) as page:
        page.call("Network.enable")
        page.call("Page.navigate", url=station.url)
        until(lambda: "Enter the server's token" in page.text("error"))
        enter(page, "#token", "s3cret")
        until(lambda: page.within(".part") == "No part yet")
        for part in range(1, bad[-1]):
            station.trigger()
            if part == bad[0] + 1:
                until(lambda: page.within(".word") == "OK")
        station.trigger(f"part={quote(HOSTILE)}")
        until(lambda: page.within(".part") == f"Part {HOSTILE}")
        assert page.within(".word") == "NG" and "bad" in page.within(".reasons")
        assert page.within(".counts").split()[:6] == (
            f"Parts {bad[-1]} OK {bad[-1] - len(bad)} NG {len(bad)}".split()
        )
        until(lambda: page.value("document.querySelector('.view img').naturalWidth") == 68)
        until(lambda: cards(page) == [f"Part {part}" for part in [HOSTILE, *bad[-2::-1]]])
        until(lambda: page.value("document.querySelector('.reject img')?.naturalWidth") == 68)
        assert page.value("document.querySelectorAll('img[src=x]').length") == 0
        for path in ".passed", ".failed", ".times", ".deadline":
            assert page.value(f"document.querySelector('{path}').getTotalLength()") > 0
        for width in 1440, 820, 390:
            page.resize(width, 900)
            assert page.value("document.documentElement.scrollWidth") <= width
        enter(page, "input[type=search]", str(bad[1]))
        until(lambda: cards(page) == [f"Part {bad[1]}"])
        assert page.value("document.querySelector('.undo').hidden")

        sent = [each for each in page.events if each["method"] == "Network.requestWillBeSent"]
        urls = [each["params"]["request"]["url"] for each in sent]
        assert urls and all(url.startswith((station.url, "data:", "blob:")) for url in urls)
        assert b'id="drop"' in station.ask("/try").body
        station.stop()
        until(lambda: "does not answer" in page.text("error"))


@pytest.fixture
def taught(tmp_path):
    """Each part of its replay has the same harmless mark."""
    recipe = tmp_path / "part.toml"
    good = lessons.save_parts(tmp_path / "good", range(30))
    lessons.taught(good, recipe, lessons.save_backbone(tmp_path), "--threads=1")
    lessons.save_parts(tmp_path / "marked", [100], flaw=FLAW)
    source = '[[source]]\nname = "top"\naddress = "marked"\ntrigger = "http"\n'
    recipe.write_text(f"{recipe.read_text()}\n[engine]\ndeadline_ms = 20000\n{source}{REJECTS}")
    return recipe


@needs_chromium
@pytest.mark.unsanitized("the routes have tests of their own")
def test_this_was_good_and_its_undoing(tmp_path, taught):
    with Station(taught, token="s3cret") as station, chromium(tmp_path) as page:
        assert station.trigger().json["verdict"] == "NG"
        page.call("Page.navigate", url=station.url)
        until(lambda: page.text("error"))
        enter(page, "#token", "s3cret")
        until(lambda: cards(page))
        page.value("document.querySelector('.reject').click()")
        until(lambda: not page.value("part('good').hidden"))
        page.value("part('good').click()")
        until(lambda: "now pass" in page.text("outcome"))
        assert station.trigger().json["verdict"] == "OK"
        page.value("part('close').click(); document.querySelector('.undo').click()")
        until(lambda: "undone" in page.within(".said"))
        assert station.trigger().json["verdict"] == "NG"


def test_teaching_needs_the_token_and_changes_the_models_digest(taught):
    bank = taught.with_suffix(".bank").read_bytes()
    with Station(taught) as station:
        station.trigger()
        earlier = station.rows(1)[0]["timestamp"]
        assert not station.state["can_teach"]
        for path in "good?serial=1", "undo":
            station.ask(f"/station/top/{path}", b"").assert_refused(403, "--token-file")
    with Station(taught, token="s3cret") as station:
        before = station.trigger().json
        good = f"/station/top/good?serial=1&timestamp={station.rows(1)[0]['timestamp']}"
        station.ask("/station/top/good?serial=1", b"").assert_refused(400, "timestamp")
        station.ask(f"/station/top/good?serial=1&timestamp={earlier}", b"").assert_refused(409)
        assert station.ask("/station/top/reject?serial=1&size=32").body[:2] == b"\xff\xd8"
        until(lambda: station.ask("/station/top/frame").body[:2] == b"\xff\xd8")
        station.ask(good, b"", headers={}).assert_refused(401)
        station.ask(good.replace("=1&", "=9&"), b"").assert_refused(404, "serial number 9")
        station.ask("/station/top/undo", b"").assert_refused(400, "no update to undo")
        assert station.ask(good, b"").json["pass"]
        after = station.trigger().json
        assert after["verdict"] == "OK" and after["model"] != before["model"]
        station.rows(2)
        station.ask("/station/top/reject?serial=2").assert_refused(404, "not saved")

        text = taught.read_text()
        taught.write_text(text.replace('"marked"', '"good"'))
        station.ask("/station/top/undo", b"").assert_refused(500, "nothing has changed")
        taught.write_text(text)
        assert station.ask("/station/top/undo", b"").status == 200
        assert station.trigger().json["model"] == before["model"]
        taught.write_text(text.replace('"marked"', '"good"'))
        station.ask(good, b"").assert_refused(500, "only a restart")
    assert taught.with_suffix(".bank").read_bytes() == bank


def test_the_command_undoes_updates_one_by_one(tmp_path, taught):
    banks = [taught.with_suffix(".bank").read_bytes()]
    for corner in FLAW, (2, 2):
        marked = lessons.save_parts(tmp_path / str(corner[0]), [101], flaw=corner)
        assert foveal("teach", "--update", taught, marked).status == 0
        banks.append(taught.with_suffix(".bank").read_bytes())
    assert len(set(banks)) == 3
    for earlier in banks[1::-1]:
        assert foveal("teach", "--undo", taught).status == 0
        assert taught.with_suffix(".bank").read_bytes() == earlier
    foveal("teach", "--undo", taught).assert_refused(2, "no update to undo")
