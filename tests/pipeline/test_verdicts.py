import pickle
import re

import numpy as np
import pytest
import tomllib
from PIL import Image

import foveal as package
from finders import colour_classifier, colour_segmenter, paint, rectangle_finder
from harness import foveal, results

SCRATCH, SCREW, DUST = range(3)
SCREWS = [(2 + 8 * i, 2, 8 + 8 * i, 8, SCREW, 0.8) for i in range(5)]
RULES = """
[verdict]
min_score = 0.5
min_size = 20

[verdict.classes.screw]
min_size = 0
count = 4

[verdict.classes.dust]
count = "any"
"""


@pytest.fixture
def finder(tmp_path):
    return rectangle_finder(tmp_path)


def add(recipe, text):
    recipe.write_text(recipe.read_text() + text)
    return recipe


def reasons(recipe, pixels, verdict, **keys):
    found = package.Pipeline(recipe, verdict=verdict, **keys)(pixels, "rgb").verdict
    assert found.ok == (not found.reasons)
    return found.reasons


def test_run_judges_each_frame_and_an_error_is_never_ok(tmp_path, finder):
    frames = [
        (SCREWS[:4], []),
        ([*SCREWS[:4], (5, 20, 24, 39), (5, 50, 60, 52, SCRATCH, 0.45)], []),
        ([*SCREWS[:4], (5, 20, 60, 60, DUST)], []),
        ([*SCREWS[:4], (5, 20, 6, 40, SCRATCH, 0.51)], ["scratch: 1 found, expected none"]),
        (SCREWS, ["screw: 5 found, expected exactly 4"]),
        (
            [(0, 0, 30, 9)],
            ["scratch: 1 found, expected none", "screw: 0 found, expected exactly 4"],
        ),
    ]
    for i, (boxes, _) in enumerate(frames):
        paint(64, 64, boxes, tmp_path / "in" / f"{i}.png")
    (tmp_path / "in" / "9.png").write_bytes((tmp_path / "in" / "0.png").read_bytes()[:60])
    done = foveal("run", add(finder, RULES), tmp_path / "in", "--json", keys={"run.batch": 3})
    *judged, cut = done.lines
    assert [(line["verdict"], line["reasons"]) for line in judged] == [
        ("NG" if why else "OK", why) for _, why in frames
    ]
    assert (done.status, cut["verdict"]) == (3, "NG")


def test_an_empty_table_rejects_any_box_and_can_be_turned_off(tmp_path, finder):
    faint = (20, 20, 40, 40, DUST, 0.1)
    frames = [faint], [faint, (1, 1, 2, 2, DUST)]
    images = [paint(64, 64, boxes, tmp_path / f"{len(boxes)}.png") for boxes in frames]

    def verdicts(*flags):
        return [line.get("verdict") for line in results(finder, *images, *flags)]

    assert verdicts() == [None, None]
    assert verdicts("--set", "verdict=true") == ["OK", "NG"]
    add(finder, "[verdict]\n")
    assert verdicts() == ["OK", "NG"]
    assert verdicts("--set", "verdict.enabled=false", "--set", "verdict.count=1") == [None, None]


def test_counts_have_ranges_and_boxes_have_areas(finder):
    pixels = paint(64, 64, SCREWS[:3])

    def of_screws(**rule):
        return reasons(finder, pixels, {"classes": {"screw": rule}})

    assert of_screws(count=[3, float("inf")]) == of_screws(min_area=37) == []
    assert of_screws(min_area=36) == ["screw: 3 found, expected none"]
    assert of_screws(count=[0, 2]) == ["screw: 3 found, expected at most 2"]
    assert of_screws(count=[4, 6]) == ["screw: 3 found, expected 4 to 6"]
    assert len(reasons(finder, pixels, {"count": [1, float("inf")]})) == 2


def test_a_full_list_of_boxes_that_could_hide_a_fault_is_not_ok(finder):
    pixels = paint(64, 64, [*SCREWS, (5, 20, 40, 22, SCRATCH, 0.6)])
    rules = {"classes": {"screw": {"count": "any"}}}
    [why] = reasons(finder, pixels, rules, max_detections=5)
    assert "decode.max_detections = 5" in why
    assert reasons(finder, pixels, rules | {"min_score": 0.9}, max_detections=5) == []


def test_a_classifier_must_be_sure_of_an_accepted_class(tmp_path):
    recipe = colour_classifier(tmp_path)

    def of(colour, verdict, **keys):
        return reasons(
            recipe, np.full((8, 8, 3), colour, np.uint8), verdict | {"allow_blank": True}, **keys
        )

    rules = {"accept": "good", "min_score": 0.7, "classes": {"crack": {"max_score": 0.3}}}
    assert of((204, 51, 153), rules) == []
    assert of((153, 51, 0), rules) == ["good: scores 0.6000, expected at least 0.7"]
    assert of((204, 102, 0), rules) == ["crack: scores 0.4000, expected at most 0.3"]
    assert of((0, 0, 51), rules) == ["rust: scores 0.2000, expected good to be the best class"]
    assert len(of((51, 0, 0), {"accept": ["good", "rust"]}, score=0.5)) == 1
    assert of((51, 102, 0), {"max_score": 0.5}) == []
    assert len(of((0, 153, 204), {"max_score": 0.5})) == 2


def test_a_segmenter_is_judged_by_area_and_its_background_is_free(tmp_path):
    recipe = colour_segmenter(tmp_path)
    pixels = paint(64, 64, [(0, 0, 10, 5, 1), (20, 20, 40, 40, 2)])
    assert reasons(recipe, paint(64, 64), {"allow_blank": True}) == []
    rules = {"pixels": [0, 50], "classes": {"glue": {"pixels": [400, 500]}}}
    assert reasons(recipe, pixels, rules) == []
    assert reasons(recipe, paint(64, 64, [(0, 0, 17, 3, 1)]), rules) == [
        "glue: 0 pixels, expected 400 to 500",
        "rust: 51 pixels, expected at most 50",
    ]


@pytest.mark.parametrize(
    ("make", "text", "words"),
    [
        (rectangle_finder, "classes.Scrach.count = 1", "no label; did you mean 'scratch'?"),
        (rectangle_finder, "classes.bolt.count = 1", "use scratch, screw or dust"),
        (rectangle_finder, "min_score = 0.2", "below decode.score = 0.25"),
        (rectangle_finder, "classes.screw.count = 300", "decode.max_detections to 301"),
        (rectangle_finder, "count = 'any'", "no frame could break"),
        (rectangle_finder, "count = [3, 2]", "[least, most]"),
        (rectangle_finder, "classes.screw.count = 1.5", "screw.count must be"),
        (rectangle_finder, "classes.screw = 4", "is not a rule"),
        (rectangle_finder, "[verdict.classes.screw]", "is empty"),
        (rectangle_finder, "[verdict.screw]\ncount = 4", "[verdict.classes.LABEL]"),
        (rectangle_finder, "score = 0.5", "min_score"),
        (rectangle_finder, "accept = 'screw'", "takes min_score, min_size, min_area or count"),
        (rectangle_finder, "[[fallback]]\nverdict = false", "not in a fallback"),
        (colour_classifier, "", "verdict.accept"),
        (colour_classifier, "accept = ['good', 'crack', 'rust']", "no frame could break"),
        (colour_classifier, "accept = 'god'", "did you mean 'good'?"),
        (colour_classifier, "min_score = 0.9", "to reject at a score, set max_score"),
        (colour_classifier, "accept = 'good'\nclasses.good.max_score = 0.5", "not in verdict"),
        (colour_segmenter, "min_score = 0.9", "takes pixels"),
    ],
)
def test_a_rule_that_cannot_work_is_an_error(tmp_path, make, text, words):
    with pytest.raises(package.RecipeError, match=re.escape(words)):
        package.Pipeline(add(make(tmp_path), f"[verdict]\n{text}\n"))


def test_rules_need_labels_a_decoder_and_enough_classes(tmp_path, finder):
    image = paint(8, 8, path=tmp_path / "a.png")
    keys = {"verdict.classes.crack.max_score": 0.5, "decode.top_k": 1}
    foveal("run", colour_classifier(tmp_path), image, keys=keys).assert_refused(2, "decode.top_k")
    add(finder, RULES)
    foveal("run", finder, image, keys={"decode.type": "raw"}).assert_refused(
        2, "no rule for the outputs"
    )
    finder.write_text(re.sub("model.labels.*", "", finder.read_text()))
    foveal("run", finder, image).assert_refused(2, "rectangles.toml:", "set model.labels")


@pytest.mark.parametrize("label", ["M3.5 screw", "螺丝 ø4", 'a "b".count', "count"])
def test_any_label_survives_flags_keywords_and_saving(tmp_path, label):
    recipe = rectangle_finder(tmp_path, labels=["scratch", label, "dust"])
    image = paint(64, 64, SCREWS[:3], tmp_path / "a.png")
    expected = [f"{label}: 3 found, expected at least 4"]
    for spelt in (label, f"'{label}'"):
        [line] = results(recipe, image, "--set", f"verdict.classes.{spelt}.count=4,inf")
        assert line["reasons"] == expected

    rules = {"classes": {label: {"count": [4, float("inf")]}}}
    saved = tmp_path / "other" / "saved.toml"
    package.Recipe(recipe, verdict=rules, size=64, score=0.3).save(saved)
    assert tomllib.loads(saved.read_text())["verdict"] == rules
    assert package.Pipeline(saved)(image).verdict.reasons == expected


def test_a_fallback_may_have_its_own_rules(tmp_path, finder):
    add(finder, "run.device = 'cuda:99'\n[verdict]\n[[fallback]]\nrun.device = 'cpu'\n")
    recipe = package.Recipe(add(finder, "verdict.classes.screw.count = 3\n"))
    with pytest.warns(package.FovealWarning, match="fallback 1"):
        pipeline = package.Pipeline(package.Recipe.parse(str(recipe)))
    result = pipeline(paint(64, 64, SCREWS[:3]), "rgb")
    assert (bool(result.verdict), result.fallback, result.ms.wait) == (True, 1, 0)
    rejected = pickle.loads(pickle.dumps(pipeline(paint(64, 64), "rgb")))
    assert not rejected.verdict
    assert rejected.to_dict()["verdict"] == "NG"
    assert "NG" in repr(rejected)


def test_tune_keeps_the_rules_and_refuses_a_setting_that_changes_a_verdict(tmp_path):
    # Shrunk from the whole image, the stripes are met at their brightest.
    pixels = np.full((64, 64), 200, np.uint8)
    pixels[:, ::8] = 215
    Image.fromarray(pixels).save(tmp_path / "a.jpg", quality=100)
    recipe = add(
        colour_classifier(tmp_path),
        "preprocess.resize = 'opencv-nearest'\n[verdict]\naccept = 'good'\nmin_score = 0.84\n",
    )
    tuned = tmp_path / "tuned.toml"
    done = foveal("tune", recipe, tmp_path / "a.jpg", "-o", tuned, "--json", "--seconds=2")
    assert done.status == 0, done.err
    assert tomllib.loads(tuned.read_text())["verdict"] == {"accept": "good", "min_score": 0.84}
    first = done.lines[0]["trials"][0]
    if first["verdict"] == "no-time":
        pytest.skip("the machine is too busy for one trial")
    assert (first["keys"], first["verdict"]) == ({"input.reduce": 2}, "rejected")
    assert "A is OK and B is NG" in first["reason"]
