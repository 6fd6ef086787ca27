"""The budget for bodies, frames and replies in flight."""

import base64
import gzip
import io
import json
import os
import re
import resource
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from finders import colour_segmenter
from harness import BIN
from servers import PARTS, RECIPE, Reply, Server, until

SMALL = PARTS[0].read_bytes()
BOX_BYTES = 1_500_000_000
capped = pytest.mark.unsanitized("it caps the memory")


def encoded(width, height, kind, **options):
    file = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(file, kind, **options)
    return file.getvalue()


def cap(which, size):
    return lambda: resource.setrlimit(which, (size, size))


def peak_resident(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def outcome(reply):
    if reply.status == 200:
        return 200
    error = reply.json["error"]
    return reply.status, error["code"] if isinstance(error, dict) else reply.json["code"]


def assert_recovers(server):
    until(lambda: server.metric("foveal_memory_used_bytes") == 0)
    assert server.metric("foveal_memory_peak_bytes") <= server.metric("foveal_memory_budget_bytes")
    assert server.ask("/run", SMALL).json["detections"]


@capped
@pytest.mark.parametrize("limit", [resource.RLIMIT_DATA, resource.RLIMIT_AS])
def test_256_clients_with_60_mb_each_get_a_result_or_a_503_in_1500_mb(limit):
    image = encoded(5000, 4000, "BMP")
    with Server(RECIPE, preexec_fn=cap(limit, BOX_BYTES)) as server:
        assert server.metric("foveal_memory_budget_bytes") == BOX_BYTES / 4
        with ThreadPoolExecutor(256) as pool:
            replies = pool.map(lambda _: outcome(server.ask("/run", image)), range(256))
            assert set(replies) == {200, (503, "busy")}
        assert_recovers(server)
        assert peak_resident(server) < BOX_BYTES / 2


@capped
def test_bodies_that_inflate_count_as_what_they_become():
    entry = {"name": "image", "datatype": "BYTES", "shape": [1], "data": ["A" * 60_000_000]}
    body = gzip.compress(json.dumps({"inputs": [entry]}).encode(), 1)
    with Server(RECIPE, "--max-memory=375") as server, ThreadPoolExecutor(6) as pool:
        idle = peak_resident(server)
        request = ["/v2/models/recipe/infer", body, {"Content-Encoding": "gzip"}]
        replies = {outcome(reply) for reply in pool.map(lambda _: server.ask(*request), range(6))}
        assert replies <= {(400, "bad-image"), (503, "busy")}
        assert outcome(server.ask(*request)) == (400, "bad-image")
        assert_recovers(server)
        assert peak_resident(server) - idle < 375e6


def test_the_default_is_a_quarter_of_the_box_and_at_most_2_gb():
    box = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    with Server(RECIPE) as server:
        assert 0 < server.metric("foveal_memory_budget_bytes") <= min(box / 4, 2e9)


@pytest.mark.parametrize(
    "image",
    [
        pytest.param((3000, 3000, "PNG", {}), id="pixels"),
        pytest.param((2000, 2000, "JPEG", {"progressive": True}), id="coefficients"),
        pytest.param((2000, 2000, "WebP", {"lossless": True}), id="lossless"),
    ],
)
def test_a_small_file_that_decodes_to_too_much_is_busy_and_not_bad(image):
    *spec, options = image
    with Server(RECIPE, "--max-memory=20") as server:
        reply = server.ask("/run", encoded(*spec, **options))
        reply.assert_refused(503, "20.0 MB", "--max-memory")
        assert server.metric("foveal_memory_refusals_total") == 1
        assert server.ask("/run", encoded(2000, 2000, "JPEG")).status == 200
        assert_recovers(server)


def test_a_client_holds_only_what_it_has_sent_and_a_refusal_does_not_wait_for_the_body():
    image = encoded(1500, 1500, "BMP")
    with Server(RECIPE, "--max-memory=20") as server:
        idlers = [server.post(image, held_back=len(image)) for _ in range(10)]
        assert server.ask("/run", image).status == 200
        with server.post(image, held_back=1) as holder:
            until(lambda: server.metric("foveal_memory_used_bytes") >= len(image))
            with server.post(image, held_back=len(image)) as refused:
                Reply.from_socket(refused).assert_refused(503, "--max-memory")
            assert server.ask("/run", SMALL).status == 200
            holder.sendall(image[-1:])
            assert Reply.from_socket(holder).status == 200
        for idler in idlers:
            idler.close()
        assert_recovers(server)


def test_a_reply_counts_until_its_client_has_taken_it(tmp_path):
    image = encoded(2500, 2500, "PNG")
    with Server(colour_segmenter(tmp_path), "--max-memory=70") as server:
        entry = {"name": "image", "datatype": "BYTES", "shape": [1]}
        entry["data"] = [base64.b64encode(image).decode()]
        body, path = json.dumps({"inputs": [entry]}).encode(), "/v2/models/segmenter/infer"
        with server.post(body, path) as slow:
            slow.recv(1, socket.MSG_PEEK)
            assert server.metric("foveal_memory_used_bytes") > 2500 * 2500 * 2
            server.ask(path, body).assert_refused(503, "--max-memory")
            assert Reply.from_socket(slow).status == 200
        until(lambda: server.metric("foveal_memory_used_bytes") == 0)


def test_a_drawing_that_has_no_room_does_not_cost_the_answer():
    with Server(RECIPE, "--max-memory=20") as server:
        line = server.ask("/run?draw=true", encoded(2000, 2000, "JPEG")).json
    assert "detections" in line and line["error"]["code"] == "busy"


@capped
@pytest.mark.parametrize(
    ("kind", "options"),
    [("BMP", {}), ("PNG", {}), ("JPEG", {"progressive": True}), ("WebP", {"lossless": True})],
)
def test_running_out_of_memory_is_never_blamed_on_the_image(tmp_path, kind, options):
    """The caps step through each allocation of the decoder, and of the library under it."""
    image = tmp_path / f"large.{kind}"
    image.write_bytes(encoded(6000, 5000, kind, **options))
    codes = set()
    for megabytes in range(60, 420, 30):
        command = [BIN / "foveal", "preprocess", image, "-o", tmp_path / "a.npy", "--json"]
        done = subprocess.run(
            [*command, "--preset=torchvision", "--threads=1"],
            preexec_fn=cap(resource.RLIMIT_DATA, megabytes << 20),
            capture_output=True,
            check=False,
        )
        codes.add(json.loads(done.stdout).get("error", {}).get("code"))
    assert codes == {"busy", None}
