"""`foveal eval` for masks, key points, oriented boxes and segmenters, in each format of labels."""

import json

import cv2
import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from foveal import Pipeline
from harness import constant_model, foveal, save_model, save_noise, tensor_info

NAMES = ["nut", "bolt"]
SIZE = (250, 210)
FIGURES = ["map", "map50", "map75", "map_small", "map_medium", "map_large"]
FIGURES += ["ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"]


def evaluated(*args, **options):
    done = foveal("eval", *args, "--json", **options)
    assert done.status == 0, done.err
    return done.lines[0]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def scenes(folder, task, extras, count=12):
    """A model whose random answer follows an image's shade, and its results on those images."""
    random = np.random.default_rng(0)
    heads = np.zeros((count, 6 + extras, 84), np.float32)
    boxes = [random.uniform(*span, (count, 2, 30)) for span in ((12, 52), (4, 36))]
    heads[:, :6, :30] = np.concatenate([*boxes, random.random((count, 2, 30))], axis=1)
    heads[:, 6:, :30] = random.normal(0.5, 1, (count, extras, 30))
    if task == "pose":
        heads[:, 6:, :30] = random.uniform(0, np.tile([64, 64, 1], 17)[:, None], (count, 51, 30))
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["shade"], axes=[1, 2, 3], keepdims=0),
        helper.make_node("Cast", ["shade"], ["row"], to=7),
        helper.make_node("Gather", ["heads", "row"], ["out"]),
    ]
    weights, ends = {"heads": heads}, [tensor_info("out", np.float32, [1, *heads.shape[1:]])]
    if task == "segment":
        weights["all"] = np.float32(
            [[cv2.resize(random.normal(0.5, 1, (4, 4)), (16, 16)) for _ in range(extras)]]
        )
        nodes.append(helper.make_node("Identity", ["all"], ["prototypes"]))
        ends.append(tensor_info("prototypes", np.float32, weights["all"].shape))
    notes = {
        "author": "Ultralytics",
        "task": task,
        "names": str(dict(enumerate(NAMES))),
        "kpt_shape": "[17, 3]",
    }
    tensors = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    save_model(
        folder / "m.onnx",
        nodes,
        [tensor_info("image", np.float32, [1, 3, 64, 64])],
        ends,
        tensors,
        notes,
    )
    keys = "run.warmup = 0\npreprocess = { fit = 'stretch', divisor = 1 }\ndecode.score = 0.001"
    recipe = write(folder / "m.toml", f"model.path = 'm.onnx'\n{keys}")
    (folder / "images").mkdir()
    for shade in range(count):
        Image.new("L", SIZE, shade).save(folder / "images" / f"{shade}.png")
    pipeline = Pipeline(recipe)
    return recipe, [pipeline(folder / "images" / f"{shade}.png") for shade in range(count)]


def coco_file(folder, count, annotations):
    images = [
        {"id": i, "file_name": f"{i}.png", "width": SIZE[0], "height": SIZE[1]}
        for i in range(count)
    ]
    numbered = [one | {"id": i} for i, one in enumerate(annotations, 1)]
    categories = [{"id": i, "name": name} for i, name in enumerate(NAMES)]
    return write(
        folder / "all.json",
        {"info": {}, "images": images, "categories": categories, "annotations": numbered},
    )


def peer(file, found, kind):
    truth = COCO(file)
    judge = COCOeval(truth, truth.loadRes(found), kind)
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    return judge.stats


def packed(mask):
    runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return runs | {"counts": runs["counts"].decode()}


def plain_runs(mask):
    ends = np.flatnonzero(np.diff(np.r_[0, mask.T.ravel(), 2]))
    return {"size": list(mask.shape), "counts": np.diff(np.r_[0, ends]).tolist()}


def rows_of(results):
    for image, result in enumerate(results):
        for index, one in enumerate(result.detections):
            x1, y1, x2, y2 = one.box
            yield (
                index,
                one,
                {"image_id": image, "category_id": one.class_id},
                [x1, y1, x2 - x1, y2 - y1],
            )


def test_masks_equal_pycocotools(tmp_path):
    recipe, results = scenes(tmp_path, "segment", 3)
    random, masks = np.random.default_rng(1), [result.masks for result in results]
    found, truths = [], []
    for index, one, ids, box in rows_of(results):
        mask = masks[ids["image_id"]][index]
        found.append(ids | {"score": one.score, "segmentation": packed(mask)})
        if random.random() < 0.6 and len(one.polygon) > 2:
            moved = np.roll(mask, random.integers(-4, 5), axis=0)
            parts = [
                (one.polygon + random.normal(0, 2, (len(one.polygon), 2))).ravel().tolist(),
                [-9, 3, 9.5, 1.2, 4, 8],
            ]
            shape = [packed(moved), plain_runs(moved), parts, parts[:1]][index % 4]
            truths.append(
                ids
                | {
                    "bbox": box,
                    "area": one.pixels,
                    "iscrowd": int(index % 8 == 1),
                    "segmentation": shape,
                }
            )
    file = coco_file(tmp_path, len(results), truths)
    report = evaluated(recipe, file)
    assert report["measured_on"] == "masks" and 0.1 < report["map"] < 0.9
    np.testing.assert_allclose(
        [report[name] for name in FIGURES], peer(file, found, "segm"), atol=1e-5
    )
    boxes = [ids | {"score": one.score, "bbox": box} for _, one, ids, box in rows_of(results)]
    assert report["box_map"] == pytest.approx(peer(file, boxes, "bbox")[0], abs=1e-5)


def test_key_points_equal_pycocotools(tmp_path):
    recipe, results = scenes(tmp_path, "pose", 51, count=8)
    random, found, truths = np.random.default_rng(1), [], []
    for index, one, ids, box in rows_of(results):
        found.append(ids | {"score": one.score, "keypoints": np.ravel(one.keypoints).tolist()})
        if random.random() < 0.6:
            points = one.keypoints + random.normal(0, random.uniform(1, 8), (17, 3))
            points[:, 2] = random.integers(0, 3, 17) * (index % 7 > 0)
            counts = {
                "num_keypoints": int((points[:, 2] > 0).sum()),
                "iscrowd": int(index % 14 == 0),
            }
            truths.append(
                ids
                | counts
                | {"bbox": box, "area": box[2] * box[3], "keypoints": points.ravel().tolist()}
            )
    file = coco_file(tmp_path, len(results), truths)
    report = evaluated(recipe, file)
    names = ["map", "map50", "map75", "map_medium", "map_large", "ar100", "ar_medium", "ar_large"]
    assert report["measured_on"] == "keypoints" and 0.1 < report["map"] < 0.9
    expected = peer(file, found, "keypoints")[[0, 1, 2, 3, 4, 5, 8, 9]]
    np.testing.assert_allclose([report[name] for name in names], expected, atol=1e-5)


def test_polygons_give_one_figure_in_each_format(tmp_path):
    recipe, results = scenes(tmp_path, "segment", 3, count=4)
    truths, lines, shapes = [], [""] * 4, [[] for _ in results]
    for _, one, ids, box in rows_of(results):
        if len(one.polygon) > 2:
            polygon = np.add(one.polygon, 0.45)
            truths.append(ids | {"bbox": box, "segmentation": [polygon.ravel().tolist()]})
            lines[ids["image_id"]] += (
                " ".join(map(str, [one.class_id, *(polygon / SIZE).ravel()])) + "\n"
            )
            shapes[ids["image_id"]].append(
                {"label": one.label, "points": polygon.tolist(), "shape_type": "polygon"}
            )
    expected = evaluated(recipe, coco_file(tmp_path, 4, truths))["map"]
    for image, own in enumerate(shapes):
        write(
            tmp_path / "images" / f"{image}.json",
            {"shapes": own, "imageWidth": SIZE[0], "imageHeight": SIZE[1]},
        )
    labelme = evaluated(recipe, tmp_path)
    for image, text in enumerate(lines):
        write(tmp_path / "labels" / f"{image}.txt", text)
    yolo = evaluated(recipe, tmp_path)
    assert [(one["format"], one["map"]) for one in (labelme, yolo)] == [
        ("labelme", expected),
        ("yolo", expected),
    ]
    assert 0.1 < expected < 1


def one_box(folder, task="detect", *extras):
    head = np.zeros((1, 6 + len(extras), 84), np.float32)
    head[0, :, 7] = [32, 28, 32, 8, 0, 0.75, *extras]
    return constant_model(
        folder,
        64,
        {"author": "Ultralytics", "task": task, "names": str(dict(enumerate(NAMES)))},
        out=head,
    )


@pytest.mark.parametrize(("degrees", "thresholds"), [(0, 10), (10, 5), (90, 0)])
def test_oriented_boxes_overlap_as_opencv_has_it(tmp_path, degrees, thresholds):
    ours, label = (((32, 28), (32, 8), 30 + turn) for turn in (0, degrees))
    shared = cv2.intersectConvexConvex(cv2.boxPoints(ours), cv2.boxPoints(label))[0]
    assert (shared / (512 - shared) >= np.linspace(0.5, 0.95, 10)).sum() == thresholds
    save_noise(tmp_path / "images" / "a.png")
    write(
        tmp_path / "labels" / "a.txt", " ".join(map(str, [1, *cv2.boxPoints(label).ravel() / 64]))
    )
    assert evaluated(one_box(tmp_path, "obb", np.radians(30)), tmp_path)["map"] == thresholds / 10


def test_labels_with_only_boxes_measure_only_boxes(tmp_path):
    save_noise(tmp_path / "images" / "a.png")
    write(tmp_path / "labels" / "a.txt", "1 0.5 0.4375 0.5 0.125\n")
    done = foveal("eval", one_box(tmp_path, "obb", 0), tmp_path, "--json")
    assert (done.lines[0]["measured_on"], done.lines[0]["map"]) == ("boxes", 1)
    done.assert_refused(0, "only boxes")


def voc(*objects):
    rows = "".join(
        f"<object><name> {name} </name><difficult>{hard}</difficult><bndbox><xmin>{x}</xmin>"
        f"<ymin>25</ymin><xmax>48.0</xmax><ymax>32</ymax></bndbox></object>"
        for name, hard, x in objects
    )
    size = "<size><width>64</width><height>64</height></size>"
    return f"\ufeff<?xml version='1.0'?>\r\n<annotation>{size}{rows}</annotation>"


def test_pascal_voc_with_its_split(tmp_path):
    for name in "ab":
        save_noise(tmp_path / "JPEGImages" / f"{name}.jpg")
    file = write(tmp_path / "Annotations" / "a.xml", voc(("bolt", 0, 17), ("nut", 1, 3)))
    write(tmp_path / "Annotations" / "b.xml", voc(("nut", 0, 17)))
    write(tmp_path / "ImageSets" / "Main" / "test.txt", "a\n")
    model = one_box(tmp_path)
    report = evaluated(model, tmp_path, "--split", "test")
    assert (report["format"], report["images"], report["labelled"], report["map"]) == (
        "voc",
        1,
        1,
        1,
    )
    assert evaluated(model, tmp_path)["map"] == 0.5
    for text, words in [
        ("<annotation>", "not XML"),
        (voc(("bolt", 0, "x")), "<xmin>"),
        (voc(("pin", 0, 1)), "pin"),
    ]:
        file.write_text(text)
        done = foveal("eval", model, tmp_path)
        assert done.status > 1 and "a.xml" in done.err and words in done.err


@pytest.mark.parametrize(
    "yaml",
    [
        "val: valid/images",
        "val: ../valid/images",
        "path: /gone\nval: [valid/images]",
        "path: set\nval: list.txt",
    ],
)
def test_a_data_yaml_is_followed_to_its_split(tmp_path, yaml):
    root = tmp_path / "set"
    for split, number in (("valid", 0), ("train", 1)):
        save_noise(root / split / "images" / "a.png")
        write(root / split / "labels" / "a.txt", f"{number} 0.5 0.4375 0.5 0.125\n")
    write(root / "list.txt", "./valid/images/a.png\n")
    data = write(root / "data.yaml", f"{yaml}\ntrain: train/images\nnames: [bolt, nut]\n")
    model = one_box(tmp_path)
    assert [evaluated(model, data, *flags)["map"] for flags in ([], ["--split", "train"])] == [1, 0]
    foveal("eval", model, data, "--split", "test").assert_refused(3, "no split 'test'")


def segmenter(folder, classes, labels):
    model = constant_model(folder, 64, out=classes[None].astype(np.int64))
    text = f"model = {{ path = '{model.name}', labels = {labels} }}\n"
    text += "preprocess.fit = 'stretch'\ndecode.type = 'segment'"
    save_noise(folder / "images" / "a.png")
    (folder / "masks").mkdir(exist_ok=True)
    return write(folder / "m.toml", text)


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_a_segmenters_iou_from_a_mask_image(tmp_path, mode):
    random = np.random.default_rng(0)
    found = random.integers(0, 3, (64, 64))
    truth = np.uint8(
        np.where(random.random((64, 64)) < 0.7, found, random.choice([0, 1, 2, 255], (64, 64)))
    )
    recipe = segmenter(tmp_path, found, ["background", *NAMES])
    picture = Image.fromarray(truth).convert(mode)
    if mode == "P":
        picture.putpalette(random.integers(0, 256, 768).tolist())
    picture.save(tmp_path / "masks" / "a.png")
    a, b = found[truth < 255], truth[truth < 255]
    ious = [((a == i) & (b == i)).sum() / ((a == i) | (b == i)).sum() for i in range(3)]
    for keys in ({}, {"decode.blobs": True}):
        report = evaluated(recipe, tmp_path, keys=keys)
        assert [one["iou"] for one in report["classes"]] == pytest.approx(ious, abs=1e-6)
        assert [report["miou"], report["pixel_accuracy"]] == pytest.approx(
            [np.mean(ious), np.mean(a == b)], abs=1e-6
        )
    assert "Mean IoU" in foveal("eval", recipe, tmp_path).out


def test_a_segmenters_other_labels(tmp_path):
    found = np.zeros((64, 64), np.uint8)
    found[8:24, 8:40] = 1
    recipe = segmenter(tmp_path, found, ["crack"])
    write(
        tmp_path / "images" / "a.json",
        {"shapes": [{"label": "crack", "shape_type": "rectangle", "points": [[24, 24], [8, 8]]}]},
    )
    assert evaluated(recipe, tmp_path)["classes"][1]["iou"] == 0.5
    Image.fromarray(255 * found).save(tmp_path / "masks" / "a.png")
    assert evaluated(recipe, tmp_path)["miou"] == 1
    Image.fromarray(7 * found).save(tmp_path / "masks" / "a.png")
    foveal("eval", recipe, tmp_path).assert_refused(3, "value 7")
    save_noise(tmp_path / "masks" / "a.png")
    foveal("eval", recipe, tmp_path).assert_refused(3, "palette")


def test_a_stray_pixel_does_not_turn_white_defects_into_voids(tmp_path):
    recipe = segmenter(tmp_path, np.zeros((64, 64)), ["background", "crack"])
    mask = np.zeros((64, 64), np.uint8)
    mask[:16], mask[40, 40] = 255, 1
    Image.fromarray(mask).save(tmp_path / "masks" / "a.png")
    foveal("eval", recipe, tmp_path).assert_refused(3, "--map 255=LABEL")
    assert evaluated(recipe, tmp_path, "--map", "255=crack")["pixel_accuracy"] < 0.75
    assert evaluated(recipe, tmp_path, "--map", "255=")["pixel_accuracy"] > 0.99


def test_a_mask_follows_the_names_of_its_data_yaml(tmp_path):
    recipe = segmenter(tmp_path, np.ones((64, 64)), ["background", *NAMES])
    Image.new("L", (64, 64), 2).save(tmp_path / "masks" / "a.png")
    data = write(tmp_path / "data.yaml", "val: images\nnames: [background, bolt, nut]")
    assert evaluated(recipe, data)["miou"] == 1


def test_labels_in_a_second_format_are_not_taken_for_none(tmp_path):
    for name in "ab":
        save_noise(tmp_path / "images" / f"{name}.png")
    write(tmp_path / "labels" / "a.txt", "1 0.5 0.4375 0.5 0.125\n")
    write(tmp_path / "images" / "b.json", {"exposure": 3})
    assert evaluated(one_box(tmp_path), tmp_path)["unlabelled"] == 1
    write(tmp_path / "labels" / "b.xml", voc(("nut", 0, 17)))
    foveal("eval", one_box(tmp_path), tmp_path).assert_refused(3, "b.xml is in another format")


def test_a_data_set_inside_another_measures_its_own_images(tmp_path):
    for root, number in [(tmp_path, 1), (tmp_path / "newer", 0)]:
        save_noise(root / "valid" / "images" / "a.png")
        write(root / "valid" / "labels" / "a.txt", f"{number} 0.5 0.4375 0.5 0.125\n")
    data = write(tmp_path / "newer" / "data.yaml", "val: ../valid/images\nnames: [nut, bolt]")
    assert evaluated(one_box(tmp_path), data)["map"] == 0
