"""The vocabulary of a pretrained model, under our own ids, so that the specials are the same as in any other."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from textmill.config import Config
from textmill.files import read_json, write_files, write_json
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import UNK, Vocabulary

LOAN_FILE = "pretrained.json"
_PRIVATE_USE = 0xF0000
"""No tokenizer knows or alters the characters from here on, so one of them can stand in for a character it lacks."""
Splitter = Callable[[list[str]], list[list[str]]]


class Loan(Config):
    """What the two sides of a codec take from the pretrained model."""

    network: dict[str, Any]
    """Its `config.json`."""
    longest: int
    """The most tokens that it reads at once."""
    unknown: str
    """How its tokenizer spells a piece that it does not know."""
    before: list[int]
    """Our ids of what it expects before every input, such as `[CLS]` or T5's instruction."""
    after: list[int]
    tokens: list[str]
    rows: list[int]
    """For each of `tokens`, its row in the model's table, or -1 for a character that was added."""


class Borrowed(Vocabulary):
    def __init__(self, loan: Loan, file: str, content: bytes, guarded: str = "") -> None:
        """`file` and `content` are the tokenizer's. Each `guarded` character is a token, whatever that would do."""
        super().__init__(loan.tokens)
        self.loan, self._file, self._content, self._guarded = loan, file, content, guarded
        self.before = loan.before
        self._guards = {ord(char): _PRIVATE_USE + index for index, char in enumerate(guarded)}
        self._unguards = {guard: point for point, guard in self._guards.items()}

    def pieces(self, text: str) -> list[str]:
        return self._pieces([text])[0]

    def encode(self, texts: Sequence[str]) -> Ragged:
        find = self.ids.get
        return Ragged.from_lists([[find(piece, UNK) for piece in pieces] for pieces in self._pieces(texts)])

    def decode(self, ids: Sequence[int]) -> str:
        """For the SentencePiece vocabularies that translators have."""
        return " ".join("".join(self.tokens[index] for index in ids).replace("▁", " ").split())

    def saved(self, folder: Path) -> object:
        write_json(folder / LOAN_FILE, self.loan.model_dump())
        write_files(folder, {self._file: self._content})
        return {"file": self._file, "guarded": self._guarded}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_split"}

    def _pieces(self, texts: Sequence[str]) -> list[list[str]]:
        """A run of unknown characters is one piece to the tokenizer, and is taken apart here."""
        known, unknown = self.ids, self.loan.unknown
        rows = self._split([text.encode(errors="replace").decode().translate(self._guards) for text in texts])
        return [
            [
                part
                for piece in row
                for part in ((piece,) if piece in known or piece == unknown else piece.translate(self._unguards))
            ]
            for row in rows
        ]

    @cached_property
    def _split(self) -> Splitter:
        return _by_sentencepiece(self._content) if self._file.endswith(".spm") else _by_tokenizers(self._content)


def _by_sentencepiece(content: bytes) -> Splitter:
    import sentencepiece

    model = sentencepiece.SentencePieceProcessor(model_proto=content)
    return lambda texts: [model.encode(text, out_type=str) for text in texts]


def _by_tokenizers(content: bytes) -> Splitter:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(content)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # A user's "[SEP]" is text.
    return lambda texts: [found.tokens for found in tokenizer.encode_batch(texts, add_special_tokens=False)]


def load_borrowed(folder: Path, entry: Mapping[str, str]) -> Borrowed:
    """The side that `codec.json` describes by this `entry`."""
    loan = Loan(**read_json(folder / LOAN_FILE))
    return Borrowed(loan, entry["file"], (folder / entry["file"]).read_bytes(), entry["guarded"])
