"""A model's digest follows its content and its weights, and nothing else."""

import os
import re
import shutil
import subprocess

import pytest

from harness import BIN
from providers import EXTERNAL_WEIGHTS, scaling_model
from tflite_models import chain

SHAPE = [1, 3, 8, 8]


def digest(model):
    return subprocess.check_output([BIN / "print_model_digest", model], text=True).strip()


@pytest.mark.parametrize("saving", [{}, EXTERNAL_WEIGHTS], ids=["inside", "external"])
def test_it_follows_the_weights_and_not_the_place_or_the_time(tmp_path, saving):
    (tmp_path / "a").mkdir()
    model = scaling_model(tmp_path / "a" / "best.onnx", 2, SHAPE, **saving)
    first, graph = digest(model), model.read_bytes()
    assert re.fullmatch("[0-9a-f]{32}", first)
    copy = (shutil.copytree(model.parent, tmp_path / "b") / model.name).rename(
        tmp_path / "b/c.onnx"
    )
    os.utime(copy, (0, 0))
    assert digest(copy) == first

    scaling_model(model, 3, SHAPE, **saving)
    assert (model.read_bytes() == graph) == bool(saving)
    assert digest(model) != first


def test_it_takes_in_the_last_byte_of_a_large_file_of_another_format(tmp_path):
    model = chain("NEG").save(tmp_path / "m.tflite")
    contents = model.read_bytes() + bytes(1 << 20)
    digests = set()
    for last in (b"0", b"1"):
        model.write_bytes(contents + last)
        digests.add(digest(model))
    assert len(digests) == 2
