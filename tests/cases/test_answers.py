"""Outputs that could be misread: each is read as its model means it, or refused by name."""

import json
import zipfile

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from flatbuffers import Builder
from numpy.testing import assert_array_equal
from PIL import Image
from pytest import approx

from finders import paint, rectangle_finder
from harness import EXAMPLE, foveal, noise, results
from heads import PLAIN, ULTRALYTICS, Output, cell_centres, head_model, logit, save_red
from tflite_models import Model

JUDGED = {"verdict": True}
NAMES = {"names": "{0: 'crack', 1: 'dent'}"}
SEGMENT = PLAIN | {"decode.type": "segment"} | JUDGED
YOLO = PLAIN | {"decode.type": "yolo"} | JUDGED


@pytest.fixture
def job(tmp_path):
    def make(size=(64, 64), frame=None, metadata=None, **outputs):
        model = head_model(tmp_path / "model.onnx", size, metadata, **outputs)
        return [model, save_red(tmp_path / "red.png", *(frame or size))]

    return make


def boxes(line):
    return [(one["label"], one["score"], one["box"]) for one in line["detections"]]


def pixels(line):
    return {one["label"]: one["pixels"] for one in line["segments"]}


def padded_list(*rows, length=300):
    table = np.zeros((1, length, 6))
    table[0, : len(rows)] = np.reshape(rows, (-1, 6))
    return table


def v8_head(size, scores, idle=0.0):
    """One object, with these scores, in the middle of the input."""
    centres = cell_centres(size)
    head = np.full((1, 4 + len(scores), len(centres)), float(idle))
    head[0, :4] = centres[:, [0, 1, 2, 2]].T
    head[0, :, 5] = [size[0] / 2, size[1] / 2, 20, 10, *scores]
    return head


def test_a_list_with_as_many_rows_as_a_grid_is_a_list(job):
    output = Output(padded_list((100, 56, 200, 106, 0.9, 0)), padded_list())
    metadata = ULTRALYTICS | {"names": "{0: 'crack'}", "args": "{'batch': 1, 'nms': True}"}
    [line] = results(*job((320, 192), (320, 180), metadata, out=output), keys=JUDGED)
    assert (boxes(line), line["verdict"]) == ([("crack", 0.9, [100, 50, 200, 100])], "NG")

    bare = job((320, 192), out=output)
    foveal("run", *bare, keys=YOLO).assert_refused(2, "decode.layout", "v5", "end-to-end")


def test_agnostic_nms_among_the_arguments_is_not_nms(job):
    metadata = ULTRALYTICS | NAMES | {"args": "{'agnostic_nms': True, 'nms': False}"}
    [line] = results(*job(metadata=metadata, out=v8_head((64, 64), [0.1, 0.8])))
    assert boxes(line) == [("dent", 0.8, [22, 27, 42, 37])]


def test_a_classifier_that_ends_in_a_sigmoid_gets_no_softmax(job):
    keys = PLAIN | {"decode.type": "classify", "verdict.max_score": 0.5}
    logits = logit([[0.95, 0.1, 0.1, 0.1]])
    [line] = results(*job(out=Output(logits, ending="Sigmoid")), keys=keys)
    assert (line["classes"][0]["score"], line["verdict"]) == (0.95, "NG")

    # With a softmax, three sure defects would score a third each.
    given = job(out=[[5, 5, 5]])
    foveal("run", *given, keys=keys).assert_refused(2, "decode.activation", "sigmoid", "softmax")
    assert results(*given, keys=keys | {"decode.multi_label": True})[0]["verdict"] == "NG"


def test_logits_that_happen_to_add_up_to_one_get_their_softmax(job):
    keys = PLAIN | {"decode.type": "classify"}
    [line] = results(*job(out=Output([[0.9, 0.1]], [[-3, 2]])), keys=keys)
    assert line["classes"][0]["score"] == approx(1 / (1 + np.exp(-0.8)), abs=1e-4)

    given = job(out=Output([[4, -2]], [[0.9, 0.1]]))
    foveal("run", *given, keys=keys).assert_refused(2, "score 4", "decode.activation")
    foveal("run", *job(out=[[0.9, 0.6]]), keys=keys).assert_refused(2, "softmax, sigmoid or none")


@pytest.mark.parametrize(("logits", "scores"), [((-4, -7, -8), []), ((2, 2, -2), [0.8808] * 2)])
def test_rf_detrs_spare_column_is_not_no_object(job, logits, scores):
    keys = PLAIN | JUDGED | {"decode.type": "detr", "model.labels": ["crack", "dent"]}
    outputs = {"dets": [[[0.5, 0.5, 0.2, 0.2]]], "labels": [[logits]]}
    [line] = results(*job(**outputs), keys=keys)
    assert [one["score"] for one in line["detections"]] == scores
    assert line["verdict"] == ("NG" if scores else "OK")

    renamed = job(boxes=outputs["dets"], logits=outputs["labels"])
    foveal("run", *renamed, keys=keys).assert_refused(2, "decode.activation")


def test_a_mask_that_ends_in_a_convolution_holds_logits(job):
    given = job((4, 4), out=Output(np.full((1, 1, 4, 4), 0.3), ending="Conv"))
    [line] = results(*given, keys=SEGMENT)
    assert (pixels(line), line["verdict"]) == ({"1": 16}, "NG")


@pytest.mark.parametrize("peak", [1.0, 1.01])
def test_a_score_map_is_read_alike_whatever_its_peak(job, peak):
    scores = np.full((1, 1, 4, 4), 0.1)
    scores[0, 0, 1, 1] = peak
    given = job((4, 4), out=scores)
    foveal("run", *given, keys=SEGMENT).assert_refused(2, "decode.activation", "sigmoid or none")
    for activation, count in (("none", 1), ("sigmoid", 16)):
        [line] = results(*given, keys=SEGMENT | {"decode.activation": activation})
        assert pixels(line)["1"] == count


@pytest.mark.parametrize(
    ("ending", "keys", "expected"),
    [
        ("Sigmoid", {}, {"0": 4}),
        ("Sigmoid", {"decode.score": 0.015}, {"0": 64}),
        ("Sigmoid", {"decode.score": 0.005}, {"0": 64, "1": 64}),
        ("", {"decode.activation": "sigmoid"}, {"0": 4}),
        ("Conv", {"decode.multi_label": True}, {"0": 4}),
    ],
)
def test_each_sigmoid_channel_is_judged_by_its_threshold(job, ending, keys, expected):
    scores = np.stack([np.full((8, 8), 0.02), np.full((8, 8), 0.01)])[None]
    scores[0, 0, 2:4, 2:4] = 0.99
    [line] = results(*job((8, 8), out=Output(logit(scores), ending=ending)), keys=SEGMENT | keys)
    assert (pixels(line), line["verdict"]) == (expected, "NG")


def test_an_allowed_class_hides_no_other_in_a_tile(job):
    scores = np.stack([np.full((8, 8), 0.99), np.full((8, 8), 0.01)])[None]
    scores[0, 1, 4, 4] = 0.9
    keys = {"model.labels": ["part", "rust"], "verdict.classes.part.pixels": "any", "tile.size": 8}
    given = job((8, 8), (20, 8), out=Output(logit(scores), ending="Sigmoid"))
    [line] = results(*given, keys=SEGMENT | keys)
    assert (pixels(line), line["verdict"]) == ({"part": 160, "rust": 3}, "NG")


@pytest.mark.parametrize("labels", [["crack"], ["sound", "crack"]])
def test_one_channel_is_the_last_labels(job, labels):
    logits = np.full((1, 1, 4, 4), -5.0)
    keys = SEGMENT | {"model.labels": labels}
    assert results(*job((4, 4), out=logits), keys=keys)[0]["verdict"] == "OK"
    logits[0, 0, 1, 1] = 5
    [line] = results(*job((4, 4), out=logits), keys=keys)
    assert (pixels(line)["crack"], line["reasons"]) == (1, ["crack: 1 pixels, expected none"])


def test_scores_are_enlarged_before_the_best_class_is_taken(job, tmp_path):
    logits = np.full((1, 1, 4, 4), -4, np.float32)
    logits[0, 0, 1, 1] = 40
    keys = SEGMENT | {"verdict.pixels": [0, 20]}
    [line] = results(*job((16, 16), out=logits), "-o", tmp_path / "out", keys=keys)
    enlarged = torch.nn.functional.interpolate(torch.from_numpy(logits), 16, mode="bilinear")
    assert_array_equal(Image.open(line["mask"]), enlarged[0, 0] > 0)
    assert (pixels(line)["1"], line["verdict"]) == (44, "NG")
    [line] = results(*job((16, 16), out=logits), keys=keys | {"decode.upsample": "nearest"})
    assert pixels(line)["1"] == 16


@pytest.mark.parametrize("flags", [[], ["--preset", "ultralytics"]])
def test_the_metadata_tells_an_rt_detr_with_or_without_the_preset(job, flags):
    metadata = ULTRALYTICS | NAMES | {"head": "RTDETRDecoder"}
    output = padded_list((0.5, 0.5, 0.25, 0.125, 0.9, 1))
    for frame, box in (((640, 640), [240, 280, 400, 360]), ((1280, 640), [480, 280, 800, 360])):
        [line] = results(*job((640, 640), frame, metadata, out=output), *flags)
        assert boxes(line) == [("dent", 0.9, box)]

    depth = job(metadata=ULTRALYTICS | {"task": "depth"}, out=v8_head((64, 64), [0.9] * 16))
    foveal("run", *depth, *flags).assert_refused(2, "Ultralytics depth model")


@pytest.mark.parametrize("head", [{}, {"head": "Detect"}])
def test_a_yolo_that_was_trained_on_rtdetr_data_is_a_yolo(job, head):
    about = {"description": "Ultralytics YOLO11n model trained on rtdetr/data.yaml"}
    given = job(metadata=ULTRALYTICS | NAMES | about | head, out=v8_head((64, 64), [0.8, 0]))
    assert boxes(results(*given)[0]) == [("crack", 0.8, [22, 27, 42, 37])]


@pytest.mark.parametrize(("value", "score"), [(3, 0.9526), (0.2, 0.5498)])
def test_a_yolos_logits_need_their_key(job, value, score):
    given = job(out=v8_head((64, 64), [value, -9], idle=-9))
    foveal("run", *given, keys=YOLO).assert_refused(2, "no probability", "decode.activation")
    [line] = results(*given, keys=YOLO | {"decode.activation": "sigmoid"})
    assert boxes(line) == [("0", score, [22, 27, 42, 37])]


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("row", [(0, 10, 20, 30, 40, 0, 0.9), (10, 20, 30, 40, 0.9, 0)])
def test_a_list_with_no_batch_axis_has_any_length(job, row, count):
    rows = np.tile(row, (count, 1))
    given = job(out=Output(rows, np.zeros((1 - min(count, 1), len(row)))))
    [line] = results(*given, keys=YOLO | {"run.batch": 2})
    assert boxes(line) == [("0", 0.9, [10, 20, 30, 40])] * count
    assert line["verdict"] == ("NG" if count else "OK")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ((10, 20, 30, 40, 36, 0), ["score 36", "decode.activation"]),
        ((10, 20, 30, 40, 0.9, 0.5), ["0.5", "no class number", "decode.layout"]),
        ((10, 20, 30, 40, 0.1, 0.5), ["no class number"]),
        ((10, 20, 30, 40, 0, 0.9), ["no class number"]),
        ((10, 20, 30, 40, 0.9, 2), ["class 2", "model.labels"]),
        ((30, 40, 10, 20, 0.9, 0), ["inside out", "decode.boxes"]),
        ((0.1, 0.2, 0.5, 1, 0.9, 0), ["too small", "decode.coordinates"]),
        ((300, 20, 400, 40, 0.9, 0), ["far outside"]),
    ],
)
def test_a_frame_that_breaks_what_was_settled_is_an_error_and_ng(job, row, words):
    given = job(metadata=NAMES, out=Output(padded_list(row), padded_list()))
    done = foveal("run", *given, "--json", keys=YOLO)
    done.assert_refused(2, *words)
    assert done.lines[0]["verdict"] == "NG"


@pytest.mark.parametrize(("used", "verdict"), [(9, "OK"), (10, "NG")])
@pytest.mark.parametrize("kind", ["ssd", "yolo"])
def test_a_full_list_may_have_lost_a_crack(job, kind, used, verdict):
    scores = [[0.9] * used + [0.1] * (10 - used)]
    outputs = {
        "ssd": {
            "boxes": [[[0.1, 0.1, 0.5, 0.5]] * 10],
            "classes": [[1] * 10],
            "scores": scores,
            "count": [10],
        },
        "yolo": {"out": [[(10, 10, 30, 30, score, 1) for score in scores[0]]]},
    }[kind]
    keys = PLAIN | {"decode.type": kind, "verdict.classes.dent.count": "any"}
    [line] = results(*job(metadata=NAMES, **outputs), keys=keys)
    assert (len(line["detections"]), line["verdict"]) == (used, verdict)
    assert verdict == "OK" or "full at the model's own 10" in line["reasons"][0]


def test_one_full_tile_is_enough(tmp_path):
    dust = [(2 + 4 * x, 2 + 4 * y, 4 + 4 * x, 4 + 4 * y, 2) for x in range(8) for y in range(5)]
    image = paint(200, 64, dust, tmp_path / "dusty.png")
    keys = {"tile.size": 64, "verdict.classes.dust.count": "any"}
    [line] = results(rectangle_finder(tmp_path), image, keys=keys)
    assert line["reasons"] == [
        "the list of boxes is full at the model's own 32, and may hide a fault"
    ]


def suppressing_model(path, most=100):
    """It keeps the boxes above 0.4, of which the second overlaps the first by 0.6."""
    graph = """nms (float[1,3,64,64] image) => (float[n,6] out)
        <float[3,6] rows = {10,10,30,30,0.9,0, 10,15,30,35,0.8,0, 40,40,60,60,0.3,0},
         float[1,3,4] boxes = {10,10,30,30, 10,15,30,35, 40,40,60,60},
         float[1,1,3] scores = {0.9,0.8,0.3}, int64 most = {100}, float iou = {0.7},
         float least = {0.4}, int64 last = {2}> {
        kept = NonMaxSuppression(boxes, scores, most, iou, least)
        numbers = Gather<axis = 1>(kept, last)
        out = Gather(rows, numbers)
    }"""
    return parsed(path, graph.replace("{100}", f"{{{most}}}"))


def test_a_graphs_own_thresholds_are_told(job, tmp_path):
    image = save_red(tmp_path / "red.png", 64, 64)
    given = [suppressing_model(tmp_path / "nms.onnx"), image]
    assert len(results(*given, keys=YOLO)[0]["detections"]) == 2
    assert len(results(*given, keys=YOLO | {"decode.iou": 0.5})[0]["detections"]) == 1
    foveal("run", *given, keys=YOLO | {"decode.iou": 0.8}).assert_refused(2, "above 0.7")
    foveal("run", *given, keys=YOLO | {"decode.score": 0.05}).assert_refused(2, "up to 0.4")
    foveal("run", *given, keys=YOLO | {"verdict.min_score": 0.3}).assert_refused(2, "0.4")

    (tmp_path / "red.txt").write_text("0 0.3125 0.3125 0.3125 0.3125\n")
    done = foveal("eval", given[0], tmp_path, keys=YOLO)
    assert done.status == 0, done.err
    assert "drops every score up to 0.4" in done.err

    noted = job(metadata=ULTRALYTICS | {"args": "{'nms': True}"}, out=padded_list())
    foveal("run", *noted, keys={"decode.score": 0.05}).assert_refused(2, "up to 0.25")


def test_the_limit_of_a_graphs_suppression_is_a_lists_size(tmp_path):
    given = [suppressing_model(tmp_path / "nms.onnx", 2), save_red(tmp_path / "red.png", 64, 64)]
    [line] = results(*given, keys=YOLO | {"verdict.count": [0, 5]})
    assert "full at the model's own 2" in line["reasons"][0]
    [report] = foveal("inspect", given[0], "--json", keys=YOLO).lines
    assert report["decoding"]["list_size"] == {"value": "2", "from": "the model's own suppression"}


def normalisation_notes(mean, std):
    """TFLite metadata for one input."""
    builder = Builder()

    def table(**fields):
        builder.StartObject(8)
        for name, value in fields.items():
            is_kind = name.startswith("kind")
            add = builder.PrependUint8Slot if is_kind else builder.PrependUOffsetTRelativeSlot
            add(int(name[-1]), value, 0)
        return builder.EndObject()

    def one(item):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    means, stds = (builder.CreateNumpyVector(np.float32(each)) for each in (mean, std))
    step = table(kind0=1, options1=table(mean0=means, std1=stds))
    subgraph = table(inputs2=one(table(steps4=one(step))))
    builder.Finish(table(subgraphs3=one(subgraph)), b"M001")
    return bytes(builder.Output())


@pytest.mark.parametrize(
    ("mean", "keys", "expected"),
    [
        ([0], {}, [0.2] * 3),
        ([0, 51, 102], {}, [0.2, 0, -0.2]),
        ([0], {"preprocess.divisor": 51, "preprocess.mean": 0}, [1] * 3),
    ],
)
def test_tflite_metadata_outranks_the_preset(tmp_path, mean, keys, expected):
    model = Model()
    model.operator("ABS", [model.tensor("image", [1, 2, 2, 3])], model.tensor("out", [1, 2, 2, 3]))
    model.note("TFLITE_METADATA", normalisation_notes(mean, [255]))
    Image.new("RGB", (2, 2), (51, 51, 51)).save(tmp_path / "grey.png")
    flags = ["--recipe", model.save(tmp_path / "m.tflite"), "--preset", "tflite"]
    done = foveal("preprocess", tmp_path / "grey.png", *flags, "-o", tmp_path / "t.npy", keys=keys)
    assert done.status == 0, done.err
    assert np.load(tmp_path / "t.npy")[0, 0, 0] == approx(expected)


def test_an_ultralytics_tflite_needs_no_flags(tmp_path):
    head = v8_head((64, 64), [0.1, 0.8])
    head[0, :4] /= 64
    model = Model()
    model.tensor("image", [1, 3, 64, 64])
    stored = model.tensor("stored", list(head.shape), value=head)
    model.operator("ABS", [stored], model.tensor("out", list(head.shape), "float32"))
    path = model.save(tmp_path / "best.tflite")
    notes = ULTRALYTICS | {"end2end": False, "names": {"0": "crack", "1": "dent"}, "args": {}}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("metadata.json", json.dumps(notes))
    [line] = results(path, save_red(tmp_path / "red.png", 128, 64))
    assert boxes(line) == [("dent", 0.8, [44, 22, 84, 42])]


@pytest.mark.parametrize(("value", "label"), [(2, "bad"), (-2, "good")])
def test_one_score_chooses_between_two_labels(job, value, label):
    keys = {"decode.type": "classify", "model.labels": ["good", "bad"], "verdict.accept": "good"}
    [line] = results(*job(out=Output([[value]], ending="Sigmoid")), keys=PLAIN | keys)
    assert (line["classes"][0]["label"], line["classes"][0]["score"]) == (label, 0.8808)
    assert line["verdict"] == ("OK" if label == "good" else "NG")


def test_an_ultralytics_classifier_that_is_not_square_is_stretched(job, tmp_path):
    metadata = ULTRALYTICS | {"task": "classify", "imgsz": "[128, 256]"}
    model, _ = job((256, 128), metadata=metadata, out=[[0.5, 0.5]])
    picture = Image.fromarray(noise(600, 280))
    picture.save(tmp_path / "in.png")
    done = foveal("preprocess", tmp_path / "in.png", "--recipe", model, "-o", tmp_path / "t.npy")
    assert done.status == 0, done.err
    expected = np.float32(picture.resize((256, 128), Image.BILINEAR)).transpose(2, 0, 1) / 255
    assert_array_equal(np.load(tmp_path / "t.npy")[0], expected)


def parsed(path, graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), path)
    return path


def test_probabilities_that_a_layer_has_summed_are_no_logits(tmp_path):
    graph = """merged (float[1,3,8,8] image) => (float[1,2] out)
        <float[1,3] logits = {0, 4, 1}, float[3,2] merge = {1,0, 0,1, 0,1}> {
        fine = Softmax(logits)
        out = MatMul(fine, merge)
    }"""
    given = [parsed(tmp_path / "m.onnx", graph), save_red(tmp_path / "red.png", 8, 8)]
    [line] = results(*given, keys=PLAIN | {"decode.type": "classify"})
    assert line["classes"][0]["score"] == approx(1 - 1 / (1 + np.e**4 + np.e), abs=1e-4)


ONE_DEFECT = np.pad([[[[12.0]], [[0]]]], [(0, 0), (0, 0), (3, 4), (3, 4)]) - 6


@pytest.mark.parametrize(
    ("keys", "outputs", "question"),
    [
        (SEGMENT, {"out": Output(ONE_DEFECT, ending="Conv")}, "decode.multi_label"),
        (SEGMENT, {"out": 20 * (ONE_DEFECT[:, :1] + 6)}, "decode.activation"),
        (SEGMENT, {"out": np.zeros((1, 8, 8, 8))}, "nchw or nhwc"),
        (YOLO | {"model.labels": ["a", "b"]}, {"out": np.zeros((1, 1, 100, 7))}, "decode.layout"),
        (YOLO | {"decode.layout": "v5"}, {"out": [[[-0.2, 0.3, 1, 1, 0, 0]] * 4]}, "yolox"),
        (
            YOLO | {"decode.type": "boxes-scores", "model.labels": ["crack", "good"]},
            {"boxes": [[[1, 1, 5, 5]]], "scores": Output([[[9, 0]]], ending="Softmax")},
            "decode.background",
        ),
    ],
)
def test_a_guess_that_could_pass_a_fault_is_a_question(job, keys, outputs, question):
    done = foveal("run", *job(**outputs), keys=keys)
    done.assert_refused(2, question)
    assert done.out == ""


def test_an_overflow_is_no_class(job):
    given = job(out=Output([[np.inf, np.inf]], [[-3, 2]]))
    foveal("run", *given, keys=PLAIN | {"decode.type": "classify"}).assert_refused(4, "infinity")


def test_a_crop_key_with_no_fit_does_not_stretch(job):
    keys = {"preprocess.divisor": 255, "preprocess.crop_pct": 0.875, "decode.type": "raw"}
    foveal("run", *job(out=[1]), keys=keys).assert_refused(2, "unless preprocess.fit is crop")


def test_inspect_tells_what_was_settled_and_from_what(job):
    metadata = ULTRALYTICS | {"args": "{'nms': True, 'conf': 0.3}"}
    model, _ = job(metadata=metadata, out=padded_list())
    [report] = foveal("inspect", model, "--json", keys={"decode.boxes": "xyxy"}).lines
    assert report["decoding"]["layout"] == {"value": "end-to-end", "from": "the model's metadata"}
    assert report["decoding"]["boxes"]["from"] == "--set"
    assert report["decoding"]["score_floor"]["value"] == "0.3"
    assert report["decoding"]["list_size"] == {"value": "300", "from": "the output's shape"}
    assert "coordinates pixels, from probe runs" in foveal("inspect", EXAMPLE / "recipe.toml").out

    model, _ = job(out=[[0.9, 0.6]])
    done = foveal("inspect", model, "--preset", "timm", "--json")
    assert done.status == 0
    assert "decode.activation" in done.lines[0]["question"]["message"]


def flat(shape, level, spread=0):
    return (level + noise(shape[1], shape[0], shape[2]) % (spread + 1)).astype(np.uint8)


BLANK = "the frame is blank; check the camera and the light, or set verdict.allow_blank"


@pytest.mark.parametrize(
    "picture",
    [
        flat((48, 64, 3), 0),
        flat((48, 64, 3), 255),
        flat((48, 64, 3), 3, spread=6),
        np.random.default_rng(0).normal(8, 2, (480, 640, 3)).clip(0).astype(np.uint8),
        paint(64, 48, [(0, 0, 1, 1)]),
        flat((1, 1, 3), 90),
        np.full((48, 64, 3), (0, 0, 255), np.uint8),
        np.dstack([flat((48, 64, 3), 0), noise(64, 48, 1)]),
    ],
    ids=["black", "white", "noisy", "gaussian", "hot pixel", "1x1", "blue", "alpha"],
)
def test_a_dead_cameras_frame_is_ng(tmp_path, picture):
    Image.fromarray(picture).save(tmp_path / "dead.png")
    given = [EXAMPLE / "recipe.toml", tmp_path / "dead.png"]
    assert results(*given, keys=JUDGED)[0]["reasons"][0] == BLANK
    assert BLANK not in results(*given, keys={"verdict.allow_blank": True})[0]["reasons"]


@pytest.mark.parametrize(
    ("pixel_format", "samples"),
    [
        ("nv12", np.zeros((72, 64), np.uint8)),
        ("yuyv", np.tile(np.uint8([16, 100, 16, 160]), (48, 32))),
        ("bayer-rggb8", np.tile(np.uint8([[200, 90], [90, 20]]), (24, 32))),
        ("gray12", np.uint16(noise(64, 48, 1)[..., 0] // 4)),
    ],
)
def test_a_raw_frame_is_blank_until_a_few_pixels_stand_out(pixel_format, samples):
    given = [EXAMPLE / "recipe.toml", "-", "--raw", f"{pixel_format}:64x48"]
    marked = samples.copy()
    marked[47, -8:] += 40 * (16 if samples.itemsize == 2 else 1)
    blank, other = results(*given, keys=JUDGED, stdin=samples.tobytes() + marked.tobytes())
    assert (BLANK in blank["reasons"], BLANK in other["reasons"]) == (True, False)


def test_only_the_region_counts_for_a_blank_frame(tmp_path):
    image = paint(200, 100, [(0, 0, 60, 10)], tmp_path / "stamped.png")
    given = [EXAMPLE / "recipe.toml", image]
    assert BLANK not in results(*given, keys=JUDGED)[0]["reasons"]
    keys = JUDGED | {"preprocess.region": [0, 20, 200, 80]}
    assert BLANK in results(*given, keys=keys)[0]["reasons"]
