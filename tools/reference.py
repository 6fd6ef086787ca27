"""Writes the manual's pages of commands and recipe keys from what the built command says.

`./dev docs` runs it as `python -m tools.reference FOVEAL`, in a Python that can import `foveal`.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "`./dev docs` generates this page from {}. To change the page, change the code."
# CLI11 starts each description in this column.
HELP_COLUMN = 30
# A flag that so many commands describe in the same words is listed once.
SHARED_BY = 3

Row = tuple[str, str]


@dataclass
class Help:
    usage: str
    rows: list[Row]


def _ask(foveal: Path, *args: str) -> str:
    # The command hands `export`, `quantize` and `convert` to this Python, whose argparse would
    # otherwise wrap at the terminal's width.
    env = {**os.environ, "FOVEAL_PYTHON": sys.executable, "COLUMNS": "1000", "NO_COLOR": "1"}
    return subprocess.check_output([str(foveal), *args], env=env, text=True, timeout=60)


def _split(line: str, from_python: bool) -> Row:
    """One line's flag and description. Either may be empty."""
    if from_python:
        name, _, text = line[2:].partition("  ")
        return name, text
    if line.endswith(" ") and line[:HELP_COLUMN].strip():
        return line, ""
    return line[:HELP_COLUMN], line[HELP_COLUMN:]


def parse_help(text: str) -> Help:
    """Reads the help of CLI11 or of argparse."""
    usage = re.search(r"^(?:usage: )?(foveal .*)", text, re.MULTILINE)
    if usage is None:
        raise ValueError(f"there is no usage line in {text!r}")
    rows: list[Row] = []
    for line in text[usage.end() :].splitlines():
        if line.startswith("  "):
            name, words = (" ".join(part.split()) for part in _split(line, text[:6] == "usage:"))
            if not name:
                name, earlier = rows.pop()
                words = f"{earlier} {words}".strip()
            rows.append((name.replace(" REQUIRED", ""), words))
    # The table has the optional flags, which argparse lists in the usage line too.
    short = re.sub(r"( \[-(?:[^][]|\[[^]]*\])*\])+", " [OPTIONS]", usage[1], count=1)
    short = re.sub(r" \[-(?:[^][]|\[[^]]*\])*\]", "", short)
    return Help(short, [row for row in rows if "--help" not in row[0]])


def _table(headings: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def _flags(rows: list[Row]) -> str:
    return _table(["Argument", "Meaning"], [[f"`{name}`", text] for name, text in rows])


def commands_page(foveal: Path) -> str:
    commands = [row for row in parse_help(_ask(foveal, "--help")).rows if row[0][0] != "-"]
    helps = {name: parse_help(_ask(foveal, name, "--help")) for name, _ in commands}
    uses = Counter(row for each in helps.values() for row in each.rows if row[0][0] == "-")
    # Only a flag's most common description, so that each shared flag has one meaning.
    usual = {name: text for (name, text), _ in reversed(uses.most_common())}
    shared = [row for row, count in uses.items() if count >= SHARED_BY and usual[row[0]] == row[1]]
    parts = [
        "# Commands",
        NOTICE.format("`foveal --help` and `foveal COMMAND --help`"),
        "`foveal --version` prints the release. [Results](results.md) has the JSON and the exit "
        "statuses.",
        _table(["Command", "Purpose"], [[f"[`{n}`](#foveal-{n})", text] for n, text in commands]),
        "## Shared flags",
        _flags(shared),
    ]
    for name, each in helps.items():
        parts += [f"## `foveal {name}`", f"```text\n{each.usage}\n```"]
        if own := [row for row in each.rows if row not in shared]:
            parts.append(_flags(own))
        if others := [f"`{row[0].split()[0]}`" for row in each.rows if row in shared]:
            parts.append(f"[Shared flags](#shared-flags): {', '.join(others)}.")
    return "\n\n".join(parts) + "\n"


def keys_page(foveal: Path) -> str:
    listed = json.loads(_ask(foveal, "keys", "--json"))
    parts = [
        "# Recipe keys",
        NOTICE.format("`foveal keys --json`"),
        "[Recipes](../guides/recipes.md) explains the keys and gives their defaults.",
    ]
    tables = [key["name"].rpartition(".")[0] for key in listed["keys"]]
    ordered = sorted(zip(tables, listed["keys"]), key=lambda pair: tables.index(pair[0]))
    for table, pairs in groupby(ordered, key=lambda pair: pair[0]):
        rows = [[f"`{key['name']}`", key["expects"], key["help"]] for _, key in pairs]
        parts += [f"## `[{table}]`" if table else "## Top level"]
        parts += [_table(["Key", "Takes", "Meaning"], rows)]
    parts.append("## Presets")
    for preset in listed["presets"]:
        parts += [f"### Preset `{preset['name']}`", f"{preset['summary']}."]
        parts += [f"```toml\n{preset['toml'].strip()}\n```"]
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands_page, "keys.md": keys_page}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (FOLDER / page).write_text(write(Path(sys.argv[1])), encoding="utf-8")
