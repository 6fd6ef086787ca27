"""Writes the parts of one product in MVTec's folder layout, to try `foveal teach` on."""

import argparse
import itertools
from pathlib import Path

from defects import NAMES
from render import render

SEEDS_OF_A_PRODUCT = 1_000_000


def write_product(folder: Path, product: int, taught: int, good: int, bad: int) -> None:
    seeds = itertools.count((product + 1) * SEEDS_OF_A_PRODUCT)

    def save(kind: str, number: int, jpeg: bytes) -> None:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        (folder / kind / f"{number:03}.jpg").write_bytes(jpeg)

    for kind, count in (("train/good", taught), ("test/good", good)):
        for number in range(count):
            save(kind, number, render(next(seeds), 0, product).jpeg)
    damaged = (scene for seed in seeds if (scene := render(seed, 1, product)).defects)
    for number, scene in enumerate(itertools.islice(damaged, bad)):
        save(f"test/{NAMES[scene.defects[0][0]]}", number, scene.jpeg)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--product", type=int, default=2)
    parser.add_argument("--taught", type=int, default=200, help="good parts in train/")
    parser.add_argument("--good", type=int, default=100, help="good parts in test/")
    parser.add_argument("--bad", type=int, default=100, help="parts with one defect in test/")
    write_product(**vars(parser.parse_args()))
