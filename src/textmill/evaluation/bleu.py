"""BLEU and chrF from sacreBLEU, as statistics for each row, which add up and can be resampled."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from textmill.runtime.spans import UNSPACED


class Metric(ABC):
    def __init__(self, metric: Any) -> None:
        self._metric = metric

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """(rows, counts)."""
        if len(outputs) != len(references):
            raise ValueError(f"{len(outputs)} outputs for {len(references)} references")
        return np.array(self._count(outputs, references), np.int32)

    @abstractmethod
    def _count(self, outputs: Sequence[str], references: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def score(self, sums: np.ndarray) -> float: ...

    @property
    def signature(self) -> str:
        return str(self._metric.get_signature())


class Bleu(Metric):
    """A row's counts are the two lengths, the matched n-grams of each order, and the output's n-grams of each."""

    def __init__(self, tokenizer: str) -> None:
        super().__init__(BLEU(tokenize=tokenizer, force=True))

    def _count(self, outputs: Sequence[str], references: Sequence[str]) -> list[list[int]]:
        # `sentence_score` would warn on every row that these settings do not suit a single sentence.
        rows = (self._metric.corpus_score([ours], [[theirs]]) for ours, theirs in zip(outputs, references, strict=True))
        return [[row.sys_len, row.ref_len, *row.counts, *row.totals] for row in rows]

    def score(self, sums: np.ndarray) -> float:
        length, expected, *ngrams = sums.tolist()
        matched, total = ngrams[: len(ngrams) // 2], ngrams[len(ngrams) // 2 :]
        return float(BLEU.compute_bleu(matched, total, int(length), int(expected), self._metric.smooth_method).score)


class Chrf(Metric):
    """sacreBLEU's chrF results carry no counts, so this calls the private methods behind its significance tests."""

    def __init__(self) -> None:
        super().__init__(CHRF())

    def _count(self, outputs: Sequence[str], references: Sequence[str]) -> list[list[int]]:
        return list(self._metric._extract_corpus_statistics(outputs, [references]))

    def score(self, sums: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(sums.tolist()).score)


class MosesBleu(Bleu):
    """BLEU as papers give it: on lower-cased Moses tokens."""

    def __init__(self, language: str, by_character: bool) -> None:
        super().__init__("char" if by_character else "none")
        self._language = language

    def tokenize(self, text: str) -> str:
        normalizer, tokenizer = self._moses
        return str(tokenizer.tokenize(normalizer.normalize(text.lower()), escape=True, return_str=True))

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return super().statistics(list(map(self.tokenize, outputs)), list(map(self.tokenize, references)))

    @property
    def signature(self) -> str:
        return f"{super().signature} on lower-cased Moses tokens ({self._language})"

    @cached_property
    def _moses(self) -> tuple[Any, Any]:
        from sacremoses import MosesPunctNormalizer, MosesTokenizer

        return MosesPunctNormalizer(self._language), MosesTokenizer(self._language)


def is_unspaced(references: Sequence[str]) -> bool:
    """Whether they are mostly in a script without spaces, where BLEU on words would always be near 0."""
    text = "".join(reference[:200] for reference in references[:1000])
    return len(UNSPACED.findall(text)) > 0.3 * len(text)


def plain_bleu(by_character: bool) -> Metric:
    return Bleu("char" if by_character else "13a")


def translation_metrics(language: str, by_character: bool) -> dict[str, Metric]:
    return {
        "bleu": plain_bleu(by_character),
        "bleu_tokenized": MosesBleu(language, by_character),
        "chrf": Chrf(),
    }
