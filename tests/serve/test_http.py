"""The plain route, the limits, the token, the metrics, and clients that misbehave."""

import base64
import gzip
import io
import json
import select
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest
from PIL import Image

from harness import EXAMPLE, foveal, results
from servers import PARTS, RECIPE, NpuServer, Reply, Server, findings, image_input, until

FILE = PARTS[0].read_bytes()


@pytest.fixture(scope="module")
def server():
    with Server(RECIPE, "--max-body=2", keys={"engine.queue": 3}) as running:
        yield running


@pytest.fixture(scope="module")
def expected():
    return findings(results(RECIPE, PARTS[0])[0])


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl")
def test_curl_gets_the_line_of_run(server, expected, tmp_path):
    def curl(*flags):
        command = ["curl", "-q", "--silent", "--noproxy", "*", *flags, f"{server.url}/run?name=é"]
        return json.loads(subprocess.check_output(command, timeout=120))

    for header in ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"]:
        line = curl("--data-binary", f"@{PARTS[0]}", "-H", header)
        assert (line["source"], findings(line)) == ("é", expected)
    (tmp_path / "large").write_bytes(bytes(3_000_000))
    assert "--max-body" in curl("--data-binary", f"@{tmp_path / 'large'}")["error"]["message"]
    assert "--data-binary" in curl("-F", f"file=@{PARTS[0]}")["error"]["message"]


def test_it_binds_to_loopback_and_draws_when_asked(server, expected):
    assert server.url == f"http://127.0.0.1:{server.port}"
    line = server.ask("/run/recipe?draw=true&urgent&deadline_ms=100000", FILE).json
    drawing = Image.open(io.BytesIO(base64.b64decode(line.pop("drawing").split(",")[1])))
    assert (drawing.size, findings(line)) == ((line["width"], line["height"]), expected)


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        ("/run", FILE[:9000], {}, 400, "JPEG"),
        ("/run", b"", {}, 400, "empty"),
        ("/run", b"P5 20000 20000 255\n", {}, 400, "limit of 100; raise input.max_megapixels"),
        ("/run?deadline=5", FILE, {}, 400, "deadline_ms"),
        ("/run?deadline_ms=nan", FILE, {}, 400, "0 or more"),
        ("/run?urgent=maybe", FILE, {}, 400, "true or false"),
        ("/run/other", FILE, {}, 404, "choose recipe"),
        ("/%ff" + "x" * 8000, FILE, {}, 404, "nothing at"),
        ("/" + "x" * 9000, None, {}, 414, "Too Long"),
        ("/run", None, {}, 405, "takes POST"),
        ("/run", bytes(20_000_000), {}, 413, "over 2 MB"),
        ("/run", [bytes(1_500_000)] * 2, {}, 413, "over 2 MB"),
        ("/run", gzip.compress(bytes(3_000_000)), {"Content-Encoding": "gzip"}, 413, "over 2 MB"),
        ("/run", FILE, {"Content-Encoding": "gzip"}, 400, "compression"),
        ("/run", FILE, {"Content-Encoding": "br"}, 415, "gzip or deflate"),
        ("/run", FILE, {"Content-Length": "many"}, 400, "HTTP"),
    ],
    ids=range(16),
)
def test_bad_input_gets_its_status_and_a_json_error(server, path, body, headers, status, words):
    server.ask(path, body, headers).assert_refused(status, words)


def test_a_large_body_is_refused_before_it_is_sent(server):
    head = "POST /run HTTP/1.1\r\nContent-Length: 99999999999999999999999\r\n{}\r\n"
    for expect in ["", "Expect: 100-continue\r\n"]:
        with server.connect(head.format(expect).encode()) as client:
            assert client.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL) == b"HTTP/1.1 413"
            Reply.from_socket(client).assert_refused(413, "--max-body")
    with server.connect(b"\x16\x03\x01 no HTTP\r\n") as client:
        Reply.from_socket(client).assert_refused(400, "HTTP")
    with server.triton() as client, pytest.raises(Exception, match=r"413.*engine\.queue"):
        client.infer("recipe", [image_input(*[FILE] * 4)])


def test_one_connection_carries_requests_in_a_row_also_after_an_error(server):
    bad = b"POST /run HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"
    last = b"GET /v2/health/live HTTP/1.1\r\nConnection: close\r\n\r\n"
    with server.connect(bad * 2 + last) as client, client.makefile("rb") as replies:
        assert [line[9:12] for line in replies if line[:5] == b"HTTP/"] == [b"400", b"400", b"200"]


def test_slow_idle_and_vanished_clients_do_not_starve_the_others(server, expected):
    with ExitStack() as clients:
        slow = [clients.enter_context(server.post(FILE, held_back=1)) for _ in range(30)]
        for _ in range(30):
            clients.enter_context(server.connect())
            clients.enter_context(server.connect(b"POST /run HT"))
            server.post(FILE, held_back=100).close()
        assert findings(server.ask("/run", FILE).json) == expected
        slow[0].sendall(FILE[-1:])
        slow[0].shutdown(socket.SHUT_WR)
        assert findings(Reply.from_socket(slow[0]).json) == expected
    until(lambda: server.metric("foveal_connections") == 1)


def test_a_trickle_of_bytes_does_not_extend_a_clients_time(tmp_path):
    def trickle():
        with suppress(ConnectionError):
            client.sendall(b"x")
        return select.select([client], [], [], 0)[0]

    server = NpuServer(tmp_path, "--client-timeout=0.3")
    with server, server.post(bytes(10**6), held_back=10**6) as client:
        until(trickle)
        Reply.from_socket(client).assert_refused(408, "--client-timeout")


def test_at_the_limit_of_connections_idle_ones_give_way_and_working_ones_do_not(tmp_path):
    with NpuServer(tmp_path, "--max-connections=1") as server, server.block() as working:
        server.ask("/run", bytes(1_000_000)).assert_refused(503, "--max-connections")
        server.stuck.unlink()
        assert Reply.from_socket(working).status == 200
        until(lambda: server.ask("/run", server.image).status == 200)
        assert working.recv(1) == b""


def test_metrics_count_requests_and_keep_their_labels_bounded(tmp_path):
    name = 'a "line"\\\n3'
    model = shutil.copy(EXAMPLE / "model.onnx", tmp_path / f"{name}.onnx")
    with Server(model, "--preset=ultralytics") as server:
        for body in (FILE, FILE, b"bad"):
            server.ask("/run", body)
        server.ask("/run/invented-1", FILE)
        server.ask("/invented-2")
        server.reload()
        assert server.metric("foveal_requests_total", model=name, route="run", status="200") == 2
        assert server.metric("foveal_requests_total", status="404") == 2
        assert server.metric("foveal_frames_total", outcome="bad-image") == 1
        assert server.metric("foveal_device_frames_total", fallback="0") == 2
        assert server.metric("foveal_reloads_total", outcome="ok") == 1
        assert server.metric("foveal_stage_seconds_count", stage="infer") == 2
        assert server.metric("foveal_queue_capacity") == 64
        assert server.metric("foveal_device_up", backend="onnxruntime", device="cpu") == 1
        assert server.metric("process_resident_memory_bytes") > 1e6
        samples = server.samples()
    buckets = [each.value for each in samples if each.name == "foveal_request_seconds_bucket"]
    assert buckets == sorted(buckets) and buckets[-1] == 2
    assert "invented" not in str(samples)


@pytest.mark.parametrize("source", ["file", "variable"])
def test_a_token_guards_all_but_the_probes_and_the_page(tmp_path, source):
    (tmp_path / "token").write_text("\ufeffs3cret+/=\r\n")
    flags = ["--token-file", tmp_path / "token"] if source == "file" else []
    with Server(RECIPE, *flags, env={} if flags else {"FOVEAL_TOKEN": "s3cret+/="}) as server:
        for wrong in ["", "Bearer", "Bearer s3cret", "Bearer s3cret+/=s3cret+/=", "s3cret+/="]:
            server.ask("/run", FILE, {"Authorization": wrong}).assert_refused(401, "token")
        for path in ["/metrics", "/v2", "/v2/models", "/v2/models/recipe", "/other"]:
            assert server.ask(path).headers["WWW-Authenticate"] == "Bearer"
        for path in ["/", "/v2/health/live", "/v2/health/ready", "/v2/models/recipe/ready"]:
            assert server.ask(path).status == 200
        assert "models" not in server.ask("/v2/health/ready").json
        with server.triton() as client:
            headers = {"Authorization": "bearer s3cret+/="}
            assert client.infer("recipe", [image_input(FILE)], headers=headers).as_numpy("count")
    assert not server.said("s3cret")


def test_what_cannot_be_served_is_an_error_at_the_start(server, tmp_path):
    def serve(*args, **options):
        return foveal("serve", RECIPE, *args, **options)

    serve(f"--port={server.port}").assert_refused(2, f"port {server.port}", "in use")
    serve("--port=70000").assert_refused(2, "--port must be from 0 to 65535")
    serve("--port=0", "--max-body=0").assert_refused(2, "--max-body")
    serve("--port=0", env={"FOVEAL_TOKEN": " "}).assert_refused(2, "FOVEAL_TOKEN holds no token")
    serve("--port=0", "--token-file", tmp_path / "absent").assert_refused(3, "absent")
    serve(tmp_path / "recipe.onnx", "--port=0").assert_refused(2, "both be served as 'recipe'")
    serve(tmp_path / "absent.onnx", "--port=0").assert_refused(3, "absent.onnx")


def test_with_rules_an_image_that_could_not_be_read_or_run_is_ng():
    with Server(RECIPE, "--max-body=1", keys={"verdict.count": [0, 100]}) as server:
        bodies = [FILE, FILE[:9000], bytes(2_000_000)]
        assert [server.ask("/run", body).json["verdict"] for body in bodies] == ["OK", "NG", "NG"]
        assert server.ask("/v2/models/recipe/infer", b"{").json["verdict"] == "NG"
        with server.triton() as client:
            verdicts = client.infer("recipe", [image_input(*bodies[:2])]).as_numpy("verdict")
        assert verdicts.tolist() == [b"OK", b"NG"]
        assert server.metric("foveal_verdicts_total", verdict="OK") == 2


def test_another_sites_page_cannot_use_a_server_without_a_token():
    image = PARTS[0].read_bytes()
    with Server(RECIPE) as server:
        for origin in ("https://shop.example", "null", f"{server.url.rstrip('/')}0"):
            server.ask("/run", image, {"Origin": origin}).assert_refused(403, "another site")
        rebound = {"Host": "shop.example", "Origin": "http://shop.example"}
        server.ask("/metrics", None, rebound).assert_refused(403, "localhost")
        for host in ("localhost:80", "127.0.0.1", "[::1]:80", "[::1]"):
            assert server.ask("/v2", None, {"Host": host, "Origin": f"http://{host}"}).status == 200
