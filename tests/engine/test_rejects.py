import contextlib
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import foveal as package
from finders import colour_classifier
from harness import BIN, EXAMPLE, foveal, noise, preprocess, results, save_noise
from rejects import (
    MARKER,
    assert_all_whole,
    assert_on_disk,
    parts,
    rejecting_recipe,
    saved,
    small_disk,
    sources,
    stand_in_disk,
)
from servers import Server, image_input, until

FRAME = noise(16, 16).tobytes()


@pytest.fixture
def recipe(tmp_path):
    return rejecting_recipe(tmp_path)


def test_a_run_over_a_folder_saves_every_reject_and_never_takes_one_as_an_input(tmp_path, recipe):
    bad = parts(tmp_path, 60)
    Image.fromarray(noise(8, 8) // 8).save(tmp_path / "good.png")
    lines = results(recipe, tmp_path)
    assert sorted(sources(tmp_path / "ng")) == sorted(map(str, bad))
    for image, line in saved(tmp_path / "ng"):
        assert line in lines
        np.testing.assert_array_equal(Image.open(image), Image.open(line["source"]))

    assert len(results(recipe, tmp_path, keys={"rejects.folder": ""})) == 61
    again = results(recipe, tmp_path / "ng", keys={"rejects.quota_mb": 0.1})
    assert [line["verdict"] for line in again] == ["NG"] * 60
    assert len(saved(tmp_path / "ng")) == 60
    assert all(line["source"].endswith(line["reject"]["file"]) for line in again)


def test_the_oldest_give_way_across_runs_and_other_files_stay(tmp_path, recipe):
    keys = {"rejects.quota_mb": 0.07, "run.streams": 1}
    earlier, later = parts(tmp_path / "in", 4), parts(tmp_path / "in", 3, "next")
    results(recipe, *earlier, keys=keys)
    oldest = saved(tmp_path / "ng")[0][0]
    names = [f"{oldest.stem} copy.png", f"{oldest.stem}.jpg", f"{oldest.stem}.txt", "00-notes.json"]
    others = [shutil.copy(oldest, oldest.with_name(name)) for name in names]
    results(recipe, *later, keys=keys)
    for other in others:
        other.unlink()
    assert sources(tmp_path / "ng") == list(map(str, earlier[2:] + later))


def test_processes_share_one_quota(tmp_path, recipe):
    parts(tmp_path / "in", 40)
    with ThreadPoolExecutor() as pool:
        keys = {"rejects.quota_mb": 0.07}
        list(pool.map(lambda _: results(recipe, tmp_path / "in", keys=keys), range(3)))
    assert [int(image.name[:10]) for image, _ in saved(tmp_path / "ng")] == [*range(116, 121)]


@pytest.mark.parametrize("spec", ["nv12", "yuyv", "bgra", "bgr", "bayer-rggb8", "gray12"])
def test_a_camera_frame_is_saved_as_the_model_saw_it(tmp_path, recipe, spec):
    size = {"nv12": 384, "yuyv": 512, "bgra": 1024, "bgr": 768, "bayer-rggb8": 256}.get(spec, 512)
    frame = noise(size, 1, 1).ravel()
    if spec == "gray12":
        frame = expected = frame.view(np.uint16).reshape(16, 16) >> 4
    else:
        expected = preprocess(tmp_path, frame, "--preset=raw", pixel_format=spec, size=(16, 16))[0]
    for save_as in ("png", "jpeg"):
        flags = ["--raw", f"{spec}:16x16", f"--set=rejects.save_as={save_as}"]
        results(recipe, "-", *flags, stdin=frame.tobytes())
    (png, line), (jpeg, _) = saved(tmp_path / "ng")
    np.testing.assert_array_equal(Image.open(png), expected)
    assert (line["frame"], Image.open(jpeg).format, jpeg.suffix) == (0, "JPEG", ".jpg")


def test_a_reduced_jpeg_and_a_frame_that_failed_are_saved_whole_under_safe_names(tmp_path, recipe):
    image = save_noise(tmp_path / "in" / ("-$ é\n" + "x" * 240 + ".jpg"), 256, 256)
    results(recipe, image, keys={"input.reduce": 8})
    assert foveal("run", recipe, image, keys={"preprocess.region": [0, 0, 300, 9]}).status == 3
    for path, line in saved(tmp_path / "ng"):
        np.testing.assert_array_equal(Image.open(path), Image.open(image))
        assert path.stem.replace("-", "").replace("_", "").isalnum() and path.name.isascii()
        assert (line["source"], line["verdict"]) == (str(image), "NG")
    assert ["error" in line for _, line in saved(tmp_path / "ng")] == [False, True]


@pytest.mark.unsanitized("it preloads a library")
def test_with_skip_the_line_goes_on_while_the_disk_stalls_and_says_what_is_lost(tmp_path, recipe):
    stuck = tmp_path / "stuck"
    stuck.touch()
    command = [BIN / "foveal", "run", recipe, "-", "--raw", "rgb:16x16", "--json"]
    command += ["--set=rejects.when_slow=skip"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = os.environ | stand_in_disk(stuck=stuck)
    with subprocess.Popen(command, bufsize=0, env=env, **pipes) as run:
        run.stdin.write(FRAME * 40)
        fates = [json.loads(run.stdout.readline())["reject"] for _ in range(40)]
        stuck.unlink()
        err = run.communicate(timeout=120)[1].decode()
    assert not any(fate["saved"] for fate in fates)
    assert sum("still being written" in fate["reason"] for fate in fates) == 16
    assert (run.returncode, err.count("go unsaved"), len(saved(tmp_path / "ng"))) == (3, 1, 16)
    assert "16 rejects saved and 24 lost" in err


@pytest.mark.unsanitized("it preloads a library")
def test_an_answer_with_a_deadline_does_not_wait_for_a_stalled_disk(tmp_path, recipe):
    stuck = tmp_path / "stuck"
    stuck.touch()
    [image] = parts(tmp_path / "in", 1)
    with Server(recipe, env=stand_in_disk(stuck=stuck)) as server:
        line = server.ask("/run?deadline_ms=2000", image.read_bytes()).json
        assert line["reject"] == {"saved": False, "reason": "it is still being written"}
        stuck.unlink()
    assert len(saved(tmp_path / "ng")) == 1


def test_many_clients_at_once_lose_none_and_each_is_told_its_file(tmp_path, recipe):
    images = [path.read_bytes() for path in parts(tmp_path / "in", 4, side=400)]
    with Server(recipe) as server, ThreadPoolExecutor(24) as pool:
        lines = list(pool.map(lambda image: server.ask("/run", image).json, images * 24))
        assert_on_disk(lines, tmp_path / "ng")
        assert server.metric("foveal_rejects_total", outcome="saved") == 96
        with server.triton() as client:
            reply = client.infer("classifier", [image_input(images[0], b"no image")])
        name, nothing = reply.as_numpy("reject")
        assert (tmp_path / "ng" / name.decode()).exists() and not nothing
        fates = [json.loads(line)["reject"]["saved"] for line in reply.as_numpy("json")]
        assert fates == [True, False]
        alone = server.ask(
            "/v2/models/classifier/infer", b"no image", {"Inference-Header-Content-Length": 0}
        )
        assert (alone.status, alone.json["verdict"], alone.json["reject"]["saved"]) == (
            400,
            "NG",
            False,
        )


def test_an_engine_tells_what_became_of_each(tmp_path, recipe):
    with package.Engine(recipe) as engine:
        bad, good = engine(noise(16, 16), "rgb"), engine(noise(16, 16) // 8, "rgb")
        assert good.reject is None
        assert bad.reject.saved and (tmp_path / "ng" / bad.reject.file).exists()
        assert bad.to_dict()["reject"] == saved(tmp_path / "ng")[0][1]["reject"]
        assert engine.status().rejects == package.RejectsStatus(1, 0, None)


def test_on_a_full_disk_the_oldest_give_way(tmp_path, recipe):
    images = parts(tmp_path / "in", 50)
    with small_disk(tmp_path / "disk", 200) as disk:
        keys = {"rejects.folder": str(disk / "ng"), "run.streams": 1}
        done = foveal("run", recipe, tmp_path / "in", "--json", keys=keys)
        done.assert_refused(0, "50 rejects saved", "give way")
        kept = sources(disk / "ng")
        assert len(kept) >= 7 and kept == list(map(str, images[-len(kept) :]))
        assert_all_whole(disk / "ng")

        # Nothing goes for one that the disk could never take.
        large = save_noise(tmp_path / "large.png", 400, 400)
        done = foveal("run", recipe, large, keys=keys)
        done.assert_refused(3, "0 rejects saved and 1 lost")
        assert "(unsaved)" in done.out and "No space left" in done.out
        assert sources(disk / "ng") == kept


def test_rejects_do_not_give_way_to_other_files(tmp_path, recipe):
    [image] = parts(tmp_path / "in", 1)
    with small_disk(tmp_path / "disk", 5000) as disk:
        keys = {"rejects.folder": str(disk / "ng")}
        results(recipe, *[image] * 300, keys=keys)
        engine = package.Engine(recipe, rejects={"folder": str(disk / "ng")})
        warning = pytest.warns(package.FovealWarning, match="give way")
        with warning, engine, (disk / "log").open("wb", buffering=0) as log:
            before = len(saved(disk / "ng"))
            for _ in range(50):
                with contextlib.suppress(OSError):
                    log.write(bytes(5_000_000))
                assert engine(image).reject.saved
        assert len(saved(disk / "ng")) == before > 200


def test_a_loss_shows_in_the_result_the_metrics_the_health_and_the_exit_status(tmp_path, recipe):
    [image] = parts(tmp_path / "in", 1)
    with Server(recipe, keys={"rejects.quota_mb": 0.005}, status=3) as server:
        assert server.ask("/v2/health/ready").json["health"] == "ok"
        line = server.ask("/run", image.read_bytes()).json
        assert not line["reject"]["saved"] and "rejects.quota_mb" in line["reject"]["reason"]
        ready = server.ask("/v2/health/ready")
        assert (ready.status, ready.json["health"]) == (200, "degraded")
        assert ready.json["models"][0]["rejects"]["fault"] == line["reject"]["reason"]
        server.reload()
        assert server.metric("foveal_rejects_total", outcome="lost") == 1
    assert server.said("classifier: 1 frame, 0 OK, 1 NG, 0 rejects saved and 1 lost")


@pytest.mark.unsanitized("it preloads a library")
@pytest.mark.parametrize("kind", [{}, {"fat": 1}])
def test_files_are_synced_before_they_get_their_names_and_a_kill_leaves_no_trace(
    tmp_path, recipe, kind
):
    [image] = parts(tmp_path / "in", 1)
    done = foveal("run", recipe, image, env=stand_in_disk(**kind))
    steps = [line[6:] for line in done.err.splitlines() if line.startswith("disk: ")]
    assert steps == ["sync file", "sync file", "publish .json", "publish .png", "sync folder"]
    good = tmp_path / "good.png"
    Image.fromarray(noise(8, 8) // 8).save(good)
    for step, name in enumerate(steps):
        done = foveal("run", recipe, image, "--json", env=stand_in_disk(kill=step, **kind))
        assert (done.status, done.out) == (-signal.SIGKILL, "")
        results(recipe, good)
        count = 2 if name == "sync folder" else 1
        assert len(saved(tmp_path / "ng")) == count
        assert len(os.listdir(tmp_path / "ng")) == 2 * count + 1


def test_a_lock_that_another_holds_is_not_waited_for_without_end(tmp_path, recipe):
    images = parts(tmp_path / "in", 20)
    with Server(recipe) as server, (tmp_path / "ng" / MARKER).open() as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        server.process.send_signal(signal.SIGHUP)
        done = foveal("run", recipe, *images, "--json")
        done.assert_refused(3, "holds the lock", "20 lost")
        assert all("holds the lock" in line["reject"]["reason"] for line in done.lines)
        until(lambda: server.said("holds the lock") and server.said("reloaded"))
        fcntl.flock(marker, fcntl.LOCK_UN)
        assert_on_disk([server.ask("/run", images[0].read_bytes()).json], tmp_path / "ng")


def test_all_who_may_write_the_folder_may_write_its_marker(tmp_path, recipe):
    (tmp_path / "ng").mkdir()
    (tmp_path / "ng").chmod(0o775)
    results(recipe, *parts(tmp_path / "in", 1))
    assert (tmp_path / "ng" / MARKER).stat().st_mode & 0o777 == 0o664


def test_a_folder_of_the_first_release_opens_whole(tmp_path, recipe):
    """There the marker held eight random bytes, and a kill could leave a draft."""
    folder = tmp_path / "ng"
    old, new = parts(tmp_path / "in", 2)
    stem = "0000000412-20261225T154704Z-part-7"
    checksum = 2166136261
    for byte in f"{stem}.png".encode():
        checksum = (checksum ^ byte) * 16777619 % 2**32
    folder.mkdir()
    shutil.copy(old, folder / f"{stem}-{checksum:08x}.png")
    (folder / f"{stem}-{checksum:08x}.json").write_text('{"source": "part-7.png"}')
    (folder / MARKER).write_bytes(bytes.fromhex("9fe2010c55aa3b70"))
    (folder / ".foveal-1f2e3d4c5b6a798").write_bytes(old.read_bytes()[:99])
    [line] = results(recipe, new)
    assert line["reject"]["file"].startswith("0000000413-")
    assert sources(folder) == ["part-7.png", str(new)]
    assert_all_whole(folder)
    results(recipe, new, keys={"rejects.quota_mb": 0.03})
    assert sources(folder) == [str(new)] * 2


def test_a_drawing_that_cannot_be_saved_does_not_cost_the_answer(tmp_path):
    image = EXAMPLE / "images" / "part-1.jpg"
    [whole] = results(EXAMPLE / "recipe.toml", image)
    with small_disk(tmp_path / "disk", 4) as disk:
        done = foveal("run", EXAMPLE / "recipe.toml", image, "--json", "--draw", disk)
        assert os.listdir(disk) == []
    done.assert_refused(3, "No space left")
    [line] = done.lines
    assert line["detections"] == whole["detections"] != []
    assert line["error"]["code"] == "bad-file" and "drawing" not in line


def test_a_disk_that_takes_no_more_costs_only_the_rejects(tmp_path, recipe):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    images = [*parts(tmp_path / "in", 2), save_noise(tmp_path / "in" / "small.png", 16, 16)]
    command = [BIN / "foveal", "run", recipe, *images]
    done = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limit_files, check=False
    )
    assert (done.returncode, done.stdout.count("(unsaved)")) == (3, 2)
    assert "cannot be written" in done.stderr
    assert "2 of 3 rejected frames" in done.stderr
    assert len(os.listdir(tmp_path / "ng")) == 3

    done = foveal("run", recipe, images[0], keys={"rejects.quota_mb": 0.005})
    done.assert_refused(3, "more than rejects.quota_mb")
    assert sources(tmp_path / "ng") == [str(images[2])]


def test_a_folder_that_cannot_serve_is_an_error_at_the_start(tmp_path, recipe):
    [image] = parts(tmp_path / "in", 1)
    for folder, status, words in [
        (image / "ng", 3, "cannot be made"),
        (image.parent, 2, "its own"),
    ]:
        done = foveal("run", recipe, image, keys={"rejects.folder": str(folder)})
        done.assert_refused(status, words)
        assert done.out == ""
    bare = colour_classifier(tmp_path)
    foveal("run", bare, image, keys={"rejects.folder": "ng"}).assert_refused(2, "[verdict]")
    foveal("run", bare, image, keys={"rejects.quota_mb": 5}).assert_refused(2, "rejects.folder")


def test_a_saved_recipe_keeps_its_folder_and_a_pipeline_says_that_it_saves_none(tmp_path, recipe):
    package.Recipe(recipe).save(tmp_path / "moved" / "r.toml")
    assert 'folder = "../ng"' in (tmp_path / "moved" / "r.toml").read_text()
    with pytest.warns(package.FovealWarning, match="saves nothing"):
        package.Pipeline(recipe)
