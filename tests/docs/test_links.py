"""Links between the pages, and the pages that other files name, lead somewhere."""

import re
from collections import Counter

from harness import ROOT

FOLDERS = ["bench", "deploy", "docs", "examples", "include", "python", "src", "tests", "tools"]


def files(*suffixes):
    found = [*ROOT.iterdir(), *(path for name in FOLDERS for path in (ROOT / name).rglob("*"))]
    return sorted(path for path in found if path.suffix in suffixes)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [link for link in found if not re.match(r"\w+:", link)]


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_a_missing_page_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# `[run]` keys\n```sh\n# comment\n```\n"
        "[a](#run-keys) [b](a.md#comment) [c](b.md) [d](https://example.com/x.md)\n"
    )
    assert [link for link in links(page) if not resolves(page, link)] == ["a.md#comment", "b.md"]


def test_every_relative_link_and_anchor_resolves():
    found = [(page, link) for page in files(".md") for link in links(page)]
    assert len(found) > 100
    assert [f"{page}: {link}" for page, link in found if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set((ROOT / "docs").rglob("*.md")) - linked == set()


def test_every_page_that_a_source_names_exists():
    named = [
        (path, page)
        for path in files(".h", ".cc", ".py", ".pyi", ".toml", ".service", ".yaml", ".txt")
        for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", path.read_text(errors="replace"))
    ]
    assert named
    assert [f"{path}: {page}" for path, page in named if not (ROOT / page).exists()] == []
