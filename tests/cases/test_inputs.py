"""Inputs as cameras, tools and people make them: each is judged whole, or is an error."""

import io
import json
import shlex
import struct
import subprocess

import cv2
import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import Image, ImageSequence, PngImagePlugin, TiffImagePlugin

import foveal as package
from harness import (
    BIN,
    DATA,
    EXAMPLE,
    foveal,
    needs_data,
    noise,
    results,
    save_model,
    save_noise,
    tensor_info,
)
from servers import Server
from videos import assert_same_frames, echo, encode, ffmpeg, needs_video, seen

RECIPE = EXAMPLE / "recipe.toml"
BAD, GOOD = (EXAMPLE / "images" / f"part-{number}.jpg" for number in (1, 6))
JUDGED = {"verdict": True}
NAMES = ["scratch", "dent", "crack", "rust"]


def saved(image, kind, *others, **options):
    file = io.BytesIO()
    more = {"save_all": True, "append_images": list(others)} if others else {}
    image.save(file, kind, **more, **options)
    return file.getvalue()


def pictures(count=3, width=40):
    return [Image.fromarray(noise(width, 30, seed=seed)) for seed in range(count)]


def by_pillow(*files):
    frames = (ImageSequence.Iterator(Image.open(io.BytesIO(file))) for file in files)
    return [np.array(frame.convert("RGB")) for each in frames for frame in each]


def write(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def run_on(folder, data, piped=False):
    """A run that saves the pixels which its model was given."""
    source = "-" if piped else write(folder / "input", data)
    return foveal("run", *echo(folder), source, "--json", stdin=data if piped else b"")


def verdicts(*args, **options):
    return [line["verdict"] for line in foveal("run", RECIPE, *args, "--json", **options).lines]


def labels_found(*args):
    """The labels of the four classes, of each of which the part has one defect."""
    [result] = results(RECIPE, BAD, *args)
    return [label for _, label in sorted((d["class"], d["label"]) for d in result["detections"])]


# Later images


def test_jpegs_joined_on_standard_input_are_each_judged():
    parts = [GOOD, *(BAD.with_stem(f"part-{number}") for number in range(1, 6))]
    lines = results(RECIPE, "-", stdin=b"".join(part.read_bytes() for part in parts), keys=JUDGED)
    assert [line["verdict"] for line in lines] == ["OK"] + ["NG"] * 5
    assert [line["frame"] for line in lines] == list(range(6))
    alone = results(RECIPE, *parts)
    assert [line["detections"] for line in lines] == [line["detections"] for line in alone]
    assert not any("frame" in line for line in alone)


def test_a_defect_on_page_two_is_found_and_drawn(tmp_path):
    pages = write(tmp_path / "a.tif", saved(Image.open(GOOD), "TIFF", Image.open(BAD)))
    lines = results(RECIPE, pages, GOOD, "--draw", tmp_path / "seen", keys=JUDGED)
    assert [line["verdict"] for line in lines] == ["OK", "NG", "OK"]
    drawings = sorted(path.name for path in (tmp_path / "seen").iterdir())
    assert drawings == ["a-000000.png", "a-000001.png", "part-6.jpg"]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    "between",
    [b"", b"\n", bytes(70_000), b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"],
    ids=["nothing", "a line end", "padding", "an HTTP part"],
)
def test_files_of_every_format_may_be_joined(tmp_path, between, piped):
    kinds = [
        *[(kind, {}) for kind in ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")],
        ("JPEG", {"progressive": True, "restart_marker_blocks": 2}),
        ("TIFF", {"compression": "jpeg"}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("TIFF", {"big_tiff": True}),
    ]
    files = [saved(one, kind, **more) for kind, more in kinds for one in pictures(2, width=41)]
    done = run_on(tmp_path, between.join(files) + between, piped)
    assert done.status == 0, done.err
    assert_same_frames(seen(done.lines), by_pillow(*files))


def test_a_pnm_file_may_hold_several_images(tmp_path):
    files = [b"P2 2 1 255 1 2\n", b"P2 # Pam's\n2 1 255 3 4\n", b"P1 2 1 01\n", b"P4 2 1\n\x80"]
    files += [b"P5 2 1 255 P5", b"P3 2 1 255 1 2 3 4 5 6\n"]
    assert_same_frames(seen(run_on(tmp_path, b"".join(files)).lines), by_pillow(*files))


def moving_patch(mode):
    """Writers store only the part of each frame that has changed."""
    frames = [noise(40, 30) for _ in range(4)]
    for step, frame in enumerate(frames[1:], 1):
        frame[5 * step : 5 * step + 6, 8 * step : 8 * step + 5] = 255
    images = [Image.fromarray(frame) for frame in frames]
    if mode == "P":
        return [image.quantize(palette=images[-1].quantize(), dither=0) for image in images]
    return [image.convert(mode) for image in images]


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("TIFF", "RGB", more) for more in ({}, {"compression": "tiff_lzw"})],
        *[("WEBP", "RGB", {"lossless": exact}) for exact in (False, True)],
        *[("PNG", mode, {}) for mode in ("L", "P", "RGB")],
        *[("PNG", "RGBA", {"disposal": d, "blend": b}) for d in (0, 1, 2) for b in (0, 1)],
        ("PNG", "RGB", {"default_image": True}),
    ],
)
def test_every_page_and_frame_has_pillow_s_pixels(tmp_path, kind, mode, options):
    first, *others = moving_patch(mode)
    data = saved(first, kind, *others, **options)
    lines = run_on(tmp_path, data).lines
    assert [line["frame"] for line in lines] == [0, 1, 2, 3]
    assert_same_frames(seen(lines), by_pillow(data))


@needs_data
@pytest.mark.parametrize("name", ["tiff/multipage.tiff", "webp/anim.webp"])
def test_real_files_of_several_images(tmp_path, name):
    data = (DATA / "formats" / name).read_bytes()
    for ours, theirs in zip(seen(run_on(tmp_path, data).lines), by_pillow(data), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_joined_image_is_answered_before_the_input_ends():
    with subprocess.Popen(
        [BIN / "foveal", "run", RECIPE, "-", "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdin.write(GOOD.read_bytes() + BAD.read_bytes())
        process.stdin.flush()
        lines = [json.loads(process.stdout.readline()) for _ in range(2)]
    assert [len(line["detections"]) for line in lines] == [0, 4]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_cut_image_among_others_has_its_own_error(tmp_path, kind):
    first, second, third = (saved(picture, kind) for picture in pictures())
    done = run_on(tmp_path, first + second[:-300] + third + first[:-300])
    done.assert_refused(3, "frame 1", "frame 3")
    assert ["error" in line for line in done.lines] == [False, True, False, True]
    assert_same_frames(seen(done.lines), by_pillow(first, third))


def test_an_image_that_has_lost_its_start_is_missed_aloud(tmp_path):
    first, second, third = (saved(picture, "JPEG") for picture in pictures())
    done = run_on(tmp_path, first + second[10:] + third)
    done.assert_refused(3, "one may be lost")
    assert_same_frames(seen(done.lines), by_pillow(first, third))


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "WEBP"])
def test_a_file_that_has_lost_its_later_images_is_an_error(tmp_path, kind):
    first, *others = pictures()
    data = saved(first, kind, *others, lossless=True)
    for share in (0.4, 0.6, 0.9):
        done = run_on(tmp_path, data[: int(len(data) * share)])
        done.assert_refused(3, "cut off")
        assert "error" in done.lines[-1]


def tiff_of(*pages):
    """Each page is an image and its NewSubfileType."""
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for image, kind in pages:
            image.save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
    return file.getvalue()


def with_previews():
    """Files of one image, each with that image alone."""
    [whole] = pictures(1)
    small = whole.resize((10, 8))
    jpeg, thumbnail = saved(whole, "JPEG"), saved(small, "JPEG")
    exif = b"Exif\0\0II*\0\x08\0\0\0" + bytes(6) + thumbnail
    yield saved(whole, "JPEG", exif=exif), jpeg
    yield saved(whole, "MPO", small, small), jpeg
    yield jpeg + b"\0\0\0\x18ftypmp42" + noise(300, 300).tobytes(), jpeg
    yield tiff_of((whole, 0), (small, 1), (whole.convert("1"), 4)), saved(whole, "PNG")
    yield tiff_of((small, 1), (whole, 0)), saved(whole, "PNG")


def test_thumbnails_and_previews_do_not_count(tmp_path):
    judge = package.Pipeline(RECIPE, verdict=True)
    for data, alone in with_previews():
        lines = run_on(tmp_path, data).lines
        assert_same_frames(seen(lines), by_pillow(alone))
        assert "frame" not in lines[0]
        assert_same_frames([package.read_image(data)], by_pillow(alone))
        assert judge(Image.open(io.BytesIO(data))).verdict is not None


def test_an_mpo_s_further_views_count_and_a_stale_index_hides_nothing(tmp_path):
    left, right = pictures(2)
    stereo = saved(left, "MPO", right)
    assert_same_frames(seen(run_on(tmp_path, stereo).lines), by_pillow(stereo))
    previewed = saved(left, "MPO", left.resize((10, 8)))
    assert len(run_on(tmp_path, previewed * 2).lines) == 2
    stripped = previewed[: previewed.rindex(b"\xff\xd8\xff")]
    assert len(run_on(tmp_path, stripped * 2).lines) == 2


def test_a_stack_that_hides_in_one_page_is_refused(tmp_path):
    first, second = (picture.convert("L") for picture in pictures(2))
    page = saved(first, "TIFF", description="ImageJ=1.54\nimages=2\n")
    assert run_on(tmp_path, page).status == 0
    run_on(tmp_path, page + second.tobytes()).assert_refused(3, "ImageJ stack")
    as_rgb, as_grey = (struct.pack("<HHIH", 262, 3, 1, kind) for kind in (2, 1))
    planes = saved(pictures(1)[0], "TIFF").replace(as_rgb, as_grey)
    run_on(tmp_path, planes).assert_refused(3, "grey TIFF with 3 channels")


def test_where_one_result_must_do_several_images_are_an_error(tmp_path):
    first, second = pictures(2)
    files = [saved(first, kind, second) for kind in ("TIFF", "PNG", "WEBP", "MPO")]
    joined = [saved(first, kind) + saved(second, kind) for kind in ("JPEG", "PNG", "PPM", "BMP")]
    judge = package.Pipeline(RECIPE, verdict=True)
    with Server(RECIPE, keys=JUDGED) as server, package.Engine(RECIPE) as engine:
        for data in files + joined:
            path = write(tmp_path / "several", data)
            done = foveal("preprocess", path, "-o", tmp_path / "t.npy", "--recipe", RECIPE)
            done.assert_refused(3, "several: ", "more than one image")
            reply = server.ask("/run", data)
            reply.assert_refused(400, "more than one image")
            assert reply.json["verdict"] == "NG"
            for take in (package.read_image, judge, lambda file: engine.submit(file).result()):
                for file in (path, data):
                    with pytest.raises(package.ImageError, match="more than one image"):
                        take(file)
    for data in files:
        with pytest.raises(package.ImageError, match="more than one image"):
            judge(Image.open(io.BytesIO(data)))
        assert judge(Image.open(io.BytesIO(data)).copy()).verdict is not None


@needs_video
def test_a_part_of_a_video_that_is_left_out_is_ng(tmp_path):
    video = encode(tmp_path / "a.h264", "-c:v libx264 -g 6 -aud 1")
    delimiter = b"\0\0\0\1\x09"
    late = write(tmp_path / "late.h264", delimiter + video.read_bytes().split(delimiter, 3)[3])
    two = encode(tmp_path / "two.mkv", "-map 0 -map 0", frames=2)
    for file, words in [(late, "first key frame"), (two, "only one of its video streams")]:
        done = foveal("run", RECIPE, file, "--json", keys=JUDGED)
        done.assert_refused(3, words)
        assert done.lines[0]["verdict"] == "NG"
        assert not any("error" in line for line in done.lines[1:])


# Depth


def grey_part():
    return cv2.imread(BAD, cv2.IMREAD_GRAYSCALE)


def deep_part(bits):
    return grey_part().astype(np.uint16) << (bits - 8)


def found_in_8_bits():
    height, width = grey_part().shape
    [result] = results(RECIPE, "-", "--raw", f"gray:{width}x{height}", stdin=grey_part().tobytes())
    assert result["detections"]
    return result["detections"]


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_a_verdict_asks_for_the_depth_of_a_16_bit_file(tmp_path, suffix, bits):
    path = (tmp_path / "deep").with_suffix(suffix)
    cv2.imwrite(path, deep_part(bits))
    done = foveal("run", RECIPE, path, "--json", keys=JUDGED)
    done.assert_refused(3, "set input.bits")
    assert done.lines[0]["verdict"] == "NG"
    [result] = results(RECIPE, path, keys=JUDGED | {"input.bits": bits})
    assert (result["verdict"], result["detections"]) == ("NG", found_in_8_bits())
    plain = foveal("run", RECIPE, path)
    assert (plain.status, "input.bits" in plain.err) == (0, bits < 16)


def test_a_file_may_state_its_own_depth(tmp_path):
    height, width = grey_part().shape
    pgm = f"P5 {width} {height} 4095 ".encode() + deep_part(12).astype(">u2").tobytes()
    scaled_from_12 = PngImagePlugin.PngInfo()
    scaled_from_12.add(b"sBIT", b"\x0c")
    png, untrue = (
        saved(Image.fromarray(deep_part(bits)), "PNG", pnginfo=scaled_from_12) for bits in (16, 12)
    )
    for data in (pgm, png):
        [result] = results(RECIPE, "-", stdin=data, keys=JUDGED)
        assert result["detections"] == found_in_8_bits()
    foveal("run", RECIPE, "-", stdin=untrue, keys=JUDGED).assert_refused(3, "set input.bits")


@pytest.mark.parametrize("layout", ["gray", "bayer-rggb"])
def test_raw_16_bit_words_that_hold_fewer_ask_for_their_depth(layout):
    def run(bits, stated, keys):
        flags = ["--raw", f"{layout}{stated}:960x720", "--json"]
        return foveal("run", RECIPE, "-", *flags, stdin=deep_part(bits).tobytes(), keys=keys)

    run(12, 16, JUDGED).assert_refused(3, "set input.bits")
    run(12, 12, {"input.bits": 10}).assert_refused(3, "12 bits, but input.bits is 10")
    expected = run(12, 12, JUDGED).lines[0]["detections"]
    assert run(12, 16, JUDGED | {"input.bits": 12}).lines[0]["detections"] == expected != []
    assert run(16, 16, JUDGED).lines[0]["verdict"] == "NG"


def test_python_and_the_server_ask_for_the_depth_too():
    deep = deep_part(12)
    file = saved(Image.fromarray(deep), "PNG")
    expected = package.Pipeline(RECIPE)(grey_part()).detections
    for keys in ({}, {"bits": 12}):
        judge = package.Pipeline(RECIPE, verdict=True, **keys)
        with package.Engine(RECIPE, verdict=True, **keys) as engine:
            for take in (judge, lambda *image: engine.submit(*image).result()):
                assert take(deep, "gray12").detections == expected
                with pytest.raises(package.ImageError, match="above 4095"):
                    take(deep_part(16), "gray12")
                for image in (deep, Image.fromarray(deep), file):
                    if keys:
                        assert take(image).detections == expected
                        continue
                    with pytest.raises(package.ImageError, match=r"set input\.bits"):
                        take(image)
    with Server(RECIPE, keys=JUDGED) as server:
        server.ask("/run", file).assert_refused(400, "set input.bits")


@needs_video
def test_a_16_bit_video_asks_for_its_depth(tmp_path):
    source = ["-f", "rawvideo", "-pix_fmt", "gray16le", "-s", "960x720", "-i", "-", "-c:v", "ffv1"]
    ffmpeg(*source, tmp_path / "grey.mkv", stdin=deep_part(12).tobytes())
    foveal("run", RECIPE, tmp_path / "grey.mkv", keys=JUDGED).assert_refused(3, "set input.bits")
    [result] = results(RECIPE, tmp_path / "grey.mkv", keys=JUDGED | {"input.bits": 12})
    assert result["detections"] == found_in_8_bits()
    assert verdicts(tmp_path / "grey.mkv", keys=JUDGED | {"input.bits": 10}) == ["NG"]
    colour = encode(tmp_path / "colour.mkv", "-c:v ffv1 -pix_fmt yuv444p16le", frames=1)
    foveal("run", RECIPE, colour, keys={"input.bits": 12}).assert_refused(3, "cannot be 12")
    assert len(results(RECIPE, colour, keys=JUDGED | {"input.bits": 16})) == 1


@pytest.mark.parametrize("layout", ["gray", "bayer-grbg"])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_raw_sample_above_its_depth_is_an_error(tmp_path, layout, bits):
    # The padding of each row is no sample.
    frames = np.full((3, 6, 12), 65535, np.uint16)
    frames[:, :, :10] = (1 << bits) - 1
    frames[1, 5, 9] = 1 << bits
    raw = ["--raw", f"{layout}{bits}:10x6:stride=24"]
    done = foveal("run", RECIPE, "-", *raw, "--json", stdin=frames.tobytes())
    done.assert_refused(3, f"above {(1 << bits) - 1}", "high bits")
    assert ["error" in line for line in done.lines] == [False, True, False]
    output = ["-o", tmp_path / "t.npy", "--recipe", RECIPE]
    done = foveal("preprocess", "-", *raw, *output, stdin=frames[1].tobytes())
    done.assert_refused(3, "high bits")


def test_a_file_s_sample_above_input_bits_is_an_error():
    file = saved(Image.fromarray(deep_part(16)), "PNG")
    foveal("run", RECIPE, "-", stdin=file, keys={"input.bits": 12}).assert_refused(3, "above 4095")
    foveal("run", RECIPE, "-", stdin=b"P5 1 1 1023 \x04\0").assert_refused(3, "above 1023")


# Text


@pytest.mark.parametrize(
    ("encoding", "line"), [("SHIFT_JIS", 3), ("GBK", 3), ("UTF-16", 1), ("UTF-16LE", 1)]
)
def test_another_encoding_is_refused_with_a_command_that_mends_it(tmp_path, encoding, line):
    names = ["scratch", "dent", "割れ", "錆"]
    path = write(tmp_path / "my labels.txt", "\r\n".join(names).encode(encoding))
    done = foveal("run", RECIPE, BAD, "--labels", path)
    done.assert_refused(3, f"my labels.txt: line {line}:", "not UTF-8")
    command = shlex.split(done.err.split("`")[1].replace("ENCODING", encoding))
    write(path, subprocess.run(command, capture_output=True, check=True).stdout)
    assert labels_found("--labels", path) == names


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_recipe_in_another_encoding_is_refused(tmp_path, encoding):
    recipe = write(tmp_path / "r.toml", ("# Größe\n" + RECIPE.read_text()).encode(encoding))
    foveal("run", recipe, BAD).assert_refused(2, "r.toml: line 1:", "iconv -f")


# Labels

DATA_YAML = """# Ultralytics' data set
path: ../parts  # names: [not, these]
train: images/train
nc: 4
names:
  0: scratch
  1: 'dent'  # shallow
  2: "crack"
  3: rust
download: |
  names = ["a", "b"]
"""
METADATA_YAML = """description: 'Ultralytics YOLO11n model trained on data.yaml: parts'
stride: 32
imgsz:
- 640
- 640
names:
  0: scratch
  1: dent
  2: crack
  3: rust
args:
  batch: 1
"""
NAMES_THEN_IDS = "crack,2\nscratch,0\nrust,3\ndent,1\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", DATA_YAML),
        ("data.YAML", "\ufeff" + DATA_YAML.replace("\n", "\r\n")),
        ("data.txt", DATA_YAML),
        ("metadata.yaml", METADATA_YAML),
        ("roboflow.yml", "nc: 4\nnames: [scratch, 'dent',\n  crack, rust]\nroboflow:\n  a: b\n"),
        ("anchors.yaml", "all: &all\n- scratch\n- dent\n- crack\n- rust\nnames: *all\n"),
        ("list.yaml", "---\n- scratch\n- dent\n- crack\n- rust\n"),
        ("ids.yaml", "crack: 2\nscratch: 0\nrust: 3\ndent: 1\n"),
        ("labels.csv", "name,id\n" + NAMES_THEN_IDS),
        ("labels.csv", "Class Name;Class ID;\n" + NAMES_THEN_IDS.replace(",", ";") + ";;\n"),
        ("labels.csv", '"label","index"\n"scratch","0"\n"dent","1"\n"crack","2"\n"rust","3"\n'),
        ("titled.csv", "sep=,\nParts, line 3\n\nname,id\n" + NAMES_THEN_IDS),
        ("wide.csv", "name,id,colour\n" + NAMES_THEN_IDS.replace("\n", '.0,"0,0,255"\n')),
        ("pandas.csv", ",name\n0,scratch\n1,dent\n2,crack\n3,rust\n"),
    ],
)
def test_label_files_as_tools_write_them(tmp_path, name, text):
    path = write(tmp_path / name, text)
    assert labels_found("--labels", path) == NAMES
    done = foveal("eval", RECIPE, EXAMPLE, "--classes", path, "--json")
    assert done.lines[0]["precision"] == done.lines[0]["recall"] == 1


def test_names_that_look_like_something_else_stay_as_they_are(tmp_path):
    yaml = write(tmp_path / "a.yaml", 'names: [no, 007, "a: b # c", "gr\\xF6\\xDFe"]')
    assert labels_found("--labels", yaml) == ["no", "007", "a: b # c", "größe"]
    csv = write(tmp_path / "a.csv", 'name,id\n7,0\n"bolt, M3",1\n10 mm,2\n"2"" pipe",3\n')
    assert labels_found("--labels", csv) == ["7", "bolt, M3", "10 mm", '2" pipe']


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.yaml", DATA_YAML.replace("nc: 4", "nc: 5"), "line 4: nc is 5, but there are 4"),
        ("a.yaml", DATA_YAML.replace("3:", "2:"), "line 9: class 2 is both"),
        ("a.yaml", DATA_YAML + "names: [a]\n", "line 12: the key names occurs twice"),
        ("a.yaml", DATA_YAML.replace(" rust", ""), "line 9: class 3 has no plain name"),
        ("a.yaml", "path: parts\nnames: parts.names\n", "line 2: the names must be"),
        ("a.yaml", "path: parts\n", "line 1: 'path' is no class id"),
        ("a.yaml", "nc: 2\nnames: [a, b\nval: x: y\n", "line 3: this is not valid YAML"),
        ("a.csv", NAMES_THEN_IDS, "the heading `name,id`"),
        ("a.csv", "name,id\ncrack,0\ndent\n", "line 3: 'dent' has no id"),
        ("a.csv", "name,id,label\ncrack,0,red\n", "line 1: several columns could hold"),
        ("a.csv", "name,id\nbolt,3,0\n", "line 2: it has more cells than the heading"),
        ("a.csv", "crack,0,red\ndent,1,blue\n", "line 1: the number in 'crack,0,red'"),
        ("a.csv", "name\ncrack\ndent\n", "line 1: 'name' could be a heading or a class"),
    ],
)
def test_a_label_file_that_leaves_doubt_is_refused(tmp_path, name, text, words):
    foveal("run", RECIPE, BAD, "--labels", write(tmp_path / name, text)).assert_refused(3, words)


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ("ok,defect,c,d", ["ok", "defect", "c", "d"]),
        ("[ok, oil mark, N/A, M3.5]", ["ok", "oil mark", "N/A", "M3.5"]),
        ("1,2.50,true,007", ["1", "2.50", "true", "007"]),
        ('"a,b","c","d","e"', ["a,b", "c", "d", "e"]),
    ],
)
def test_a_list_of_labels_may_go_without_brackets(value, names):
    assert labels_found("--set", f"model.labels={value}") == names


def test_a_path_with_a_comma_is_no_list(tmp_path):
    assert labels_found("--labels", write(tmp_path / "line 3, left", "a\nb\nc\nd")) == list("abcd")
    foveal("run", RECIPE, BAD, "--labels", tmp_path / "a,b.txt").assert_refused(3, "No such file")


# Batches


def head_with_a_fault(folder, factors):
    """A head of 80 classes that follows its image, and is multiplied by its row of `factors`."""
    weights = {
        "shape": np.int64([-1, 1, 1]),
        "scales": np.float32([100, 100, 40, 40] + [0.1] * 80)[:, None] * np.ones(336, np.float32),
        "factors": factors,
        "zero": np.int64([0]),
    }
    nodes = [
        helper.make_node("Gather", ["image", "zero"], ["red"], axis=1),
        helper.make_node("ReduceMean", ["red"], ["mean"], axes=[1, 2, 3]),
        helper.make_node("Reshape", ["mean", "shape"], ["level"]),
        helper.make_node("Mul", ["level", "scales"], ["sound"]),
        helper.make_node("Shape", ["image"], ["count"], end=1),
        helper.make_node("Slice", ["factors", "zero", "count"], ["rows"]),
        helper.make_node("Mul", ["sound", "rows"], ["head"]),
    ]
    return save_model(
        folder / "head.onnx",
        nodes,
        [tensor_info("image", np.float32, ["n", 3, 128, 128])],
        [tensor_info("head", np.float32, ["n", 84, 336])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )


@pytest.mark.parametrize(
    ("where", "factor", "is_sound"),
    [
        (np.s_[1:, :4], 0, False),
        (np.s_[2], 0, False),
        (np.s_[3, 50, 7], 0, False),
        (np.s_[1:, 0], np.nan, False),
        (np.s_[1:], 1.005, True),
    ],
    ids=["boxes", "a middle row", "one score", "NaN", "rounding"],
)
def test_a_bad_batch_fails_its_proof(tmp_path, where, factor, is_sound):
    factors = np.ones((4, 84, 336), np.float32)
    factors[where] = factor
    images = [save_noise(tmp_path / "in" / f"{seed}.png", seed=seed) for seed in range(8)]
    keys = {"preset": "ultralytics", "decode.score": 0.01, "run.threads": 1}
    command = ["run", head_with_a_fault(tmp_path, factors), *images, "--json"]
    done = foveal(*command, keys=keys | {"run.batch": 4, "run.batch_delay_ms": 200})
    assert (done.status, "batching is turned off" in done.err) == (0, not is_sound), done.err
    if not is_sound:
        assert "other outputs in a batch" in done.err
        alone = [line["detections"] for line in foveal(*command, keys=keys).lines]
        assert [line["detections"] for line in done.lines] == alone
        assert all(alone)
