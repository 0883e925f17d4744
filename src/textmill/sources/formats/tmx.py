"""TMX translation memories. They run to gigabytes, so they are streamed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from lxml import etree

from textmill.errors import UserError
from textmill.languages import base, language
from textmill.sources.formats.markup import Element, check_entities, parsing, sentence
from textmill.sources.formats.pairs import Languages, check_two
from textmill.sources.reading import HEAD_ROWS, File, Row, Table, open_bytes
from textmill.sources.summary import some

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_tmx(path: File, columns: Sequence[str]) -> Table:
    """`columns` are two of the file's languages."""
    check_two(path, columns)
    wanted = [language(column) or _plain(column) for column in columns]

    def rows() -> Iterator[Row]:
        seen: dict[str, None] = {}
        used: list[Counter[str]] = [Counter(), Counter()]
        for unit in _units(path):
            texts = _texts(unit)
            seen |= dict.fromkeys(texts)
            origins, targets = (_fitting(one, other, texts) for one, other in (wanted, wanted[::-1]))
            if len(targets) > 1:
                raise UserError(
                    f"{path}: the unit on line {unit.sourceline} has {' and '.join(targets)}; name one with --to"
                )
            used[0].update(origins[:1])
            used[1].update(targets)
            cells = [
                " ".join(map(sentence, texts[tags[0]].iterchildren("{*}seg"))) if tags else ""
                for tags in (origins, targets)
            ]
            if not all(cell.strip() for cell in cells):
                table.skipped["no translation"] += 1
            else:
                yield unit.sourceline, [*cells, unit.get("tuid", "")]
        for column, tags in zip(columns, used, strict=True):
            if seen and not tags:
                raise UserError(f"{path} has no text in {column}; --from and --to take its languages: {some(seen)}")
            if len(tags) > 1:
                table.warnings.append(
                    f"{some(f'{tag} ({rows:,})' for tag, rows in tags.items())} are read as {column}."
                )

    table = Table(str(path), [*columns, "id"], [0, 1], rows())
    return table


def tmx_languages(path: File) -> Languages:
    """Those of its first units, if they have two. The header says which is the source."""
    tags, source = dict[str, None](), ""
    for unit in islice(_units(path), HEAD_ROWS):
        tags |= dict.fromkeys(map(base, _texts(unit)))
        header = unit.getroottree().find("{*}header")
        source = "" if header is None else base(_plain(header.get("srclang", "")))
    if len(tags) != 2:
        raise UserError(f"{path}: name two of its languages with --from and --to; it has {some(tags) or 'none'}")
    origin, target = sorted(tags, key=lambda tag: tag != source)
    return origin, target


def _units(path: File) -> Iterator[Element]:
    with open_bytes(path) as binary, parsing(path, "TMX"):
        for _, unit in etree.iterparse(binary, tag="{*}tu", resolve_entities=False, no_network=True):
            check_entities(path, unit)
            yield unit
            unit.getparent().remove(unit)


def _texts(unit: Element) -> dict[str, Element]:
    """Its variants by language. Before version 1.4 the attribute had no namespace."""
    texts: dict[str, Element] = {}
    for variant in unit.iterchildren("{*}tuv"):
        texts.setdefault(_plain(variant.get(_LANG) or variant.get("lang", "")), variant)
    return texts


def _plain(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")


def _fitting(wanted: str, other: str, tags: dict[str, Element]) -> list[str]:
    """`de` takes `de-AT`, and `de-AT` takes `de` but not `de-CH`. Neither takes the `other` side's own tag."""
    if wanted in tags:
        return [wanted]
    return [tag for tag in tags if tag != other and (tag.startswith(f"{wanted}-") or wanted.startswith(f"{tag}-"))]
