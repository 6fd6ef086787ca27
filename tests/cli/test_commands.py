"""The command line: inputs, order, errors, exit statuses and saved files."""

import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from harness import BIN, EXAMPLE, foveal, results, save_noise

RECIPE = EXAMPLE / "recipe.toml"
PART = EXAMPLE / "images" / "part-1.jpg"


def test_a_json_line_has_the_fixed_fields():
    [line] = results(RECIPE, PART)
    assert list(line) == ["source", "width", "height", "backend", "device", "detections", "ms"]
    assert list(line.values())[:5] == [str(PART), 960, 720, "onnxruntime", "cpu"]
    assert list(line["detections"][0]) == ["class", "label", "score", "box"]
    assert list(line["ms"]) == ["wait", "read", "preprocess", "copy", "infer", "decode"]


def test_the_table_has_a_row_for_each_finding():
    done = foveal("run", RECIPE, PART, EXAMPLE / "images" / "part-6.jpg")
    rows = [row.split() for row in done.out.splitlines()]
    assert rows[0] == ["IMAGE", "LABEL", "SCORE", "X1", "Y1", "X2", "Y2"]
    assert [row[-6] for row in rows[1:5]] == ["dent", "rust", "crack", "scratch"]
    assert rows[5][-1] == "(nothing)"
    assert "\r" not in done.err


def test_bad_images_get_their_own_lines_and_the_rest_still_run(tmp_path):
    for name in ["10.jpg", "9.png", "no-extension"]:
        shutil.copy(PART, tmp_path / name)
    (tmp_path / "2.jpg").write_bytes(PART.read_bytes()[:30000])
    (tmp_path / "3.jpg").touch()
    (tmp_path / "notes.txt").write_text("not an image")
    done = foveal("run", RECIPE, tmp_path, tmp_path / "gone.png", "--json")
    done.assert_refused(3, "2.jpg", "6 images", "3 failed", "1 other file passed over")
    assert [
        (os.path.basename(line["source"]), line.get("error", {}).get("code")) for line in done.lines
    ] == [
        ("2.jpg", "bad-image"),
        ("3.jpg", "bad-image"),
        ("9.png", None),
        ("10.jpg", None),
        ("no-extension", None),
        ("gone.png", "bad-image"),
    ]


def test_a_folder_with_no_images_is_an_error(tmp_path):
    foveal("run", RECIPE, tmp_path).assert_refused(3, "no images")


def test_the_pixel_limit_can_be_changed():
    done = foveal("run", RECIPE, PART, keys={"input.max_megapixels": 0.5})
    done.assert_refused(3, "960x720", "input.max_megapixels")


def test_a_recipe_key_turns_exif_rotation_off(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (32, 16)).save(tmp_path / "phone.jpg", exif=exif)
    assert results(RECIPE, tmp_path)[0]["width"] == 16
    assert results(RECIPE, tmp_path, keys={"input.exif": False})[0]["width"] == 32


def test_standard_input_takes_an_image_or_a_stream_of_frames():
    expected = results(RECIPE, PART)[0]["detections"]
    assert results(RECIPE, "-", stdin=PART.read_bytes())[0]["detections"] == expected

    frame = np.pad(np.asarray(Image.open(PART))[..., ::-1], [(0, 0), (0, 4), (0, 0)]).tobytes()
    flags = ["--raw", "bgr:960x720:stride=2892", "--json"]
    done = foveal("run", RECIPE, "-", *flags, stdin=frame * 3 + frame[:100])
    assert done.status == 3
    assert [line["frame"] for line in done.lines] == [0, 1, 2, 3]
    assert [line.get("detections") for line in done.lines] == [expected] * 3 + [None]


def test_drawings_never_overwrite_each_other_or_an_input(tmp_path):
    for name in ["a.png", "a.bmp", "sub/a.png"]:
        save_noise(tmp_path / name)
    shutil.copy(PART, tmp_path / "part.jpg")
    for _ in range(2):
        lines = results(RECIPE, tmp_path, "--draw", tmp_path / "out")
    saved = [os.path.relpath(line["drawing"], tmp_path / "out") for line in lines]
    assert saved == ["a.png", "a-2.png", "part.jpg", "sub/a.png"]
    change = np.abs(np.asarray(Image.open(lines[2]["drawing"]), int) - Image.open(PART)).max(2)
    x1, y1, _, y2 = map(round, lines[2]["detections"][1]["box"])
    assert change[y1:y2, x1 - 2 : x1 + 3].max(1).min() > 40
    foveal("run", RECIPE, tmp_path, "--draw", tmp_path).assert_refused(2, "among the inputs")
    foveal("run", RECIPE, tmp_path / "a.png", "--draw", tmp_path).assert_refused(
        2, "among the inputs"
    )


def test_a_drawing_that_cannot_be_saved_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    foveal("run", RECIPE, PART, "--draw", tmp_path / "file").assert_refused(3, "cannot be written")


def test_results_that_cannot_be_written_are_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BIN / "foveal", "run", RECIPE, PART], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 3
    assert b"No space left" in done.stderr


def test_file_names_and_labels_stay_text(tmp_path):
    shutil.copy(PART, os.fsencode(tmp_path) + b'/\x1b[2J"\xff.jpg')
    keys = {"model.labels": ["a", '\x1b[31m"{}', "c", "d"]}
    table = foveal("run", RECIPE, tmp_path, keys=keys)
    assert "\x1b" not in table.out + table.err
    [line] = results(RECIPE, tmp_path, keys=keys)
    assert line["source"].endswith('\x1b[2J"\ufffd.jpg')
    assert line["detections"][0]["label"] == '\x1b[31m"{}'


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [BIN / "foveal", "run", RECIPE, EXAMPLE / "images"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"] 3/6" in os.read(ours, 4096)


@pytest.mark.parametrize(
    ("args", "word"),
    [
        (["run"], "RECIPE"),
        (["walk"], "walk"),
        (["run", RECIPE, PART, "--set", "decode.score"], "KEY=VALUE"),
        (["run", RECIPE, PART, "--threads", "many"], "run.threads"),
        (["run", RECIPE, PART, "--simd", "mmx"], "reference"),
        (["run", RECIPE, PART, "--raw", "rgb:9"], "rgb:9"),
        (["preprocess", PART, "-o", "t.txt", "--preset", "raw"], ".npy"),
        (["preprocess", PART, "-o", "t.npy"], "--preset"),
    ],
)
def test_wrong_usage_is_status_2_also_in_json(args, word):
    done = foveal(*args, "--json")
    done.assert_refused(2, word)
    assert word in done.lines[0]["error"]["message"]


def test_preprocess_shows_what_the_model_sees(tmp_path):
    flags = ["--preset", "yolox", "--repeat", "3", "--json"]
    [line] = foveal("preprocess", PART, "-o", tmp_path / "t.npy", *flags).lines
    assert (line["shape"], line["resized"], line["offset"]) == (
        [1, 3, 416, 416],
        [416, 312],
        [0, 0],
    )
    assert line["ms"]["preprocess"] > 0
    foveal("preprocess", PART, "-o", tmp_path / "t.png", *flags)
    tensor = np.load(tmp_path / "t.npy")
    np.testing.assert_array_equal(
        Image.open(tmp_path / "t.png"), tensor[0, ::-1].transpose(1, 2, 0)
    )


def test_a_simd_target_can_be_forced_from_the_environment():
    assert (
        foveal("simd", "--json", env={"FOVEAL_SIMD": "reference"}).lines[0]["chosen"] == "reference"
    )
