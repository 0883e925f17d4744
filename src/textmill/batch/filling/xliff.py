"""Filling in an XLIFF file, with each tag of a source in its translation too."""

import codecs
import re
from copy import deepcopy
from pathlib import Path

from lxml import etree

from textmill.batch.filling.drafts import Drafter
from textmill.batch.filling.tags import Tagged, translate_tagged
from textmill.languages import language
from textmill.sources.formats.markup import Element, sentence
from textmill.sources.formats.xliff import NEW_STATES, Unit, Xliff, sentence_marks

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def fill_xliff(drafter: Drafter, path: Path) -> bytes:
    xliff, missing = Xliff(path), []
    for unit in xliff.units():
        if not unit.is_translatable:
            continue
        drafter.check_languages(path, unit.languages)
        sources = [source for source, target in unit.segments() if _is_missing(unit, source, target)]
        if sources and drafter.takes(map(sentence, sources)):
            _add_target(unit)
            missing += [
                (one, other) for one, other in unit.segments() if other is not None and _is_missing(unit, one, other)
            ]
            _mark(unit, xliff.is_version_2, drafter.target)
    tagged = [Tagged(source, _keeps_space(source)) for source, _ in missing]
    for one, text, (_, target) in zip(tagged, translate_tagged(drafter, tagged), missing, strict=True):
        one.write(text, target)
    return _written(xliff) if missing else xliff.content


def _is_missing(unit: Unit, source: Element, target: Element | None) -> bool:
    """Some tools copy the source into a new unit's target."""
    text, translation = sentence(source).split(), sentence(target).split()
    return bool(text) and (not translation or (translation == text and unit.state in NEW_STATES))


def _keeps_space(element: Element) -> bool:
    """Otherwise a line break may be only the file's own layout."""
    return bool(element.xpath("string(ancestor-or-self::*[@xml:space][1]/@xml:space)") == "preserve")


def _add_target(unit: Unit) -> None:
    """An empty one after the source, divided into sentences as that is."""
    source, target = unit.source, unit.target
    if target is None:
        target = source.makeelement(etree.QName(etree.QName(source).namespace, "target"))
        if _SPACE in source.attrib:
            target.set(_SPACE, source.get(_SPACE))
        previous = source.getprevious()
        target.tail, source.tail = source.tail, unit.element.text if previous is None else previous.tail
        source.addnext(target)
    if sentence_marks(source) and not sentence_marks(target):
        target.text, target[:] = source.text, list(map(deepcopy, source))
        for mark in sentence_marks(target).values():
            mark.text, mark[:] = None, []


def _mark(unit: Unit, is_version_2: bool, target_language: str) -> None:
    target: Element = unit.target
    if is_version_2:  # It has no state for this. Tools show an initial segment with a target as one that needs work.
        unit.element.attrib.update({"state": "initial", "subState": "textmill:needs-review"})
    else:
        target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
        if unit.element.get("approved") == "yes":
            unit.element.set("approved", "no")
    if not unit.languages[1] and (tag := language(target_language)):
        holder = next(unit.element.iterancestors("{*}xliff" if is_version_2 else "{*}file"), unit.element)
        holder.set("trgLang" if is_version_2 else "target-language", tag)


def _written(xliff: Xliff) -> bytes:
    """With the file's own declaration, encoding and line ends."""
    document = xliff.store.document
    is_utf_16 = xliff.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf_16 else document.docinfo.encoding
    original = xliff.content.decode(encoding, "replace")
    opening = "".join(re.findall(r"^\ufeff?(?:<\?xml\s.*?\?>)?\s*", original, re.DOTALL)[:1])
    body = etree.tostring(document, encoding="unicode").replace("\n", "\r\n" if "\r\n" in original else "\n")
    return (opening + body + original[len(original.rstrip()) :]).encode(encoding, "xmlcharrefreplace")
