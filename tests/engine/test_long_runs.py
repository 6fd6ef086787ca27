import os
import re
import subprocess
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

from harness import BIN, save_model, save_noise, tensor_info


def test_memory_does_not_climb_with_each_new_size(tmp_path):
    nodes = [
        helper.make_node("Conv", ["image", "weights"], ["features"], strides=[2, 2]),
        helper.make_node("GlobalMaxPool", ["features"], ["scores"]),
    ]
    model = save_model(
        tmp_path / "any_size.onnx",
        nodes,
        [tensor_info("image", np.float32, [1, 3, "h", "w"])],
        [tensor_info("scores", np.float32, [1, 8, 1, 1])],
        [numpy_helper.from_array(np.ones((8, 3, 3, 3), np.float32), "weights")],
    )
    sizes = np.random.default_rng(0).permutation([(w, h) for w in range(20) for h in range(10)])
    images = [
        save_noise(tmp_path / f"{i}.bmp", 64 + 9 * w, 64 + 13 * h).name
        for i, (w, h) in enumerate(sizes)
    ]
    # The run stands still at a pipe, until it is written to.
    pipes = ["first_pass", "last_pass"]
    for pipe in pipes:
        os.mkfifo(tmp_path / pipe)
    inputs = [*images, pipes[0], *images * 24, pipes[1]]
    flags = ["--set=preprocess.fit=none", "--set=decode.type=raw", "--threads=1", "--json"]
    resident = []
    with (
        (tmp_path / "out").open("w") as out,
        subprocess.Popen(
            [BIN / "foveal", "run", model, *inputs, *flags], cwd=tmp_path, stdout=out
        ) as run,
    ):
        for pipe in pipes:
            with (tmp_path / pipe).open("wb") as writing:
                status = Path(f"/proc/{run.pid}/status").read_text()
                resident.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]))
                writing.write((tmp_path / images[0]).read_bytes())
    assert run.returncode == 0
    assert len((tmp_path / "out").read_text().splitlines()) == 5002
    assert resident[1] < 1.05 * resident[0]
