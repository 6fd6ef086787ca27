"""A camera's password reaches the camera, and nothing else."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import foveal as package
from harness import BIN, EXAMPLE, foveal
from rejects import parts, rejecting_recipe, sources
from rtsp_camera import PASSWORD, Camera
from servers import Server, until
from videos import needs_video

RECIPE = EXAMPLE / "recipe.toml"
IMAGE = EXAMPLE / "images" / "part-1.jpg"
FORMS = ["rtsp://admin:{}@{}/main", "rtsp:/admin:{}@{}/main", "admin:{}@{}/main"]
FORMS += ["rtsp://{1}/main?password={0}", "rtsp://admin:{0}/{0}@{1}/main"]

# Each word but a flag gives way to the address in its turn.
CALLS = {
    "run": [RECIPE, IMAGE, "--draw", "seen", "--labels", "l.txt", "--video-option", "a=b"],
    "preprocess": [IMAGE, "-o", "out.npy", "--recipe", RECIPE],
    "teach": [IMAGE, "-o", "r.toml", "--backbone", RECIPE, "--bad", IMAGE, "--report", "r.html"],
    "check": [RECIPE, IMAGE, "--report", "r.html", "--reference", RECIPE, "--data", EXAMPLE],
    "doctor": ["--sysroot", "/"],
    "selftest": [RECIPE, "--only-recipe", "--image", IMAGE, "--report", "r.json"],
    "inspect": [RECIPE, "--set", "run.threads=1"],
    "match": [IMAGE, "tensor.npy", "-o", "r.toml"],
    "dump": [RECIPE, IMAGE, "-o", "dump"],
    "compare": [RECIPE, RECIPE, IMAGE],
    "eval": [RECIPE, EXAMPLE],
    "profile": [RECIPE, IMAGE, "--trace", "t.json", "--frames", "1"],
    "tune": [RECIPE, IMAGE, "-o", "r.toml"],
    "bake": [RECIPE, IMAGE, "--raw", "rgb:64x64", "-o", "m.onnx"],
    "split": [RECIPE, "--at", "x", "-o", "r.toml"],
    "serve": [RECIPE, "--token-file", "token", "--host", "127.0.0.1"],
    "record": ["parts.db", "--camera", "top", "--part", "7", "--from", "2027-03-01"],
    "export": ["model.pt", "-o", "m.onnx"],
    "quantize": [RECIPE, IMAGE, "-o", "m.onnx"],
    "convert": [RECIPE, IMAGE, "--target", "rk3588", "-o", "m.rknn"],
    "keys": ["stray"],
    "simd": ["stray"],
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Of a camera that hangs up. Afterwards, no file that was written may have the password."""
    monkeypatch.chdir(tmp_path)
    with Camera(*[None] * 1000) as camera:
        yield camera.host
    for path in tmp_path.rglob("*"):
        assert PASSWORD not in str(path)
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes(), path


def test_every_command_is_listed():
    assert set(re.findall(r"^  ([a-z]+) ", foveal("--help").out, re.MULTILINE)) == set(CALLS)


@pytest.mark.parametrize("command", CALLS)
def test_no_command_prints_or_saves_a_password_in_any_place(host, command):
    words = CALLS[command]
    places = [i for i, word in enumerate(words) if not str(word).startswith("-")]
    for place in places:
        for number, form in enumerate(FORMS):
            given = [*words[:place], form.format(PASSWORD, host), *words[place + 1 :]]
            done = foveal(command, *given, *["--json"] * (number % 2))
            assert done.status in (2, 3, 4), given
            assert PASSWORD not in done.out + done.err, given


@pytest.mark.parametrize("form", FORMS)
def test_the_refusal_shows_which_argument_it_means(host, form):
    address = form.format(PASSWORD, host)
    foveal("check", RECIPE, address).assert_refused(2, "***", "camera's address")
    foveal(address).assert_refused(2, "***")
    if "rtsp" in form:
        foveal("run", RECIPE, IMAGE, f"--set=model.path={address}").assert_refused(2, "***")


@pytest.mark.parametrize("command", ["export", "quantize", "convert"])
def test_nor_do_the_commands_of_the_python_package(host, command):
    given = [*CALLS[command], f"--stray={FORMS[0].format(PASSWORD, host)}"]
    done = subprocess.run(
        [sys.executable, "-m", "foveal", command, *given],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2 and PASSWORD not in done.stdout + done.stderr


@pytest.mark.parametrize("form", FORMS)
def test_nor_does_a_call_from_python(host, form):
    address = form.format(PASSWORD, host)
    calls = [
        lambda: package.Pipeline(address),
        lambda: package.Pipeline(RECIPE)(address),
        lambda: package.Engine(RECIPE)(address),
        lambda: package.read_image(address),
        lambda: package.read_labels(address),
        lambda: package.check(RECIPE, [address], report="r.html"),
        lambda: package.profile(RECIPE, [address]),
        lambda: package.compare(RECIPE, RECIPE, [address]),
        lambda: package.evaluate(RECIPE, address),
        lambda: package.dump(RECIPE, [address], "dump"),
        lambda: package.check(RECIPE, [IMAGE], data=address),
        lambda: package.Pipeline(RECIPE, model={"path": address}),
        lambda: package.doctor(sysroot=address),
        lambda: package.quantize(RECIPE, [address], "m.onnx"),
        lambda: package.tune(RECIPE, [address]),
    ]
    for number, call in enumerate(calls):
        with pytest.raises(package.Error) as raised:
            call()
        assert PASSWORD not in str(raised.value), number


def test_nor_a_name_that_a_client_gives_its_image(tmp_path, host):
    [image] = parts(tmp_path, 1)
    with Server(rejecting_recipe(tmp_path)) as server:
        server.ask("/run?name=" + FORMS[0].format(PASSWORD, host), image.read_bytes())
    assert sources(tmp_path / "ng") == [FORMS[0].format("***", host)]


@needs_video
def test_two_cameras_that_look_alike_each_get_their_own_and_ps_shows_neither():
    with Camera(*[lambda session: session.stay_silent()] * 2) as camera:
        wrong = camera.address.replace(PASSWORD, "wrong")
        command = [BIN / "foveal", "run", RECIPE, wrong, camera.address, "--timeout=100"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            listed = Path(f"/proc/{run.pid}/cmdline")
            until(lambda: b"***" in listed.read_bytes() and camera.players == 1)
            assert PASSWORD.encode() not in listed.read_bytes()
            run.terminate()
