"""Escapes, false rejects and AUROC, against plain counts."""

import math
import shutil

import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import foveal as library
from harness import EXAMPLE, foveal, noise, save_model, tensor_info

GOOD, BAD = [40, 60, 80, 100, 140], [100, 150, 200, 250]


def auroc(good, bad):
    good, bad = np.asarray(good), np.asarray(bad)[:, None]
    return np.mean((bad > good) + (bad == good) / 2)


def red_model(folder, nodes, outputs, **keys):
    """`nodes` start from "red", the first channel from 0 to 1."""
    weights = [numpy_helper.from_array(np.int64([0]), "zero")]
    first = helper.make_node("Gather", ["image", "zero"], ["red"], axis=1)
    image = tensor_info("image", np.float32, [1, 3, 16, 16])
    ends = [tensor_info(name, np.float32, shape) for name, shape in outputs.items()]
    model = save_model(folder / "red.onnx", [first, *nodes], [image], ends, weights)
    return library.Recipe(model, preprocess={"divisor": 255}, **keys)


@pytest.fixture
def anomaly(tmp_path):
    return red_model(
        tmp_path, [], {"red": [1, 1, 16, 16]}, decode={"type": "anomaly", "score": 0.5}
    )


def pixels_of(level):
    pixels = noise(16, 16, seed=level) // 8
    pixels[4:8, 4:10, 0] = level
    return pixels


def sort_parts(good, bad):
    for folder, levels in [(good, GOOD), (bad, BAD)]:
        folder.mkdir(parents=True)
        for level in levels:
            Image.fromarray(pixels_of(level)).save(folder / f"{level}.png")


def test_rates_have_exact_intervals_and_a_threshold_follows_a_rate(tmp_path, anomaly):
    sort_parts(tmp_path / "data" / "OK", tmp_path / "data" / "ng")
    report = library.evaluate(anomaly, tmp_path / "data", false_reject=0.34)
    assert (report["escapes"], report["false_rejects"], report["headline"]) == (1, 1, "auroc")
    assert report["auroc"] == pytest.approx(auroc(GOOD, BAD))
    low, high = report["escape_interval"]
    assert 1 - (1 - low) ** 4 == pytest.approx(0.025, abs=1e-5)
    assert sum(math.comb(4, k) * high**k * (1 - high) ** (4 - k) for k in (0, 1)) == pytest.approx(
        0.025, abs=1e-5
    )
    advice = report["for_false_reject"]
    assert advice["threshold"] == pytest.approx(100 / 255)
    assert (advice["threshold_of"], advice["false_rejects"], advice["escapes"]) == (
        "decode.score",
        1,
        1,
    )


@pytest.mark.parametrize(("background", "ink"), [(0, 255), (0, 1), (255, (35, 164, 54))])
def test_mvtecs_layout_gives_the_pixel_auroc(tmp_path, anomaly, background, ink):
    data = tmp_path / "data"
    sort_parts(data / "test" / "good", data / "test" / "dent")
    shutil.copytree(data / "test" / "good", data / "train" / "good")
    (data / "ground_truth" / "dent").mkdir(parents=True)
    mask = np.full((16, 16, 3), background, np.uint8)
    mask[4:9, 4:10] = ink
    for level in BAD:
        Image.fromarray(mask).save(data / "ground_truth" / "dent" / f"{level}_mask.png")
    on = mask[..., 0] != background
    off = [pixels_of(level)[..., 0].ravel() for level in GOOD]
    off += [pixels_of(level)[~on, 0] for level in BAD]
    expected = auroc(np.concatenate(off), np.concatenate([pixels_of(one)[on, 0] for one in BAD]))
    for given in (data, data / "test"):
        report = library.evaluate(anomaly, given)
        assert (report["images"], report["masks"]) == (9, 4)
        assert report["pixel_auroc"] == pytest.approx(expected, abs=1e-6)


def test_limits_fail_eval_and_check_and_an_unreadable_part_is_ng(tmp_path, anomaly):
    data, recipe = tmp_path / "data", tmp_path / "recipe.toml"
    sort_parts(data / "ok", data / "ng")
    anomaly.save(recipe)
    done = foveal("eval", recipe, data, "--max-escapes", "0.25", "--min", "0.9")
    assert done.status == 0 and "Escapes: 1 of 4, 25 % (0.63 to 81 %)" in done.out
    for flag in ("--max-escapes", "--max-false-rejects"):
        assert foveal("eval", recipe, data, flag, "0.1").status == 1
    for limit, status in [(None, "warn"), (0.25, "pass"), (0, "fail")]:
        page = tmp_path / "check.html"
        checked = library.check(
            recipe, data / "ok", data=data, max_escapes=limit, frames=2, report=page
        )
        [step] = [step for step in checked["steps"] if step["name"] == "accuracy"]
        assert step["status"] == status and "escapes: 1 of 4" in step["summary"]
        assert "Escapes and false rejects" in page.read_text()
    (data / "ok" / "cut.png").write_bytes(b"")
    report = library.evaluate(recipe, data)
    assert (report["false_rejects"], report["pass"]) == (2, False)
    shutil.rmtree(data / "ng")
    assert not library.evaluate(recipe, data, max_escapes=0.5)["floors"][0]["pass"]
    foveal("eval", recipe, data / "ok").assert_refused(2, "good/ or ok/")


@pytest.mark.parametrize(
    ("labels", "headline"), [(["ok", "ng"], "top1"), (["fine", "dent"], "auroc")]
)
def test_a_classifier_keeps_its_own_figures_if_the_folders_are_its_classes(
    tmp_path, labels, headline
):
    peak = helper.make_node("ReduceMax", ["red"], ["peak"], axes=[2, 3], keepdims=0)
    decode = {"type": "classify", "activation": "none"}
    recipe = red_model(
        tmp_path,
        [peak],
        {"peak": [1, 1]},
        decode=decode,
        labels=labels,
        verdict={"accept": labels[:1]},
    )
    sort_parts(tmp_path / "data" / "ok", tmp_path / "data" / "ng")
    report = library.evaluate(recipe, tmp_path / "data")
    assert (report["headline"], report["escapes"], report["false_rejects"]) == (headline, 1, 1)
    assert report["auroc"] == pytest.approx(auroc(GOOD, BAD))


@pytest.mark.parametrize("place", [".", "test", "ng", "test/OK_2", "test/good/ng", "test/old/good"])
def test_an_image_that_may_be_good_or_bad_is_refused(tmp_path, anomaly, place):
    data = tmp_path / "data"
    sort_parts(data / "test" / "good", data / "test" / "not_ok")
    assert library.evaluate(anomaly, data)["bad"] == 4
    (data / place).mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels_of(90)).save(data / place / "stray.png")
    with pytest.raises(library.ArgumentError, match="stray"):
        library.evaluate(anomaly, data)


def test_saved_rejects_count_and_rules_withhold_the_threshold(tmp_path, anomaly):
    sort_parts(tmp_path / "data" / "ok", tmp_path / "data" / "ng" / "line1")
    (tmp_path / "data" / "ng" / "line1" / ".foveal-rejects").touch()
    report = library.evaluate(anomaly, tmp_path / "data", verdict={"min_pixels": 500})
    assert (report["bad"], report["escapes"], report["for_false_reject"]) == (4, 4, None)
    for flags in ({"map_score": 0.3}, {"split": "test"}):
        with pytest.raises(library.ArgumentError, match="--s"):
            library.evaluate(anomaly, tmp_path / "data", **flags)


def test_a_segmenter_is_ranked_by_its_pixels(tmp_path):
    decode = {"type": "segment", "activation": "none"}
    recipe = red_model(
        tmp_path, [], {"red": [1, 1, 16, 16]}, decode=decode, verdict={"pixels": [0, 4]}
    )
    sort_parts(tmp_path / "data" / "ok", tmp_path / "data" / "ng")
    report = library.evaluate(recipe, tmp_path / "data")
    assert [part["score"] for part in report["parts"]] == [0, 20, 20, 20, 0, 0, 0, 0, 20]


def test_a_detector_is_ranked_by_the_box_that_would_be_one_too_many(tmp_path):
    for number in range(1, 7):
        folder = tmp_path / ("ok" if number == 6 else "ng")
        folder.mkdir(exist_ok=True)
        shutil.copy(EXAMPLE / "images" / f"part-{number}.jpg", folder)
    verdict = {"count": [0, 1], "min_score": 0.9}
    report = library.evaluate(EXAMPLE / "recipe.toml", tmp_path, verdict=verdict)
    lowered = library.Pipeline(EXAMPLE / "recipe.toml", score=0.001)
    for part in report["parts"]:
        found = lowered(part["source"]).detections
        repeats = [
            one.score for i, one in enumerate(found) if one.label in {x.label for x in found[:i]}
        ]
        assert part["score"] == pytest.approx(max(repeats, default=0))
        assert (part["verdict"] == "NG") == (part["score"] >= 0.9)
    assert report["for_false_reject"]["threshold_of"] == "verdict.min_score"
    verdict["min_score"] = max(report["for_false_reject"]["threshold"], 0.001)
    again = library.evaluate(EXAMPLE / "recipe.toml", tmp_path, verdict=verdict, score=0.001)
    assert (again["false_rejects"], again["escapes"]) == (0, report["for_false_reject"]["escapes"])
