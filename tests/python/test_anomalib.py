"""anomalib's own exports, and real backbones."""

import os

import pytest

import foveal
from bench.teaching import run_anomalib, write_product
from harness import DATA, needs_data

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::foveal.FovealWarning")]


@pytest.fixture(scope="module")
def gears(tmp_path_factory):
    return write_product(tmp_path_factory.mktemp("data") / "gear", 2, 16, 16, 16)


@pytest.mark.parametrize("model", ["patchcore", "padim"])
def test_an_export_gives_the_scores_and_the_verdicts_of_predict(tmp_path, gears, model):
    peer = run_anomalib(gears, tmp_path, f"--model={model}", "--export=fixed,dynamic")
    assert 0 < len(peer["rejects"]) < len(peer["scores"]) == 32
    for export in ("fixed", "dynamic"):
        pipeline = foveal.Pipeline(peer[export])
        for path, score in peer["scores"].items():
            result = pipeline(path)
            assert result.anomaly.score == pytest.approx(score, abs=0.02)
            # anomalib takes one image's own score for its threshold.
            assert result.verdict.ok == (path not in peer["rejects"]) or abs(score - 0.5) < 1e-5


def test_the_default_backbone_is_fetched_once(tmp_path, gears, monkeypatch):
    monkeypatch.setitem(os.environ, "FOVEAL_CACHE", str(tmp_path / "cache"))
    reports = [foveal.teach(gears / "train" / "good", tmp_path / "part.toml") for _ in range(2)]
    assert ["is fetched" in "".join(report["warnings"]) for report in reports] == [True, False]
    assert reports[0]["layers"] == ["[1,128,34,46]", "[1,256,17,23]"]
    assert foveal.evaluate(tmp_path / "part.toml", gears)["auroc"] > 0.97


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("timm/resnet50.a1_in1k", ["[1,512,34,46]", "[1,1024,17,23]"]),
        ("facebook/dinov2-small", ["[1,384,16,16]", "[1,384,16,16]"]),
    ],
)
def test_the_layers_of_other_families_are_found(tmp_path, gears, name, layers):
    backbone = foveal.export(name, tmp_path).recipe
    report = foveal.teach(gears / "train" / "good", tmp_path / "part.toml", backbone=backbone)
    assert report["layers"] == layers
    assert foveal.evaluate(tmp_path / "part.toml", gears)["auroc"] > 0.9


@needs_data
def test_a_detector_serves_as_a_backbone(tmp_path, gears):
    backbone = foveal.Recipe(DATA / "models" / "onnx" / "yolox_nano.onnx", preset="yolox")
    report = foveal.teach(gears / "train" / "good", tmp_path / "part.toml", backbone=backbone)
    assert report["layers"] == ["[1,64,34,46]", "[1,128,17,23]"]
    assert foveal.evaluate(tmp_path / "part.toml", gears)["auroc"] > 0.9
