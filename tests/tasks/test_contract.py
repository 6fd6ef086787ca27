"""What every task owes its users. Each has a model here that finds one thing in any frame."""

import json
import pickle
from dataclasses import dataclass, field

import numpy as np
import pytest
from PIL import Image

import foveal as library
from harness import ROOT, constant_model, foveal, results, save_noise
from servers import Server, findings, image_input

SIDE = 64
# From one tile to the next.
STEP = 60
BOX = {"class": 1, "label": "bolt", "score": 0.75, "box": [16, 16, 48, 40]}
BOX_COLUMNS = {"classes", "labels", "scores", "boxes"}


@dataclass
class Case:
    #: The model's outputs, and those of one that answers otherwise.
    outputs: dict
    others: dict
    #: What its line of JSON holds.
    expected: dict
    #: Its row of the table, after the image's name.
    row: str
    #: The server's tensors, and Python's columns.
    columns: set
    keys: dict = field(default_factory=dict)
    #: Rules that it breaks, and rules that it keeps. None if it cannot be judged.
    rules: tuple | None = ({"verdict.count": 0}, {"verdict.classes.bolt.count": 1})
    has_tiles: bool = True
    draws: bool = True


def planted(shape, index, values):
    output = np.zeros(shape, np.float32)
    output[index] = values
    return output


def detector(outputs_for, **keys):
    return Case(
        outputs_for(0.75),
        outputs_for(0.5),
        {"detections": [BOX]},
        "bolt 0.750 16.0 16.0 48.0 40.0",
        BOX_COLUMNS,
        {f"decode.{key}": value for key, value in keys.items()},
    )


def yolo(score):
    return {"out": planted((1, 6, 84), np.s_[0, :, 7], [32, 28, 32, 24, 0, score])}


def yolox(score):
    # The cell of stride 8 in column 4 and row 3.
    return {"out": planted((1, 84, 7), (0, 28), [0, 0.5, np.log(4), np.log(3), 1, 0, score])}


def ssd(score):
    return {
        "boxes": np.float32([[[0.25, 0.25, 0.625, 0.75], [0, 0, 0, 0]]]),
        "classes": np.float32([[1, 0]]),
        "scores": np.float32([[score, 0]]),
        "count": np.float32([1]),
    }


def detr(score):
    return {
        "logits": np.log(np.float32([[[0.1, score, 0.9 - score], [0.01, 0.01, 0.98]]])),
        "pred_boxes": np.float32([[[0.5, 0.4375, 0.5, 0.375], [0.5, 0.5, 0.1, 0.1]]]),
    }


def boxes_scores(score):
    return {
        "scores": np.float32([[[0, score], [0, 0], [0, 0]]]),
        "boxes": np.float32([[[0.25, 0.25, 0.75, 0.625]] * 3]),
    }


def pose(x):
    values = [32, 28, 32, 24, 0, 0.75, x, 20, 0.875, 40, 30, 0.25]
    return {"out": planted((1, 12, 84), np.s_[0, :, 7], values)}


def instances(rows):
    prototypes = planted((1, 2, 16, 16), np.s_[0, 0, 5 : 5 + rows], 2) - 1
    head = planted((1, 8, 84), np.s_[0, :, 7], [32, 28, 32, 24, 0, 0.75, 1, 0])
    return {"out": head, "prototypes": prototypes}


def oriented(angle):
    return {"out": planted((1, 7, 84), np.s_[0, :, 7], [32, 28, 32, 24, 0, 0.75, angle])}


def listed(score):
    boxes = np.float32([[BOX["box"], [0, 0, 9, 9]]])
    return {"labels": np.int64([[1, 0]]), "boxes": boxes, "scores": np.float32([[score, 0.1]])}


def movenet(x):
    return {"out": np.float32([[[[0.25, 0.25, 0.75], [0.625, 0.75, 0.75], [0.5, x, 0.75]]]])}


def heatmaps(column):
    return {"out": planted((1, 3, 16, 16), (0, [0, 1, 2], [4, 10, 8], [4, 12, column]), 0.75)}


def lone_pose(outputs, others):
    points = [[16, 16, 0.75], [48, 40, 0.75], [32, 32, 0.75]]
    return Case(
        outputs,
        others,
        {"detections": [BOX | {"class": 0, "keypoints": points}]},
        "bolt 0.750 16.0 16.0 48.0 40.0 3 of 3",
        BOX_COLUMNS | {"keypoints"},
        {"model.labels": ["bolt"]},
        rules=({"verdict.min_keypoints": 3}, {"verdict.min_keypoints": 4}),
    )


def mask(rows):
    return {"out": planted((1, SIDE, SIDE), np.s_[0, 8 : 8 + rows, 8:24], 1).astype(np.int64)}


def anomaly(score):
    return {"score": np.float32([score]), "map": planted((1, SIDE, SIDE), np.s_[0, 8:24, 8:24], 1)}


def text_lines(score):
    return {"out": planted((1, 1, SIDE, SIDE), np.s_[0, 0, 24:32, 20:44], score)}


def text(*classes):
    return {"out": planted((1, len(classes), 3), (0, range(len(classes)), classes), 1)}


CASES = {
    "yolo": detector(yolo),
    "yolox": detector(yolox),
    "ssd": detector(ssd),
    "detr": detector(detr, activation="softmax"),
    "boxes-scores": detector(boxes_scores, background="none", activation="none"),
    "pose": Case(
        pose(24),
        pose(30),
        {"detections": [BOX | {"keypoints": [[24, 20, 0.875], [40, 30, 0.25]]}]},
        "bolt 0.750 16.0 16.0 48.0 40.0 1 of 2",
        BOX_COLUMNS | {"keypoints"},
        {"decode.keypoints": [2, 3]},
    ),
    "list": detector(listed, score=0.25),
    "instances": Case(
        instances(4),
        instances(2),
        {
            "detections": [
                BOX | {"pixels": 512, "polygon": [[16, 20], [16, 35], [47, 35], [47, 20]]}
            ]
        },
        "bolt 0.750 16.0 16.0 48.0 40.0 512 35.4",
        BOX_COLUMNS | {"pixels", "polygon", "mask_runs"},
        rules=({"verdict.min_pixels": 512}, {"verdict.min_length": 36}),
    ),
    "oriented": Case(
        oriented(0),
        oriented(np.pi / 2),
        {"detections": [BOX | {"angle": 0, "corners": [[48, 40], [48, 16], [16, 16], [16, 40]]}]},
        "bolt 0.750 16.0 16.0 48.0 40.0 0.0 32.0",
        BOX_COLUMNS | {"angle", "corners"},
        rules=({"verdict.min_length": 32}, {"verdict.min_tilt": 1}),
    ),
    "movenet": lone_pose(movenet(0.5), movenet(0.3)),
    "heatmaps": lone_pose(heatmaps(8), heatmaps(5)),
    "embedding": Case(
        {"out": np.float32([[3, 4]])},
        {"out": np.float32([[4, -3]])},
        {"embedding": [0.6, 0.8]},
        "embedding 2 1.000",
        {"embedding"},
        {"decode.normalize": True},
        rules=None,
        has_tiles=False,
        draws=False,
    ),
    "text-lines": Case(
        text_lines(0.75),
        text_lines(0.95),
        {
            "detections": [
                BOX
                | {
                    "class": 0,
                    "box": [14, 18, 50, 38],
                    "corners": [[50, 38], [50, 18], [14, 18], [14, 38]],
                }
            ]
        },
        "bolt 0.750 14.0 18.0 50.0 38.0 0.0 36.0",
        BOX_COLUMNS | {"angle", "corners"},
        {"model.labels": ["bolt"], "decode.unclip": 2},
    ),
    "text": Case(
        text(1, 1, 0, 1, 2),
        text(2, 0, 1, 0, 0),
        {"text": "AA7"},
        "(text) AA7",
        {"text", "text_score"},
        {"model.labels": ["A", "7"]},
        rules=({"verdict.text": "A7"}, {"verdict.pattern": "A+[0-9]"}),
        has_tiles=False,
    ),
    "segment blobs": Case(
        mask(16),
        mask(48),
        {"detections": [{"label": "bolt", "box": [8, 8, 24, 24], "pixels": 256}]},
        "bolt 1.000 8.0 8.0 24.0 24.0 256 22.2",
        BOX_COLUMNS | {"pixels", "polygon", "mask_runs"},
        {"decode.background": 0, "decode.blobs": True},
        rules=({"verdict.count": "any", "verdict.pixels": [0, 255]}, {"verdict.min_length": 23}),
    ),
    "anomaly": Case(
        anomaly(0.75),
        anomaly(0.95),
        {"detections": [{"label": "anomaly", "score": 0.75, "box": [8, 8, 24, 24], "pixels": 256}]},
        "anomaly 0.750 8.0 8.0 24.0 24.0 256 22.2",
        BOX_COLUMNS
        | {"pixels", "polygon", "mask_runs", "anomaly_score", "anomaly_threshold", "map"},
        {"model.labels": ["anomaly"], "decode.score": 0.5},
        rules=({}, {"verdict.min_pixels": 257}),
    ),
    "classify": Case(
        {"out": np.float32([[0.25, 0.75]])},
        {"out": np.float32([[0.75, 0.25]])},
        {"classes": [{"class": 1, "label": "bolt", "score": 0.75}]},
        "bolt 0.750",
        {"classes", "labels", "scores"},
        {"decode.activation": "none", "decode.top_k": 1},
        rules=({"verdict.accept": ["nut"]}, {"verdict.accept": ["bolt"]}),
        has_tiles=False,
    ),
    "segment": Case(
        mask(16),
        mask(48),
        {
            "segments": [
                {"class": 0, "label": "nut", "pixels": 3840},
                {"class": 1, "label": "bolt", "pixels": 256},
            ]
        },
        "bolt 256",
        {"classes", "labels", "pixels", "mask"},
        {"decode.background": 0},
        rules=({"verdict.pixels": [0, 255]}, {"verdict.pixels": [0, 256]}),
    ),
    "raw": Case(
        {"out": np.float32([[1, 2]])},
        {"out": np.float32([[2, -1]])},
        {"outputs": [{"name": "out", "dtype": "f32", "shape": [1, 2], "values": [1, 2]}]},
        "out f32 [1,2]",
        {"out"},
        rules=None,
        has_tiles=False,
        draws=False,
    ),
}


def write_recipe(folder, task, outputs):
    folder.mkdir()
    constant_model(folder, SIDE, **outputs)
    keys = {
        "model.path": "constant.onnx",
        "model.labels": ["nut", "bolt"],
        "preprocess.fit": "stretch",
        "decode.type": task.split()[0],
    }
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in (keys | CASES[task].keys).items()]
    (folder / "recipe.toml").write_text("".join(lines))
    return folder / "recipe.toml"


@pytest.fixture(params=CASES)
def task(request):
    return request.param


@pytest.fixture
def case(task):
    return CASES[task]


@pytest.fixture
def recipe(tmp_path, task, case):
    return write_recipe(tmp_path / "a", task, case.outputs)


@pytest.fixture
def image(tmp_path):
    return save_noise(tmp_path / "part.png", SIDE, SIDE)


def assert_holds(line, expected):
    for name, rows in expected.items():
        is_vector = not isinstance(rows[0], dict)
        assert [
            row if is_vector else {key: row[key] for key in rows[0]} for row in line[name]
        ] == list(rows)


def test_every_task_has_a_case():
    folders = [path.parent.name for path in ROOT.glob("src/tasks/*/task.cc")]
    assert {case.split()[0] for case in CASES} == {name.replace("_", "-") for name in folders}


def test_json_and_the_table(recipe, image, case):
    assert_holds(*results(recipe, image), case.expected)
    assert case.row in " ".join(foveal("run", recipe, image).out.split())


def test_python_gives_the_commands_answer_and_drawing(recipe, image, case, tmp_path):
    [line] = results(recipe, image)
    pipeline = library.Pipeline(recipe)
    answers = [pipeline(image), *pipeline.batch([image, image])]
    with library.Engine(recipe) as engine:
        answers.append(engine.submit(image).result())
    for answer in [*answers, pickle.loads(pickle.dumps(answers[0]))]:
        assert findings(answer.to_dict()) == findings(line)
        assert set(answer.columns) == case.columns
    drawn = answers[0].draw()
    assert (drawn != np.asarray(Image.open(image))).any() == case.draws
    if case.draws:
        saved = results(recipe, image, "--draw", tmp_path / "drawn")[0]["drawing"]
        np.testing.assert_array_equal(Image.open(saved), drawn)


def test_the_server_gives_the_same_json_and_columns(recipe, image, case):
    [line] = results(recipe, image)
    columns = library.Pipeline(recipe)(image).columns
    with Server(recipe) as server:
        assert findings(server.ask("/run", image.read_bytes()).json) == findings(line)
        reply = server.triton().infer("recipe", [image_input(image.read_bytes())])
    for name in case.columns:
        served = reply.as_numpy(name)[0]
        served = np.asarray(served).astype(str) if name in ("labels", "text") else served
        np.testing.assert_array_equal(served, np.asarray(columns[name]).reshape(served.shape))


def test_compare_passes_the_same_answers_and_no_others(recipe, image, task, case, tmp_path):
    other = write_recipe(tmp_path / "b", task, case.others)
    assert foveal("dump", recipe, image, "-o", tmp_path / "dump").status == 0
    for reference in (recipe, tmp_path / "dump"):
        assert foveal("compare", reference, recipe, image).status == 0
        assert foveal("compare", reference, other, image).status == 1


def test_tiles_are_merged_or_refused(recipe, case, tmp_path):
    wide = save_noise(tmp_path / "wide.png", SIDE + STEP, SIDE)
    keys = {"tile.size": SIDE, "tile.overlap": SIDE - STEP}
    done = foveal("run", recipe, wide, "--json", keys=keys)
    if not case.has_tiles:
        done.assert_refused(2, "[tile] cannot go with")
        return
    [(name, rows)] = case.expected.items()
    assert_holds(done.lines[0], {name: doubled(rows)})


def doubled(rows):
    """What two tiles side by side find, if each finds `rows`."""
    if "box" not in rows[0]:
        pixels = 2 * rows[1]["pixels"]
        return [rows[0] | {"pixels": (SIDE + STEP) * SIDE - pixels}, rows[1] | {"pixels": pixels}]
    shifts = {"box": [STEP, 0, STEP, 0], "keypoints": [STEP, 0, 0]}
    shifts |= {"corners": [STEP, 0], "polygon": [STEP, 0]}
    return rows + [
        row | {key: np.add(row[key], shifts[key]).tolist() for key in shifts.keys() & row.keys()}
        for row in rows
    ]


def test_a_verdict_follows_its_rules_or_is_refused(recipe, image, case):
    if case.rules is None:
        foveal("run", recipe, image, keys={"verdict.min_score": 0.5}).assert_refused(2, "verdict")
        return
    lines = [foveal("run", recipe, image, "--json", keys=keys).lines[0] for keys in case.rules]
    assert [line["verdict"] for line in lines] == ["NG", "OK"]
