"""Filling in a po file. Only the entries that change are written anew."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from textmill.batch.filling.drafts import Drafter
from textmill.languages import agree, language, plural_forms
from textmill.sources.formats.languages import file_language
from textmill.sources.formats.po import Catalog, forms, is_credit


def fill_po(drafter: Drafter, path: Path, encoding: str) -> bytes:
    catalog = Catalog(path, encoding)
    drafter.check_languages(path, catalog.languages)
    named = file_language(path)
    if not catalog.languages[1] and not agree(language(named), language(drafter.origin)):  # Or it is a template.
        drafter.check_languages(path, (None, named))
    before = list(map(str, catalog.store.units))
    _complete_template(catalog, drafter.target)
    count, one, _ = catalog.plural_forms()
    missing = []
    for unit in catalog.messages():
        sources, targets = forms(unit.source), forms(unit.target)
        if unit.hasplural():
            targets = [""] * count if count and not any(targets) else targets
            sources = [sources[form != one or len(targets) == 1] for form in range(len(targets))]
        if not all(targets) and not unit.isobsolete() and not is_credit(unit) and drafter.takes(sources):
            missing.append((unit, targets, [source for source, old in zip(sources, targets, strict=True) if not old]))
    drafts = iter(drafter.translate([source for *_, sources in missing for source in sources]))
    for unit, targets, _ in missing:
        unit.target = [old or next(drafts) for old in targets]
        unit.markfuzzy()
    try:
        return _written(catalog, before).encode(catalog.encoding)
    except UnicodeEncodeError:
        _set_in_header(catalog, r"charset=\s*[^\s;]+", "charset=UTF-8")
        return _written(catalog, before).encode()


def _complete_template(catalog: Catalog, target: str) -> None:
    """A pot file leaves these open."""
    _set_in_header(catalog, "charset=CHARSET", "charset=UTF-8")
    if known := plural_forms(language(catalog.languages[1] or target)):
        _set_in_header(catalog, "nplurals=INTEGER; plural=EXPRESSION", "nplurals={}; plural={}".format(*known))


def _set_in_header(catalog: Catalog, pattern: str, value: str) -> None:
    header: Any = catalog.store.header()
    if header is not None and re.search(pattern, header.target):
        header.target = re.sub(pattern, value, header.target)


def _written(catalog: Catalog, before: list[str]) -> str:
    lines = catalog.lines
    starts = [unit.line_number - 1 for unit in catalog.store.units]
    parts = lines[: starts[0] if starts else None]
    for unit, old, (start, end) in zip(catalog.store.units, before, pairwise([*starts, len(lines)]), strict=True):
        own = "".join(lines[start:end])
        parts.append(own if str(unit) == old else str(unit).rstrip() + own[len(own.rstrip()) :])
    return catalog.opening + "".join(parts).replace("\n", catalog.newline)
