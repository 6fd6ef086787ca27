"""`foveal match` on tensors from Foveal, Pillow, OpenCV and torchvision, and the .npy reader."""

import io

import cv2
import numpy as np
import pytest
import tomllib
import torch
from PIL import Image, ImageOps
from torchvision import transforms

from bench.matching import SEEDS, random_recipe
from harness import DATA, EXAMPLE, echo_model, foveal, needs_data, noise, results
from peers import MODES, resized_by_peer

PRESETS = ["torchvision", "timm", "ultralytics", "ultralytics-classify", "yolox", "tflite", "raw"]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def scene(width, height, seed=0):
    """Colour with detail at every scale, as a photograph has."""
    layers = [
        cv2.resize(noise(cells, cells, seed=seed + cells), (width, height), None, 0, 0, 2) * weight
        for cells, weight in ((4, 0.6), (13, 0.4), (40, 0.2), (150, 0.1))
    ]
    return np.clip(sum(layers) - 38, 0, 255).astype(np.uint8)


PIXELS = scene(413, 277)
PICTURE = Image.fromarray(PIXELS)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """The image to match with, then a tall, a very wide and a tiny one."""
    folder = tmp_path_factory.mktemp("images")
    others = [scene(*size, seed=1) for size in ((229, 391), (601, 163), (43, 37))]
    for i, pixels in enumerate([PIXELS, *others]):
        Image.fromarray(pixels).save(folder / f"{i}.bmp")
    return sorted(folder.iterdir())


class Desk:
    """A folder in which to match, and to run what was found."""

    def __init__(self, folder, image):
        self.folder, self.image = folder, image
        self.tensor, self.recipe = folder / "tensor.npy", folder / "found.toml"

    def show(self, pixels, name="image.png", **saving):
        self.image = self.folder / name
        Image.fromarray(pixels).save(self.image, **saving)

    def make(self, *flags, image=None, **keys):
        keys = {f"preprocess.{key}": value for key, value in keys.items()}
        out = self.folder / "made.npy"
        done = foveal("preprocess", image or self.image, "-o", out, *flags, keys=keys)
        assert done.status == 0, done.err
        return np.load(out)

    def remake(self, image=None):
        return self.make("--recipe", self.recipe, image=image)

    def run(self, *flags):
        return foveal("match", self.image, self.tensor, "-o", self.recipe, *flags)

    def match(self, tensor, *flags, status=0):
        np.save(self.tensor, np.asarray(tensor))
        done = self.run("--json", *flags)
        assert done.status == status, done.out + done.err
        report = done.lines[0]
        for doubt in report["doubts"]:
            assert f"{doubt['key']} = " in done.err.split("warning: this image cannot tell")[1]
        return report | {
            "keys": {key.removeprefix("preprocess."): v for key, v in report["keys"].items()},
            "doubts": {one["key"].removeprefix("preprocess."): one for one in report["doubts"]},
            "warnings": done.err,
        }

    def recover(self, tensor, *flags):
        """Also checks that the written recipe gives the very tensor."""
        report = self.match(tensor, *flags)
        assert (report["verdict"], report["max_abs"]) == ("exact", 0)
        np.testing.assert_array_equal(self.remake().squeeze(), np.squeeze(np.asarray(tensor)))
        return report


@pytest.fixture
def desk(tmp_path, images):
    return Desk(tmp_path, images[0])


def stretched(pixels=PIXELS, mode="opencv-linear"):
    return resized_by_peer(pixels, (96, 96), mode)


def normalised(*steps):
    return transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])


def differing(report):
    return {
        one["key"].removeprefix("preprocess."): (one["given"], one["found"])
        for one in report["differences"]
    }


@pytest.mark.parametrize("preset", PRESETS)
def test_names_each_preset(desk, images, preset):
    assert desk.recover(desk.make("--preset", preset))["preset"] == preset
    assert tomllib.loads(desk.recipe.read_text())["preset"] == preset
    for other in images[1:]:
        expected = desk.make("--preset", preset, image=other)
        np.testing.assert_array_equal(desk.remake(other), expected, strict=True)


def test_every_other_preset_is_reproduced(desk):
    presets = {one["name"] for one in foveal("keys", "--json").lines[0]["presets"]}
    assert presets > set(PRESETS)
    for preset in sorted(presets - set(PRESETS)):
        desk.recover(desk.make("--preset", preset))


@pytest.mark.parametrize("seed", SEEDS)
def test_recovers_a_random_recipe_and_warns_of_what_it_cannot_know(desk, images, seed):
    keys = random_recipe(seed, longest=192)
    report = desk.recover(desk.make(**keys))
    assert report["keys"]["layout"] == keys["layout"]
    assert report["keys"]["dtype"] == keys["dtype"]
    assert not {"channels", "mean", "std"} & set(report["doubts"])

    # With the truth in place of each doubted key, it is the true recipe on other images too.
    doubted = set(report["doubts"])
    for key in ("fit", "crop_mode"):
        # Another kind of fit has other keys, so it is enough that the true kind is named.
        if key in doubted and keys.get(key) in report["doubts"][key]["others"]:
            return
    if doubted & {"short_side", "crop_pct"}:
        doubted |= {"short_side", "crop_pct"}
    mended = {key: value for key, value in report["keys"].items() if key not in doubted}
    mended |= {key: value for key, value in keys.items() if key in doubted}
    for other in images[1:]:
        expected = desk.make(image=other, **keys)
        np.testing.assert_array_equal(desk.make(image=other, **mended), expected, strict=True)


@needs_data
@pytest.mark.parametrize("name", ["cat_1080p.jpg", "camera.png"])
def test_a_photograph_through_torchvision(desk, name):
    desk.image = DATA / "photos" / name
    transform = normalised(transforms.Resize(232), transforms.CenterCrop(224))
    keys = desk.recover(transform(Image.open(desk.image).convert("RGB")))["keys"]
    assert (keys["short_side"], keys["resize"], keys["mean"]) == (232, "pillow-bilinear", MEAN)


def test_torchvision_as_it_is_written(desk, images):
    transform = normalised(transforms.Resize(256), transforms.CenterCrop(224))
    report = desk.recover(transform(PICTURE))
    assert (report["preset"], report["resized"]) == ("torchvision", [381, 256])
    assert "fit" not in report["doubts"]
    np.testing.assert_array_equal(desk.remake(images[1])[0], transform(Image.open(images[1])))


def test_a_resize_with_no_crop_follows_the_image(desk, images):
    transform = normalised(transforms.Resize(100))
    assert desk.recover(transform(PICTURE))["keys"]["fit"] == "short-side"
    np.testing.assert_array_equal(desk.remake(images[1])[0], transform(Image.open(images[1])))


@pytest.mark.parametrize("mode", MODES)
def test_tells_each_peers_resize_even_on_noise(desk, mode):
    pixels = noise(413, 277)
    desk.show(pixels)
    report = desk.recover(resized_by_peer(pixels, (119, 80), mode)[4:76, 24:96])
    assert (report["keys"]["resize"], report["resized"]) == (mode, [119, 80])
    assert "resize" not in report["doubts"]


def test_a_letterbox_to_a_stride_by_opencv(desk):
    resized = cv2.resize(PIXELS, (320, 215))
    padded = cv2.copyMakeBorder(resized, 4, 5, 0, 0, cv2.BORDER_CONSTANT, value=(114, 114, 114))
    report = desk.recover(torch.from_numpy(padded).permute(2, 0, 1).half() / 255)
    assert report["preset"] == "ultralytics"
    assert (report["keys"]["size"], report["keys"]["stride"]) == ([320, 320], 32)
    assert 0 in report["doubts"]["stride"]["others"]


def test_blob_from_image_with_caffes_mean(desk):
    bgr = np.ascontiguousarray(PIXELS[..., ::-1])
    keys = desk.recover(cv2.dnn.blobFromImage(bgr, 1, (96, 96), (103.939, 116.779, 123.68)))["keys"]
    assert (keys["channels"], keys["divisor"], keys["std"]) == ("bgr", 1, 1)
    assert keys["mean"] == [103.939, 116.779, 123.68]


def test_grey_by_each_library(desk):
    by_pillow = np.asarray(PICTURE.convert("L").resize((28, 28)), np.float32)
    keys = desk.recover((by_pillow / 255 - 0.1307) / 0.3081)["keys"]
    assert (keys["channels"], keys["resize"], keys["std"]) == ("gray", "pillow-bicubic", 0.3081)
    by_opencv = stretched(cv2.cvtColor(PIXELS, cv2.COLOR_RGB2GRAY))
    assert desk.recover(by_opencv[..., None])["keys"]["layout"] == "nhwc"


def test_float64_arithmetic_gives_the_numbers_as_they_were_typed(desk):
    tensor = (stretched() / 255 - [0.41, 0.437, 0.52]) / [0.2, 0.31, 0.2775]
    report = desk.match(tensor)
    assert (report["verdict"], report["dtype"]) == ("rounding", "f64")
    assert [report["keys"][key] for key in ("divisor", "mean", "std", "dtype")] == [
        255,
        [0.41, 0.437, 0.52],
        [0.2, 0.31, 0.2775],
        "f32",
    ]
    np.testing.assert_allclose(desk.remake()[0], tensor, atol=1e-6, rtol=0)


def test_an_unusual_divisor(desk):
    keys = desk.recover(stretched().astype(np.float32) / 200 - 0.5)["keys"]
    assert (keys["divisor"], keys["mean"], keys["std"]) == (200, 0.5, 1)


def test_statistics_with_every_digit(desk):
    mean, std = np.random.default_rng(0).uniform(0.2, 0.6, (2, 3)).astype(np.float32)
    desk.recover((stretched().astype(np.float32) / 255 - mean) / std)


@pytest.mark.parametrize(("dtype", "zero_point"), [(np.int8, -14), (np.uint8, 100)])
@pytest.mark.parametrize("std", [STD, [0.21, 0.3, 0.17]])
def test_quantised_values_that_saturate(desk, dtype, zero_point, std):
    values = (stretched().astype(np.float32) / 255 - np.float32(MEAN)) / np.float32(std)
    limits = np.iinfo(dtype)
    tensor = np.clip(np.rint(values / np.float32(0.0157)) + zero_point, limits.min, limits.max)
    report = desk.recover(tensor.astype(dtype))
    assert "scale" in report["doubts"]
    if std == STD:
        assert (report["keys"]["mean"], report["keys"]["zero_point"]) == (MEAN, zero_point)


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        ((1, 1), {"size": 16}),
        ((413, 277), {"size": 1}),
        ((413, 277), {"size": 3, "layout": "nhwc"}),
        ((413, 277), {"size": [5000, 2]}),
        ((2048, 2), {"size": 64, "fit": "letterbox"}),
    ],
)
def test_slivers_and_specks(desk, frame, keys):
    desk.show(noise(*frame))
    desk.recover(desk.make(divisor=255, **keys))


def test_a_small_part_on_a_plain_belt(desk):
    pixels = np.full((277, 413, 3), (40, 60, 50), np.uint8)
    pixels[100:124, 230:260] = PIXELS[:24, :30]
    desk.show(pixels)
    assert desk.recover(desk.make(fit="crop", size=128, short_side=151))["resized"] == [225, 151]


def test_a_loader_that_ignored_exif(desk):
    exif = Image.Exif()
    exif[0x0112] = 6
    desk.show(PIXELS, "phone.jpg", exif=exif)
    transform = normalised(transforms.Resize(256), transforms.CenterCrop(224))
    stored = Image.open(desk.image)
    report = desk.recover(transform(stored), "--preset", "torchvision")
    assert differing(report) == {"input.exif": (True, False)}
    upright = transform(ImageOps.exif_transpose(stored))
    assert "input.exif" not in desk.recover(upright)["keys"]
    report = desk.recover(upright, "--preset", "torchvision", "--set", "input.exif=false")
    assert differing(report) == {"input.exif": (False, True)}


def test_a_mirrored_picture_may_be_an_augmentation(desk):
    report = desk.recover(stretched(PIXELS[:, ::-1]))
    assert report["doubts"]["flip"]["taken"] == "horizontal"


@pytest.mark.parametrize(
    ("pixels", "keys", "doubt", "taken", "other"),
    [
        (PIXELS[..., [1, 1, 1]], {"channels": "bgr"}, "channels", "rgb", "bgr"),
        (PIXELS[:, :277], {"fit": "letterbox"}, "fit", "stretch", "letterbox"),
        (PIXELS[:96, :150], {"fit": "crop", "resize": "opencv-area"}, "resize", None, None),
        (PIXELS[:192, :192], {"resize": "opencv-area"}, "resize", "opencv-linear", "opencv-area"),
        (PIXELS, {"fit": "letterbox", "upscale": False}, "upscale", True, False),
        (np.full_like(PIXELS, 90), {"divisor": 255}, "std", 1, None),
    ],
)
def test_takes_the_commoner_where_the_image_cannot_tell(desk, pixels, keys, doubt, taken, other):
    desk.show(pixels)
    found = desk.recover(desk.make(size=96, **keys))["doubts"][doubt]
    assert found["taken"] == (taken or "opencv-linear")
    assert other is None or other in found["others"]


def test_a_telling_image_brings_no_warning(desk):
    assert desk.recover(stretched())["warnings"] == ""


def test_warns_of_an_image_scaled_by_its_own_statistics(desk):
    pixels = stretched()
    report = desk.match((pixels - pixels.mean()) / pixels.std())
    assert "own statistics" in report["doubts"]["mean"]["advice"]


def saved_again(quality):
    file = io.BytesIO()
    PICTURE.save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def padded(picture, mode):
    return np.pad(picture, ((16, 16), (0, 0), (0, 0)), mode)


WIDE = cv2.resize(PIXELS, (96, 64))
PLANES = torch.tensor(PIXELS).permute(2, 0, 1)


@pytest.mark.parametrize(
    ("cause", "tensor"),
    [
        ("float-resize", transforms.Resize((96, 96), antialias=False)(PLANES / 255)),
        ("float-resize", transforms.Resize((96, 96), Image.BICUBIC)(PLANES / 255)),
        ("rounding", transforms.Resize((96, 96))(PLANES)),
        ("detail", stretched(saved_again(70))),
        ("detail", cv2.resize(PIXELS, (96, 96), interpolation=cv2.INTER_CUBIC)),
        ("curve", (stretched() / 255) ** 0.8),
        ("padding", padded((WIDE / 255 - MEAN) / STD, "constant")),
        ("padding", padded(WIDE, "edge")),
    ],
)
def test_says_what_remains_of_a_near_miss(desk, cause, tensor):
    report = desk.match(tensor, status=1)
    assert (report["fits"], report["verdict"], report["cause"]) == (False, "close", cause)
    miss = np.abs(desk.remake()[0].astype(float) - np.asarray(tensor))
    assert report["max_abs"] == pytest.approx(miss.max(), rel=1e-4)
    assert report["mean_abs"] == pytest.approx(miss.mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("steps", "keys"),
    [
        (
            [transforms.Resize(128), transforms.CenterCrop(112), transforms.Normalize(MEAN, STD)],
            {"fit": "crop", "size": [112, 112], "mean": MEAN, "std": STD},
        ),
        (
            [transforms.Resize((300, 500)), transforms.Normalize([0.4914, 0.4822, 0.4465], 0.247)],
            {"fit": "stretch", "mean": [0.4914, 0.4822, 0.4465], "std": 0.247},
        ),
        (
            [transforms.Resize((64, 96)), transforms.Pad((0, 16)), lambda planes: planes.flip(0)],
            {"fit": "letterbox", "pad": 0, "channels": "bgr"},
        ),
        ([transforms.Resize((96, 96)), torch.Tensor.half], {"dtype": "f16", "divisor": 255}),
    ],
)
def test_a_resize_after_to_tensor_is_found(desk, steps, keys):
    tensor = transforms.Compose([transforms.ToTensor(), *steps])(PICTURE).numpy()
    report = desk.match(tensor)
    assert report["keys"].items() >= (keys | {"resize": "torch-bilinear"}).items()
    assert not {"resize", "pillow"} & set(report["doubts"])
    atol = 2e-4 if tensor.dtype == np.float32 else 1e-3
    np.testing.assert_allclose(desk.remake()[0], tensor, rtol=0, atol=atol)


def test_a_resize_of_floats_is_told_from_pillows_in_the_recipe(desk):
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.Normalize(MEAN, STD)]
    tensor = transforms.Compose([transforms.ToTensor(), *steps])(PICTURE)
    report = desk.match(tensor, "--preset", "torchvision")
    assert differing(report) == {"resize": ("pillow-bilinear", "torch-bilinear")}


def test_one_wrong_element_after_a_resize_of_floats_is_no_fit(desk):
    tensor = transforms.Resize((200, 200))(PLANES / 255)
    tensor[1, 90, 90] += 0.1 / 255
    assert desk.match(tensor, status=1)["verdict"] == "close"


def test_the_nearest_to_a_float_resize_is_the_preset(desk):
    resize = transforms.Resize(256, Image.BICUBIC)
    steps = [resize, transforms.CenterCrop(224), transforms.Normalize(MEAN, STD)]
    pixels = scene(900, 610) // 2 + noise(900, 610) // 2
    desk.show(pixels, "large.bmp")
    report = desk.match(transforms.Compose([transforms.ToTensor(), *steps])(pixels), status=1)
    assert (report["preset"], report["cause"]) == ("timm", "float-resize")


def test_a_colour_image_made_grey_in_three_channels(desk):
    gray = np.asarray(transforms.Grayscale(3)(PICTURE))
    assert desk.match(stretched(gray), status=1)["cause"] == "gray"
    desk.show(gray)
    assert desk.match(stretched(gray[31:191, 190:380]), status=1)["cause"] == "crop"


def test_finds_where_a_random_crop_was(desk):
    np.save(desk.tensor, stretched(PIXELS[31:191, 190:380], "pillow-bilinear"))
    done = desk.run()
    assert (done.status, desk.recipe.exists()) == (1, False)
    said = " ".join(done.out.split()).split("shows about ")[1].split(", which")[0]
    numbers = [int(word) for word in "".join(c if c.isdigit() else " " for c in said).split()]
    assert numbers == pytest.approx([190, 160, 190, 31], abs=3)


@pytest.mark.parametrize(
    "tensor",
    [stretched(scene(413, 277, seed=5)), stretched().reshape(3, 96, 96), np.zeros((3, 96, 96))],
)
def test_an_unrelated_tensor_leaves_the_old_recipe(desk, tensor):
    desk.recipe.write_text("old")
    report = desk.match(tensor, status=1)
    assert (report["verdict"], report["cause"], report["output"]) == ("far", "unrelated", None)
    assert desk.recipe.read_text() == "old"


def test_names_the_wrong_keys_and_keeps_the_rest_of_the_recipe(desk):
    desk.image = EXAMPLE / "images" / "part-1.jpg"
    given = desk.folder / "elsewhere" / "given.toml"
    given.parent.mkdir()
    given.write_text(
        f"preset = 'yolox'\nmodel.path = '{EXAMPLE / 'model.onnx'}'\nmodel.labels = 'labels.txt'\n"
        "preprocess = {fit = 'letterbox', crop_pct = 0.5}\n[decode]\ntype = 'yolo'\nscore = 0.4\n"
    )
    (given.parent / "labels.txt").write_bytes((EXAMPLE / "labels.txt").read_bytes())
    report = desk.recover(desk.make("--recipe", EXAMPLE / "recipe.toml"), "--recipe", given)
    assert differing(report) == {
        "anchor": ("top-left", "center"),
        "channels": ("bgr", "rgb"),
        "divisor": (1, 255),
    }
    expected = results(EXAMPLE / "recipe.toml", desk.image)[0]["detections"]
    assert expected
    assert results(desk.recipe, desk.image)[0]["detections"] == expected
    page = " ".join(desk.run("--recipe", given).out.split())
    assert 'wrong in 3 keys anchor = "top-left", but the tensor has "center"' in page


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_the_true_recipe_differs_in_nothing(desk, images, seed):
    keys = random_recipe(seed, longest=192)
    given = desk.folder / "given.toml"
    given.write_text("[preprocess]\n" + "".join(f"{k} = {v!r}\n".lower() for k, v in keys.items()))
    assert desk.recover(desk.make(**keys), "--recipe", given)["differences"] == []
    np.testing.assert_array_equal(desk.remake(images[1]), desk.make(image=images[1], **keys))


def test_another_spelling_is_no_difference(desk):
    keys = {"short_side": 256, "divisor": 1, "mean": [123.675, 116.28, 103.53]}
    flags = [
        f"--set=preprocess.{k}={v}" for k, v in (keys | {"std": [58.395, 57.12, 57.375]}).items()
    ]
    tensor = desk.make("--preset", "torchvision")
    assert desk.match(tensor, "--preset", "torchvision", *flags)["differences"] == []


def test_keeps_a_given_region_and_steps_only_if_they_fit(desk):
    flags = ["--set=preprocess.region=190,31,190,160", "--set=preprocess.steps=[{op='erode'}]"]
    eroded = cv2.erode(PIXELS[31:191, 190:380].copy(), np.ones((3, 3), np.uint8))
    assert desk.recover(stretched(eroded), *flags)["keys"]["region"] == [190, 31, 190, 160]
    assert {"region", "steps"} <= set(differing(desk.recover(stretched(), *flags)))


def test_leaves_layout_and_type_to_a_converted_model(desk):
    model = echo_model(desk.folder, [1, 96, 96, 3], np.float16)
    tensor = normalised(transforms.Resize((96, 96)))(PICTURE).numpy()
    report = desk.match(tensor, "--recipe", model)
    assert (report["differences"], list(report["doubts"])) == (None, ["pillow"])
    assert report["warnings"].count("warning") == 1
    np.testing.assert_array_equal(desk.remake()[0], tensor.transpose(1, 2, 0).astype(np.float16))
    report = desk.match(tensor, "--recipe", echo_model(desk.folder, [1, 3, 64, 64]))
    assert "the model's input 'image' is f32 [1,3,64,64]" in report["warnings"]


def test_never_overwrites_an_input(desk):
    np.save(desk.tensor, stretched())
    desk.recipe.write_text("preset = 'tflite'")
    desk.run("--recipe", desk.recipe).assert_refused(2, "would overwrite")
    foveal("match", desk.image, desk.tensor, "-o", desk.tensor).assert_refused(2, "overwrite")
    foveal("match", desk.recipe, desk.tensor).assert_refused(3, "found.toml", "not a JPEG")


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def archive(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


BATCH = (resized_by_peer(PIXELS, (40, 24), "opencv-linear").transpose(2, 0, 1)[None]).astype(
    np.float32, order="C"
)
SAVED = {
    "fortran": npy(np.asfortranarray(BATCH)),
    "big-endian": npy(BATCH.astype(">f4")),
    "big-endian-half": npy(BATCH.astype(">f2")),
    "float64": npy(BATCH.astype(float)),
    "all-at-once": npy(np.asfortranarray(BATCH[0].astype(">f8")), (3, 0)),
    "version-2": npy(BATCH, (2, 0)),
    "version-3": npy(BATCH, (3, 0)),
    "no-batch": npy(BATCH[0]),
}
REFUSED = {
    "cut-off": (npy(BATCH)[:-1], 3, "it is cut off"),
    "cut-header": (npy(BATCH)[:40], 3, "header is cut off"),
    "magic-only": (npy(BATCH)[:6], 3, "header is cut off"),
    "empty-file": (b"", 3, "it is no .npy"),
    "npz": (archive(lambda file: np.savez(file, BATCH)), 3, "it is a .npz"),
    "torch": (archive(lambda file: torch.save(PLANES, file)), 3, "PyTorch archive"),
    "objects": (npy(np.array({"pixel_values": BATCH})), 3, "Python objects"),
    "records": (npy(np.zeros(3, [("shape", "f4"), ("y", "i2")])), 3, "records"),
    "complex": (npy(BATCH.astype(np.complex64)), 3, "'<c8'"),
    "version-9": (npy(BATCH).replace(b"NUMPY\1", b"NUMPY\x09"), 3, "version 9"),
    "unknown-order": (npy(BATCH).replace(b"False", b"1    "), 3, "header is cut off or damaged"),
    "empty-fortran": (npy(np.zeros((10**13, 0, 2))).replace(b"False", b"True "), 2, ",0,2]"),
    "int64": (npy(BATCH.astype(np.int64)), 2, "the tensor is i64"),
    "batch": (npy(np.repeat(BATCH, 4, 0)), 2, "a batch of 4"),
    "logits": (npy(np.zeros((1, 5, 7, 9), np.float32)), 2, "[1,5,7,9]"),
    "scalar": (npy(np.array(1.0)), 2, "the tensor is []"),
    "no-rows": (npy(BATCH[:, :, :0]), 2, "[1,3,0,40]"),
    "nan": (npy(np.where(BATCH.max() == BATCH, np.nan, BATCH)), 2, "NaN"),
}


@pytest.mark.parametrize("name", SAVED)
def test_reads_what_numpy_writes(desk, name):
    desk.tensor.write_bytes(SAVED[name])
    done = desk.run()
    assert done.status == 0, done.err
    assert "reproduced exactly" in done.out
    np.testing.assert_array_equal(desk.remake(), BATCH)


@pytest.mark.parametrize("name", REFUSED)
def test_refuses_what_holds_no_image(desk, name):
    contents, status, words = REFUSED[name]
    desk.tensor.write_bytes(contents)
    desk.run().assert_refused(status, words)
    assert not desk.recipe.exists()
