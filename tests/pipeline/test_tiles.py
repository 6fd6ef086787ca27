import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import foveal as package
from finders import colour_classifier, colour_segmenter, paint, rectangle_finder, shape_finder
from harness import EXAMPLE, foveal, noise, results

TILES = {"tile.overlap": 16}


@pytest.fixture
def finder(tmp_path):
    return rectangle_finder(tmp_path)


def boxes_of(line):
    return sorted(tuple(one["box"]) for one in line["detections"])


def found_by(pipeline, pixels):
    return sorted((*one.box, one.class_id) for one in pipeline(pixels, "rgb").detections)


def scatter(rng, width, height, count):
    """Rectangles of all shapes, from a pixel to several tiles, that may be a pixel apart."""
    boxes = []
    while len(boxes) < count:
        w, h = (int(rng.integers(1, rng.choice([4, 20, 40, side]))) for side in (width, height))
        x, y = int(rng.integers(0, width - w + 1)), int(rng.integers(0, height - h + 1))
        if boxes and rng.random() < 0.5:
            x, y = boxes[-1][2] + 1, boxes[-1][1]
        is_apart = all(x > x2 or x + w < x1 or y > y2 or y + h < y1 for x1, y1, x2, y2, _ in boxes)
        if is_apart and x + w <= width and y + h <= height:
            boxes.append((x, y, x + w, y + h, int(rng.integers(2))))
    return sorted(boxes)


def test_a_defect_in_the_overlap_and_one_that_an_edge_cuts_are_each_found_once(tmp_path):
    defects = [(560, 300, 600, 340), (600, 100, 700, 140)]
    recipe, image = rectangle_finder(tmp_path, 640), paint(1152, 640, defects, tmp_path / "a.png")
    [left] = results(recipe, image, keys={"preprocess.region": [0, 0, 640, 640]})
    assert boxes_of(left) == [defects[0], (600, 100, 640, 140)]
    keys = {"tile.size": 640, "tile.overlap": 128, "verdict.count": [0, 2]}
    [line] = results(recipe, image, keys=keys)
    assert (boxes_of(line), line["width"], line["verdict"]) == (defects, 1152, "OK")


@pytest.mark.parametrize(
    "keys",
    [
        {"tile": {}},
        {"tile": {"overlap": 1}},
        {"tile": {"overlap": 0.7}, "batch": 4},
        {"tile": {"size": [40, 64], "overlap": 9}, "rotate": 90, "flip": "vertical"},
    ],
)
def test_scattered_rectangles_are_each_found_once_and_whole(finder, keys):
    pipeline = package.Pipeline(finder, threads=1, **keys)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        width, height = map(int, rng.integers(45, 220, 2))
        boxes = scatter(rng, width, height, 10)
        assert found_by(pipeline, paint(width, height, boxes)) == boxes, seed


def test_a_slanting_scratch_joins_across_tiles_and_corners(tmp_path):
    pipeline = package.Pipeline(shape_finder(tmp_path), threads=1, tile={"overlap": 12})
    for seed in range(150):
        image = Image.new("RGB", (260, 220))
        ends = np.random.default_rng(seed).integers(0, 220, 4).tolist()
        ImageDraw.Draw(image).line(ends, "red", width=1 + seed % 3)
        assert found_by(pipeline, np.asarray(image)) == [(*image.getbbox(), 0)], seed


def test_stumps_give_way_though_they_look_like_two_objects_or_another_class(finder):
    fork = [(30, 2, 44, 32), (30, 2, 58, 6), (30, 28, 58, 32)]
    two_tone = [(40, 40, 48, 50, 0, 0.6), (48, 40, 56, 50, 1)]
    pixels = paint(112, 64, fork + two_tone)
    assert len(found_by(package.Pipeline(finder, region=[48, 0, 64, 64]), pixels)) == 3
    result = package.Pipeline(finder, tile={"overlap": 16})(pixels, "rgb")
    assert [(one.box, one.label, round(one.score, 1)) for one in result.detections] == [
        ((30, 2, 58, 32), "scratch", 1),
        ((40, 40, 56, 50), "scratch", 0.6),
    ]


def test_tiles_stay_within_the_region_or_the_box(finder):
    pixels = paint(300, 200, [(0, 0, 20, 20), (90, 60, 200, 70), (240, 100, 280, 120)])
    expected = [(90, 60, 200, 70), (240, 100, 251, 120)]
    pipeline = package.Pipeline(finder, tile={}, region=[31, 41, 220, 130])
    assert [one[:4] for one in found_by(pipeline, pixels)] == expected
    [result] = package.Pipeline(finder, tile={}).regions(pixels, [(31, 41, 251, 171)], "rgb")
    assert sorted(one.box for one in result.detections) == expected


def test_the_whole_frame_supplies_only_what_the_tiles_could_not_join(tmp_path):
    # The gap between the parts falls between the rows that a shrunken frame keeps.
    keys = {"resize": "opencv-nearest", "tile": {"overlap": 2, "whole_frame": True}}
    pipeline = package.Pipeline(rectangle_finder(tmp_path), **keys)
    whole = [(11, 13, 23, 29), (41, 301, 301, 333)]
    parts = [(400, 30, 440, 58), (400, 60, 440, 130)]
    found = [one[:4] for one in found_by(pipeline, paint(512, 512, whole + parts))]
    assert found == whole + parts

    # It is too faint for the tiles, but where its bright corner is.
    pixels = paint(512, 512, [(96, 96, 304, 304, 0, 0.2), (96, 96, 150, 150)])
    assert [one[:4] for one in found_by(pipeline, pixels)] == [(96, 96, 304, 304)]
    keys["tile"]["whole_frame"] = False
    [fragment] = found_by(package.Pipeline(pipeline.recipe, **keys), pixels)
    assert fragment[2] < 200


def test_tiles_run_as_a_batch_if_the_model_has_proved_fit(tmp_path, finder):
    image = paint(160, 112, [(10, 10, 150, 20)], tmp_path / "a.png")
    trace = tmp_path / "trace.json"
    keys = TILES | {"run.batch": 4}
    assert foveal("profile", finder, image, "--frames=2", "--trace", trace, keys=keys).status == 0
    stages = [event["name"] for event in json.loads(trace.read_text())["traceEvents"]]
    assert (stages.count("preprocess"), stages.count("infer")) == (2 * 6, 2 * 2)

    done = foveal("run", shape_finder(tmp_path), image, image, "--json", keys=keys)
    assert done.err.count("batching is turned off") == 1
    assert [boxes_of(line) for line in done.lines] == [[(10, 10, 150, 20)]] * 2


def test_masks_are_stitched(tmp_path):
    pixels = noise(203, 150)
    expected = np.full((150, 203), 255)
    expected[5:145, 3:200] = pixels.argmax(2)[5:145, 3:200]
    recipe = colour_segmenter(tmp_path)
    result = package.Pipeline(recipe, tile={}, region=[3, 5, 197, 140], rotate=180)(pixels, "rgb")
    np.testing.assert_array_equal(result.mask, expected)
    areas = sorted(((np.sum(expected == i), i) for i in range(3)), reverse=True)
    assert [(one.pixels, one.class_id) for one in result.segments] == areas


def test_the_bundled_detector_finds_each_defect_of_a_20_megapixel_mosaic_once():
    parts = [package.read_image(path) for path in sorted((EXAMPLE / "images").iterdir())]
    height, width = parts[0].shape[:2]
    columns, rows = 5400 // width, 3800 // height + 1
    mosaic = np.zeros((rows * height, columns * width, 3), np.uint8)
    truth = []
    for i in range(rows * columns):
        x, y, part = i % columns * width, i // columns * height, i % len(parts)
        mosaic[y : y + height, x : x + width] = parts[part]
        for line in (EXAMPLE / "labels" / f"part-{part + 1}.txt").read_text().splitlines():
            class_id, *box = map(float, line.split())
            centre, size = np.reshape(box, (2, 2)) * (width, height)
            truth.append((class_id, *(centre - size / 2 + (x, y)), *(centre + size / 2 + (x, y))))
    truth = np.array(truth)

    def matches(**keys):
        """For each defect and each detection, whether they are alike."""
        result = package.Pipeline(EXAMPLE / "recipe.toml", threads=1, **keys)(mosaic, "rgb")
        a, b = truth[:, None, 1:], result.boxes[None]
        sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
        shared = sides.clip(0).prod(2)
        either = sum((box[..., 2:] - box[..., :2]).prod(2) for box in (a, b)) - shared
        return (shared > either / 2) & (truth[:, :1] == result.class_ids)

    assert mosaic.size > 3 * 19e6
    assert matches().sum() < len(truth) / 10
    tiled = matches(tile={"size": width})
    assert tiled.sum(1).tolist() == [1] * len(truth)
    assert tiled.shape[1] == len(truth)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"input.reduce": 2}, "cannot go with input.reduce"),
        ({"preprocess.fit": "crop"}, "hide each tile's edges"),
        ({"steps": [{"op": "warp", "matrix": [1, 0, 0, 0, 1, 0]}]}, "a warp step"),
        ({"steps": [{"op": "threshold"}]}, "Otsu"),
        ({"decode.type": "raw"}, "decode.type raw"),
        (
            {"decode": {"type": "segment", "layout": "class-map"}, "tile.whole_frame": True},
            "whole_frame",
        ),
        ({"tile.overlap": 49}, "three quarters of the tile's 64x64"),
        ({"tile.overlap": 0}, "tile.overlap must be"),
        ({"tile.overlap": 1.5}, "tile.overlap must be"),
        ({"tile.stride": 32}, "enabled, size, overlap or whole_frame"),
    ],
)
def test_what_cannot_be_tiled_is_refused_by_name(finder, keys, words):
    with pytest.raises(package.RecipeError, match=words):
        package.Pipeline(finder, tile={}, **keys)


def test_a_classifier_and_a_flood_of_tiles_are_refused(tmp_path, finder):
    image = paint(1000, 1000, path=tmp_path / "a.png")
    foveal("run", colour_classifier(tmp_path), image, keys=TILES).assert_refused(2, "classify")
    foveal("run", finder, image, keys={"tile.size": 4}).assert_refused(3, "enlarge tile.size")


def test_the_bring_up_tools_take_a_tiled_recipe(tmp_path, finder):
    image = paint(160, 112, [(80, 56, 144, 84)], tmp_path / "data" / "images" / "a.png")
    (tmp_path / "data" / "labels").mkdir()
    (tmp_path / "data" / "labels" / "a.txt").write_text("0 0.7 0.625 0.4 0.25\n")
    finder.write_text(finder.read_text() + "run.batch = 4\n[tile]\n[verdict]\nmin_score = 0.5\n")

    def tool(*args):
        done = foveal(*args)
        assert done.status == 0, done.err + done.out
        return done

    flags = ["--recipe", finder, "-o", tmp_path / "t.npy"]
    tool("eval", finder, tmp_path / "data", "--min", "map=0.99")
    assert "first tile" in tool("dump", finder, image, "-o", tmp_path / "dump").err
    tool("compare", tmp_path / "dump", finder, image)
    assert "[tile] is left out" in tool("preprocess", image, *flags).err
    tool("check", finder, image)
