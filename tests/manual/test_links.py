"""Every relative link of the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.manual.pages import DOCS

PAGES = [DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them."""
    seen = Counter()
    for opening, heading in pairwise(tokens_of(page)):
        if opening.type == "heading_open":
            anchor = (
                re.sub(r"[^\w -]", "", "".join(part.content for part in heading.children)).lower().replace(" ", "-")
            )
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def broken_links(page):
    for part in (part for token in tokens_of(page) for part in token.children or ()):
        if (link := part.attrGet("href") or part.attrGet("src")) and not (url := urlsplit(link)).scheme:
            target = page.parent / unquote(url.path) if url.path else page
            if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors_of(target)):
                yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    (page := tmp_path / "a.md").write_text("# A team's `x`\n[a](#a-teams-x) [b](a.md#b) ![c](c.png) `[d](d.md)`")
    assert list(broken_links(page)) == ["a.md#b", "c.png"]
