"""Tables of words or characters, by falling frequency."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from textmill.runtime.codecs.ragged import Ragged

SPECIALS = ("<unk>", "<pad>", "<sos>", "<eos>")
UNK, PAD, SOS, EOS = range(4)


class Vocabulary:
    """Lookups both ways. `tokens` starts with the four specials, which no user's text can produce."""

    unknown, padding, start, end = UNK, PAD, SOS, EOS

    def __init__(self, tokens: Sequence[str], lowercase: bool = False) -> None:
        self.tokens = list(tokens)
        self.lowercase = lowercase
        self.before: list[int] = []
        """What a pretrained model expects before every input."""

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens) if index >= len(SPECIALS)}

    def pieces(self, text: str) -> list[str]:
        """The tokens of a tokenized text, as written."""
        raise NotImplementedError

    def encode(self, texts: Sequence[str]) -> Ragged:
        raise NotImplementedError

    def stacked(self, rows: Ragged) -> np.ndarray:
        return rows.padded(self.padding).astype(np.int64)

    def saved(self, folder: Path) -> object:
        return self.tokens

    def _cased(self, texts: Sequence[str]) -> Sequence[str]:
        return [text.lower() for text in texts] if self.lowercase else texts


class Words(Vocabulary):
    def pieces(self, text: str) -> list[str]:
        return text.split()

    def encode(self, texts: Sequence[str]) -> Ragged:
        find = self.ids.get
        return Ragged.from_lists([[find(word, UNK) for word in text.split()] for text in self._cased(texts)])


class Characters(Vocabulary):
    def pieces(self, text: str) -> list[str]:
        return list(self._cased([text])[0])

    def encode(self, texts: Sequence[str]) -> Ragged:
        if (joined := "".join(texts)).isascii():  # Elsewhere a capital's lower case can be longer than it.
            points = code_points(self._cased([joined]))
        else:
            points = code_points(texts := self._cased(texts))
        return Ragged.from_lengths(self._table.take(points, mode="clip"), np.fromiter(map(len, texts), int, len(texts)))

    @cached_property
    def _table(self) -> np.ndarray:
        """Ids by code point. The last entry stands for every higher one."""
        points = code_points(list(self.ids))
        table = np.full(points.max(initial=0) + 2, UNK, np.int32)
        table[points] = list(self.ids.values())
        return table


def code_points(texts: Sequence[str]) -> np.ndarray:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)


def count_tokens(blocks: Iterable[Sequence[str]], kind: str, lowercase: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for texts in blocks:
        text = (" " if kind == "words" else "").join(map(str.lower, texts) if lowercase else texts)
        if kind == "words":
            counts.update(text.split())
        else:
            totals = np.bincount(code_points([text]))
            counts.update({chr(point): int(totals[point]) for point in np.flatnonzero(totals)})
    return counts


def most_frequent(counts: Mapping[str, int], min_freq: int, size: int | None = None) -> list[str]:
    """The specials, then the tokens seen `min_freq` times, `size` in all at most."""
    kept = sorted((token for token in counts if counts[token] >= min_freq), key=lambda token: (-counts[token], token))
    return [*SPECIALS, *kept][:size]
