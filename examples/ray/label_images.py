"""Labels a folder of images with Ray Data, with a Pipeline in each actor.

python label_images.py RECIPE IMAGES OUTPUT [--actors N]
"""

from __future__ import annotations

import argparse
import json
from typing import Any

import ray

import foveal

EXTENSIONS = ["jpg", "jpeg", "png", "tif", "tiff", "bmp", "webp", "ppm", "pgm"]


class Labeller:
    def __init__(self, recipe: foveal.Recipe) -> None:
        # Ray gives each actor one CPU.
        self.pipeline = foveal.Pipeline(recipe, threads=1)

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        try:
            found = self.pipeline(row["bytes"]).to_dict()
        except foveal.ImageError as error:
            found = {"error": {"code": error.code, "message": str(error)}}
        return {"source": row["path"], "result": json.dumps(found)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", help="its model must be at the same path on every node")
    parser.add_argument("images", help="a folder or a bucket")
    parser.add_argument("output", help="a folder or a bucket, for Parquet files")
    parser.add_argument("--actors", type=int, default=2)
    flags = parser.parse_args()

    # Files travel still encoded, and Foveal decodes them where the model runs.
    files = ray.data.read_binary_files(flags.images, include_paths=True, file_extensions=EXTENSIONS)
    labelled = files.map(
        Labeller,
        fn_constructor_args=[foveal.Recipe(flags.recipe)],
        compute=ray.data.ActorPoolStrategy(size=flags.actors),
        num_cpus=1,
    )
    labelled.write_parquet(flags.output)


if __name__ == "__main__":
    main()
