"""SentencePiece subwords, which keep case and spacing and need no spaces between words."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS, SPECIALS, UNK, Vocabulary

_SAMPLE_CHARACTERS = 30_000_000  # Bounds the trainer's memory.
_LONGEST = 4000
MODEL_FILE = "subwords.model"


class Subwords(Vocabulary):
    def __init__(self, proto: bytes, lowercase: bool = False) -> None:
        import sentencepiece

        self.proto = proto
        self._model = sentencepiece.SentencePieceProcessor(model_proto=proto)
        super().__init__(self._model.id_to_piece(list(range(len(self._model)))), lowercase)

    def pieces(self, text: str) -> list[str]:
        return list(self._model.encode(_utf8(self._cased([text])[0]).decode(), out_type=str))

    def encode(self, texts: Sequence[str]) -> Ragged:
        return Ragged.from_lists([self._model.encode(_utf8(text)) for text in self._cased(texts)])

    def saved(self, folder: Path) -> None:
        (folder / MODEL_FILE).write_bytes(self.proto)

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self._model.decode(list(ids)).split())


def _utf8(text: str) -> bytes:
    """Half of a surrogate pair, as JSON can hold, becomes a question mark."""
    return text.encode(errors="replace")


def learn_subwords(blocks: Callable[[], Iterable[Sequence[str]]], size: int | None, lowercase: bool) -> Subwords:
    """Learn byte-pair merges. `size` is a ceiling; by default it grows with the root of the text's length."""

    import sentencepiece

    def texts() -> Iterable[str]:
        return (text.lower() if lowercase else text for text in chain.from_iterable(blocks()))

    def sample() -> Iterable[str]:
        """Ends with the characters that it would otherwise lack, so that none becomes unknown."""
        lacking = set(alphabet)
        for text in islice(texts(), 0, None, 1 + total // _SAMPLE_CHARACTERS):
            lacking.difference_update(text[:_LONGEST])
            yield text[:_LONGEST]
        yield from sorted(lacking)

    alphabet: set[str] = set()
    total = 0
    for text in texts():
        alphabet.update(text)
        total += min(len(text), _LONGEST)
    size = size or min(16_000, len(alphabet) + int(4 * math.sqrt(total)))
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=sample(),
        model_writer=proto,
        model_type="bpe",
        vocab_size=max(size, len(alphabet) + len(SPECIALS) + 1),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=8 * _LONGEST,
        unk_id=UNK,
        pad_id=PAD,
        bos_id=SOS,
        eos_id=EOS,
        bos_piece=SPECIALS[SOS],
        eos_piece=SPECIALS[EOS],
        minloglevel=2,
    )
    return Subwords(proto.getvalue(), lowercase)
