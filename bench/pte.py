"""The ExecuTorch backend beside a direct call of the runtime."""

from __future__ import annotations

import tempfile
import warnings
from pathlib import Path

from bench.common import judge, native, show


def _export_mobilenet() -> bytes:
    # These take seconds to import, which the other benchmarks need not wait for.
    import torch
    import torchvision
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    torch.manual_seed(0)
    network = torchvision.models.mobilenet_v2().eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.export.export(network, (torch.zeros(1, 3, 224, 224),))
        lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
        return bytes(lowered.to_executorch().buffer)


def executorch() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "mobilenet_v2.pte"
        model.write_bytes(_export_mobilenet())
        contests = native("executorch", model)
    show("One run of MobileNetV2 in ExecuTorch with XNNPACK", contests)
    overheads = {contest.job: 1 / contest.speedup("forward alone") for contest in contests}
    verdicts = [judge(f"Time, {job}", time, at_most=1.03) for job, time in overheads.items()]
    return all(verdicts)
