"""Runs the tutorial's commands in turn, and holds them to the output that it shows."""

import os
import re
import shutil
import subprocess

import pytest

from harness import BIN, EXAMPLE, ROOT

NUMBER = r"(?<![\w.-])(\d+(?:\.\d+)?)"


def steps(page):
    """Each command of the `console` blocks, with the lines that are shown after it."""
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def is_same_line(shown, printed):
    """`...` ends a line early. A decimal may be off by one in its last digit, as between CPUs."""
    start, dots, _ = " ".join(shown.split()).partition("...")
    ours, theirs = re.split(NUMBER, start), re.split(NUMBER, " ".join(printed.split()))
    if dots and len(theirs) >= len(ours):
        theirs = [*theirs[: len(ours) - 1], theirs[len(ours) - 1][: len(ours[-1])]]
    return ours[::2] == theirs[::2] and all(
        abs(float(a) - float(b)) <= (1.5 * 0.1 ** len(a.split(".")[1]) if "." in a else 0)
        for a, b in zip(ours[1::2], theirs[1::2])
    )


def is_same(shown, printed):
    """A line of `...` alone stands for any number of lines."""
    if not shown:
        return not printed
    if shown[0].strip() == "...":
        return any(is_same(shown[1:], printed[skip:]) for skip in range(len(printed) + 1))
    return bool(printed) and is_same_line(shown[0], printed[0]) and is_same(shown[1:], printed[1:])


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("dent 0.91", "dent   0.92", True),
        ("dent 0.91", "dent 0.93", False),
        ("dent 0.91", "rust 0.91", False),
        ("2 found", "3 found", False),
        ("6 images in ...", "6 images in 0.1 s", True),
        ("6 images in ...", "5 images in 0.1 s", False),
        ("a\n...\nd", "a\nb\nc\nd", True),
        ("a\n...\nd", "a\nb\nc", False),
        ("a", "a\nb", False),
    ],
)
def test_only_what_is_left_out_may_differ(shown, printed, expected):
    assert is_same(shown.splitlines(), printed.splitlines()) == expected


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "inspection")
    tutorial = list(steps((ROOT / "docs" / "tutorial.md").read_text()))
    assert len(tutorial) >= 8
    for command, shown in tutorial:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env={**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        assert is_same(shown, done.stdout.splitlines()), f"{command}\n{done.stdout}"
