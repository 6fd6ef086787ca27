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
from harness import BIN, foveal, noise, preprocess, results, save_noise

FRAME = noise(16, 16).tobytes()


@pytest.fixture
def recipe(tmp_path):
    """Rejects all but a nearly black image."""
    path = colour_classifier(tmp_path)
    path.write_text(path.read_text() + "verdict.max_score = 0.1\nrejects.folder = 'ng'\n")
    return path


def parts(folder, count, name="part"):
    return [save_noise(folder / f"{name}{i}.png", seed=i) for i in range(count)]


def saved(folder):
    """Each reject's image and result, oldest first."""
    images = sorted(path for path in folder.glob("0*") if path.suffix != ".json")
    assert len(images) == len(list(folder.glob("0*.json")))
    return [(path, json.loads(path.with_suffix(".json").read_text())) for path in images]


def sources(folder):
    return [line["source"] for _, line in saved(folder)]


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


def test_a_live_line_goes_on_while_the_disk_stalls(tmp_path, recipe):
    command = [BIN / "foveal", "run", recipe, "-", "--raw", "rgb:16x16", "--json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as line:
        line.stdin.write(FRAME)
        line.stdout.readline()
        with (tmp_path / "ng" / ".foveal-rejects").open() as marker:
            fcntl.flock(marker, fcntl.LOCK_EX)
            line.stdin.write(FRAME * 39)
            assert [json.loads(line.stdout.readline())["frame"] for _ in range(39)] == [
                *range(1, 40)
            ]
        err = line.communicate(timeout=120)[1].decode()
    count = len(saved(tmp_path / "ng"))
    assert (line.returncode, err.count("go unsaved")) == (0, 1)
    assert count in (16, 17)
    assert f"{40 - count} of 40 rejected frames could not be saved" in err


def test_a_disk_that_takes_no_more_only_warns(tmp_path, recipe):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    images = [*parts(tmp_path / "in", 2), save_noise(tmp_path / "in" / "small.png", 16, 16)]
    command = [BIN / "foveal", "run", recipe, *images]
    done = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limit_files, check=True
    )
    assert "cannot be written" in done.stderr
    assert "2 of 3 rejected frames" in done.stderr
    assert len(os.listdir(tmp_path / "ng")) == 3

    done = foveal("run", recipe, images[0], keys={"rejects.quota_mb": 0.005})
    done.assert_refused(0, "more than rejects.quota_mb")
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
