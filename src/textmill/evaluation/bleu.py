"""BLEU and chrF from sacreBLEU, as statistics for each row, which add up and can be resampled."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

# Thai and Lao, Tibetan and Burmese, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Metric:
    def __init__(self, metric: Any) -> None:
        self._metric = metric

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """(rows, counts)."""
        if len(outputs) != len(references):
            raise ValueError(f"{len(outputs)} outputs for {len(references)} references")
        return np.array(self._metric._extract_corpus_statistics(outputs, [references]), np.int32)

    def score(self, sums: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(sums.tolist()).score)

    @property
    def signature(self) -> str:
        return str(self._metric.get_signature())


class MosesBleu(Metric):
    """BLEU as papers give it: on lower-cased Moses tokens."""

    def __init__(self, language: str, by_character: bool) -> None:
        super().__init__(BLEU(tokenize="char" if by_character else "none", force=True))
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
    return len(_UNSPACED.findall(text)) > 0.3 * len(text)


def plain_bleu(by_character: bool) -> Metric:
    return Metric(BLEU(tokenize="char" if by_character else "13a", force=True))


def translation_metrics(language: str, by_character: bool) -> dict[str, Metric]:
    return {
        "bleu": plain_bleu(by_character),
        "bleu_tokenized": MosesBleu(language, by_character),
        "chrf": Metric(CHRF()),
    }
