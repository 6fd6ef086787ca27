"""A model in stages, on stand-ins for NVIDIA's driver and for ONNX Runtime's CUDA provider."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpus import needs_kernels, on_gpu, traffic
from harness import EXAMPLE, foveal, results

RECIPE, IMAGES = EXAMPLE / "recipe.toml", EXAMPLE / "images"


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    recipe = tmp_path_factory.mktemp("halves") / "cut.toml"
    done = foveal("split", RECIPE, "-o", recipe)
    assert done.status == 0, done.err
    return recipe


@pytest.fixture(scope="module")
def on_cpu(halves):
    found = [line["detections"] for line in results(halves, IMAGES)]
    assert any(found)
    return found


@needs_kernels
@pytest.mark.parametrize(
    ("first", "second", "preprocess", "uploads_frames"),
    [
        ("cuda:1", "cpu", "auto", True),
        ("cuda", "cuda:1", "auto", True),
        ("cuda", "cuda", "cpu", False),
        ("cuda", "cuda", "cuda:1", True),
        ("cpu", "cuda", "auto", False),
        ("cpu", "cuda", "cuda", True),
    ],
)
def test_preprocessing_follows_the_first_stage_unless_it_is_placed(
    halves, on_cpu, tmp_path, first, second, preprocess, uploads_frames
):
    keys = {"run.device": first, "stage.2.run.device": second, "preprocess.device": preprocess}
    lines = results(halves, IMAGES, keys=keys, env=on_gpu(tmp_path))
    assert [line["detections"] for line in lines] == on_cpu
    assert {"upload" in line["ms"] for line in lines} == {uploads_frames}
    assert traffic(tmp_path)[-1] == "left 0"


@pytest.mark.parametrize("table", ["graph", "keep_outputs"])
def test_the_last_stage_may_replay_a_graph_or_keep_its_outputs(halves, tmp_path, table):
    def outputs(folder, keys, **options):
        lines = results(halves, IMAGES, "-o", folder, keys={"decode.type": "raw"} | keys, **options)
        return [np.load(output["file"]) for line in lines for output in line["outputs"]]

    keys = {"stage.2.run.device": "cuda", f"stage.2.run.cuda.{table}": True}
    ours = outputs(tmp_path / "gpu", keys, env=on_gpu(tmp_path))
    assert_array_equal(ours, outputs(tmp_path / "cpu", {}), strict=True)
    assert not np.array_equal(ours[0], ours[1])


def test_a_gpu_that_is_lost_under_the_second_stage_costs_no_image(halves, on_cpu, tmp_path):
    recipe = halves.with_name("with_fallback.toml")
    recipe.write_text(halves.read_text() + '[[fallback]]\nstage.2.run.device = "cpu"\n')
    keys = {"stage.2.run.device": "cuda", "run.threads": 1}
    lines = results(recipe, IMAGES, keys=keys, env=on_gpu(tmp_path, STAND_IN_LOSE_AT="3"))
    assert [line["detections"] for line in lines] == on_cpu
    assert (lines[0]["device"], lines[-1]["device"]) == ("cpu+cuda", "cpu")
