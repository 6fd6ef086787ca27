"""The bank's file, and the scores that follow from it."""

import io
import shutil
import struct

import numpy as np
import onnxruntime
import pytest
import torch
from torch.nn import functional

import foveal as library
from harness import ROOT, foveal
from lessons import part, pipeline_of, save_backbone, taught


def read_views(path):
    """As docs/reference/formats.md has it."""
    file = io.BytesIO(path.read_bytes())

    def numbers(codes):
        return struct.unpack("<" + codes, file.read(struct.calcsize("<" + codes)))

    def array(dtype):
        return np.frombuffer(file.read(numbers("i")[0] * np.dtype(dtype).itemsize), dtype)

    magic, version, limit, *_ = numbers("8sifiiii")
    assert (magic, version, array("u1")[1:4].tobytes()) == (b"FOVEALBK", 1, b"PNG")
    for _ in range(numbers("i")[0]):
        numbers("iiiff"), array("<f4")
    views = [
        (*numbers("iiiff"), array("<f4"), array("<f4"), array("<f2"))
        for _ in range(numbers("i")[0])
    ]
    assert len(file.read()) == 32
    return limit, views


def plain_score(recipe, image):
    session = onnxruntime.InferenceSession(recipe.with_suffix(".backbone.onnx"))
    layers = session.run(None, {"image": library.Preprocessor(recipe)(image, format="rgb")})
    limit, views = read_views(recipe.with_suffix(".bank"))
    excesses = []
    for layer, reach, worst, usual, spread, mean, whitening, patches in views:
        cells = torch.from_numpy(layers[layer]).double()
        if reach < 0:
            cells = cells.mean((2, 3), keepdim=True)
        else:
            cells = functional.avg_pool2d(cells, 2 * reach + 1, 1, reach)
        cells = functional.normalize(cells)[0].flatten(1).T.numpy()
        side = len(mean)
        cells = (np.pad(cells, [(0, 0), (0, side - cells.shape[1])]) - mean) @ whitening.reshape(
            side, -1
        )
        distances = np.linalg.norm(cells[:, None] - patches.reshape(-1, side), axis=2).min(axis=1)
        excesses.append((np.sort(distances)[-worst:].mean() - usual) / spread)
    return 1 / (1 + 3 ** (1 - max(excesses) / limit))


def test_scores_are_those_of_a_plain_search_and_never_lower(recipe):
    pipeline = pipeline_of(recipe)
    for image in [*(part(seed) for seed in range(100, 108)), part(108, (60, 60))]:
        assert -1e-4 < pipeline(image).anomaly.score - plain_score(recipe, image) < 0.02


def test_a_bank_of_version_1_gives_the_scores_that_it_gave(recipe):
    shutil.copy(ROOT / "tests" / "teach" / "version-1.bank", recipe.with_suffix(".bank"))
    pipeline = pipeline_of(recipe)
    scores = [pipeline(image).anomaly.score for image in (part(100), part(101, (60, 60)))]
    assert scores == pytest.approx([0.3288, 0.9917], abs=0.005)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "is no bank"),
        (lambda data: data[:10], "damaged"),
        (lambda data: data[:-4000], "damaged"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "damaged"),
        (lambda data: data[:8] + b"\2" + data[9:], "version 2"),
    ],
)
def test_a_damaged_bank_is_refused(recipe, good, damage, words):
    bank = recipe.with_suffix(".bank")
    bank.write_bytes(damaged := damage(bank.read_bytes()))
    foveal("run", recipe, good).assert_refused(3, "part.bank", words)
    foveal("teach", "--update", recipe, good).assert_refused(3, "part.bank", words)
    assert bank.read_bytes() == damaged


@pytest.mark.parametrize("other", [{"seed": 1}, {"widths": (8, 8, 16, 32)}])
def test_a_bank_for_another_backbone_is_refused(tmp_path, recipe, good, other):
    taught(good, tmp_path / "other.toml", save_backbone(tmp_path / "net", **other))
    keys = {"decode.bank": str(tmp_path / "other.bank")}
    foveal("run", recipe, good, keys=keys).assert_refused(2, "another backbone")
    foveal("teach", "--update", recipe, good, keys=keys).assert_refused(2, "another backbone")


@pytest.mark.parametrize("keys", [{"preprocess.divisor": 1}, {"preprocess.mean": 0}])
def test_a_bank_for_other_pixels_is_refused(recipe, good, keys):
    foveal("run", recipe, good, keys=keys).assert_refused(2, "other [preprocess]")
