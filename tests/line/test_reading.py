"""Text by PP-OCRv4, and codes by zxing-cpp."""

import json

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFont
from rapidocr_onnxruntime import RapidOCR

import foveal as library
from bench.printed_labels import RECIPE, label, rows_read
from harness import constant_model, foveal, results
from servers import Server

FORMATS = {
    "qr": ("QRCode", "Prüfung 検査 7"),
    "data-matrix": ("DataMatrix", "LOT 2027-01"),
    "aztec": ("Aztec", "Aztec 1"),
    "pdf417": ("PDF417", "PDF 417"),
    "code-128": ("Code128", "AB-12345"),
    "code-93": ("Code93", "AB12"),
    "ean-upc": ("EAN13", "4006381333931"),
    "code-39": ("Code39", "AB12"),
    "itf": ("ITF", "12345678"),
}


@pytest.fixture(scope="module")
def ocr():
    return library.Pipeline(library.Recipe.parse(RECIPE))


@pytest.mark.parametrize("turns", [[0], [7, -15, 30, -50], [90, 180, 270, 140]], ids=str)
def test_labels_are_read_at_least_as_well_as_by_rapidocr(ocr, turns):
    peer, ours, theirs = RapidOCR(), 0, 0
    for seed in range(12):
        frame, rows = label(seed, turns[seed % len(turns)])
        ours += rows_read(rows, [one.text for one in ocr(frame).detections])
        theirs += rows_read(rows, [text for _, text, _ in peer(frame)[0] or []])
    assert ours >= max(theirs, 45)


@pytest.mark.parametrize("degrees", [0, 25, 90, 180, 250])
def test_the_rows_come_in_the_order_of_reading(ocr, degrees):
    frame, rows = label(3, degrees)
    assert ocr(frame).text.replace(" ", "").split() == [row.replace(" ", "") for row in rows]


def test_rules_for_text():
    frame, rows = label(3)
    recipe = library.Recipe.parse(RECIPE)

    def reasons(image=frame, **rules):
        return library.Pipeline(recipe, verdict=rules)(image).verdict.reasons

    assert reasons(text=rows[3], pattern=[r"LOT ?[A-Z]{2}\d{6}", r"(EXP)?20\d\d-\d\d-\d\d"]) == []
    # Only whole words count.
    assert len(reasons(text=rows[3][:-1], pattern=r"LOT ?[A-Z]{2}\d{5}")) == 2
    assert reasons(Image.effect_noise((320, 240), 20), text="LOT") == [
        "text: read none, expected 'LOT'"
    ]
    for rules, words in [
        ({"pattern": "("}, "no regular expression"),
        ({"pattern": r"(a)\1"}, "without back-references"),
        ({"pattern": r"\d*"}, "also matches where nothing was read"),
        ({"text": 1.5}, "in quotes"),
        ({"codes": 1}, r"add a \[codes\] table"),
    ]:
        with pytest.raises(library.RecipeError, match=words):
            reasons(**rules)


def printed(*codes, size=(720, 300)):
    """Each is a format of zxing-cpp and a text."""
    sheet = Image.new("L", size, 235)
    for i, (kind, text) in enumerate(codes):
        code = zxingcpp.create_barcode(text, zxingcpp.barcode_format_from_str(kind))
        sheet.paste(Image.fromarray(np.asarray(code.to_image(scale=2))), (20 + 360 * i, 40))
    return sheet


@pytest.mark.parametrize("name", FORMATS)
def test_codes_are_read_as_by_zxing_cpps_own_python(name):
    sheet = printed(FORMATS[name])
    [expected] = zxingcpp.read_barcodes(sheet)
    [code] = library.Pipeline(library.Recipe(), codes={"formats": [name]})(sheet).codes
    corner = expected.position.top_left
    assert (code.format, code.text, code.corners[0]) == (
        name,
        FORMATS[name][1],
        (corner.x, corner.y),
    )
    by_default = library.Pipeline(library.Recipe(), codes=True)(sheet).codes
    assert by_default == ([] if name in ("code-39", "itf") else [code])


@pytest.mark.parametrize(
    ("rules", "is_ok"),
    [
        ({"codes": 2, "code_text": "AB-12345", "code_pattern": r"LOT \d{4}-\d\d"}, True),
        ({"codes": 1}, False),
        ({"codes": [3, 9]}, False),
        ({"code_text": "AB-1234"}, False),
        ({"code_pattern": r"\d{4}"}, False),
    ],
)
def test_rules_for_codes(rules, is_ok):
    sheet = printed(FORMATS["code-128"], FORMATS["data-matrix"])
    assert library.Pipeline(library.Recipe(), codes=True, verdict=rules)(sheet).verdict.ok == is_ok


def halves(folder, later, verdict):
    """A detector that finds the left half of any frame, and the right one."""
    head = np.zeros((1, 5, 84), np.float32)
    head[0, :, :2] = np.transpose([[16, 32, 32, 64, 0.9], [48, 32, 32, 64, 0.8]])
    keys = {"labels": ["box"], "fit": "stretch", "type": "yolo", "verdict": verdict}
    return library.Pipeline(constant_model(folder, 64, out=head), then=[later], **keys)


def test_the_texts_of_two_parts_are_never_one_row(tmp_path):
    (tmp_path / "ocr.toml").write_text(RECIPE)
    later, sheet = (
        {"name": "ocr", "recipe": tmp_path / "ocr.toml"},
        Image.new("RGB", (640, 160), "white"),
    )
    for x, word in [(60, "LOT"), (380, "123456")]:
        ImageDraw.Draw(sheet).text((x, 60), word, "black", ImageFont.load_default(32))
    result = halves(tmp_path, later, {"count": 2, "pattern": r"LOT ?\d{6}"})(sheet)
    assert (result.text, result.verdict.ok) == ("LOT\n123456", False)
    with pytest.raises(library.RecipeError, match="must say how many"):
        halves(tmp_path, later, {"text": "LOT"})


@pytest.mark.parametrize("margin", [0, 1.2])
def test_each_crop_can_be_asked_for_its_own_code(tmp_path, margin):
    later = {"name": "code", "margin": margin, "codes": True, "verdict": {"codes": 1}}
    boxes = halves(tmp_path, later, {"count": 2})
    sheet = printed(FORMATS["qr"], FORMATS["aztec"])
    both = boxes(sheet)
    assert both.verdict.ok
    assert [one.then["code"].codes for one in both.detections] == [[code] for code in both.codes]
    assert set(both.codes) == set(library.Pipeline(library.Recipe(), codes=True)(sheet).codes)
    assert boxes(printed(FORMATS["qr"])).verdict.reasons == [
        "box, in code: codes: 0 read, expected exactly 1"
    ]


def test_a_code_cannot_turn_the_tables_line_round(tmp_path):
    printed(("QRCode", "A\u202eKO")).save(tmp_path / "code.png")
    (tmp_path / "codes.toml").write_text("[codes]")
    assert "\u202e" not in foveal("run", tmp_path / "codes.toml", tmp_path / "code.png").out


def test_what_was_read_stays_text(tmp_path):
    text = '<img src=x onerror="alert(1)">\x1b[2J"}\\'
    printed(("QRCode", text)).save(image := tmp_path / "code.png")
    text = text.replace("\x1b", "<ESC>")
    (recipe := tmp_path / "codes.toml").write_text("[codes]\n[verdict]\ncode_text = 'A'")
    assert results(recipe, image, "--draw", tmp_path / "drawn")[0]["codes"][0]["text"] == text
    assert "\x1b" not in foveal("run", recipe, image).out
    with Server(recipe) as server:
        assert server.ask("/run", image.read_bytes()).json["codes"][0]["text"] == text
        assert "onerror" not in server.ask("/metrics").body.decode()


def test_a_recipe_with_no_model_is_run_or_refused_by_every_tool(tmp_path):
    printed(FORMATS["qr"]).save(image := tmp_path / "code.png")
    (recipe := tmp_path / "codes.toml").write_text("[codes]")
    assert json.loads(foveal("profile", recipe, image, "--frames=2", "--json").out)["frames"] >= 2
    for command, *more in [
        ("inspect",),
        ("dump", image, "-o", tmp_path / "dump"),
        ("compare", recipe, image),
        ("tune", image, "--seconds=1", "-o", tmp_path / "tuned.toml"),
        ("check", image, "--frames=2"),
        ("bake", image, "--normalize-only", "-o", tmp_path / "baked.onnx"),
        ("split", "-o", tmp_path / "split.toml"),
    ]:
        done = foveal(command, recipe, *more)
        assert (done.status in (1, 2), "names no model" in done.out + done.err) == (True, True), (
            command
        )
    foveal("run", recipe, image, keys={"decode.score": 0.5}).assert_refused(2, "needs a model")
    missing = {"FOVEAL_ZXING_LIBRARY": str(tmp_path / "none.so")}
    foveal("run", recipe, image, env=missing).assert_refused(4, "cannot load zxing-cpp")
