"""Renders the held-out parts as a YOLO data set, and runs `foveal eval` on it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from render import HEIGHT, WIDTH, Scene, render

HELD_OUT = range(1_000_000, 1_000_500)


def save(scene: Scene, folder: Path, name: str) -> None:
    lines = [
        f"{kind} {(x1 + x2) / 2 / WIDTH:.6f} {(y1 + y2) / 2 / HEIGHT:.6f}"
        f" {(x2 - x1) / WIDTH:.6f} {(y2 - y1) / HEIGHT:.6f}\n"
        for kind, (x1, y1, x2, y2) in scene.defects
    ]
    for part in ("images", "labels"):
        (folder / part).mkdir(exist_ok=True)
    (folder / "images" / f"{name}.jpg").write_bytes(scene.jpeg)
    (folder / "labels" / f"{name}.txt").write_text("".join(lines))


def evaluate(recipe: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for seed in HELD_OUT:
            save(render(seed), Path(folder), str(seed))
        subprocess.run([sys.executable, "-m", "foveal", "eval", recipe, folder], check=True)


if __name__ == "__main__":
    evaluate(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("recipe.toml"))
