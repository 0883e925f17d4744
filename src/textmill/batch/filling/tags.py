"""Carrying a sentence's XML tags through a translator, as short tokens that it keeps."""

import re
from copy import deepcopy
from itertools import count

from textmill.batch.filling.drafts import Drafter
from textmill.sources.formats.markup import CODES, PLACEHOLDERS, Element, tag_of

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Tagged:
    """A source as `text`, such as `Hello, <t0>{t1}</t0>`. A token in braces is a word, and may move in its sentence."""

    def __init__(self, source: Element, keeps_space: bool) -> None:
        plain = "".join(source.itertext())
        self._name = next(name for name in ("t" * n for n in count(1)) if not re.search(rf"[<{{/]{name}\d", plain))
        self._tags: dict[str, Element] = {}
        self.tokens = re.compile(rf"(</?{self._name}\d+/?>|\{{{self._name}\d+\}})")
        self.text = self._flat(source)
        if not keeps_space and re.match(r"\s*\n", self.text):  # The file is indented, within its sentences too.
            self.text = " ".join(self.text.split())

    def _flat(self, element: Element) -> str:
        parts = [element.text or ""]
        for child in element:
            tag, name = tag_of(child), f"{self._name}{len(self._tags)}"
            is_word = tag in PLACEHOLDERS or child.get("translate") == "no" or child.get("mtype") == "protected"
            token = f"{{{name}}}" if is_word else f"<{name}/>" if tag in CODES or not tag else f"<{name}>"
            self._tags[token] = child
            parts += [token, f"{self._flat(child)}</{name}>" if token == f"<{name}>" else "", child.tail or ""]
        return "".join(parts)

    def fits(self, translation: str) -> bool:
        """Whether it has each token once, and the formatting in its order, so that the tags still nest."""

        def outline(text: str) -> tuple[list[str], list[str]]:
            tokens = self.tokens.findall(text)
            return sorted(tokens), [token for token in tokens if token.startswith("<")]

        return outline(translation) == outline(self.text)

    def write(self, translation: str, target: Element) -> None:
        first, *pieces = self.tokens.split(_NOT_XML.sub("", translation))
        target.text, target[:] = first, []
        within = [target]
        for token, text in zip(pieces[::2], pieces[1::2], strict=True):
            if token.startswith("</"):
                within.pop().tail = text
                continue
            within[-1].append(tag := deepcopy(self._tags[token]))
            if token.endswith(("}", "/>")):
                tag.tail = text
            else:
                tag.text, tag[:] = text, []
                within.append(tag)


def translate_tagged(drafter: Drafter, sources: list[Tagged]) -> list[str]:
    """Where a translation upsets the tags, the text between them is translated piece by piece."""
    translations = drafter.translate([source.text for source in sources])
    for index, source in enumerate(sources):
        if not source.fits(translations[index]):
            pieces = source.tokens.split(source.text)
            pieces[::2] = [source.tokens.sub("", piece) for piece in drafter.translate(pieces[::2])]
            translations[index] = "".join(pieces)
    return translations
