"""Foveal and ExecuTorch's own Python share one copy of the runtime."""

import numpy as np
import torch
from numpy.testing import assert_array_equal

import foveal
import pte
from harness import noise


def test_both_run_one_program_in_turn(tmp_path):
    from executorch.runtime import Runtime

    model = pte.save(tmp_path, pte.delegated())
    pixels = noise(pte.WIDTH, pte.HEIGHT)
    planes = torch.from_numpy(pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C"))
    theirs = Runtime.get().load_program(model).load_method("forward")
    ours = foveal.Pipeline(model, fit="stretch", type="raw", threads=2)
    for _ in range(2):
        found = ours(pixels, format="rgb").outputs["output0"]
        assert_array_equal(found, theirs.execute([planes])[0].numpy(), strict=True)
