"""`foveal split`: the parts give the whole model's outputs, in Foveal and in plain ONNX Runtime."""

import shlex
import shutil
import warnings

import numpy as np
import onnx
import pytest
import tomllib
from onnx import numpy_helper

import foveal as package
from graphs import assert_same_outputs, evaluate, parsed
from harness import DATA, EXAMPLE, foveal, needs_data, noise, results
from providers import CUSTOM_OPS, PLUGIN, disguised, needs_openvino, split_model
from tflite_models import chain

RECIPE = EXAMPLE / "recipe.toml"
IMAGES = sorted((EXAMPLE / "images").iterdir())[:2]
HEADS = [f"/heads.{i}/heads.{i}.1/Conv_output_0" for i in range(3)]
PLAIN = {"fit": "none", "divisor": 255, "type": "raw", "optimization": "none", "threads": 1}
IMAGE = "float[1,3,4,6] x"


def split(model, folder, *args, **options):
    done = foveal("split", model, "-o", folder / "cut.toml", *args, "--json", **options)
    assert done.status == 0, done.err
    return done.lines[0] | {"err": done.err}


def crossing(report):
    return [one["name"] for one in report["crossing"]]


def parts(folder):
    return [onnx.load(folder / f"cut.{i}.onnx") for i in (1, 2)]


def check_parts(model, folder, shape=(1, 3, 4, 6)):
    """In plain ONNX Runtime, to the bit."""
    first, second = folder / "cut.1.onnx", folder / "cut.2.onnx"
    for part in (first, second):
        onnx.checker.check_model(part, full_check=True)
    name = onnx.load(first).graph.input[0].name
    inputs = {name: np.random.default_rng(0).random(shape).astype(np.float32)}
    assert_same_outputs(evaluate(second, evaluate(first, inputs)), evaluate(model, inputs))


def check_recipe(model, folder, pixels=None):
    pixels = noise(6, 4) if pixels is None else pixels
    whole, staged = (
        package.Pipeline(one, **PLAIN)(pixels, format="rgb").outputs
        for one in (model, folder / "cut.toml")
    )
    assert_same_outputs(staged, whole)


def cut_and_check(folder, text, *at, **options):
    model = parsed(folder / "m.onnx", text, **options)
    report = split(model, folder, "--at", *at)
    check_parts(model, folder)
    check_recipe(model, folder)
    return report


def test_the_bundled_detector_is_cut_before_its_box_decoding(tmp_path):
    report = split(RECIPE, tmp_path)
    assert report["at"] == crossing(report) == HEADS
    assert ("box decoding" in report["reason"], report["err"]) == (True, "")
    check_parts(EXAMPLE / "model.onnx", tmp_path, (1, 3, 320, 320))
    body, head = parts(tmp_path)
    assert "Conv" not in {node.op_type for node in head.graph.node}
    assert head.metadata_props == onnx.load(EXAMPLE / "model.onnx").metadata_props
    assert [one["operators"] for one in report["parts"]] == [
        len(part.graph.node) for part in (body, head)
    ]
    assert [one["bytes"] for one in report["crossing"]] == [
        4 * np.prod([axis.dim_value for axis in one.type.tensor_type.shape.dim])
        for one in body.graph.output
    ]
    assert tomllib.loads((tmp_path / "cut.toml").read_text())["stage"] == [
        {"model": {"path": "cut.1.onnx"}},
        {"model": {"path": "cut.2.onnx"}, "run": {"device": "cpu"}},
    ]
    whole, staged = (results(one, *IMAGES) for one in (RECIPE, tmp_path / "cut.toml"))
    assert any(line["detections"] for line in whole)
    assert [line["detections"] for line in staged] == [line["detections"] for line in whole]


@needs_data
@pytest.mark.parametrize(
    ("name", "shape", "count"),
    [("yolox_nano", (1, 3, 416, 416), 9), ("ultraface_RFB_320", (1, 3, 240, 320), 8)],
)
def test_real_detectors_are_cut_where_inspect_suggests(tmp_path, name, shape, count):
    model = DATA / "models" / "onnx" / f"{name}.onnx"
    assert [one["named"] for one in split(model, tmp_path)["crossing"]] == [True] * count
    check_parts(model, tmp_path, shape)


@needs_data
def test_an_old_half_precision_classifier_keeps_its_classes(tmp_path):
    # Not to the bit: the runtime computes in f32, and rounds to f16 only at the model's ends.
    model = DATA / "models" / "onnx" / "SqueezeNet_fp16.onnx"
    report = split(model, tmp_path, "--at", onnx.load(model).graph.node[30].output[0])
    assert {one["dtype"] for one in report["crossing"]} == {"f16"}
    for part in parts(tmp_path):
        onnx.checker.check_model(part, full_check=True)
    keys = {"channels": "bgr", "mean": [103.939, 116.779, 123.68], "type": "classify", "top_k": 3}
    whole, staged = (
        [found.label for found in package.Pipeline(one, **keys)(DATA / "photos/pets.jpg").classes]
        for one in (model, tmp_path / "cut.toml")
    )
    assert (staged, len(whole)) == (whole, 3)


@needs_data
@needs_openvino
def test_yolox_with_its_body_in_openvino(tmp_path):
    flags = ["--preset=yolox", "--set=run.provider=openvino"]
    split(DATA / "models/onnx/yolox_nano.onnx", tmp_path, *flags, "--at", "1066", "1108", "1150")
    keys = {"run.options.precision": "FP32", "run.threads": 1}
    [line] = results(tmp_path / "cut.toml", DATA / "photos/pets.jpg", keys=keys)
    assert [one["score"] for one in line["detections"]] == pytest.approx([0.910, 0.841], abs=2e-3)
    assert line["detections"][0]["box"] == pytest.approx([108.6, 34.9, 255.8, 296.5], abs=0.2)


def test_skip_connections_and_the_input_are_passed_on(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) {{
        a = Exp(x)  b = Neg(a)  c = Abs(b)  d = Add(c, a)  y = Mul(d, x) }}"""
    report = cut_and_check(tmp_path, text, "b")
    assert [(one["name"], one["named"]) for one in report["crossing"]] == [
        ("b", True),
        ("a", False),
        ("x_passed", False),
    ]
    assert "also needs 'a', 'x'" in report["err"]


def test_outputs_keep_their_names_and_order_whichever_part_makes_them(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y, float[1,3,4,6] a, float[1] k, float[1,3,4,6] z) {{
        k = Constant<value = float[1] {{7}}>()
        a = Exp(x)  a_passed = Neg(a)  y = Add(a_passed, a)  z = Sin(a_passed)  dead = Cos(a) }}"""
    assert crossing(cut_and_check(tmp_path, text, "a_passed")) == ["a_passed", "a_passed_"]


def test_each_part_has_the_weights_and_constants_that_it_needs(tmp_path):
    text = f"""g ({IMAGE}, float[1] early, float[1] late, float[1] both) => (float[1,3,4,6] y)
        <float[1] early = {{2}}, float[1] late = {{3}}, float[1] both = {{5}}> {{
        k = Sqrt(both)  a = Mul(x, early)  b = Add(a, k)  c = Mul(b, late)  y = Sub(c, k) }}"""
    assert crossing(cut_and_check(tmp_path, text, "b", ir_version=3, opsets='"": 8')) == ["b"]
    weights = [[one.name for one in part.graph.initializer] for part in parts(tmp_path)]
    assert weights == [["early", "both"], ["late", "both"]]


def test_a_branch_gets_what_it_captures(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) <float w = {{0}}, float v = {{3}}> {{
        a = Exp(x)  b = Neg(a)  top = ReduceMax<keepdims = 0>(b)  yes = Less(top, w)
        y = If(yes) <
            then_branch = t () => (float[1,3,4,6] p) {{ p = If(yes) <
                then_branch = tt () => (float[1,3,4,6] q) {{ q = Mul(a, v) }},
                else_branch = te () => (float[1,3,4,6] r) {{ r = Neg(a) }}> }},
            else_branch = e () => (float[1,3,4,6] s) {{ s = Abs(b) }}> }}"""
    report = cut_and_check(tmp_path, text, "top")
    assert {one["name"]: one["shape"] for one in report["crossing"]} == {
        "top": [],
        "a": [1, 3, 4, 6],
        "b": [1, 3, 4, 6],
    }


def test_functions_and_domains_go_where_they_are_used(tmp_path):
    function = '<domain: "own", opset_import: ["": 17, "own": 1]>'
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) {{ a = Exp(x)  y = own.Outer(a) }}
        {function} Inner (p) => (q) {{ q = Neg(p) }}
        {function} Outer (p) => (q) {{ r = own.Inner(p)  q = Sin(r) }}"""
    cut_and_check(tmp_path, text, "a", opsets='"": 17, "own": 1')
    assert [(len(part.functions), len(part.opset_import)) for part in parts(tmp_path)] == [
        (0, 1),
        (2, 2),
    ]


@pytest.mark.parametrize("at", ["a", "q", "d"])
def test_a_quantised_model_is_cut_at_its_integers(tmp_path, at):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) <float s = {{0.02}}, uint8 z = {{9}}> {{
        a = Exp(x)  q = QuantizeLinear(a, s, z)  d = DequantizeLinear(q, s, z)  y = Sin(d) }}"""
    report = cut_and_check(tmp_path, text, at)
    assert [(one["name"], one["dtype"]) for one in report["crossing"]] == [("q", "u8")]
    assert ("will not cross" in report["err"]) == (at != "q")


def test_a_tensor_does_not_cross_for_its_shape_alone(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) {{
        a = GlobalMaxPool(x)  size = Shape(x)  y = Expand(a, size) }}"""
    assert crossing(cut_and_check(tmp_path, text, "a")) == ["a", "size"]


def test_a_length_that_depends_on_the_pixels_stays_open(tmp_path):
    text = f"""g ({IMAGE}) => (int64[4,?] y) {{ a = NonZero(x)  y = Neg(a) }}"""
    [found] = cut_and_check(tmp_path, text, "a")["crossing"]
    assert (found["shape"], found["bytes"]) == ([4, -1], None)
    check_recipe(tmp_path / "m.onnx", tmp_path, np.zeros((4, 6, 3), np.uint8))


@pytest.mark.parametrize("stale", ["", "<float[1,3,4,6] a, float[1,3,2,3] b>"])
def test_dynamic_axes_stay_dynamic(tmp_path, stale):
    text = f"""g (float[batch,3,h,w] x) => (float[batch,3,?,?] y) {stale} {{
        a = Exp(x)  b = MaxPool<kernel_shape = [1, 1], strides = [2, 2]>(a)  y = Neg(b) }}"""
    model = parsed(tmp_path / "m.onnx", text)
    split(model, tmp_path, "--at", "b")
    axes = parts(tmp_path)[1].graph.input[0].type.tensor_type.shape.dim
    assert [axis.dim_param or axis.dim_value for axis in axes] == ["batch", 3, 0, 0]
    check_parts(model, tmp_path, (3, 3, 10, 14))
    check_recipe(model, tmp_path, noise(22, 8))


def test_external_weights_follow_the_parts(tmp_path):
    model = tmp_path / "from" / "m.onnx"
    model.parent.mkdir()
    whole = onnx.load(EXAMPLE / "model.onnx")
    whole.graph.initializer.append(numpy_helper.from_array(np.ones(9999, np.float32), "unused"))
    onnx.save(whole, model, save_as_external_data=True, location="weights", size_threshold=256)
    split(model, tmp_path, "--at", "/Add_output_0")
    before = {file: file.read_bytes() for file in tmp_path.glob("cut.*")}
    assert sum(len(data) for file, data in before.items() if file.suffix == ".data") < (
        (model.parent / "weights").stat().st_size - 30000
    )

    weights = (model.parent / "weights").read_bytes()
    (model.parent / "weights").write_bytes(weights[:-50000])
    again = foveal(
        "split", model, "-o", tmp_path / "cut.toml", "--at=/stem/stem.0/stem.0.2/Relu_output_0"
    )
    again.assert_refused(3, "weights", "cut off")
    assert {file: file.read_bytes() for file in tmp_path.glob("cut.*")} == before
    shutil.rmtree(model.parent)
    check_parts(EXAMPLE / "model.onnx", tmp_path, (1, 3, 320, 320))


def test_weights_outside_the_models_folder_are_not_copied(tmp_path):
    text = f"g ({IMAGE}) => (float[1,3,4,6] y) {{ a = Exp(x)  y = Mul(a, w) }}"
    (tmp_path / "from").mkdir()
    (tmp_path / "other").write_bytes(bytes(4))
    model = onnx.load(parsed(tmp_path / "from" / "m.onnx", text))
    weight = model.graph.initializer.add(name="w", data_type=1, data_location=1)
    weight.external_data.add(key="location", value="../other")
    (tmp_path / "from" / "m.onnx").write_bytes(model.SerializeToString())
    done = foveal("split", tmp_path / "from" / "m.onnx", "--at=a", "-o", tmp_path / "cut.toml")
    done.assert_refused(3, "own folder")


def test_a_recipe_that_cannot_be_settled_says_so(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) <float[1,3,4,6] a> {{
        a = Exp(x)  y = com.example.Unknown(a) }}"""
    model = parsed(tmp_path / "m.onnx", text, '"": 17, "com.example": 1')
    warning = split(model, tmp_path, "--at=a", "--preset=timm")["err"]
    assert "does not state how the outputs are read" in warning
    assert "Unknown" in warning
    assert "warning" not in split(RECIPE, tmp_path)["err"]


def test_only_open_types_need_the_runtime(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) <float[1,3,4,6] a> {{
        a = Exp(x)  b = Neg(a)  y = com.example.Unknown(b) }}"""
    model = parsed(tmp_path / "m.onnx", text, '"": 17, "com.example": 1')
    env = {"FOVEAL_ONNXRUNTIME": "/absent.so"}
    done = foveal("split", model, "--at=b", "-o", tmp_path / "cut.toml", env=env)
    done.assert_refused(4, "types and shapes at the cut", "absent.so")
    assert not list(tmp_path.glob("cut*"))
    assert split(model, tmp_path, "--at=a", env=env)["crossing"][0]["shape"] == [1, 3, 4, 6]
    assert split(model, tmp_path, "--at=b")["crossing"][0]["shape"] == [1, 3, 4, 6]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--at", "/Add_outptu_0"], ["no tensor", "did you mean '/Add_output_0'?"]),
        (["--at", "nothing-like-it"], ["dump --list"]),
        (["--at", "/Add"], ["is an operator", "'/Add_output_0'"]),
        (["--at", "images"], ["first part would be empty"]),
        (["--at", "output0"], ["second part would be empty"]),
        (["--at", "heads.0.1.bias"], ["is a constant"]),
        (["--set", "stage.2.model.path=b.onnx"], ["has stages already"]),
    ],
)
def test_a_wrong_cut_is_refused(tmp_path, args, words):
    foveal("split", RECIPE, "-o", tmp_path / "cut.toml", *args).assert_refused(2, *words)
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_split_is_refused(tmp_path):
    output = ["-o", tmp_path / "cut.toml"]
    model = parsed(tmp_path / "m.onnx", f"g ({IMAGE}) => (float y) {{ a = Exp(x)  y = Neg(a) }}")
    foveal("split", model, *output).assert_refused(2, "suggests no cut", "--at")
    foveal("split", model, "--at=a", "-o", tmp_path / "a.onnx").assert_refused(2, ".toml")
    model.write_bytes(model.read_bytes()[:40])
    foveal("split", model, "--at=a", *output).assert_refused(3, "cut off")
    other = chain("ABS", "NEG").save(tmp_path / "m.tflite")
    foveal("split", other, "--at=step0", *output).assert_refused(3, "only an ONNX", "TFLite")


def test_a_damaged_file_never_crashes(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,3,4,6] y) <float s = {{0.5}}, uint8[1,3,4,6] q> {{
        a = Exp(x)  q = QuantizeLinear(a, s)  d = DequantizeLinear(q, s)  y = Sin(d) }}"""
    model = parsed(tmp_path / "m.onnx", text)
    whole, refused = model.read_bytes(), 0
    for at in range(len(whole)):
        model.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            with warnings.catch_warnings(action="ignore"):
                package.split(model, "a", tmp_path / "cut.toml", threads=1)
        except package.Error:
            refused += 1
    assert 0 < refused < len(whole)


def test_no_input_is_overwritten(tmp_path):
    model = shutil.copy(EXAMPLE / "model.onnx", tmp_path / "a.2.onnx")
    recipe = tmp_path / "line.toml"
    recipe.write_text('model.path = "a.2.onnx"\n[[fallback]]\nmodel.path = "b.1.onnx"')
    (tmp_path / "b.1.onnx").write_text("kept")
    (tmp_path / "c.1.onnx").symlink_to(model)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for name in ("line", "a", "b", "c"):
        foveal("split", recipe, "-o", tmp_path / f"{name}.toml").assert_refused(2, "overwrite")
    with pytest.raises(package.ArgumentError, match="overwrite"):
        package.split(recipe, output=recipe)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_python_names_the_files_after_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = package.split(RECIPE, HEADS, device="npu")
    assert (report["recipe"], report["reason"]) == ("model-split.toml", None)
    assert [part["bytes"] for part in report["parts"]] == [
        (tmp_path / f"model-split.{i}.onnx").stat().st_size for i in (1, 2)
    ]
    stages = tomllib.loads((tmp_path / "model-split.toml").read_text())["stage"]
    assert [stage["run"]["device"] for stage in stages] == ["npu", "cpu"]
    with pytest.raises(package.ArgumentError, match=r"model-split\.toml exists"):
        package.split(RECIPE, HEADS)


def test_outputs_are_no_longer_kept_on_the_gpu(tmp_path):
    keys = {"run.device": "cuda", "run.cuda.keep_outputs": True}
    at = [f"--at={name}" for name in HEADS]
    done = foveal("split", RECIPE, *at, "-o", tmp_path / "parts.toml", keys=keys)
    assert (done.status, "keep_outputs is left out" in done.err) == (0, True)
    assert "keep_outputs" not in (tmp_path / "parts.toml").read_text()


@needs_openvino
def test_the_command_that_inspect_prints_takes_the_cpus_operator_off_the_npu(tmp_path):
    folder = tmp_path / "it's here"
    folder.mkdir()
    keys = {"run.provider": str(PLUGIN), "run.custom_ops": str(CUSTOM_OPS)}
    env = disguised(tmp_path, STAND_IN_NPU="1")
    shown = foveal("inspect", split_model(folder), keys=keys, env=env).out
    assert "before what the accelerator does not take (com.example.SoftThreshold)" in shown
    _, *command = shlex.split(shown.splitlines()[-1])
    assert command[-2:] == ["--at", "same"]
    assert "stage 2" in foveal(*command, "-o", tmp_path / "cut.toml", env=env).out

    [report] = foveal("inspect", tmp_path / "cut.toml", "--json", env=env).lines
    [head] = report["later_stages"]
    assert report["placement"]["accelerated"] == report["placement"]["count"] == 2
    assert (report["device"], head["device"], head["placement"]["count"]) == ("npu", "cpu", 2)
    assert "suggested_cut" not in report


@needs_openvino
def test_inspect_cuts_earlier_where_fewer_bytes_cross(tmp_path):
    text = """g (float[1,3,8,8] x) => (float[1,3,?,?] y) <float[4] scales = {1, 1, 4, 4}> {
        a = Exp(x)  b = Sin(a)  wide = Resize(b, , scales)
        y = com.example.SoftThreshold<amount = 0.25>(wide) }"""
    model = parsed(tmp_path / "m.onnx", text, '"": 17, "com.example": 1')
    keys = {"run.provider": "openvino", "run.custom_ops": str(CUSTOM_OPS)}
    cut = foveal("inspect", model, "--json", keys=keys).lines[0]["suggested_cut"]
    assert (cut["at"], "fewer bytes" in cut["reason"]) == (["b"], True)


def test_inspect_suggests_no_cut_where_boxes_and_scores_stay_apart(tmp_path):
    text = f"""g ({IMAGE}) => (float[1,?] boxes, float[1,1,4,6] scores)
        <float[1,3,1,1] w = {{1, 1, 1}}, int64[1] rest = {{-1}}> {{
        a = Conv(x, w)  b = Conv(x, w)  scores = Sigmoid(b)
        batch = Shape<end = 1>(a)  flat = Concat<axis = 0>(batch, rest)
        boxes = Reshape(a, flat) }}"""
    [report] = foveal("inspect", parsed(tmp_path / "m.onnx", text), "--json").lines
    assert (report["backend"], report.get("suggested_cut")) == ("onnxruntime", None)


def test_inspect_counts_a_yolos_distance_bins_as_decoding(tmp_path):
    text = """g (float[1,3,4,4] x) => (float[1,?,16] y)
        <float[1,1,1,1] w = {1}, int64[4] bins = {1, 4, -1, 16}, int64[3] rows = {1, -1, 16}> {
        box = Conv(x, w)  class = Conv(x, w)
        a = Reshape(box, bins)  b = Softmax(a)  c = Transpose(b)  d = Conv(c, w)
        e = Reshape(d, rows)  f = Reshape(class, rows)  scores = Sigmoid(f)
        y = Concat<axis = 1>(e, scores) }"""
    model, env = parsed(tmp_path / "m.onnx", text), {"FOVEAL_ONNXRUNTIME": "/absent.so"}
    [report] = foveal("inspect", model, "--json", env=env).lines
    assert report["suggested_cut"]["at"] == ["box", "class"]
