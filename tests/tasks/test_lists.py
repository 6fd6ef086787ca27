"""Finished lists in several outputs, and the further inputs that their models take."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

import foveal as library
from harness import constant_model, foveal, results, save_model, save_noise, tensor_info
from servers import Server

BOXES = np.float32([[16, 16, 48, 40], [2, 2, 9, 9]])
SCORES = np.float32([0.75, 0.1])
CLASSES = np.int64([1, 0])
LIST = {"decode.type": "list", "preprocess.fit": "stretch"}
FOUND = [{"class": 1, "label": "1", "score": 0.75, "box": [64, 32, 192, 80]}]
FORMS = {
    "torchvision": {"a": BOXES, "b": CLASSES, "c": SCORES},
    "floats": {"scores": SCORES[None], "labels": np.float32([CLASSES]), "boxes": BOXES[None]},
    "mmdeploy": {"dets": np.c_[BOXES, SCORES][None], "labels": CLASSES[None]},
    "paddle": {"rows": np.float32(np.c_[[1, -1], SCORES, BOXES]), "count": np.int32([2])},
}


@pytest.fixture
def image(tmp_path):
    return save_noise(tmp_path / "a.png", 256, 128)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_told_by_its_shapes(tmp_path, image, form):
    model = constant_model(tmp_path, 64, **FORMS[form])
    assert results(model, image, keys=LIST)[0]["detections"] == FOUND


def test_what_is_no_list_or_is_ambiguous_is_refused(tmp_path, image):
    model = constant_model(tmp_path, 64, a=BOXES, b=np.float32(CLASSES), c=SCORES)
    foveal("run", model, image, keys=LIST).assert_refused(2, "decode.outputs")
    named = LIST | {"decode.outputs": ["a", "c", "b"]}
    assert results(model, image, keys=named)[0]["detections"] == FOUND
    swapped = LIST | {"decode.outputs": ["a", "b", "c"]}
    foveal("run", model, image, keys=swapped).assert_refused(2, "no class number")
    foveal("run", constant_model(tmp_path, 64, a=BOXES), image, keys=LIST).assert_refused(
        2, "dets [N,5]"
    )


def test_only_the_chosen_classes_are_reported_and_judged(tmp_path, image):
    model = constant_model(tmp_path, 64, a=BOXES, b=CLASSES, c=np.float32([0.75, 0.7]))
    keys = LIST | {"model.labels": ["nut", "bolt"]}
    for chosen in (["nut"], [0]):
        [line] = results(model, image, keys=keys | {"decode.classes": chosen})
        assert [one["label"] for one in line["detections"]] == ["nut"]
    keys["decode.classes"] = ["nut"]
    rule = {"verdict.classes.bolt.count": 0}
    foveal("run", model, image, keys=keys | rule).assert_refused(2, "decode.classes leaves out")
    foveal("run", model, image, keys=keys | {"decode.classes": ["nutt"]}).assert_refused(
        2, "'nutt'"
    )
    # The list is full, whichever classes fill it.
    [line] = results(model, image, keys=keys | {"verdict.count": 1})
    assert line["verdict"] == "NG" and "full" in line["reasons"][0]


def told_model(
    folder, name="orig_target_sizes", dtype=np.int64, operator="Mul", order=(0, 1, 0, 1), batch="n"
):
    """Its boxes are fractions times the second input, or pixels divided by that."""
    weights = {
        "order": np.int64(order),
        "axis": np.int64([1]),
        "scores": SCORES[None],
        "labels": CLASSES[None],
    }
    weights["corners"] = BOXES[None] / np.float32(64 if operator == "Mul" else 1)
    weights["kernel"] = np.full((1, 3, 1, 1), 1e-9, np.float32)
    node = helper.make_node
    nodes = [
        node("Conv", ["image", "kernel"], ["features"]),
        node("ReduceMean", ["features"], ["nothing"], axes=[2, 3], keepdims=0),
        node("Cast", [name], ["real"], to=1),
        node("Gather", ["real", "order"], ["four"], axis=1),
        node("Unsqueeze", ["four", "axis"], ["factors"]),
        node(operator, ["corners", "factors"], ["boxes"]),
        node("Add", ["scores", "nothing"], ["score"]),
        node("Cast", ["nothing"], ["zero"], to=7),
        node("Add", ["labels", "zero"], ["label"]),
    ]
    inputs = [
        tensor_info(name, dtype, [batch, 2]),
        tensor_info("image", np.float32, ["n", 3, 64, 64]),
    ]
    outputs = [
        tensor_info("boxes", np.float32, ["n", 2, 4]),
        tensor_info("score", np.float32, ["n", 2]),
        tensor_info("label", np.int64, ["n", 2]),
    ]
    tensors = [numpy_helper.from_array(value, key) for key, value in weights.items()]
    return save_model(folder / "told.onnx", nodes, inputs, outputs, tensors)


PADDLE = {"dtype": np.float32, "order": (1, 0, 1, 0)}


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ({}, {}),
        ({}, {"orig_target_sizes.from": "frame-size"}),
        ({"name": "im_shape", **PADDLE}, {"im_shape.from": "frame-size"}),
        ({"name": "scale_factor", "operator": "Div", **PADDLE}, {}),
        ({"name": "scale_factor", "operator": "Div", **PADDLE}, {"scale_factor.from": "scale"}),
        ({"name": "a.b", **PADDLE}, {"a.b.from": "frame-size", "a.b.order": "height-first"}),
        ({"name": "x"}, {"x.value": [64]}),
    ],
    ids=str,
)
@pytest.mark.parametrize("fit", ["stretch", "letterbox"])
def test_boxes_land_in_one_place_whatever_the_model_is_told(tmp_path, image, model, keys, fit):
    keys = {f"model.inputs.{key}": value for key, value in keys.items()} | LIST
    keys |= {"preprocess.fit": fit, "preprocess.anchor": "center", "run.batch": 2}
    other = save_noise(tmp_path / "b.png", 64, 64)
    lines = results(told_model(tmp_path, **model), image, other, keys=keys)
    expected = [64, 32, 192, 80] if fit == "stretch" else [64, 0, 192, 96]
    assert [line["detections"][0]["box"] for line in lines] == [expected, [16, 16, 48, 40]]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "[model.inputs.size] with from"),
        ({"model.inputs.size.from": "constant"}, "a constant has a value"),
        ({"model.inputs.size.from": "scale"}, "cannot hold"),
        ({"model.inputs.size.value": [1, 2, 3]}, "3 values"),
        ({"model.inputs.size.value": 1, "model.inputs.sise.value": 1}, "[model.inputs.sise]"),
        ({"model.inputs.size.form": "scale"}, "from, order or value"),
        ({"model.inputs.size.value": 64, "decode.coordinates": "frame"}, "frame-size or scale"),
    ],
)
def test_an_input_that_nothing_binds_is_named(tmp_path, image, keys, words):
    foveal("run", told_model(tmp_path, "size"), image, keys=LIST | keys).assert_refused(2, words)


@pytest.fixture
def recipe(tmp_path):
    keys = LIST | {"model.inputs.size.from": "frame-size"}
    library.Recipe(told_model(tmp_path, "size"), **keys).save(tmp_path / "told.toml")
    return tmp_path / "told.toml"


def test_the_tools_take_it(tmp_path, recipe, image):
    assert foveal("dump", recipe, image, "--layers", "*", "-o", tmp_path / "dump").status == 0
    for command in (
        ["compare", tmp_path / "dump", recipe, image],
        ["inspect", recipe],
        ["profile", recipe, image, "--frames", "2"],
        ["bake", recipe, "--raw", "rgb:256x128", "-o", tmp_path / "baked.onnx"],
        ["split", recipe, "--at", "features", "-o", tmp_path / "parts" / "a.toml"],
    ):
        done = foveal(*command)
        assert done.status == 0, (command, done.err)
    [split] = (tmp_path / "parts").glob("*.toml")
    for made in (tmp_path / "baked.toml", split):
        assert results(made, image)[0]["detections"] == FOUND


def test_quantize_feeds_the_further_input(tmp_path, recipe, image):
    done = library.quantize(recipe, image, tmp_path / "q.onnx", max_loss=1, head="none")
    assert results(done.recipe, image)[0]["detections"][0]["box"] == pytest.approx(
        FOUND[0]["box"], abs=2
    )


def test_the_servers_tensor_route_takes_all_inputs(recipe):
    from tritonclient.http import InferInput

    inputs = [InferInput("image", [1, 3, 64, 64], "FP32"), InferInput("size", [1, 2], "INT64")]
    inputs[0].set_data_from_numpy(np.zeros((1, 3, 64, 64), np.float32))
    inputs[1].set_data_from_numpy(np.int64([[128, 64]]))
    with Server(recipe) as server:
        boxes = server.triton().infer("told", inputs).as_numpy("boxes")
    assert boxes[0, 0].tolist() == [32, 16, 96, 40]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"decode.classes": [7], "verdict.count": 0}, "needs model.labels"),
        ({"decode.classes": [2], "model.labels": ["a", "b"]}, "there are 2 labels"),
        ({"decode.classes": [1], "model.labels": ["1", "2"]}, "in quotes"),
    ],
)
def test_a_class_that_could_hide_a_fault_is_refused(tmp_path, image, keys, words):
    model = constant_model(tmp_path, 64, **FORMS["torchvision"])
    foveal("run", model, image, keys=LIST | keys).assert_refused(2, words)


def test_a_label_in_quotes_is_no_number(tmp_path, image):
    model = constant_model(tmp_path, 64, **FORMS["torchvision"])
    keys = LIST | {"model.labels": ["2", "3"]}
    [line] = results(model, image, "--set", 'decode.classes="3"', keys=keys)
    assert [one["class"] for one in line["detections"]] == [1]


def open_list(folder, **outputs):
    """Its list is empty unless the frame is all 201, so no probe shows its length."""
    node = helper.make_node
    weights = {"zero": np.int64([0]), "level": np.float32(201), "n": np.int64([len(outputs["a"])])}
    nodes = [
        node("Equal", ["image", "level"], ["same"]),
        node("Cast", ["same"], ["ones"], to=7),
        node("ReduceMin", ["ones"], ["all"], keepdims=0),
        node("Mul", ["all", "n"], ["end"]),
        *(node("Slice", [f"{name}_", "zero", "end"], [name]) for name in outputs),
    ]
    weights |= {f"{name}_": value for name, value in outputs.items()}
    ends = [
        tensor_info(
            name, value.dtype, ["n", *([1, "h", "w"] if value.ndim == 4 else value.shape[1:])]
        )
        for name, value in outputs.items()
    ]
    tensors = [numpy_helper.from_array(value, key) for key, value in weights.items()]
    start = [tensor_info("image", np.float32, [1, 3, 64, 64])]
    return save_model(folder / "open.onnx", nodes, start, ends, tensors)


LEVEL = np.full((64, 64, 3), 201, np.uint8)


def test_a_verdict_needs_the_length_of_an_open_list(tmp_path):
    model = open_list(tmp_path, a=BOXES, b=CLASSES, c=np.float32([0.9, 0.8]))
    keys = LIST | {
        "verdict.min_size": 50,
        "verdict.allow_blank": True,
        "decode.max_detections": 300,
    }
    with pytest.raises(library.RecipeError, match=r"decode\.list_size"):
        library.Pipeline(model, **keys)
    for size, is_ok in [(2, False), (3, True)]:
        pipeline = library.Pipeline(model, **keys, **{"decode.list_size": size})
        assert pipeline(LEVEL, format="rgb").verdict.ok == is_ok


def test_a_heads_mask_covers_its_box_although_no_probe_showed_one(tmp_path):
    model = open_list(tmp_path, a=BOXES, b=CLASSES, c=SCORES, d=np.ones((2, 1, 28, 28), np.float32))
    assert library.Pipeline(model, **LIST)(LEVEL, format="rgb").pixels.tolist() == [32 * 24]


def test_a_box_of_infinite_width_is_an_error(tmp_path, image):
    dets = np.float32([[[-3e38, 5, 3e38, 15, 0.9]]])
    model = constant_model(tmp_path, 64, dets=dets, labels=np.int64([[0]]))
    done = foveal("run", model, image, keys=LIST | {"decode.coordinates": "pixels"})
    done.assert_refused(4, "infinite box")


def test_a_third_output_that_is_no_mask_for_each_query_is_refused(tmp_path, image):
    outputs = {
        "dets": np.full((1, 2, 4), 0.3),
        "labels": np.ones((1, 2, 3)),
        "m": np.ones((1, 9, 9, 2)),
    }
    model = constant_model(tmp_path, 64, **{k: np.float32(v) for k, v in outputs.items()})
    foveal("run", model, image, "--preset", "rf-detr").assert_refused(2, "no mask for each query")


def test_an_input_with_no_axis_for_the_batch_turns_batches_off(tmp_path, image):
    model = told_model(tmp_path, "size", batch=1)
    keys = LIST | {"model.inputs.size.from": "frame-size", "run.batch": 2}
    done = foveal("run", model, image, save_noise(tmp_path / "b.png", 64, 64), "--json", keys=keys)
    done.assert_refused(0, "batching is turned off")
    assert done.lines[1]["detections"][0]["box"] == [16, 16, 48, 40]
