"""From a folder of good parts to verdicts."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import tomllib
from PIL import Image

import foveal as library
from harness import BIN, constant_model, foveal, results
from lessons import HEIGHT, WIDTH, part, pipeline_of, save_backbone, save_parts, taught, teach


def rejects(pipeline, seeds, **how):
    return sum(not pipeline(part(seed, **how)).verdict for seed in seeds)


def test_a_flaw_is_rejected_and_its_region_lies_on_it(recipe):
    pipeline = pipeline_of(recipe)
    offsets = []
    for seed, x, y in [(100, 50, 40), (101, 93, 71), (102, 68, 86), (103, 103, 45)]:
        result = pipeline(part(seed, (x, y)))
        assert not result.verdict
        assert result.anomaly.map.shape == (HEIGHT, WIDTH)
        assert result.detections[0].score == result.anomaly.score > result.anomaly.threshold == 0.5
        x1, y1, x2, y2 = result.detections[0].box
        assert x1 < x + 6 < x2 and y1 < y + 6 < y2
        offsets.append([(x1 + x2) / 2 - x - 6, (y1 + y2) / 2 - y - 6])
    # The padded convolutions centre their features 3.5 and 7.5 pixels off.
    assert np.abs(np.mean(offsets, axis=0)).max() < 2.5


def test_an_empty_belt_is_rejected_although_each_of_its_patches_is_known(recipe):
    assert rejects(pipeline_of(recipe), range(100, 105), is_there=False) == 5


def test_the_false_rejects_of_unseen_parts_lie_within_the_interval(tmp_path, backbone):
    good = save_parts(tmp_path / "good", range(99))
    report = taught(
        good, tmp_path / "part.toml", backbone, "--false-reject", "0.1", "--patches", "2048"
    )
    assert report["expected_false_reject"] == pytest.approx(0.1, abs=0.01)
    assert not any("too few" in warning for warning in report["warnings"])
    low, high = report["false_reject_interval"]
    assert 0.03 < low < high < 0.2
    assert low <= rejects(pipeline_of(tmp_path / "part.toml"), range(1000, 1600)) / 600 <= high


def test_the_report_says_what_was_learnt_and_what_escapes(tmp_path, good, backbone):
    bad = save_parts(tmp_path / "<b>ad", [50, 51], flaw=(60, 60))
    shutil.copy(save_parts(tmp_path / "fine", [52]) / "52.png", bad)
    report = taught(good, tmp_path / "part.toml", backbone, "--bad", bad)
    assert report["layers"] == ["[1,24,16,20]", "[1,32,8,10]"]
    assert "too few for a false-reject rate of 1 %, which needs 99" in report["warnings"][0]
    first, *_, last = report["tradeoffs"]
    assert (first["threshold"], first["escapes"], last["escapes"]) == (0.5, 1, 0)
    lowered = pipeline_of(tmp_path / "part.toml", score=last["threshold"])
    assert not lowered(part(52)).verdict
    page = (tmp_path / "part.html").read_text()
    assert page.count("<img") == 4 + 3 + len(report["left_out"])
    assert "<svg" in page and "<b>" not in page


def test_a_bad_part_among_the_good_is_named_and_not_learnt(tmp_path, good, backbone):
    mixed = save_parts(shutil.copytree(good, tmp_path / "mixed"), [77], flaw=(60, 60))
    report = taught(mixed, tmp_path / "part.toml", backbone)
    assert report["left_out"][0]["source"] == str(mixed / "77.png")
    assert report["unlike"][0] == report["left_out"][0]
    assert rejects(pipeline_of(tmp_path / "part.toml"), [77, 78], flaw=(60, 60)) == 2


def test_copies_and_threads_change_nothing(tmp_path, good, backbone, lesson):
    doubled = shutil.copytree(good, tmp_path / "doubled")
    shutil.copytree(good, doubled / "again")
    assert taught(doubled, tmp_path / "part.toml", backbone, "--threads", "1")["copies"] == 24
    scores = [
        pipeline_of(folder / "part.toml")(part(200)).anomaly.score for folder in (tmp_path, lesson)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_tiles_find_a_flaw_that_is_small_for_its_frame(tmp_path, backbone):
    good = save_parts(tmp_path / "good", range(8), size=(400, 240))
    taught(good, tmp_path / "part.toml", backbone, "--tile", "128", "--size", "128")
    result = pipeline_of(tmp_path / "part.toml")(part(50, (300, 110), (400, 240)))
    x1, y1, x2, y2 = result.detections[0].box
    assert np.allclose([x1, y1, x2, y2], [300, 110, 312, 122], atol=12)
    for keys in ({"tile.enabled": False}, {"tile.size": 240}):
        done = foveal("run", tmp_path / "part.toml", good / "0.png", keys=keys)
        done.assert_refused(2, "other [preprocess] or [tile] keys")


def test_the_map_follows_a_region_that_is_turned(tmp_path, good, backbone):
    keys = {"preprocess.region": [32, 16, 128, 96], "preprocess.rotate": 90}
    taught(good, tmp_path / "part.toml", backbone, "--size", "96x128", keys=keys)
    result = pipeline_of(tmp_path / "part.toml")(part(50, (110, 40)))
    peak = np.argwhere(result.anomaly.map == result.anomaly.map.max()).mean(axis=0)
    assert np.allclose(peak, [46, 116], atol=4)
    assert not result.anomaly.map[:, :32].any() and not result.anomaly.map[112:].any()


def test_an_update_passes_its_parts_and_no_other_flaw(tmp_path, recipe):
    printed = part(60)
    printed[50:70, 60:90] = (30, 30, 200)
    Image.fromarray(printed).save(tmp_path / "printed.png")
    earlier = (recipe.parent / "part.bank").read_bytes()
    with (recipe.parent / "part.bank").open("rb") as opened:
        done = foveal("teach", "--update", recipe, tmp_path / "printed.png", "--json")
        assert opened.read() == earlier
    [one] = json.loads(done.out)["parts"]
    assert done.status == 0 and one["after"] < 0.4 < 0.5 < one["before"]
    pipeline = pipeline_of(recipe)
    assert pipeline(printed).verdict and not pipeline(part(61, (60, 60))).verdict
    assert library.teach_update(recipe, tmp_path / "printed.png")["added_patches"] == 0


def test_a_run_does_not_resume_with_another_bank(tmp_path, recipe, good):
    flags = [recipe, good / "0.png", "--resume", tmp_path / "journal"]
    assert [foveal("run", *flags).status for _ in range(2)] == [0, 0]
    library.teach_update(recipe, save_parts(tmp_path / "marked", [60], flaw=(60, 60)))
    assert foveal("run", *flags).status == 2


def test_two_updates_at_once_both_count(tmp_path, recipe):
    images = [part(60), part(61)]
    images[0][50:70, 60:90], images[1][50:70, 60:90] = (30, 30, 200), (230, 230, 0)
    updates = []
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    for number in range(2):
        command = [BIN / "foveal", "teach", "--update", recipe, tmp_path / f"{number}.png"]
        updates.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    assert [update.wait() for update in updates] == [0, 0]
    assert all(pipeline_of(recipe)(image).verdict for image in images)


@pytest.mark.filterwarnings("ignore::foveal.FovealWarning")
def test_python_teaches_and_keeps_its_keys(tmp_path, good, backbone):
    output = tmp_path / "part.toml"
    report = library.teach(good, output, backbone=backbone, patches=64, verdict={"min_pixels": 9})
    assert report["input"] == [320, 256]
    assert tomllib.loads(output.read_text())["verdict"] == {"min_pixels": 9}


def test_the_backbone_is_an_ordinary_model(tmp_path, recipe, good):
    flawed = save_parts(tmp_path / "flawed", [50], flaw=(60, 60)) / "50.png"
    [expected] = results(recipe, good / "0.png")
    library.quantize(recipe, good, tmp_path / "int8.onnx", seconds=1)
    library.bake(recipe, output=tmp_path / "baked.onnx", raw=f"bgr:{WIDTH}x{HEIGHT}")
    library.split(recipe, at="stage1", output=tmp_path / "split.toml")
    for name in ("int8", "baked", "split"):
        passed, rejected = foveal(
            "run", tmp_path / f"{name}.toml", good / "0.png", flawed, "--json"
        ).lines
        assert (passed["verdict"], rejected["verdict"]) == ("OK", "NG")
        if name != "int8":
            assert passed["anomaly"] == pytest.approx(expected["anomaly"], abs=0.01)
    again = foveal(
        "teach", good, "-o", tmp_path / "again.toml", "--backbone", tmp_path / "int8.toml"
    )
    assert again.status == 0, again.err
    assert tomllib.loads((tmp_path / "again.toml").read_text())["model"]["path"] == "int8.onnx"
    assert not library.Pipeline(tmp_path / "again.toml")(flawed).verdict


def test_all_the_faults_of_a_folder_are_named_and_nothing_is_written(tmp_path, good, backbone):
    folder = save_parts(shutil.copytree(good, tmp_path / "good"), [30], size=(200, 128))
    (folder / "cut.png").write_bytes((good / "0.png").read_bytes()[:900])
    Image.new("RGB", (WIDTH, HEIGHT)).save(folder / "dark.png")
    done = teach(folder, tmp_path / "out" / "part.toml", backbone)
    done.assert_refused(3, "cut.png", "dark.png", "allow_blank", "30.png is 200x128", "--any-size")
    assert not list(tmp_path.glob("out/*"))
    for name in ("cut.png", "dark.png"):
        (folder / name).unlink()
    assert teach(folder, tmp_path / "part.toml", backbone, "--any-size").status == 0


@pytest.mark.parametrize(
    "layout", [("ok", "ng"), ("train/good", "test/dent"), (".", "Rejected 2"), (".", "not_ok")]
)
def test_bad_parts_in_a_subfolder_are_not_taught(tmp_path, good, backbone, layout):
    shutil.copytree(good, tmp_path / "data" / layout[0])
    save_parts(tmp_path / "data" / layout[1], [50], flaw=(60, 60))
    done = teach(tmp_path / "data", tmp_path / "part.toml", backbone)
    done.assert_refused(2, "name a folder with only good ones")


def test_a_folder_that_is_named_for_bad_parts_is_not_taught(tmp_path, backbone, recipe):
    bad = save_parts(tmp_path / "ng", range(6), flaw=(60, 60))
    teach(bad, tmp_path / "part.toml", backbone).assert_refused(2, "holds bad parts")
    teach(bad / "0.png", tmp_path / "part.toml", backbone).assert_refused(2, "holds bad parts")
    foveal("teach", "--update", recipe, bad).assert_refused(2, "holds bad parts")
    assert foveal("teach", "--update", recipe, bad / "0.png").status == 0
    assert teach(bad.rename(tmp_path / "defect-free"), tmp_path / "part.toml", backbone).status == 0


def test_further_shots_of_a_part_count_once(tmp_path, backbone):
    (tmp_path / "shots").mkdir()
    for seed, shot in np.ndindex(8, 3):
        grain = np.random.RandomState(99 + shot).randint(0, 2, (HEIGHT, WIDTH, 3), np.uint8)
        Image.fromarray(part(seed) + grain).save(tmp_path / "shots" / f"{seed}-{shot}.png")
    assert taught(tmp_path / "shots", tmp_path / "part.toml", backbone)["copies"] == 16


def test_teaching_again_keeps_the_rules_and_counts_what_they_let_escape(
    tmp_path, good, backbone, recipe
):
    recipe.write_text(recipe.read_text() + "score = 0.4\n[verdict]\nmin_pixels = 9999\n")
    bad = save_parts(tmp_path / "ng", [50, 51], flaw=(60, 60))
    report = taught(good, recipe, backbone, "--bad", bad)
    assert [row["escapes"] for row in report["tradeoffs"]] == [2]
    assert "decode.score is not kept" in report["warnings"][0]
    assert tomllib.loads(recipe.read_text())["verdict"] == {"min_pixels": 9999}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--false-reject", "1"], "0.01 for 1 %"),
        (["--set", "decode.score=0.9"], "is for `foveal teach` to settle"),
        (["--set", "preprocess.keep_depth=true"], "works on 8 bits"),
        (["--set", "preprocess.fit=none"], "its own grid"),
        (["--set", "verdict.accept=good"], "is no rule"),
    ],
)
def test_wrong_flags_are_refused(tmp_path, good, backbone, flags, words):
    teach(good, tmp_path / "part.toml", backbone, *flags).assert_refused(2, words)
    assert not list(tmp_path.iterdir())


def test_too_few_images_and_a_part_on_both_sides_are_refused(tmp_path, good, backbone):
    few = save_parts(tmp_path / "few", range(4))
    teach(few, tmp_path / "part.toml", backbone).assert_refused(2, "at least 5", "there are 4")
    done = teach(good, tmp_path / "part.toml", backbone, "--bad", few)
    done.assert_refused(2, "is also the bad part")


def test_a_backbone_that_cannot_serve_says_what_to_do(tmp_path, good, backbone, recipe):
    output = tmp_path / "part.toml"
    narrow = save_backbone(tmp_path / "narrow", widths=(4, 4, 4, 4))
    teach(good, output, narrow).assert_refused(3, "no layer to take features from", "foveal export")
    constant = constant_model(tmp_path, 64, out=np.float32([[1, 2]]))
    teach(good, output, constant, "--preset", "timm").assert_refused(3, "no layer")
    teach(good, output, backbone.with_suffix(".onnx")).assert_refused(2, "how", "--preset")
    teach(good, recipe, recipe).assert_refused(2, "overwrite")
    env = {"FOVEAL_CACHE": str(tmp_path), "FOVEAL_PYTHON": str(tmp_path / "absent")}
    foveal("teach", good, "-o", output, env=env).assert_refused(4, "--backbone", "foveal export")
    foveal("teach", "--update", backbone, good).assert_refused(2, "has no decode.bank")
