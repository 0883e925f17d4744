"""What TMX and XLIFF share: XML that is read safely, and the tags within a sentence."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree

from textmill.errors import UserError
from textmill.runtime.spans import find_spans
from textmill.sources.reading import File

Element = Any
PLACEHOLDERS = ("ph", "x")
"""Each stands for something that a program puts in."""
CODES = ("bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec", "sm", "em", "cp")
"""These hold the formatting of the original document. Any other tag, such as `g`, wraps a part of the sentence."""


@contextmanager
def parsing(path: File, kind: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path} is not readable {kind}: {error.msg}") from None


def check_entities(path: File, element: Element) -> None:
    """The parser neither loads nor expands an entity, so a text that used one would have a gap."""
    for entity in element.iter(etree.Entity):
        raise UserError(
            f"{path}: line {entity.getparent().sourceline} uses the entity {entity.text}, which is not expanded, for "
            "safety; write its text in its place"
        )


def tag_of(element: Element) -> str:
    """Without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def sentence(element: Element | None) -> str:
    """The text with its placeholders, and without its formatting."""
    if element is None:
        return ""
    return (element.text or "") + "".join(_inline(child) + (child.tail or "") for child in element)


def _inline(element: Element) -> str:
    if (tag := tag_of(element)) not in PLACEHOLDERS:
        return "" if not tag or tag in CODES else sentence(element)
    if "lb" in (element.get("ctype"), element.get("type")):
        return " "
    original = element.text or element.get("equiv-text") or element.get("disp") or ""
    if [span.text for span in find_spans(original)] == [original] and "\\" not in original:  # Not RTF.
        return str(original)
    return "{" + (element.get("equiv") or element.get("x") or element.get("id") or "") + "}"
