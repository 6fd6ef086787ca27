"""Foveal must give Python's pixels and boxes, and must not pass over a difference."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tomllib
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper
from PIL import Image, ImageOps

import foveal as package
from harness import (
    DATA,
    EXAMPLE,
    Done,
    constant_model,
    echo_model,
    foveal,
    needs_data,
    noise,
    preprocess,
    results,
    save_model,
    tensor_info,
)
from npus import install_rknn_stand_in
from peers import AS_INSTALLED, PILLOW
from servers import Server, image_input

PART = EXAMPLE / "images" / "part-1.jpg"


def under_preprocess(**keys):
    return {f"preprocess.{key}": value for key, value in keys.items()}


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def match(folder, image, tensor, *flags):
    """The report, once the recipe that was written has given the very tensor."""
    np.save(folder / "tensor.npy", tensor)
    found = folder / "found.toml"
    done = foveal("match", image, folder / "tensor.npy", "-o", found, "--json", *flags)
    assert done.status == 0, done.out + done.err
    assert foveal("preprocess", image, "--recipe", found, "-o", folder / "made.npy").status == 0
    assert_array_equal(np.load(folder / "made.npy")[0], tensor)
    return done.lines[0]


def one_box_model(folder, side, box):
    return constant_model(folder, side, rows=np.float32([[[*box, 0.9, 0], [0] * 6]]))


ONE_BOX = {"decode.type": "yolo", "decode.layout": "end-to-end", "decode.coordinates": "pixels"}


# Pillow's order of passes

TALL = noise(311, 510)
TO_WIDE = under_preprocess(fit="stretch", size=[410, 149], resize="pillow-bilinear")


def in_two_passes(first):
    return Image.fromarray(TALL).resize(first, Image.BILINEAR).resize((410, 149), Image.BILINEAR)


@pytest.mark.pillow
def test_pillow_13s_order_is_the_default_and_12s_a_key(tmp_path):
    def made(keys):
        return preprocess(tmp_path, TALL, "--preset", "raw", keys=TO_WIDE | keys)[0]

    assert_array_equal(made({}), in_two_passes((311, 149)))
    assert_array_equal(made({"preprocess.pillow": 12}), in_two_passes((410, 510)))
    assert (made({}) != made({"preprocess.pillow": 12})).any()
    assert_array_equal(made(AS_INSTALLED), Image.fromarray(TALL).resize((410, 149), Image.BILINEAR))


def test_an_unknown_release_of_pillow_is_refused(tmp_path):
    flags = [PART, "--preset=timm", "-o", tmp_path / "out.npy"]
    foveal("preprocess", *flags, keys={"preprocess.pillow": 14}).assert_refused(2, "12", "13")


@pytest.mark.pillow
def test_match_writes_the_release_that_made_the_tensor(tmp_path):
    picture = Image.open(PART).resize((311, 510))
    image = save(tmp_path / "tall.png", np.asarray(picture))
    tensor = np.asarray(picture.resize((410, 149), Image.BILINEAR))
    other = {12: 13, 13: 12}[PILLOW]
    report = match(tmp_path, image, tensor, "--preset=raw", f"--set=preprocess.pillow={other}")
    assert tomllib.loads(report["recipe"])["preprocess"]["pillow"] == PILLOW
    assert "preprocess.pillow" not in [doubt["key"] for doubt in report["doubts"]]


def test_match_says_when_an_image_does_not_tell_the_release(tmp_path):
    tensor = np.asarray(Image.open(PART).resize((96, 96), Image.BICUBIC))
    [doubt] = [one for one in match(tmp_path, PART, tensor)["doubts"] if "pillow" in one["key"]]
    assert (doubt["taken"], doubt["others"]) == (13, [12])
    given = ["--preset=timm", "--set=preprocess.pillow=12"]
    assert match(tmp_path, PART, tensor, *given)["keys"]["preprocess.pillow"] == 12


@pytest.mark.pillow
def test_export_writes_the_installed_release(tmp_path):
    import torch
    from torchvision import transforms

    transform = transforms.Compose([transforms.Resize((149, 410)), transforms.ToTensor()])
    image = save(tmp_path / "tall.png", TALL)
    done = package.export(torch.nn.Conv2d(3, 1, 1), tmp_path, transform=transform, image=image)
    assert done.agrees, done
    assert tomllib.loads(done.recipe.read_text())["preprocess"]["pillow"] == PILLOW


@pytest.mark.parametrize("release", [12, 13])
def test_bake_keeps_the_order_where_a_pass_saturates(tmp_path, release):
    pixels = 255 * (noise(31, 51) // 128)
    model, baked = echo_model(tmp_path, [1, 3, 30, 41]), tmp_path / "baked.onnx"
    keys = under_preprocess(resize="pillow-lanczos", pillow=release) | {"decode.type": "raw"}
    flags = [save(tmp_path / "in.png", pixels), "--raw=rgb:31x51", "-o", baked, "--json"]
    assert foveal("bake", model, *flags, keys=keys).lines[0]["deviation"]["max"] < 1.5
    other = {"preprocess.pillow": 25 - release}
    foveal("run", baked.with_suffix(".toml"), flags[0], keys=other).assert_refused(2, "baked")


@pytest.mark.parametrize("size", [(41, 30), (256, 256), (500, 90)])
def test_torch_bilinear_rounds_no_pixel(tmp_path, size):
    import torch

    pixels = noise(311, 173)
    floats = torch.from_numpy(pixels).permute(2, 0, 1)[None].float()
    expected = torch.nn.functional.interpolate(floats, size[::-1], mode="bilinear", antialias=True)
    keys = under_preprocess(resize="torch-bilinear", size=size)
    assert_allclose(preprocess(tmp_path, pixels, keys=keys), expected, atol=0.01)


# ImageOps.fit

COVER = under_preprocess(fit="cover", resize="pillow-lanczos")


@pytest.mark.pillow
@pytest.mark.parametrize(
    "image", [PART, pytest.param(DATA / "photos" / "pets.jpg", marks=needs_data)]
)
def test_match_finds_the_preprocessing_of_teachable_machine(tmp_path, image):
    fitted = ImageOps.fit(Image.open(image).convert("RGB"), (224, 224), Image.LANCZOS)
    report = match(tmp_path, image, np.asarray(fitted).astype(np.float32) / 127.5 - 1)
    assert report["verdict"] == "exact"
    assert report["keys"].items() >= COVER.items()


def test_boxes_map_back_through_a_fractional_box(tmp_path):
    image = save(tmp_path / "wide.png", noise(101, 40))
    [line] = results(one_box_model(tmp_path, 16, [4, 2, 16, 8]), image, keys=COVER | ONE_BOX)
    assert line["seen"] == [30.5, 0, 70.5, 40]
    assert line["detections"][0]["box"] == [40.5, 5, 70.5, 20]


@pytest.mark.parametrize("rotate", [0, 90])
def test_masks_map_back_through_a_fractional_box(tmp_path, rotate):
    """The model calls each bright pixel foreground, so its mask must lie on the bright part."""
    pixels = np.zeros((90, 203, 3), np.uint8)
    pixels[18:45, 75:120] = 255
    nodes = [helper.make_node("Conv", ["image", "weights", "bias"], ["scores"])]
    weights = {"weights": np.float32([0, 0, 0, 1, 0, 0]).reshape(2, 3, 1, 1)}
    weights["bias"] = np.float32([127.5, 0])
    model = save_model(
        tmp_path / "bright.onnx",
        nodes,
        [tensor_info("image", np.float32, [1, 3, 180, 180])],
        [tensor_info("scores", np.float32, [1, 2, 180, 180])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    result = package.Pipeline(
        model, fit="cover", resize="pillow-bilinear", rotate=rotate, type="segment"
    )(pixels, "rgb")
    assert_array_equal(result.mask[:, 57:146], pixels[:, 57:146, 0] // 255)
    assert (result.mask[:, :56] == 255).all() and (result.mask[:, 147:] == 255).all()


def test_cover_maps_the_tensor_to_pillows_box_at_any_size():
    random = np.random.default_rng(0)
    for frame, size in random.integers(1, 3000, (200, 2, 2)):
        preprocessor = package.Preprocessor(fit="cover", resize="pillow-box", size=size)
        box = size * min(frame / size)
        expected = [*(frame - box) / 2, *(frame + box) / 2]
        mapped = preprocessor.geometry(frame.tolist()).to_frame([[0, 0, *size.tolist()]])
        assert_allclose(mapped[0], expected, rtol=0, atol=1e-3)


def test_cover_is_refused_with_a_resize_that_pillow_lacks(tmp_path):
    flags = [PART, "--preset=tflite", "-o", tmp_path / "out.npy"]
    done = foveal("preprocess", *flags, keys={"preprocess.fit": "cover"})
    done.assert_refused(2, "ImageOps.fit", "pillow")


# Boxes on large frames


@pytest.fixture(scope="module")
def large_frame(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.jpg"
    Image.linear_gradient("L").resize((5470, 3646)).save(path)
    return path


def test_the_ultralytics_preset_maps_each_axis_back_by_its_own_gain(tmp_path, large_frame):
    model = one_box_model(tmp_path, 320, [10, 60, 300, 260])
    [line] = results(model, large_frame, "--preset=ultralytics", keys=ONE_BOX)
    # From scale_boxes of Ultralytics 8.4.190.
    assert_allclose(line["detections"][0]["box"], [170.94, 119.82, 5128.13, 3543.30], atol=0.011)
    assert "seen" not in line


@pytest.mark.parametrize(
    ("flags", "top"),
    [(["--preset=yolox"], 0), (["--preset=ultralytics", "--set=preprocess.gain=nominal"], 53)],
)
def test_yolox_divides_by_one_ratio_and_so_does_a_key(tmp_path, large_frame, flags, top):
    box = np.float32([10, 60, 300, 200])
    [line] = results(one_box_model(tmp_path, 320, box), large_frame, *flags, keys=ONE_BOX)
    assert_allclose(line["detections"][0]["box"], (box - [0, top] * 2) / (320 / 5470), atol=0.011)
    assert "seen" not in line


def test_a_nominal_gain_is_refused_where_there_is_none(tmp_path):
    flags = [PART, "--preset=timm", "-o", tmp_path / "out.npy"]
    done = foveal("preprocess", *flags, keys={"preprocess.gain": "nominal"})
    done.assert_refused(2, "letterbox", "gain")


# A verdict that flips

RULES = '[verdict]\naccept = ["good"]\n[verdict.classes.bad]\nmax_score = 0.25\n'
NO_RULES = """
[model]
path = "{}.onnx"
labels = ["good", "bad"]
[preprocess]
divisor = 255
[decode]
type = "classify"
activation = "none"
"""


def brightness_recipe(folder, name, gain=1.0, rules=RULES):
    """Its score for "bad" is the image's mean times `gain`."""
    weights = {"weights": np.float32([[-gain / 3] * 3, [gain / 3] * 3]).reshape(2, 3, 1, 1)}
    weights["bias"] = np.float32([1, 0])
    nodes = [
        helper.make_node("Conv", ["image", "weights", "bias"], ["map"]),
        helper.make_node("GlobalAveragePool", ["map"], ["scores"]),
    ]
    save_model(
        folder / f"{name}.onnx",
        nodes,
        [tensor_info("image", np.float32, [1, 3, 8, 8])],
        [tensor_info("scores", np.float32, [1, 2, 1, 1])],
        [numpy_helper.from_array(value, key) for key, value in weights.items()],
    )
    (folder / f"{name}.toml").write_text(NO_RULES.format(name) + rules)
    return folder / f"{name}.toml"


def save_parts(folder, *means):
    """Striped, so that none is blank."""
    for i, mean in enumerate(means):
        stripes = np.resize(np.uint8([mean - 8, mean + 8]), (8, 8))
        save(folder / "parts" / f"{i:02}.png", stripes)
    return folder / "parts"


@pytest.fixture
def parts(tmp_path):
    """The last scores 0.29, and so is the only NG."""
    return save_parts(tmp_path, 10, 15, 20, 74)


def assert_escapes(done, comparison):
    assert done.status == 1, done.out + done.err
    assert not comparison["pass"]
    assert "the verdict flips on 1 of" in comparison["reasons"][0]
    assert "A is NG and B is OK" in comparison["reasons"][0]
    assert sum(image["changes_verdict"] for image in comparison["images"]) == 1


@pytest.mark.parametrize(
    "limits", [["--precision=int8"], ["--precision=f16"], [], ["--min-agreeing=0"]]
)
def test_an_escape_fails_compare_at_any_limits(tmp_path, parts, limits):
    pair = brightness_recipe(tmp_path, "a"), brightness_recipe(tmp_path, "b", 0.2 / 0.29)
    done = foveal("compare", *pair, parts, *limits, "--json")
    assert_escapes(done, done.lines[0])


def test_the_same_difference_passes_where_no_verdict_flips(tmp_path):
    pair = brightness_recipe(tmp_path, "a"), brightness_recipe(tmp_path, "b", 0.2 / 0.29)
    parts = save_parts(tmp_path, 10, 15, 20, 110)
    assert foveal("compare", *pair, parts, "--precision=int8").status == 0


@pytest.mark.parametrize("dumped", ["a", "b", "ab"])
def test_an_escape_shows_in_dumps(tmp_path, parts, dumped):
    sides = {"a": brightness_recipe(tmp_path, "a"), "b": brightness_recipe(tmp_path, "b", 0.7)}
    for side in dumped:
        assert foveal("dump", sides[side], parts, "-o", tmp_path / side).status == 0
        sides[side] = tmp_path / side
    done = foveal("compare", *sides.values(), "--precision=int8", "--json")
    assert_escapes(done, done.lines[0])


@pytest.mark.parametrize("reference", ["a.toml", "a.onnx", "no-rules.toml"])
def test_an_escape_fails_check_whether_or_not_the_reference_has_rules(tmp_path, parts, reference):
    brightness_recipe(tmp_path, "a")
    brightness_recipe(tmp_path, "no-rules", rules="")
    flags = ["--reference", tmp_path / reference, "--precision=int8", "--json"]
    done = foveal("check", brightness_recipe(tmp_path, "b", 0.7), parts, *flags)
    assert_escapes(done, done.lines[0]["compare"])
    assert "the verdict flips on 1" in done.lines[0]["reasons"][0]


def test_check_looks_at_the_verdict_of_every_raw_frame(tmp_path):
    frames = [np.resize(np.uint8([mean - 8, mean + 8]), 64) for mean in [10] * 40 + [74]]
    np.concatenate(frames).tofile(tmp_path / "frames.raw")
    flags = ["--reference", brightness_recipe(tmp_path, "a"), "--precision=int8", "--json"]
    tested = brightness_recipe(tmp_path, "b", 0.7)
    done = foveal("check", tested, tmp_path / "frames.raw", "--raw=gray:8x8", *flags)
    assert_escapes(done, done.lines[0]["compare"])


def test_a_dump_with_no_verdicts_cannot_vouch_for_a_recipe_with_rules(tmp_path, parts):
    dump, tested = tmp_path / "dump", brightness_recipe(tmp_path, "b")
    assert foveal("dump", brightness_recipe(tmp_path, "a", rules=""), parts, "-o", dump).status == 0
    done = foveal("compare", dump, tested)
    assert done.status == 1 and "only B gives verdicts" in done.out
    assert foveal("compare", dump, tested, "--set=verdict.enabled=false").status == 0


def test_labels_in_another_order_fail_compare(tmp_path, parts):
    recipe = brightness_recipe(tmp_path, "a", rules="")
    done = foveal("compare", recipe, recipe, parts, '--set-b=model.labels=["bad", "good"]')
    assert done.status == 1 and "'good' is class 0 in A and 1 in B" in done.out


def test_a_small_defect_that_vanishes_from_a_mask_fails_compare(tmp_path):
    scores = np.zeros((1, 2, 200, 200), np.float32)
    scores[0, 0] = 1
    models = []
    for name, peak in {"a": 1.1, "b": 0.9}.items():
        scores[0, 1, 50:55, 50:56] = peak
        (tmp_path / name).mkdir()
        models.append(constant_model(tmp_path / name, 200, scores=scores))
    image = save(tmp_path / "part.png", noise(200, 200))
    keys = {"preprocess.fit": "stretch", "decode.type": "segment", "decode.multi_label": False}
    done = foveal("compare", *models, image, "--json", keys=keys)
    assert done.status == 1 and "B misses 30 pixels of 1" in done.lines[0]["reasons"][0]


@pytest.fixture
def one_reduced_escape(tmp_path):
    """Only the last of many JPEGs is NG, by a speck that reduced decoding smears."""
    pixels = np.resize(np.uint8([10, 30]).repeat(400), (1600, 1600))
    for i in range(63):
        save(tmp_path / "parts" / f"{i:02}.jpg", pixels)
    pixels[::200, ::200] = 100
    save(tmp_path / "parts" / "63.jpg", pixels, quality=100)
    recipe = brightness_recipe(tmp_path, "a")
    return recipe, tmp_path / "parts", "--set=preprocess.resize=opencv-nearest"


def test_check_looks_at_the_verdict_of_every_reduced_image(one_reduced_escape):
    done = foveal("check", *one_reduced_escape, "--set=input.reduce=8", "--json")
    assert done.status == 1
    assert "flips the verdict of 1 of 64" in done.lines[0]["reasons"][0]


def test_tune_looks_at_the_verdict_of_every_image(tmp_path, one_reduced_escape):
    flags = ["-o", tmp_path / "tuned.toml", "--for=latency", "--seconds=20", "--json"]
    [report] = foveal("tune", *one_reduced_escape, *flags).lines
    reduced = [trial for trial in report["trials"] if "input.reduce" in trial["keys"]]
    assert "63.jpg: the verdict flips to OK" in [
        one["reason"].split("/")[-1] for one in reduced if one["reason"]
    ]
    assert "input.reduce" not in report["keys"]


def python_command(*args):
    """Without the native command in front, which in a checkout would first run the build."""
    words = [sys.executable, "-m", "foveal", *args]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    return Done(done.returncode, done.stdout, done.stderr)


def test_an_escape_fails_quantize(tmp_path, parts):
    """Calibrated on darker images, the int8 model cannot score above 0.24."""
    calibration = save_parts(tmp_path / "dark", 10, 52)
    flags = ["--compare-on", parts, "--head=none", "-o", tmp_path / "int8.onnx"]
    recipe = brightness_recipe(tmp_path, "a")
    done = python_command("quantize", recipe, calibration, *flags, "--json")
    assert_escapes(done, done.lines[0]["comparison"])
    done = python_command("quantize", recipe, calibration, *flags)
    assert done.status == 1 and "the verdict flips" in done.out


def test_an_escape_fails_convert_on_whichever_image(tmp_path, monkeypatch):
    """The stand-in's simulator halves each pixel."""
    install_rknn_stand_in(tmp_path / "toolkit", monkeypatch)
    monkeypatch.setenv("STAND_IN_FAULT", "wrong")
    parts = save_parts(tmp_path, *[10] * 39, 74)
    flags = ["--target=rk3588", "--toolkit", tmp_path / "toolkit", "--calibrate", parts, "--json"]
    recipe = brightness_recipe(tmp_path, "a")
    done = python_command("convert", recipe, *flags, "-o", tmp_path / "npu.rknn")
    assert_escapes(done, done.lines[0]["comparison"])


# A crop hides the edge

CROP = "--set=preprocess.fit=crop"


@pytest.fixture
def edge_defect(tmp_path):
    pixels = noise(64, 36) // 16 + 20
    pixels[:, 2:6] = 255
    return brightness_recipe(tmp_path, "a"), save(tmp_path / "edge.png", pixels)


# The short side of 36 becomes 8, and 8 of the 14 columns are kept.
SEEN = [13.71, 0, 50.29, 36]


def test_the_result_says_what_a_crop_saw(edge_defect):
    [line] = results(*edge_defect, CROP)
    assert (line["verdict"], line["seen"]) == ("OK", SEEN)
    assert "only x 14 to 50 and y 0 to 36 of 64x36" in foveal("run", *edge_defect, CROP).out
    assert "seen" not in results(*edge_defect)[0]
    assert "seen" not in foveal("run", *edge_defect).out


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        (under_preprocess(fit="crop", rotate=90), SEEN),
        (under_preprocess(fit="crop", region=[10, 4, 40, 20]), [20, 4, 40, 24]),
        (under_preprocess(fit="crop", region=[10, 4, 20, 20]), None),
        (under_preprocess(fit="crop", crop_mode="border"), None),
        (under_preprocess(fit="cover", resize="pillow-box"), [14, 0, 50, 36]),
        (under_preprocess(fit="letterbox", rounding="down"), None),
    ],
)
def test_each_fit_tells_what_it_hides(edge_defect, keys, seen):
    assert results(*edge_defect, keys=keys)[0].get("seen") == seen


def test_a_warp_tells_what_it_hides(edge_defect):
    step = '--set=preprocess.steps=[{op = "warp", matrix = [[1, 0, -8], [0, 1, 0]]}]'
    assert results(*edge_defect, step)[0]["seen"] == [8, 0, 64, 36]


def hatched_columns(drawing, image):
    """In the bottom row, which the legend does not reach."""
    return np.flatnonzero((np.asarray(drawing)[-1] != np.asarray(Image.open(image))[-1]).any(1))


def test_a_drawing_hatches_what_was_not_seen(tmp_path, edge_defect):
    recipe, image = (
        edge_defect[0],
        save(tmp_path / "large.png", np.full((360, 640, 3), 128, np.uint8)),
    )
    hidden = [*range(137), *range(503, 640)]
    [line] = results(recipe, image, CROP, "--draw", tmp_path / "drawn")
    assert_array_equal(hatched_columns(Image.open(line["drawing"]), image), hidden)
    assert_array_equal(
        hatched_columns(package.Pipeline(recipe, fit="crop")(image).draw(), image), hidden
    )


def test_python_says_what_a_crop_saw(edge_defect):
    recipe, image = edge_defect
    result = package.Pipeline(recipe, fit="crop")(image)
    assert_allclose(result.seen, SEEN, atol=0.01)
    assert result.to_dict()["seen"] == [round(side, 2) for side in result.seen]
    assert "seen: only (13.7, 0.0, 50.3, 36.0)" in repr(result)
    assert package.Pipeline(recipe)(image).seen is None


def test_the_server_says_what_a_crop_saw(tmp_path, edge_defect):
    recipe, image = edge_defect
    files = image.read_bytes(), save(tmp_path / "square.png", noise(20, 20)).read_bytes(), b"bad"
    with Server(recipe, CROP) as server, server.triton() as client:
        reply = client.infer("a", [image_input(*files)])
    assert_allclose(reply.as_numpy("seen"), [SEEN, [0, 0, 20, 20], [0] * 4], atol=0.01)
    assert json.loads(reply.as_numpy("json")[0])["seen"] == SEEN


def test_check_shows_what_a_crop_hides(tmp_path, edge_defect):
    done = foveal("check", *edge_defect, CROP, "--report", tmp_path / "page.html", "--json")
    [step] = [step for step in done.lines[0]["steps"] if step["name"] == "images"]
    assert (done.status, step["status"]) == (0, "warn")
    assert "does not see up to 43 %" in step["summary"]
    assert "only x 14 to 50 and y 0 to 36 of 64x36" in step["details"][0]
    page = (tmp_path / "page.html").read_text()
    assert "It saw only x 14 to 50" in page and "What was not seen" in page


@pytest.mark.parametrize("fit", ["crop", "cover"])
def test_tiles_refuse_a_fit_that_would_leave_gaps(fit):
    keys = under_preprocess(fit=fit, resize="pillow-bilinear") | {"tile": True}
    foveal("run", EXAMPLE / "recipe.toml", PART, keys=keys).assert_refused(
        2, "[tile]", fit, "edges"
    )
