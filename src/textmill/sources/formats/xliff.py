"""XLIFF 1.2 and 2.0."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from lxml import etree
from translate.storage.base import ParseError
from translate.storage.xliff import xlifffile
from translate.storage.xliff2 import Xliff2File

from textmill.errors import UserError
from textmill.sources.formats.markup import Element, check_entities, parsing, sentence, tag_of
from textmill.sources.formats.pairs import NOT_FOR_TRANSLATION, UNREVIEWED, Languages, Pair
from textmill.sources.reading import File, read_whole

NEW_STATES = ("new", "needs-translation", "initial")
_PO_HEADER = "x-gettext-domain-header"


class Xliff:
    def __init__(self, path: File) -> None:
        self.content = read_whole(path)
        with parsing(path, "XLIFF"):
            _, root = next(etree.iterparse(BytesIO(self.content), ["start"], resolve_entities=False, no_network=True))
            if tag_of(root) != "xliff":
                raise UserError(f"{path} is not XLIFF: it starts with <{tag_of(root)}>")
            self.is_version_2 = root.get("version", "").startswith("2")
            self.store: Any = Xliff2File() if self.is_version_2 else xlifffile()
            self.store.namespace = etree.QName(root).namespace  # Files that are written by hand may have none.
            try:
                self.store.parse(self.content)
            except (ValueError, AssertionError, ParseError) as error:
                raise UserError(f"{path} is not readable XLIFF: {str(error) or 'its namespace is unknown'}") from None
        check_entities(path, self.store.document)

    def units(self) -> Iterator[Unit]:
        return (Unit(unit.xmlelement) for unit in self.store.units if unit.source_dom is not None)

    def pairs(self) -> Iterator[Pair]:
        for unit in self.units():
            for source, target in unit.segments():
                texts, state = (sentence(source), sentence(target)), unit.state
                fault = UNREVIEWED if state in NEW_STATES or state.startswith("needs-") else None
                fault = fault if unit.is_translatable else NOT_FOR_TRANSLATION
                yield Pair(unit.element.sourceline, unit.key, *texts, unit.languages, fault)


class Unit:
    """A `trans-unit` of version 1, or a `segment` of version 2."""

    def __init__(self, element: Element) -> None:
        self.element, self._within = element, [element, *element.iterancestors()]

    def _inherited(self, *names: str) -> str | None:
        return next((value for one in self._within for name in names if (value := one.get(name))), None)

    @property
    def key(self) -> str:
        named = self._within[tag_of(self.element) == "segment"]
        return str(named.get("resname") or named.get("id", ""))

    @property
    def languages(self) -> Languages:
        return self._inherited("source-language", "srcLang"), self._inherited("target-language", "trgLang")

    @property
    def is_translatable(self) -> bool:
        return self._inherited("translate") != "no" and self.element.get("restype") != _PO_HEADER

    @property
    def source(self) -> Element:
        """With the marks that divide it into sentences, if it has those."""
        divided = self.element.find("{*}seg-source")
        return self.element.find("{*}source") if divided is None else divided

    @property
    def target(self) -> Element | None:
        return self.element.find("{*}target")

    @property
    def state(self) -> str:
        return str(self.element.get("state") or ("" if self.target is None else self.target.get("state", "")))

    def segments(self) -> list[tuple[Element, Element | None]]:
        """Each source with its target: the whole ones, or their sentences if both are divided."""
        sources, targets = sentence_marks(self.source), sentence_marks(self.target)
        if sources and targets:
            return [(source, targets.get(number)) for number, source in sources.items()]
        return [(self.source, self.target)]


def sentence_marks(element: Element | None) -> dict[str, Element]:
    return {} if element is None else {mark.get("mid"): mark for mark in element.iterfind(".//{*}mrk[@mtype='seg']")}
