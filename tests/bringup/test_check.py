import json
import os
import shutil
import subprocess
from urllib.parse import unquote

import cv2
import onnx
import pytest
from onnx import numpy_helper

import npus
from harness import EXAMPLE, foveal, save_noise
from providers import BUILT_IN, CUSTOM_OPS, needs_openvino, split_model
from yolo_heads import chain

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"
STEPS = ["box", "model", "placement", "images", "answers", "accuracy", "speed"]
HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'<script>"

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")

# Opens the report in a frame, and prints what a reader would see in it.
VIEWER = """<iframe src="report.html" width="{width}" height="900"></iframe><script>
onload = () => {{
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const box = element => element.getBoundingClientRect().toJSON();
  document.body.textContent = encodeURIComponent(JSON.stringify({{
    title: page.title,
    verdict: page.querySelector("#verdict").innerText,
    colour: getComputedStyle(page.querySelector("#verdict")).backgroundColor,
    sections: Object.fromEntries(all("section").map(one => [one.id, one.innerText])),
    images: all("img").map(one => [one.naturalWidth, one.naturalHeight]),
    foreign: all("script, link, iframe, [href], [onerror], [src]:not([src^='data:'])").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    bars: all("#latency rect").map(box),
    budget: all("#latency .limit").map(box),
    parts: all("#partitions .part").map(box),
    layers: all("#layers circle").map(one => [one.getAttribute("class"), one.textContent]),
  }}));
}};
</script>"""


def in_chromium(folder, width=1000):
    (folder / "viewer.html").write_text(VIEWER.format(width=width))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder / 'chromium'}"]
    command = ["chromium", *flags, "--dump-dom", (folder / "viewer.html").as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    return json.loads(unquote(done.stdout.split("<body>")[1].split("<")[0]))


def check(*args, status, **options):
    done = foveal("check", *args, "--frames=12", "--json", **options)
    assert done.status == status, done.out + done.err
    [report] = done.lines
    assert report["pass"] == (status == 0)
    assert [step["name"] for step in report["steps"]] == STEPS
    return report, {step["name"]: step["status"] for step in report["steps"]}


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passed")
    flags = ["--budget=60000", "--data", EXAMPLE, "--min-accuracy=0.3"]
    return folder, *check(RECIPE, IMAGES, *flags, "--report", folder / "report.html", status=0)


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """A layer's weights are reversed, and all names are hostile."""
    folder = tmp_path_factory.mktemp("failed")
    model = onnx.load(EXAMPLE / "model.onnx")
    node = [node for node in model.graph.node if node.op_type == "Conv"][4]
    weights = next(one for one in model.graph.initializer if one.name == node.input[1])
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights)[::-1], weights.name))
    onnx.save(model, folder / f"{HOSTILE}.onnx")
    (folder / "in").mkdir()
    shutil.copy(IMAGES / "part-1.jpg", folder / "in" / f"{HOSTILE}.jpg")
    shutil.copy(IMAGES / "part-2.jpg", folder / "in" / os.fsdecode(b"caf\xe9.jpg"))
    (folder / "in" / "cut.jpg").write_bytes((IMAGES / "part-3.jpg").read_bytes()[:9000])
    keys = {"preset": "ultralytics", "model.labels": [f"{HOSTILE}{i}" for i in range(4)]}
    flags = [
        "--reference",
        EXAMPLE / "model.onnx",
        "--budget=0.01",
        "--report",
        folder / "report.html",
    ]
    return (
        folder,
        *check(folder / f"{HOSTILE}.onnx", folder / "in", *flags, keys=keys, status=1),
        node.output[0],
    )


def test_the_bundled_example_passes(passed):
    _, report, statuses = passed
    assert set(statuses.values()) == {"pass"}
    assert report["reasons"] == []
    assert report["compare"]["cosine"] > 0.999999
    assert (report["profile"]["frames"], report["inspect"]["backend"]) == (12, "onnxruntime")
    assert report["eval"]["images"] == 6


def test_each_fault_is_a_reason(failed):
    _, report, statuses, layer = failed
    assert [name for name in STEPS if statuses[name] == "fail"] == ["images", "answers", "speed"]
    assert len(report["reasons"]) == 3
    assert "cut.jpg" in report["steps"][3]["details"][0]
    assert layer in json.dumps(report["steps"][4])
    assert "above the budget of 0.01 ms" in report["reasons"][2]


@needs_chromium
def test_the_report_of_a_pass(passed):
    folder, report, _ = passed
    page = in_chromium(folder)
    assert (page["title"], page["verdict"]) == ("PASS: recipe.toml", "PASS")
    red, green, _ = json.loads(page["colour"].replace("rgb(", "[").replace(")", "]"))
    assert green > 2 * red
    sections = page["sections"]
    assert list(sections) == [
        "steps",
        "latency",
        "stages",
        "partitions",
        "layers",
        "seen",
        "images",
        "box",
        "recipe",
    ]
    assert report["doctor"]["host"]["cpu"] in sections["box"]
    shown = next(line for line in sections["stages"].splitlines() if line.startswith("infer"))
    infer = report["profile"]["stages"]["infer"]
    assert [float(cell) for cell in shown.split()[1:5]] == pytest.approx(
        [infer[figure] for figure in ["p50", "p90", "p99", "max"]], abs=0.006
    )
    assert page["images"] == [[320, 320]] + [[720, 540]] * 4
    assert len(page["layers"]) == len(report["compare"]["stages"]) > 17
    assert (page["foreign"], page["overflow"], len(page["parts"])) == (0, 0, 1)


@needs_chromium
def test_the_report_of_a_failure_on_a_phone(failed):
    folder, _, _, layer = failed
    page = in_chromium(folder, width=390)
    assert (page["title"], page["verdict"]) == (f"FAIL: {HOSTILE}.onnx", "FAIL")
    assert (page["foreign"], page["overflow"]) == (0, 0)
    for words in [f"{HOSTILE}.jpg", "caf\\xe9.jpg", f"{HOSTILE}"]:
        assert words in page["sections"]["images"]
    assert layer in next(title for style, title in page["layers"] if style == "bad")
    assert all(width > 0 for width, _ in page["images"])
    assert min(bar["left"] for bar in page["bars"]) > page["budget"][0]["left"]


@needs_chromium
@needs_openvino
def test_partitions_are_drawn_in_their_order(tmp_path):
    keys = npus.RAW | {"run.provider": "openvino", "run.custom_ops": str(CUSTOM_OPS)}
    env = {"FOVEAL_ONNXRUNTIME": str(next(BUILT_IN.glob("capi/libonnxruntime.so*")))}
    flags = [save_noise(tmp_path / "a.png"), "--report", tmp_path / "report.html"]
    check(split_model(tmp_path), *flags, keys=keys, env=env, status=0)
    first, between, last = sorted(in_chromium(tmp_path)["parts"], key=lambda box: box["left"])
    assert first["top"] == last["top"] != between["top"]


def test_a_missing_device_fails_although_there_is_a_fallback(tmp_path):
    (tmp_path / "gpu.toml").write_text(
        f'preset = "ultralytics"\nmodel.path = "{EXAMPLE}/model.onnx"\nrun.device = "cuda"\n'
        '[[fallback]]\nrun.device = "cpu"\n'
    )
    done = foveal("check", tmp_path / "gpu.toml", IMAGES, "--report", tmp_path / "report.html")
    assert done.status == 4
    assert "FAIL" in done.out
    assert done.out.count("skipped") == 5
    assert "cuda" in (tmp_path / "report.html").read_text()


def test_a_compiled_model_is_not_its_own_reference(tmp_path):
    board, image = npus.rknn(tmp_path), save_noise(tmp_path / "a.png")
    report, statuses = check(board.model, image, keys=npus.RAW, env=board.env, status=0)
    assert (statuses["answers"], statuses["speed"], report["compare"]) == ("warn", "skipped", None)
    assert "--reference" in report["steps"][4]["details"][0]


def test_a_compiled_model_is_judged_by_the_first_fallback_that_is_not(tmp_path):
    board, image = npus.rknn(tmp_path), save_noise(tmp_path / "a.png")
    models = [board.model, chain(tmp_path / "original.onnx"), chain(tmp_path / "other.onnx", "Exp")]
    recipe = tmp_path / "npu.toml"
    fallbacks = "".join(f'[[fallback]]\nmodel.path = "{model}"\n' for model in models)
    recipe.write_text(f'model.path = "{board.model}"\n{fallbacks}')
    done = foveal("check", recipe, image, "--json", keys=npus.RAW, env=board.env)
    assert "fallback 2" in json.dumps(done.lines[0]["steps"][4]), done.out


def test_raw_frames_are_timed_and_compared(tmp_path):
    pixels = cv2.imread(str(IMAGES / "part-1.jpg"))
    (tmp_path / "belt.yuv").write_bytes(cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420).tobytes() * 2)
    (tmp_path / "tmp").mkdir()
    flags = ["--raw=i420:960x720", "--report", tmp_path / "report.html"]
    env = {"TMPDIR": str(tmp_path / "tmp")}
    report, statuses = check(RECIPE, tmp_path / "belt.yuv", *flags, env=env, status=0)
    assert (statuses["images"], statuses["answers"]) == ("pass", "pass")
    assert len(report["compare"]["images"]) == 2
    assert (tmp_path / "report.html").read_text().count("<img") == 5
    assert not list((tmp_path / "tmp").iterdir())


def test_reduced_decoding_is_judged_apart_and_loosens_no_limit(tmp_path):
    # It gives this image a crack that is not there.
    keys = {"input.reduce": 2}
    report, statuses = check(RECIPE, IMAGES / "part-4.jpg", keys=keys, status=1)
    assert (statuses["images"], statuses["answers"]) == ("fail", "pass")
    assert "adds crack" in report["steps"][3]["details"][0]
    assert report["compare"]["limits"]["precision"] == "f32"


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"decode.score": 0.87}, "decode.score"), ({"model.labels": list("abcd")}, "labels differ")],
)
def test_a_recipe_that_differs_from_a_sound_reference_warns(keys, words):
    report, statuses = check(
        RECIPE, IMAGES / "part-1.jpg", "--reference", RECIPE, keys=keys, status=0
    )
    assert statuses["answers"] == "warn"
    assert words in report["steps"][4]["details"][0]


def test_a_rate_that_it_cannot_bear_fails_within_any_budget(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / os.fsdecode(b"caf\xe9"))
    flags = [IMAGES / "part-1.jpg", "--rate=1e6", "--budget=1e6"]
    report, _ = check(folder / "recipe.toml", *flags, status=1)
    assert "cannot keep up" in report["reasons"][0]


def test_the_trace_never_replaces_labelled_data(tmp_path):
    (tmp_path / "coco.json").write_text("{}")
    for data in (tmp_path, tmp_path / "coco.json"):
        flags = ["--data", data, "--trace", tmp_path / "coco.json"]
        foveal("check", RECIPE, IMAGES, *flags).assert_refused(2, "overwrite")


def test_low_accuracy_fails_and_images_with_nothing_warn():
    flags = ["--data", EXAMPLE, "--min-accuracy=0.999"]
    _, statuses = check(RECIPE, IMAGES / "part-6.jpg", *flags, status=1)
    assert (statuses["images"], statuses["accuracy"]) == ("warn", "fail")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--report", "report.txt"], 2, ".html"),
        (["--report", RECIPE / "report.html"], 3, "cannot be written"),
        (["--min-accuracy", "0.5"], 2, "--data"),
        (["--min-accuracy", "60", "--data", EXAMPLE], 2, "from 0 to 1"),
        (["--budget", "-5"], 2, "budget"),
        (["--reference", "absent.toml"], 2, "absent.toml"),
    ],
)
def test_bad_flags(flags, status, words):
    foveal("check", RECIPE, IMAGES, *flags).assert_refused(status, words)
