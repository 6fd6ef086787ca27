"""A fuzzer whose seeds are refused would search only the first check of its parser."""

import subprocess

import pytest

from harness import BIN
from tests.fuzz.seeds import TARGETS, write_seeds


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_a_target_reads_its_seeds(tmp_path, target):
    seeds = write_seeds(target, tmp_path)
    env = {"FOVEAL_FUZZ_TARGET": target.__name__}
    answers = subprocess.check_output([BIN / "fuzz_replay", *seeds], env=env, text=True).split()
    assert answers == ["read"] * len(seeds)
