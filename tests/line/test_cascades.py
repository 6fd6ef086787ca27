"""[[then]]: later models on the crops of a detector."""

import json
import pickle

import cv2
import numpy as np
import onnxruntime
import pytest
from onnx import helper
from PIL import Image

import foveal as library
import lessons
import npus
from belts import GRADER, Piece, render, weights, write_recipe
from harness import (
    DATA,
    constant_model,
    echo_model,
    foveal,
    needs_data,
    noise,
    results,
    save_model,
    tensor_info,
)
from servers import Server, findings, image_input, until

THEN = '[[then]]\nname = "grade"\nrecipe = "grader.toml"\non = ["part"]\n'
RULES = 'verdict.accept = ["good"]\n[verdict.classes.part]\ncount = [1, inf]\n'
MIXED = render(Piece(60), Piece(200, colour="rusty"), Piece(300, has_flaw=True))


@pytest.fixture
def image(tmp_path):
    Image.fromarray(MIXED).save(tmp_path / "belt.png")
    return tmp_path / "belt.png"


def grades(line):
    parts = sorted((one for one in line["detections"] if "then" in one), key=lambda one: one["box"])
    return [one["then"]["grade"].get("classes", [{"label": "error"}])[0]["label"] for one in parts]


@needs_data
@pytest.mark.parametrize("margin", [0, 0.1])
def test_a_cascade_equals_its_models_called_in_turn(margin):
    onnx = DATA / "models" / "onnx"
    later = {"model": {"path": onnx / "deeplabv3_257.onnx"}, "decode": {"type": "raw"}}
    later["preprocess"] = {"fit": "stretch", "divisor": 127.5, "mean": 1}
    then = [{"name": "second", "margin": margin, **later}]
    frame = library.read_image(DATA / "models" / "reference" / "cats_and_dogs.jpg")
    alone = library.Pipeline(onnx / "yolox_nano.onnx", preset="yolox")(frame, "rgb")
    cascade = library.Pipeline(onnx / "yolox_nano.onnx", preset="yolox", then=then)(frame, "rgb")
    np.testing.assert_array_equal(cascade.boxes, alone.boxes)
    assert len(alone.boxes) > 2
    session = onnxruntime.InferenceSession(later["model"]["path"])
    [given] = session.get_inputs()
    for box, one in zip(alone.boxes, cascade.detections):
        grown = np.float32(margin) * (box[2:] - box[:2])
        (x1, y1), (x2, y2) = np.floor(box[:2] - grown).clip(0), np.ceil(box[2:] + grown)
        crop = cv2.resize(frame[int(y1) : int(y2), int(x1) : int(x2)], (257, 257))
        tensor = (np.float32(crop) / np.float32(127.5) - 1)[None]
        tensor = tensor.transpose(0, 3, 1, 2) if given.shape[1] == 3 else tensor
        [got] = one.then["second"].outputs.values()
        np.testing.assert_allclose(got, session.run(None, {given.name: tensor})[0], atol=1e-3)


def test_every_front_end_gives_the_same_cascade(tmp_path, image):
    recipe = write_recipe(tmp_path, THEN + RULES)
    [line] = results(recipe, image)
    assert grades(line) == ["good", "rusty", "good"]
    assert ["then" in one for one in line["detections"]].count(False) == 1
    assert line["verdict"] == "NG"
    assert [reason[:30] for reason in line["reasons"]] == [
        "flaw: 1 found, expected none",
        "part, in grade: rusty: scores ",
    ]
    assert "grade: rusty 0.9" in foveal("run", recipe, image).out

    result = library.Pipeline(recipe)(image)
    parts = [one for one in result.detections if one.label == "part"]
    in_turn = library.Pipeline(tmp_path / "grader.toml").regions(image, [one.box for one in parts])
    assert [one.then["grade"].classes for one in parts] == [one.classes for one in in_turn]
    with library.Engine(recipe) as engine:
        for answer in (result, engine(image), pickle.loads(pickle.dumps(result))):
            assert findings(answer.to_dict()) == findings(line)
        assert [(one.then, one.frames) for one in engine.status().later] == [("grade", 3)]
    drawn = results(recipe, image, "--draw", tmp_path / "drawn")[0]["drawing"]
    np.testing.assert_array_equal(Image.open(drawn), result.draw())
    with Server(recipe) as server:
        assert findings(server.ask("/run", image.read_bytes()).json) == findings(line)
        served = server.triton().infer("belt", [image_input(image.read_bytes())]).as_numpy("then")
        assert server.metric("foveal_later_crops_total", then="grade") == 6
    assert [json.loads(text) for text in served[0]] == [
        one.get("then", {}) for one in line["detections"]
    ]


def test_a_recipe_with_later_ones_is_saved_whole(tmp_path, image):
    more = 'margin = 0.1\nverdict.classes."good".min_score = 0.6\n' + RULES
    recipe = write_recipe(
        tmp_path,
        THEN
        + more
        + '[[count]]\nname = "a b"\nline = [[9, 0], [9, 99]]\n[track]\nclasses = "part"',
    )
    (tmp_path / "elsewhere").mkdir()
    library.Recipe(recipe).save(tmp_path / "elsewhere" / "saved.toml")
    assert 'recipe = "../grader.toml"' in (tmp_path / "elsewhere" / "saved.toml").read_text()
    assert findings(results(tmp_path / "elsewhere" / "saved.toml", image)[0]) == findings(
        results(recipe, image)[0]
    )


def test_a_frame_passes_only_if_its_crops_do(tmp_path):
    judge = library.Pipeline(write_recipe(tmp_path, THEN + RULES))
    assert judge(render(Piece(60), Piece(200)), "rgb").verdict.ok
    assert not judge(render(Piece(60), Piece(200, colour="rusty")), "rgb").verdict.ok
    assert not judge(render(Piece(60, has_hub=False)), "rgb").verdict.ok
    off = library.Pipeline(tmp_path / "belt.toml", verdict=False)(MIXED, "rgb")
    assert [
        off.verdict,
        *(later.verdict for one in off.detections for later in one.then.values()),
    ] == [None] * 4


def test_a_frame_with_too_many_crops_is_ng(tmp_path):
    Image.fromarray(render(Piece(60), Piece(200), Piece(300))).save(tmp_path / "three.png")
    recipe = write_recipe(tmp_path, THEN + RULES)
    assert (
        results(recipe, tmp_path / "three.png", keys={"then.grade.max_crops": 3})[0]["verdict"]
        == "OK"
    )
    done = foveal("run", recipe, tmp_path / "three.png", "--json", keys={"then.grade.max_crops": 2})
    done.assert_refused(3, "3 crops, and then.grade.max_crops is 2", "1 crop failed")
    assert (done.lines[0]["verdict"], sorted(grades(done.lines[0]))) == (
        "NG",
        ["error", "good", "good"],
    )


def test_one_crops_failure_leaves_the_others_whole(tmp_path, image):
    recipe = write_recipe(tmp_path, THEN + RULES)
    # The root of green less red is NaN for rust.
    nodes = [
        helper.make_node("ReduceMean", ["image"], ["colour"], axes=[2, 3], keepdims=0),
        helper.make_node("MatMul", ["colour", "tints"], ["tint"]),
        helper.make_node("Sqrt", ["tint"], ["logits"]),
    ]
    ends = [
        [tensor_info(name, np.float32, shape)]
        for name, shape in [("image", ["n", 3, 16, 16]), ("logits", ["n", 2])]
    ]
    save_model(
        tmp_path / "grader.onnx",
        nodes,
        *ends,
        weights(tints=np.float32([[0, -20], [0, 20], [0, 0]])),
    )
    done = foveal("run", recipe, image, "--json", keys={"verdict.classes.flaw.count": "any"})
    assert (done.status, done.lines[0]["verdict"]) == (4, "NG")
    assert grades(done.lines[0]) == ["good", "error", "good"]
    answers = [one.then["grade"] for one in library.Pipeline(recipe)(image).detections if one.then]
    assert sum(isinstance(one, library.BackendError) for one in answers) == 1


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (THEN.replace("grader", "belt"), "a cascade cannot hold itself"),
        (THEN.replace("grader", "loop"), "a cascade cannot hold itself"),
        (THEN.replace("grader", "absent"), "absent.toml, which does not exist"),
        (THEN.replace('"part"', '"prat"'), "did you mean 'part'"),
        (THEN.replace('["part"]', "[]"), "names no class"),
        (THEN + THEN, "needs a name of its own"),
        (THEN.replace("[[then]]", "[then]"), "write each as [[then]]"),
        (THEN + "margni = 1", "its table takes name, recipe, on, margin or max_crops"),
        (THEN + "decode.top_kk = 1", "did you mean decode.top_k"),
        (THEN + "decode.iou = 0.5", "then.grade: "),
        (THEN + "track = true", "is for whole frames"),
        (THEN + "preprocess.region = [0, 0, 9, 9]", "is for whole frames"),
        (THEN + "input.bits = 12", "set it in the first recipe too"),
        (THEN + "[input]\nreduce = 2", "need all of the frame's pixels"),
        (THEN + 'verdict.accept = ["good"]', "set verdict.classes.part.count"),
        (THEN + "[verdict]\ncount = 1", "then.grade has no rules"),
        (THEN.replace("grader", "off") + RULES, "that recipe turns its verdicts off"),
        (THEN + "verdict.allow_blank = false\n" + RULES, "only whole frames are checked"),
        (THEN + "[[fallback]]\nthen.grade.margin = 1", "not in a fallback"),
        (THEN + '[verdict]\ncount = 1\ntext = "A"', "no model reads any"),
    ],
)
def test_a_wrong_cascade_is_refused_at_load(tmp_path, image, more, words):
    (tmp_path / "loop.toml").write_text(THEN.replace("grader", "belt"))
    (tmp_path / "off.toml").write_text(GRADER + "verdict.enabled = false")
    foveal("run", write_recipe(tmp_path, more), image).assert_refused(2, words)


@pytest.mark.parametrize("degrees", [0, 30, -60, 100])
@pytest.mark.parametrize("kind", ["rgb", "nv12"])
def test_an_oriented_box_is_cut_upright(tmp_path, degrees, kind):
    head = np.zeros((1, 6, 336), np.float32)
    head[0, :, 7] = [64, 60, 60, 24, 0.9, np.radians(degrees)]
    model = constant_model(tmp_path, 128, out=head)
    echo = {"model": {"path": echo_model(tmp_path, [1, "h", "w", 3], np.uint8)}, "preset": "raw"}
    keys = {
        "labels": ["bar"],
        "fit": "stretch",
        "type": "oriented",
        "then": [{"name": "cut", "decode": {"type": "raw"}, **echo}],
    }
    given = library.ops.cvt_color(cv2.GaussianBlur(noise(128, 128), (0, 0), 1), "rgb", kind)
    [one] = library.Pipeline(model, **keys)(given, kind).detections
    # The long side is level, and points to the right.
    matrix = cv2.getRotationMatrix2D((63.5, 59.5), (degrees + 90) % 180 - 90, 1)
    matrix[:, 2] -= [64 - 30, 60 - 12]
    expected = cv2.warpAffine(library.ops.cvt_color(given, kind, "rgb"), matrix, (60, 24))
    np.testing.assert_allclose(one.then["cut"].outputs["seen"][0], expected, atol=1)


def test_a_taught_model_judges_each_crop_in_the_frames_coordinates(tmp_path):
    good = lessons.save_parts(tmp_path / "good", range(30))
    lessons.taught(good, tmp_path / "plate.toml", lessons.save_backbone(tmp_path / "net"))
    head = np.zeros((1, 5, 84), np.float32)
    head[0, :, :2] = np.transpose([[16, 32, 32, 64, 0.9], [48, 32, 32, 64, 0.8]])
    keys = {"labels": ["plate"], "fit": "stretch", "type": "yolo", "verdict": {"count": 2}}
    then = [{"name": "look", "recipe": tmp_path / "plate.toml"}]
    pair = library.Pipeline(constant_model(tmp_path, 64, out=head), then=then, **keys)
    flawed = lessons.part(101, flaw=(60, 50))
    result = pair(np.hstack([lessons.part(100), flawed]), "rgb")
    left, right = (one.then["look"] for one in result.detections)
    assert (result.verdict.ok, left.verdict.ok, right.verdict.ok) == (False, True, False)
    alone = library.Pipeline(tmp_path / "plate.toml")(flawed, "rgb")
    assert right.anomaly == alone.anomaly
    np.testing.assert_allclose(right.boxes, np.add(alone.boxes, [lessons.WIDTH, 0] * 2), atol=1)
    assert result.draw().shape == (lessons.HEIGHT, 2 * lessons.WIDTH, 3)


def on_npu(folder):
    board = npus.rknn(folder)
    echo_model(folder, [1, 3, npus.HEIGHT, npus.WIDTH])
    (folder / "npu.toml").write_text(
        'model.path = "model.rknn"\npreprocess.fit = "stretch"\ndecode.type = "raw"\n'
        '[[fallback]]\nmodel.path = "echo.onnx"'
    )
    more = '[[then]]\nname = "npu"\nrecipe = "npu.toml"\non = ["flaw"]\n'
    more += "[engine]\nretry_ms = 20\nmax_retry_ms = 40"
    return write_recipe(folder, more), board.env | {"STAND_IN_FAULTS": str(folder)}


def fallback_in(line):
    return next(
        one["then"]["npu"].get("fallback", 0) for one in line["detections"] if "then" in one
    )


def test_a_later_model_fails_over_by_itself_and_comes_back(tmp_path, image):
    recipe, env = on_npu(tmp_path)
    with Server(recipe, env=env) as server:

        def fallback():
            return fallback_in(server.ask("/run", image.read_bytes()).json)

        assert fallback() == 0
        (tmp_path / "dead").touch()
        assert fallback() == 1
        ready = server.ask("/v2/health/ready").json
        assert ready["health"] == "degraded"
        assert [bool(one["fault"]) for one in ready["models"][0]["later"]] == [True, False]
        (tmp_path / "dead").unlink()
        until(lambda: fallback() == 0)
        assert server.ask("/v2/health/ready").json["health"] == "ok"


def test_a_later_model_that_hangs_gives_way_to_its_fallback(tmp_path, image):
    recipe, env = on_npu(tmp_path)
    with Server(recipe, env=env, keys={"run.timeout_ms": 2000, "run.threads": 1}) as server:
        (tmp_path / "stuck").touch()
        assert server.ask("/run", image.read_bytes()).json["error"]["code"] == "timeout"
        until(lambda: server.ask("/v2/health/ready").status == 200)
        assert fallback_in(server.ask("/run", image.read_bytes()).json) == 1
        (tmp_path / "stuck").unlink()


def test_the_tools_see_the_whole_cascade(tmp_path, image):
    recipe = write_recipe(tmp_path, THEN)
    other = write_recipe(tmp_path, THEN + "preprocess.channels = 'bgr'", "other.toml")
    assert foveal("dump", recipe, image, "-o", tmp_path / "dump").status == 0
    for reference in (recipe, tmp_path / "dump"):
        assert foveal("compare", reference, recipe, image).status == 0
        done = foveal("compare", reference, other, image)
        assert (
            done.status,
            "in grade of part, the top class is rusty" in " ".join(done.out.split()),
        ) == (1, True)
    [later] = library.profile(recipe, image, frames=3)["later"]
    assert (later["name"], later["crops"], later["ms"] > 0) == ("grade", 3, True)
    trials = library.tune(recipe, image, tmp_path / "fast.toml", seconds=30)["trials"]
    assert any("then.grade.run.batch" in one["keys"] for one in trials)
    assert grades(results(tmp_path / "fast.toml", image)[0]) == ["good", "rusty", "good"]
    report = library.check(recipe, image, frames=3, then={"grade": {"max_crops": 1}})
    assert (report["pass"], "max_crops" in json.dumps(report["steps"])) == (False, True)
