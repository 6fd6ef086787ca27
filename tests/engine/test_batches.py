import json

import numpy as np
import pytest
from onnx import helper, numpy_helper

from harness import echo_model, foveal, save_model, save_noise, tensor_info

KEYS = {"preprocess.fit": "stretch", "decode.type": "raw", "run.threads": 1}


def run(model, images, batch, **keys):
    out = model.parent / f"out{batch}"
    done = foveal(
        "run", model, *images, "--json", "-o", out, keys=KEYS | {"run.batch": batch} | keys
    )
    return done, [np.load(line["outputs"][0]["file"]) for line in done.lines if "error" not in line]


@pytest.fixture
def images(tmp_path):
    return [save_noise(tmp_path / "in" / f"{i}.png", 300 + i, 200, seed=i) for i in range(23)]


@pytest.mark.parametrize("axis", ["n", 3])
def test_a_batch_gives_the_results_of_single_frames(tmp_path, images, axis):
    model = echo_model(tmp_path, [axis, 3, 32, 32])
    images[5].write_bytes(b"no image")
    done, together = run(model, images, 4)
    assert (done.status, len(together)) == (3, 22)
    assert "warning" not in done.err
    np.testing.assert_array_equal(together, run(model, images, 1)[1])

    flags = ["--frames=12", "--trace", tmp_path / "trace.json"]
    assert foveal("profile", model, images[0], *flags, keys=KEYS | {"run.batch": 4}).status == 0
    stages = [event["name"] for event in json.loads(flags[-1].read_text())["traceEvents"]]
    assert 12 / 4 <= stages.count("infer") < stages.count("decode") == 12


def test_frames_of_other_sizes_and_a_frame_that_does_not_fit(tmp_path):
    model = echo_model(tmp_path, ["n", 3, "h", "w"])
    sizes = [(40, 30)] * 3 + [(50, 30), (8, 8), (50, 30), (50, 30), (40, 30)] * 3
    images = [save_noise(tmp_path / "in" / f"{i}.png", *s, seed=i) for i, s in enumerate(sizes)]
    keys = {"preprocess.fit": "short-side", "preprocess.short_side": 24}
    for more, count in [({}, 18), ({"preprocess.region": [0, 0, 20, 20]}, 15)]:
        together, alone = (run(model, images, batch, **keys, **more)[1] for batch in (4, 1))
        assert len(together) == count
        for a, b in zip(together, alone, strict=True):
            np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        # A batch axis that looks dynamic, but later rows are zeroed.
        (
            [
                ("Shape", ["image"], "size", {"end": 1}),
                ("Slice", ["first_only", "zero", "size"], "mask", {}),
                ("Mul", ["image", "mask"], "out", {}),
            ],
            "other outputs in a batch",
        ),
        # Large values that are right stand beside small ones that the batch's first image sets.
        (
            [
                ("Slice", ["image", "zero", "one"], "first", {}),
                ("Mul", ["first", "small"], "scores", {}),
                ("Mul", ["image", "large"], "boxes", {}),
                ("Add", ["boxes", "scores"], "out", {}),
            ],
            "other outputs in a batch",
        ),
        ([("Softmax", ["image"], "out", {"axis": 0})], "cannot show"),
        ([("Slice", ["image", "zero", "one"], "out", {})], "first axis"),
        ([("Reshape", ["image", "shape"], "out", {})], "ONNX Runtime failed"),
    ],
)
def test_a_model_unfit_for_batches_is_found_at_start_up(tmp_path, images, nodes, cause):
    weights = {
        "first_only": np.float32([1, 0, 0, 0]).reshape(4, 1, 1, 1),
        "small": np.float32([0, 0, 0.004]).reshape(3, 1, 1),
        "large": np.float32([9, 9, 0]).reshape(3, 1, 1),
        "zero": np.int64([0]),
        "one": np.int64([1]),
        "shape": np.int64([1, 3, 32, 32]),
    }
    model = save_model(
        tmp_path / "unfit.onnx",
        [helper.make_node(kind, ins, [out], **more) for kind, ins, out, more in nodes],
        [tensor_info("image", np.float32, ["n", 3, 32, 32])],
        [tensor_info("out", np.float32, ["m", 3, 32, 32])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    done, outputs = run(model, images, 4)
    done.assert_refused(0, "batching is turned off", cause)
    np.testing.assert_array_equal(outputs, run(model, images, 1)[1])


def test_a_batch_fixed_at_one(tmp_path, images):
    done, _ = run(echo_model(tmp_path, [1, 3, 32, 32]), images[:2], 4)
    done.assert_refused(0, "batching is turned off", "fixed at 1")
