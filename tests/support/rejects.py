"""A recipe that rejects, the folder that it fills, and disks for that to lie on."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from finders import colour_classifier
from harness import BIN, save_noise

MARKER = ".foveal-rejects"


def rejecting_recipe(folder):
    """Rejects all but a nearly black image, into `ng`."""
    path = colour_classifier(folder)
    path.write_text(path.read_text() + "verdict.max_score = 0.1\nrejects.folder = 'ng'\n")
    return path


def parts(folder, count, name="part", side=64):
    return [save_noise(folder / f"{name}{i}.png", side, side, seed=i) for i in range(count)]


def saved(folder):
    """Each reject's image and result, oldest first."""
    images = sorted(path for path in folder.glob("0*") if path.suffix != ".json")
    assert len(images) == len(list(folder.glob("0*.json")))
    return [(path, json.loads(path.with_suffix(".json").read_text())) for path in images]


def sources(folder):
    return [line["source"] for _, line in saved(folder)]


def assert_all_whole(folder):
    """Also the hidden files."""
    for path in folder.iterdir():
        if path.suffix == ".json":
            json.loads(path.read_text())
        elif path.name != MARKER:
            with Image.open(path) as image:
                image.load()


def assert_on_disk(lines, folder):
    for line in lines:
        assert line["reject"]["saved"], line
        image = folder / line["reject"]["file"]
        assert image.exists()
        assert json.loads(image.with_suffix(".json").read_text()) == line


def stand_in_disk(**settings):
    """The variables that disk_stand_in.cc takes."""
    variables = {f"STAND_IN_DISK_{key.upper()}": str(value) for key, value in settings.items()}
    return {"LD_PRELOAD": str(BIN.parent / "lib" / "libdisk_stand_in.so"), **variables}


@contextlib.contextmanager
def small_disk(folder, kilobytes):
    """The path of a real file system of that size, which a namespace of its own holds."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={kilobytes}k none "$0" && echo && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a file system in a namespace")
        yield Path(f"/proc/{holder.pid}/root{folder}")
