"""Trains one of anomalib's models with its defaults, scores a test folder, and exports it.

It runs in the environment `anomalib`, on data in MVTec's layout, and writes result.json.
"""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

import lightning
from anomalib.data import Folder
from anomalib.engine import Engine
from anomalib.models import Padim, Patchcore


def main(data: Path, out: Path, model: str, backbone: str, export: str, no_scores: bool) -> None:
    lightning.seed_everything(0)
    kind = {"patchcore": Patchcore, "padim": Padim}[model]
    module = kind(backbone=backbone, visualizer=False, evaluator=False)
    defects = [path for path in sorted((data / "test").iterdir()) if path.name != "good"]
    images = Folder(
        data.name,
        normal_dir=data / "train" / "good",
        normal_test_dir=data / "test" / "good",
        abnormal_dir=defects,
        num_workers=0,
    )
    marks = [time.perf_counter()]
    # The clock stops before anomalib scores its validation images for a threshold.
    stop = lightning.pytorch.callbacks.LambdaCallback(
        on_validation_batch_start=lambda *_: marks.append(time.perf_counter())
    )
    engine = Engine(callbacks=[stop], default_root_dir=out, logger=False, enable_progress_bar=False)
    engine.fit(module, datamodule=images)
    batches = [] if no_scores else engine.predict(module, data_path=data / "test")
    items = [item for batch in batches for item in batch]
    result = {
        "seconds": marks[1] - marks[0],
        "scores": {str(item.image_path): float(item.pred_score) for item in items},
        "rejects": [str(item.image_path) for item in items if item.pred_label],
    }
    for name in filter(None, export.split(",")):
        size = (256, 256) if name == "fixed" else None
        result[name] = str(module.to_onnx(out, name, input_size=size))
    (out / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="patchcore")
    parser.add_argument("--backbone", default="resnet18")
    parser.add_argument("--export", default="", help="fixed, dynamic, or both with a comma")
    parser.add_argument("--no-scores", action="store_true")
    main(**vars(parser.parse_args()))
