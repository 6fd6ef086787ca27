"""Overload, devices that fail, reloads and the stop, with a stand-in NPU."""

import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

import npus
from harness import EXAMPLE
from servers import PARTS, NpuServer, Reply, Server, image_input, until

LIVE = "/v2/health/live"
READY = "/v2/health/ready"


def test_a_dead_accelerator_hands_over_and_is_taken_back(tmp_path):
    with NpuServer(tmp_path, fallback=True) as server:
        server.ask("/run", server.image[:50]).assert_refused(400)
        lines = [server.ask("/run", server.image).json for _ in range(4)]
        assert server.ask(READY).json["health"] == "ok"
        server.dead.touch()
        lines += [server.ask("/run", server.image).json for _ in range(16)]
        ran_on = [(line["device"], line.get("fallback")) for line in lines]
        assert ran_on == [("npu", None)] * 4 + [("cpu", 1)] * 16
        assert server.metric("foveal_frames_total", outcome="ok") == 20

        ready = server.ask(READY)
        assert (ready.status, ready.json["health"]) == (200, "degraded")
        assert [bool(each["fault"]) for each in ready.json["models"][0]["devices"]] == [True, False]
        assert server.metric("foveal_health", state="degraded") == 1
        assert server.metric("foveal_device_up", device="npu") == 0

        # Raw tensors go to the model that is in service, which here takes other ones.
        with server.triton() as client:
            [own] = client.get_model_metadata("npu")["inputs"]
            tensor = triton.InferInput(own["name"], own["shape"], own["datatype"])
            tensor.set_data_from_numpy(npus.PIXELS[None])
            with pytest.raises(InferenceServerException, match=r"400.*is f32 \[1,3,6,20\]"):
                client.infer("npu", [tensor])
            server.dead.unlink()
            until(lambda: server.ask(READY).json["health"] == "ok")
            reply = client.infer("npu", [tensor])
        assert reply.as_numpy("shifted").dtype == np.int8
        assert reply.get_output("shifted")["parameters"]["scale"] > 0
        server.reload()
        assert server.metric("foveal_device_outages_total", fallback="0") == 1


def test_with_no_fallback_readiness_fails(tmp_path):
    with NpuServer(tmp_path) as server, server.triton() as client:
        server.dead.touch()
        replies = [server.ask("/run", server.image) for _ in range(2)]
        codes = [(reply.status, reply.json["error"]["code"]) for reply in replies]
        assert codes == [(500, "runtime-failed"), (503, "device-missing")]
        assert client.is_server_live()
        assert not client.is_server_ready() and not client.is_model_ready("npu")
        server.ask(READY).assert_refused(503, "no device")
        server.dead.unlink()
        until(client.is_server_ready)
        assert server.ask("/run", server.image).status == 200


def test_a_model_is_known_by_its_content_and_only_a_changed_one_fails_liveness(tmp_path):
    def go_down():
        server.dead.touch()
        server.ask("/run", server.image).assert_refused(500)
        assert server.ask(READY).status == 503

    with NpuServer(tmp_path) as server:
        model = tmp_path / "model.rknn"
        os.utime(model, (1, 1))
        go_down()
        assert server.ask(LIVE).status == 200
        server.dead.unlink()
        until(lambda: server.ask(READY).status == 200)

        # Other weights, in a file of the same size and time.
        weights = model.read_bytes()
        model.write_bytes(weights.replace(npus.GRAPH, b"\1" + npus.GRAPH[1:]))
        os.utime(model, (1, 1))
        go_down()
        server.dead.unlink()
        until(lambda: server.ask(LIVE).status == 503)
        server.ask(LIVE).assert_refused(503, "restart")
        model.write_bytes(weights)
        until(lambda: server.ask(LIVE).status == server.ask(READY).status == 200)


def test_a_hung_accelerator_times_out_and_does_not_hold_up_the_stop(tmp_path):
    keys = {"run.timeout_ms": 1000, "engine.retry_ms": 600_000, "engine.max_retry_ms": 600_000}
    with NpuServer(tmp_path, fallback=True, keys=keys) as server, server.block() as client:
        Reply.from_socket(client).assert_refused(504, "gave no answer")
        assert server.ask("/run", server.image).json["device"] == "cpu"


def test_a_full_queue_refuses_but_for_urgent_requests_and_deadlines_hold(tmp_path):
    with NpuServer(tmp_path, keys={"engine.queue": 1}) as server, server.triton() as client:
        running = server.block()
        with pytest.raises(InferenceServerException, match="deadline"):
            client.infer("npu", [image_input(server.image)], timeout=50_000)
        assert (
            "deadline" in server.ask("/run?deadline_ms=50", server.image).json["error"]["message"]
        )
        waiting = server.post(server.image)
        server.await_queue(1)
        refused = server.ask("/run", server.image)
        refused.assert_refused(503, "engine.queue")
        assert (refused.headers["Retry-After"], refused.headers["Connection"]) == (
            "1",
            "keep-alive",
        )

        urgent = server.post(server.image, "/run?urgent=true")
        server.await_queue(2)
        body, size = client.generate_request_body([image_input(server.image)], priority=1)
        header = {"Inference-Header-Content-Length": size}
        server.ask("/v2/models/npu/infer", body, header).assert_refused(503, "engine.queue")
        server.stuck.unlink()
        for each in (running, waiting, urgent):
            with each:
                assert Reply.from_socket(each).status == 200


def test_the_image_of_a_client_that_has_gone_is_not_run(tmp_path):
    with NpuServer(tmp_path) as server, server.block():
        with server.post(server.image):
            server.await_queue(1)
        # This one's deadline outlasts the server's look for the first one's client.
        server.ask("/run?deadline_ms=1500", server.image).assert_refused(504)
        server.stuck.unlink()
        until(lambda: server.metric("foveal_frames_total", outcome="dropped") == 1)


def test_sigterm_answers_what_was_accepted_and_refuses_the_rest(tmp_path):
    server = NpuServer(tmp_path, "--client-timeout=86400")
    with server, server.connect() as idle, server.connect(b"POST /run HT") as unfinished:
        uploading = server.post(server.image, held_back=1)
        running, waiting = server.block(), server.post(server.image)
        server.await_queue(1)
        server.stop()
        until(lambda: server.ask(READY).status == 503)
        assert server.ask("/v2/health/live").status == 200
        server.ask("/run", server.image).assert_refused(503, "shutting down")
        server.stuck.unlink()
        uploading.sendall(server.image[-1:])
        for each in (running, waiting, uploading):
            with each:
                assert Reply.from_socket(each).status == 200
        assert idle.recv(1) == unfinished.recv(1) == b""


def test_sighup_loses_no_request_and_keeps_the_old_model_if_the_new_is_bad(tmp_path):
    model, recipe = shutil.copy(EXAMPLE / "model.onnx", tmp_path), tmp_path / "line.toml"
    image = PARTS[0].read_bytes()

    def write(prefix):
        count = len((EXAMPLE / "labels.txt").read_text().splitlines())
        labels = json.dumps([f"{prefix} {i}" for i in range(count)])
        recipe.write_text(f'preset = "ultralytics"\n[model]\npath = "{model}"\nlabels = {labels}')

    def ask():
        return server.ask("/run", image).json["detections"][0]["label"].split()[0]

    def keep_asking():
        seen = [ask()]
        while not done.is_set():
            seen.append(ask())
        return seen

    write("old")
    done = threading.Event()
    with Server(recipe) as server, ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            assert ask() == "old"
            write("new")
            server.reload()
            assert ask() == "new"
            recipe.write_text("[model")
            server.reload("line stays as it was")
            write("newer")
            (tmp_path / "model.onnx").write_bytes(b"half of a copy")
            server.reload("line stays as it was")
            assert ask() == "new"
        finally:
            done.set()
        answered = 3 + sum(len(client.result()) for client in clients)
        assert server.metric("foveal_frames_total", outcome="ok") == answered
        assert server.metric("foveal_reloads_total", outcome="failed") == 2


def test_a_reload_lets_the_old_model_finish_what_it_has(tmp_path):
    server = NpuServer(tmp_path)
    with server, server.block() as running, server.post(server.image) as waiting:
        server.await_queue(1)
        (tmp_path / "npu.toml").write_text('model.path = "echo.onnx"')
        server.process.send_signal(signal.SIGHUP)
        until(lambda: server.metric("foveal_reloads_total", outcome="ok"))
        assert server.ask("/run", server.image).json["device"] == "cpu"
        server.stuck.unlink()
        for each in (running, waiting):
            assert Reply.from_socket(each).json["device"] == "npu"


def test_a_fallback_does_not_hide_a_bad_reload(tmp_path):
    recipe = tmp_path / "line.toml"
    recipe.write_text(f'preset = "ultralytics"\nmodel.path = "{EXAMPLE}/model.onnx"\n')
    with Server(recipe) as server:
        with recipe.open("a") as text:
            text.write('run.device = "cuda"\n[[fallback]]\nrun.device = "cpu"\n')
        server.process.send_signal(signal.SIGHUP)
        until(lambda: server.metric("foveal_reloads_total", outcome="failed"))
        assert server.ask("/v2/health/ready").json["health"] == "ok"


def test_models_share_the_threads(tmp_path):
    board = npus.rknn(tmp_path)
    other = shutil.copy(board.model, tmp_path / "other.rknn")
    with Server(board.model, other, "--threads=5", keys=npus.RAW, env=board.env) as server:
        server.ask("/run", b"image").assert_refused(404, "model or other")
    # The stand-in tells of each session's output.
    assert server.said("native shifted") == 5
