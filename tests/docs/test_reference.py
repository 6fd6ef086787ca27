"""The generated pages say what the built command says."""

import pytest

from harness import BIN
from tools.reference import FOLDER, PAGES, parse_help


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_not_stale(page):
    assert (FOLDER / page).read_text() == PAGES[page](BIN / "foveal"), "run ./dev docs"


def test_long_flags_and_wrapped_descriptions_are_joined():
    native = parse_help(
        "Does a thing\n\nfoveal thing [OPTIONS] A\n\nOPTIONS:\n"
        "          --max-connections N The most\n"
        "                              clients\n"
        "          --client-timeout SECONDS \n"
        "                              How long\n"
    )
    python = parse_help(
        "usage: foveal thing [-h] [--keep X [X ...]] A\n\noptions:\n"
        "  --max-connections N   The most clients\n"
        "  --client-timeout SECONDS\n"
        "                        How long\n"
    )
    assert native == python
    assert native.rows == [
        ("--max-connections N", "The most clients"),
        ("--client-timeout SECONDS", "How long"),
    ]
