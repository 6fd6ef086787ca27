"""`foveal run` with --yolo, --coco and --resume, and its other comforts."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from harness import EXAMPLE, constant_model, foveal, results, save_noise

RECIPE = EXAMPLE / "recipe.toml"
NOTES = {"author": "Ultralytics", "names": "{0: 'nut'}"}


@pytest.fixture
def images(tmp_path):
    for number, image in enumerate(sorted((EXAMPLE / "images").iterdir())[:4]):
        (tmp_path / "images" / f"day{number % 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(image, tmp_path / "images" / f"day{number % 2}")
    return tmp_path / "images"


def planted(folder, task):
    extras = {"pose": [20, 20, 0.9, 30, 30, 0.1], "obb": [0.3], "segment": [1, 0], "detect": []}[
        task
    ]
    head = np.zeros((1, 5 + len(extras), 84), np.float32)
    head[0, :, 7] = [32, 28, 32, 24, 0.75, *extras]
    others = {"prototypes": np.ones((1, 2, 16, 16), np.float32)} if task == "segment" else {}
    return constant_model(
        folder, 64, NOTES | {"task": task, "kpt_shape": "[2, 3]"}, out=head, **others
    )


@pytest.mark.parametrize("task", ["detect", "segment", "pose", "obb"])
def test_a_model_is_right_by_its_own_labels(tmp_path, images, task):
    model = planted(tmp_path, task)
    results(model, images, "--yolo", tmp_path / "labels", "--coco", tmp_path / "all.json")
    for data in (tmp_path / "images", tmp_path / "all.json"):
        [report] = foveal("eval", model, data, "--json").lines
        assert (report["map"], report["labelled"]) == (1, 4)
    coco = COCO(tmp_path / "all.json")
    assert coco.imgs[1]["file_name"].startswith("day0/") and coco.cats[1]["name"] == "nut"
    assert (tmp_path / "labels" / "classes.txt").read_text() == "nut\n"


def test_labels_that_somebody_has_corrected_stay(tmp_path, images):
    flags = [RECIPE, images, "--yolo", tmp_path / "labels"]
    results(*flags, "--coco", tmp_path / "all.json")
    results(*flags)
    corrected = next((tmp_path / "labels" / "day0").iterdir())
    corrected.write_text("0 0.5 0.5 0.1 0.1\n")
    foveal("run", *flags).assert_refused(3, corrected.name, "there already")
    assert corrected.read_text() == "0 0.5 0.5 0.1 0.1\n"
    foveal("run", RECIPE, images, "--coco", tmp_path / "all.json").assert_refused(
        2, "there already"
    )


def test_what_cannot_be_labelled_is_refused(tmp_path, images):
    twin = next((images / "day0").iterdir()).with_suffix(".png")
    save_noise(twin)
    foveal("run", RECIPE, images, "--yolo", tmp_path / "l").assert_refused(2, "name of others")
    foveal("run", RECIPE, "-", "--yolo", tmp_path / "l").assert_refused(2, "image files")
    raw = {"decode.type": "raw"}
    foveal("run", RECIPE, twin, "--yolo", tmp_path / "l", keys=raw).assert_refused(2, "detections")


def test_a_run_resumes_with_what_is_missing_or_has_changed(tmp_path, images):
    journal = tmp_path / "run.jsonl"
    flags = [RECIPE, images, "--resume", journal, "--set", "verdict=true"]
    first = results(*flags, "--coco", tmp_path / "whole.json")
    lines = journal.read_text().splitlines(keepends=True)
    assert [json.loads(line)["detections"] for line in lines[1:]] == [
        one["detections"] for one in first
    ]

    # It died within its third result.
    journal.write_text("".join(lines[:3]) + lines[3][:40])
    done = foveal("run", *flags, "--json", "--threads", "1", "--coco", tmp_path / "resumed.json")
    assert [line["source"] for line in done.lines] == [one["source"] for one in first[2:]]
    rejected = sum(one["verdict"] == "NG" for one in first)
    done.assert_refused(0, "4 images", "2 from an earlier run", f"{rejected} NG")
    whole, resumed = (COCO(tmp_path / f"{name}.json") for name in ("whole", "resumed"))
    assert whole.imgs == resumed.imgs and len(whole.anns) == len(resumed.anns) > 0

    assert results(*flags) == []
    shutil.copy(first[1]["source"], first[0]["source"])
    assert [line["source"] for line in results(*flags)] == [first[0]["source"]]


def test_an_image_that_failed_runs_again(tmp_path, images):
    (images / "broken.jpg").write_text("no")
    for count in (5, 1):
        done = foveal("run", RECIPE, images, "--resume", tmp_path / "run.jsonl", "--json")
        assert (done.status, len(done.lines)) == (3, count)


def test_the_coco_file_waits_until_nothing_is_left_to_resume(tmp_path, images):
    (images / "broken.jpg").write_text("no")
    flags = [RECIPE, images, "--resume", tmp_path / "run.jsonl", "--coco", tmp_path / "all.json"]
    foveal("run", *flags).assert_refused(3, "COCO file is not written")
    (images / "broken.jpg").unlink()
    assert results(*flags) == [] and len(COCO(tmp_path / "all.json").imgs) == 4


@pytest.mark.parametrize("flag", ["--yolo", "--draw"])
def test_an_image_whose_file_is_gone_runs_again(tmp_path, images, flag):
    flags = [RECIPE, images, "--resume", tmp_path / "run.jsonl", flag, tmp_path / "out"]
    results(*flags)
    lost = next((tmp_path / "out" / "day0").iterdir())
    lost.unlink()
    assert len(results(*flags)) == 1 and lost.exists()


def test_an_oriented_box_keeps_its_shape_beyond_the_edge(tmp_path):
    model = planted(tmp_path, "obb")
    save_noise(tmp_path / "images" / "a.png", 256, 64)
    [line] = results(model, tmp_path / "images", "--yolo", tmp_path / "labels")
    corners = np.loadtxt(tmp_path / "labels" / "a.txt")[1:].reshape(4, 2)
    np.testing.assert_allclose(corners * [256, 64], line["detections"][0]["corners"], atol=0.01)
    assert corners.min() < 0


def test_only_the_same_run_resumes(tmp_path, images):
    flags = [RECIPE, images, "--resume", tmp_path / "run.jsonl"]
    results(*flags)
    foveal("run", *flags, "--score", "0.9").assert_refused(2, "another model, recipe")
    (tmp_path / "run.jsonl").write_text("my notes")
    foveal("run", *flags).assert_refused(2, "no journal")
    assert (tmp_path / "run.jsonl").read_text() == "my notes"


def test_the_thresholds_have_flags(tmp_path, images):
    model = planted(tmp_path, "detect")
    for flag in ("--score", "--conf"):
        assert results(model, images, flag, "0.8")[0]["detections"] == []
    foveal("run", model, images, "--iou", "2").assert_refused(2, "decode.iou")


def test_a_drawing_shows_the_verdict(tmp_path):
    image, model = save_noise(tmp_path / "a.png", 640, 480), planted(tmp_path, "detect")
    for count, colour in ((1, [22, 140, 76]), (0, [208, 36, 48])):
        [line] = results(model, image, "--draw", tmp_path / "out", keys={"verdict.count": count})
        assert np.asarray(Image.open(line["drawing"]))[24, 622].tolist() == colour
