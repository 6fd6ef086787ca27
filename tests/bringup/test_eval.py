"""`foveal eval`, against pycocotools and against answers that are known by construction."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from foveal import Pipeline
from harness import DATA, EXAMPLE, foveal, needs_data, save_model, tensor_info

# In the order of pycocotools' summary.
FIGURES = [
    *("map", "map50", "map75", "map_small", "map_medium", "map_large"),
    *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
]
RECIPE = EXAMPLE / "recipe.toml"
DEFECTS = ["scratch", "dent", "crack", "rust"]
SIDE = 256


def evaluated(*args, status=0, **options):
    done = foveal("eval", *args, "--json", **options)
    assert done.status == status, done.err
    return done.lines[0]


def figures(report):
    return [-1 if report[name] is None else report[name] for name in FIGURES]


def peer(document, detections):
    truth = COCO()
    truth.dataset = json.loads(json.dumps({"info": {}, **document}))
    truth.createIndex()
    judge = COCOeval(truth, truth.loadRes(detections), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    return judge


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def save_shade(path, shade, side=8):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (side, side), shade).save(path)


def table_recipe(folder, table, side, labels, decode):
    """A model that answers an image of shade i with `table[i]`."""
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["shade"], axes=[1, 2, 3], keepdims=0),
        helper.make_node("Cast", ["shade"], ["row"], to=7),
        helper.make_node("Gather", ["table", "row"], ["answer"]),
    ]
    image = tensor_info("image", np.float32, [1, 3, side, side])
    answer = tensor_info("answer", np.float32, [1, *table.shape[1:]])
    weights = [numpy_helper.from_array(table.astype(np.float32), "table")]
    save_model(folder / "table.onnx", nodes, [image], [answer], weights)
    text = "run.warmup = 0\n[model]\npath = 'table.onnx'\n"
    if labels:
        write(folder / "names.txt", "\n".join(labels))
        text += "labels = 'names.txt'\n"
    return write(folder / "table.toml", f"{text}[preprocess]\nfit = 'stretch'\n[decode]\n{decode}")


def to_coco(folder, names):
    """A YOLO data set as COCO has it, with gaps in the category ids and their order reversed."""
    document = {"images": [], "annotations": []}
    document["categories"] = [{"id": 500 - 3 * i, "name": name} for i, name in enumerate(names)]
    for number, path in enumerate(sorted((folder / "images").iterdir()), 1):
        width, height = Image.open(path).size
        image = {"id": number, "file_name": path.name, "width": width, "height": height}
        document["images"].append(image)
        for line in (folder / "labels" / f"{path.stem}.txt").read_text().splitlines():
            kind, x, y, w, h = map(float, line.split())
            box = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
            annotate(document, number, 500 - 3 * int(kind), box)
    return document


def annotate(document, image, category, box, area=None, crowd=False):
    document["annotations"].append(
        {
            "id": len(document["annotations"]) + 1,
            "image_id": image,
            "category_id": category,
            "bbox": box,
            "area": box[2] * box[3] if area is None else area,
            "iscrowd": int(crowd),
        }
    )


@pytest.mark.parametrize(
    ("model", "keys", "folder"),
    [
        (RECIPE, {}, EXAMPLE),
        pytest.param(
            DATA / "models/onnx/yolox_nano.onnx",
            {"preset": "yolox", "model.labels": str(DATA / "models/labels/coco80.txt")},
            DATA / "coco",
            marks=needs_data,
        ),
    ],
    ids=["example", "yolox"],
)
def test_a_real_detector_scores_as_in_pycocotools(tmp_path, model, keys, folder):
    pipeline = Pipeline(model, score=0.001, **keys)
    # COCO's own spellings of the labels.
    official = {"motorbike": "motorcycle", "tvmonitor": "tv", "diningtable": "dining table"}
    document = to_coco(folder, [official.get(name, name) for name in pipeline.labels])
    detections = [
        {
            "image_id": image["id"],
            "category_id": 500 - 3 * found.class_id,
            "score": found.score,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
        }
        for image in document["images"]
        for found in pipeline(folder / "images" / image["file_name"]).detections
        for x1, y1, x2, y2 in [found.box]
    ]
    expected = peer(document, detections).stats
    assert 0.2 < expected[0] < 1

    labels = write(tmp_path / "coco.json", json.dumps(document))
    for data in ([folder], [labels, "--images", folder / "images"]):
        assert figures(evaluated(model, *data, keys=keys)) == pytest.approx(expected, abs=1e-5)


def random_scene(rng, rows):
    """Objects as (class, box), and `rows` guesses. Coarse grids make ties in score and in IoU."""

    def random_box():
        size = rng.choice([8, 16, 32, 40, 64, 96, 120], 2)
        return np.r_[rng.integers(0, (SIDE - size) // 8) * 8, size]

    objects = [(int(rng.integers(3)), random_box()) for _ in range(rng.integers(0, 9))]
    objects += [(kind, box + np.array([2, 0, 0, 0])) for kind, box in objects[:2]]
    guesses = []
    for _ in range(rows):
        kind, box = rng.choice(4, p=[0.85, 0.05, 0.05, 0.05]), random_box()
        if objects and rng.random() < 0.3:
            kind, box = objects[rng.integers(len(objects))]
            box = box + rng.integers(-2, 3, 4) * rng.choice([0, 1, 2])
        corners = np.r_[box[:2], box[:2] + box[2:]].clip(0, SIDE)
        guesses.append([*corners, rng.integers(1, 64) / 64, kind])
    return objects, sorted(guesses, key=lambda guess: -guess[4])


@pytest.mark.parametrize("seed", range(6))
def test_crowds_areas_and_ties_score_as_in_pycocotools(tmp_path, seed):
    rng = np.random.default_rng(seed)
    scenes = [random_scene(rng, rows=200 if seed % 2 else 12) for _ in range(12)]
    ids = [7, 3, 90, 12]
    document = {"images": [], "annotations": []}
    document["categories"] = [{"id": i, "name": name} for i, name in zip(ids, DEFECTS)]
    detections = []
    for shade, (objects, guesses) in enumerate(scenes):
        image = int(rng.integers(50)) * 12 + shade
        save_shade(tmp_path / "val" / f"{shade}.png", shade, SIDE)
        document["images"].append({"id": image, "file_name": f"{shade}.png"})
        for kind, box in objects:
            area = box[2] * box[3] * rng.choice([1, 0.5])
            annotate(document, image, ids[kind], box.tolist(), area, rng.random() < 0.2)
        for x1, y1, x2, y2, score, kind in np.array(guesses).tolist():
            found = {"bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
            detections.append({"image_id": image, "category_id": ids[int(kind)], **found})
    table = np.array([guesses for _, guesses in scenes])
    decode = "type = 'yolo'\nlayout = 'end-to-end'\nscore = 0.5"
    recipe = table_recipe(tmp_path, table, SIDE, DEFECTS, decode)
    labels = write(tmp_path / "annotations" / "instances_val.json", json.dumps(document))

    report = evaluated(recipe, labels)
    judge = peer(document, detections)
    assert figures(report) == pytest.approx(judge.stats, abs=1e-5)
    by_id = {ids[row["class"]]: row for row in report["classes"] if row["labelled"]}
    for category, row in by_id.items():
        curves = judge.eval["precision"][:, :, sorted(ids).index(category), 0, -1]
        assert (row["ap"], row["ap50"]) == pytest.approx(
            (curves.mean(), curves[0].mean()), abs=1e-5
        )

    strict = peer(document, [found for found in detections if found["score"] > 0.5])
    assert figures(evaluated(recipe, labels, "--score=0.5")) == pytest.approx(
        strict.stats, abs=1e-5
    )
    predicted, correct = Counter(), Counter()
    for image in filter(None, strict.evalImgs):
        if image["aRng"] == strict.params.areaRng[0]:
            judged = ~image["dtIgnore"][0].astype(bool)
            predicted[image["category_id"]] += judged.sum()
            correct[image["category_id"]] += (image["dtMatches"][0][judged] > 0).sum()
    assert len(by_id) == 3
    for category, row in by_id.items():
        assert (row["predicted"], row["correct"]) == (predicted[category], correct[category])


@pytest.fixture(scope="module")
def clean():
    return evaluated(RECIPE, EXAMPLE)


@pytest.fixture
def parts(tmp_path):
    for name in ("images", "labels"):
        shutil.copytree(EXAMPLE / name, tmp_path / name)
    return tmp_path


def rewrite_labels(folder, change):
    for path in (folder / "labels").glob("part-*"):
        write(path, change(path.read_text()))


def renumber(folder, number):
    rewrite_labels(
        folder,
        lambda text: "".join(f"{number(int(line[0]))}{line[1:]}" for line in text.splitlines(True)),
    )


def as_numpy_saves(text):
    return "".join(
        " ".join(f"{float(word):.18e}" for word in line.split()) + "\n"
        for line in text.splitlines()
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", " \n\t\n"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace(" ", "   "),
        as_numpy_saves,
    ],
    ids=["windows", "blank lines", "tabs", "spaces", "numpy"],
)
def test_labels_as_people_save_them_score_the_same(parts, clean, change):
    rewrite_labels(parts, change)
    assert evaluated(RECIPE, parts)["classes"] == clean["classes"]


def test_labels_are_found_in_each_usual_layout(parts, clean):
    (parts / "labels" / "part-6.txt").unlink()
    for name in ("images", "labels"):
        shutil.copytree(parts / name, parts / "flat", dirs_exist_ok=True)
        shutil.copytree(parts / name, parts / "split" / name / "val")
    for folder in (parts / "images", parts / "flat", parts / "split" / "images" / "val"):
        report = evaluated(RECIPE, folder)
        assert (report["classes"], report["unlabelled"]) == (clean["classes"], 1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 320 240 50 40", "pixels"),
        ("4 0.5 0.5 0.1 0.1", "class 4 is out of range"),
        ("1 0.1 0.1 0.5 0.1 0.5 0.5", "polygon"),
        ("1 0,5 0,5 0,1 0,1", "decimal comma"),
        ("1,0.5,0.5,0.1,0.1", "spaces between"),
        ("1 0.5 0.5 0.1 0.1 0.93", "score"),
        ("1 0.5 0.5 0.1", "4 numbers"),
        ("dent 0.5 0.5 0.1 0.1", "'dent' is no number"),
        ("1.5 0.5 0.5 0.1 0.1", "no class number"),
        ("1 0.5 0.5 -0.1 0.1", "negative"),
        ("1 nan 0.5 0.1 0.1", "'nan'"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(parts, line, words):
    write(parts / "labels" / "part-2.txt", f"0 0.5 0.5 0.1 0.1\r\n\r\n{line}\r\n")
    foveal("eval", RECIPE, parts).assert_refused(3, "part-2.txt: line 3", words)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels/classes.txt", "Rust\r\ncrack\r\ndent\r\nscratch\r\n"),
        ("data.yaml", "nc: 4\nnames: ['rust', 'crack', 'dent', 'scratch']\n\nother:\n  a: b\n"),
        ("data.yaml", "names: [rust, crack,\n  dent, scratch]  # four\n"),
        ("data.yaml", "names:\n- rust\n- crack\n- dent\n- scratch\nnc: 4\n"),
        ("data.yaml", "# parts\nnames:\n  0: rust\n  1: crack\n  2: dent\n  3: scratch\nval: x\n"),
    ],
)
def test_a_data_set_s_own_order_of_classes_is_followed(parts, clean, name, text):
    renumber(parts, lambda kind: 3 - kind)
    write(parts / name, text)
    assert evaluated(RECIPE, parts)["classes"] == clean["classes"]


def test_numbers_from_one_need_an_offset(parts, clean):
    renumber(parts, lambda kind: kind + 1)
    foveal("eval", RECIPE, parts).assert_refused(3, "--offset=-1")
    assert evaluated(RECIPE, parts, "--offset=-1")["classes"] == clean["classes"]
    assert evaluated(RECIPE, parts, "--offset=-1", "--map=1=")["classes"] == clean["classes"][1:]


def test_an_unreadable_image_is_reported_and_its_objects_are_missed(parts, clean):
    image = parts / "images" / "part-1.jpg"
    write(image, image.read_bytes()[:5000])
    lost = len((parts / "labels" / "part-1.txt").read_text().splitlines())
    report = evaluated(RECIPE, parts, status=3)
    assert [failure["source"] for failure in report["failures"]] == [str(image)]
    assert (report["labelled"], report["pass"]) == (clean["labelled"], False)
    assert report["correct"] == clean["correct"] - lost
    assert report["map"] < clean["map"]


def test_labels_without_an_image_and_images_without_any_labels_are_named(parts):
    (parts / "images" / "part-3.jpg").unlink()
    foveal("eval", RECIPE, parts).assert_refused(0, "1 label file with no image", "part-3.txt")
    shutil.rmtree(parts / "labels")
    foveal("eval", RECIPE, parts).assert_refused(3, "labels/NAME.txt")


def test_floors_set_the_exit_status(clean):
    done = foveal("eval", RECIPE, EXAMPLE, "--min=map50=0.9", f"--min={clean['map'] - 0.001}")
    assert done.status == 0
    for words in (f"mAP: {clean['map']:.3f}", "above 0.001", "above 0.4,", "Verdict: pass"):
        assert words in done.out
    report = evaluated(RECIPE, EXAMPLE, "--min=recall=0.5", "--min=0.999", status=1)
    assert [floor["pass"] for floor in report["floors"]] == [True, False]
    foveal("eval", RECIPE, EXAMPLE, "--min=top1=0.5").assert_refused(2, "map50")
    foveal("eval", RECIPE, EXAMPLE, "--min=80").assert_refused(2, "from 0 to 1")


def test_a_fallback_s_threshold_does_not_cut_the_curve_short(tmp_path, clean):
    text = f"preset = 'ultralytics'\nmodel.path = '{EXAMPLE}/model.onnx'\nrun.device = 'npu'\n"
    text += "[[fallback]]\nrun.device = 'cpu'\ndecode.score = 0.99\ndecode.iou = 0.45\n"
    report = evaluated(write(tmp_path / "npu.toml", text), EXAMPLE)
    assert (report["map"], report["score"]) == (clean["map"], 0.99)
    assert report["predicted"] < clean["predicted"]


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda d: d["annotations"][2].update(image_id=99), 3, "annotations[2]: no image has"),
        (lambda d: d["annotations"][1].update(bbox=[1, 2, 3]), 3, "annotations[1]: its 'bbox'"),
        (lambda d: d["annotations"][0].update(category_id=1), 3, "no category has the id 1"),
        (lambda d: d["images"][1].update(id=1), 3, "images[1]: another image"),
        (lambda d: d["images"][0].update(width=99), 3, "its labels are for 99x"),
        (lambda d: d["images"][0].update(file_name="gone.jpg"), 3, "gone.jpg"),
        (lambda d: d["categories"][1].update(name="dents"), 2, "--map 'dents=dent'"),
        (lambda d: [a.update(bbox=[0.1] * 4) for a in d["annotations"]], 3, "fractions"),
        (lambda d: d.pop("categories"), 3, "no list 'categories'"),
    ],
)
def test_a_fault_in_a_coco_file_is_named(parts, change, status, words):
    document = to_coco(EXAMPLE, DEFECTS)
    change(document)
    labels = write(parts / "coco.json", json.dumps(document))
    foveal("eval", RECIPE, labels).assert_refused(status, words)


def test_coco_categories_are_mapped_or_left_out(parts, clean):
    document = to_coco(EXAMPLE, ["Scratch", "Delle", "crack", "rust", "unused parent"])
    document = json.loads(json.dumps(document), parse_int=str, parse_float=str)
    write(parts / "coco.json", "\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n"))
    shutil.rmtree(parts / "labels")
    report = evaluated(RECIPE, parts, "--map=Delle=dent", "--map=rust=")
    assert report["classes"] == clean["classes"][:3]


ANIMALS = ["tench, Tinca tinca", "sea lion", "crane", "hen", "crane", "cat", "dog"]
SYNSETS = [f"n0144076{i} {name}" for i, name in enumerate(ANIMALS)]


def classifier(folder, labels, names, background=False):
    """Each folder in `names` has an image whose class ranks first, one second and one last."""
    table = []
    for name, kind in names.items():
        for rank in (0, 1, 6):
            order = [other for other in range(7) if other != kind]
            order.insert(rank, kind)
            save_shade(folder / "data" / name / f"{rank}.png", len(table))
            table.append([-9] * background + [-order.index(each) for each in range(7)])
    labels = labels and ["background"] * background + labels
    decode = "type = 'classify'\nactivation = 'softmax'\ntop_k = 1\nscore = 0.9"
    return table_recipe(folder, np.array(table), 8, labels, decode), folder / "data"


@pytest.mark.parametrize(
    ("labels", "names", "background", "flags"),
    [
        (ANIMALS, {"Tench": 0, "sea_lion": 1, "dog": 6}, False, []),
        (ANIMALS, {"tench": 0, "dog": 6}, True, []),
        (SYNSETS, {"n01440764": 4, "n01440762-crane": 2}, False, []),
        (ANIMALS, {"n01440764": 4, "n01440766": 6}, True, ["--classes=synsets.txt"]),
        (ANIMALS, {"4": 4, "006": 6}, False, []),
        (None, {"4": 4, "6": 6}, False, []),
        (ANIMALS, {"4": 4, "6": 6}, True, ["--offset=1"]),
        (list("6543210"), {"6": 0, "1": 5}, False, []),
        (ANIMALS, {"crane": 4, "Hund": 6}, False, ["--map=crane=4", "--map=Hund=dog"]),
    ],
)
def test_class_folders_give_top_1_and_top_5(
    tmp_path, monkeypatch, labels, names, background, flags
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "synsets.txt", "\n".join(SYNSETS))
    report = evaluated(*classifier(tmp_path, labels, names, background), *flags)
    assert (report["top1"], report["top5"]) == pytest.approx((1 / 3, 2 / 3), abs=1e-5)
    labelled = {row["class"]: row["correct"] for row in report["classes"] if row["labelled"]}
    assert labelled == {kind + background: 1 for kind in names.values()}
    assert len(report["mistakes"]) == 2 * len(names)


@pytest.mark.parametrize(
    ("labels", "name", "background", "words"),
    [
        (ANIMALS, "crane", False, "class 2 or 4"),
        (ANIMALS, "dogs", False, "--map 'dogs=dog'"),
        (ANIMALS, "4", True, "--offset"),
        (ANIMALS, "n01440764", False, "--classes"),
        (None, "dog", False, "--labels"),
    ],
)
def test_a_folder_s_class_is_never_guessed(tmp_path, labels, name, background, words):
    arguments = classifier(tmp_path, labels, {name: 0}, background)
    foveal("eval", *arguments).assert_refused(2, words)


def test_an_unreadable_image_counts_against_a_classifier(tmp_path):
    recipe, data = classifier(tmp_path, ANIMALS, {"dog": 6})
    write(data / "dog" / "empty.png", "")
    done = foveal("eval", recipe, data)
    done.assert_refused(3, "empty.png")
    assert "Top-1: 0.250" in done.out


@needs_data
def test_imagenet_s_synsets_reach_a_model_with_a_background_class(tmp_path):
    # A cheeseburger, and the second of the two kinds of crane.
    for synset in ("n07697313", "n03126707"):
        write(tmp_path / synset / "a.jpg", (DATA / "models/reference/burger.jpg").read_bytes())
    model = DATA / "models/tflite/mobilenet_v1_0.25_224_1_metadata_1.tflite"
    synsets = DATA / "models/labels/imagenet1000_synset.txt"
    report = evaluated(model, tmp_path, "--preset=tflite", "--classes", synsets)
    assert [(row["class"], row["recall"]) for row in report["classes"]] == [(518, 0), (934, 1)]
