"""Searching with CTranslate2, in 8-bit integers and with no torch. A token is spelled there as its id."""

import json
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import ctranslate2
import numpy as np

from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.searching import Hypothesis, TranslationSettings, longest_outputs, read_lengths
from textmill.runtime.workers import worker_count

FOLDER = "ctranslate2"
UNROUNDED = "needs_float32"
"""A key of its `config.json`, set for a model that 8-bit integers would harm."""
_STARTING = threading.Lock()
_BATCH_BEAMS = 160
_PATIENCE = 2  # A search ends with this many times its beams finished. With 1, validation BLEU is 0.3 lower.


class Searcher:
    source_has_sos, hurries = False, False

    def __init__(self, bundle: Path, codec: PairCodec) -> None:
        self.longest_source, self._ratio = read_lengths(bundle)
        self._translator = Started(ctranslate2.Translator, bundle)
        self._before = codec.inputs.before
        self._end, targets = str(codec.inputs.end), codec.targets
        banned = [targets.padding, targets.start] + [targets.unknown] * (codec.tokenize.kind != "words")
        self._banned = [[str(token)] for token in banned]

    def search(self, sources: Ragged, settings: TranslationSettings, top: int) -> list[list[Hypothesis]]:
        """A batch holds sources of one length. It then has no padding, whose rounding could change a translation."""
        translator, beams = self._translator(), max(settings.beam_size, top)
        waiting: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for length in sorted(set(sources.lengths.tolist()), reverse=True):
            rows = np.flatnonzero(sources.lengths == length).tolist()
            results = translator.translate_batch(
                [self._spelled(self._before + sources[row].tolist()) for row in rows],
                max_batch_size=max(1, _BATCH_BEAMS // beams),
                asynchronous=True,
                beam_size=beams,
                patience=_PATIENCE,
                num_hypotheses=top,
                length_penalty=settings.length_penalty,
                suppress_sequences=self._banned,
                max_input_length=0,
                max_decoding_length=int(longest_outputs(np.array(length), self._ratio)) - 1,
                return_scores=True,
            )
            waiting.update(zip(rows, results, strict=True))
        return [_hypotheses(waiting[row].result()) for row in range(len(sources))]

    def attend(self, sources: Ragged, outputs: Ragged) -> list[np.ndarray]:
        results = self._translator().translate_batch(
            [self._spelled(self._before + sources[row].tolist()) for row in range(len(sources))],
            [self._spelled(outputs[row].tolist()) for row in range(len(outputs))],
            max_batch_size=1,
            beam_size=1,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=int(outputs.lengths.max()) + 1,
            return_attention=True,
            return_end_token=True,
        )
        return [np.array(result.attention[0], np.float32)[:, len(self._before) :] for result in results]

    def _spelled(self, ids: Iterable[int]) -> list[str]:
        return [*map(str, ids), self._end]


class Started[T]:
    """A CTranslate2 model. Its threads do not survive a fork, so each process starts its own."""

    def __init__(self, kind: Callable[..., T], bundle: Path) -> None:
        self._kind, self._files = kind, {path.name: path.read_bytes() for path in (bundle / FOLDER).iterdir()}
        self._by_process: dict[int, T] = {}

    def __call__(self) -> T:
        with _STARTING:
            if os.getpid() not in self._by_process:
                _allow_wide_vectors()
                self._by_process[os.getpid()] = self._kind(
                    FOLDER,
                    files=dict(self._files),
                    compute_type="float32" if json.loads(self._files["config.json"]).get(UNROUNDED) else "auto",
                    inter_threads=worker_count(),
                    intra_threads=1,
                    max_queued_batches=-1,
                )
        return self._by_process[os.getpid()]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_by_process": {}}


def _allow_wide_vectors() -> None:
    """CTranslate2 keeps to AVX2, since AVX-512 slowed the first processors that had it. Later ones gain a fifth."""
    if "AVX512_ICL" in np.show_config("dicts")["SIMD Extensions"].get("found", ()):
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


def _hypotheses(result: ctranslate2.TranslationResult) -> list[Hypothesis]:
    """A beam wider than the choice of tokens fills up with banned ones, whose scores are hugely negative."""
    found = zip(result.hypotheses, result.scores, strict=True)
    return [Hypothesis(list(map(int, tokens)), score) for tokens, score in found if score > -1e9]
