"""Each backend that runs here, beside a direct call of its runtime."""

from __future__ import annotations

import tempfile
import warnings
from pathlib import Path

from bench.common import DATA, YOLOX, judge, native, show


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


def backends() -> bool:
    """The small model shows any cost that each call has."""
    tflite = {
        "MobileNetV1 0.25": "mobilenet_v1_0.25_224_1_metadata_1.tflite",
        "YOLOX-nano": "yolox_nano_float16_quantize.tflite",
    }
    contests = native("backend", "onnxruntime", "YOLOX-nano", YOLOX)
    for backend in ("litert", "tflite"):
        for name, file in tflite.items():
            contests += native("backend", backend, name, DATA / "models" / "tflite" / file)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "mobilenet_v2.pte"
        model.write_bytes(_export_mobilenet())
        contests += native("executorch", model)
    show("Each backend against its runtime", contests)
    worst = min(contests, key=lambda contest: contest.speedup("Run alone"))
    return judge(f"The highest time ({worst.job})", 1 / worst.speedup("Run alone"), at_most=1.03)
