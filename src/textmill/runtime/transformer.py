"""Searching with a `transformer` in ONNX Runtime, which needs no torch and works only on the beams that are alive."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from textmill.runtime.batching import in_row_order
from textmill.runtime.beam_search import Continuations, beam_search
from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.runtime.onnx_session import FOLDER, Session
from textmill.runtime.searching import Hypothesis, TranslationSettings, longest_outputs, padded_widths, read_lengths
from textmill.runtime.workers import worker_count

ENCODER, STEP = "encoder.onnx", "step.onnx"
_BATCH_BEAMS, _BATCH_TOKENS = 320, 12_000  # The tokens count once for each beam.
_FEWEST_SHARED = 4  # Sentences. Threads cost a smaller batch more than they give.


class Network:
    """The two graphs that `training/transformer_graphs.py` writes and describes."""

    def __init__(self, encoder: bytes, step: bytes) -> None:
        self._encoder, self.step = Session(encoder), Session(step)

    def start(self, sources: Ragged, beams: int) -> Decoding:
        """For sources of one padded width."""
        ids = sources.padded(PAD, int(padded_widths(sources.lengths).max())).astype(np.int64)
        ids[np.arange(len(ids)), sources.lengths] = EOS
        mask = np.where(ids == PAD, -np.inf, 0).astype(np.float32)[:, None, None]
        memories = self._encoder.run({"ids": ids, "mask": mask.repeat(ids.shape[1], 2)})
        return Decoding(self.step, memories | {"mask": mask.repeat(beams, 2)}, beams)

    def follow(self, source: np.ndarray, output: np.ndarray, wanted: str) -> np.ndarray:
        """The step's result of this name, for each token of a given output and for its `<eos>`."""
        decoding, alive = self.start(Ragged.from_lists([source.tolist()]), 1), np.ones((1, 1), bool)
        return np.concatenate(
            [decoding.feed(np.full((1, 1), token, np.int64), alive, [wanted])[0] for token in (SOS, *output)]
        )


class Decoding:
    """A batch of sentences, as beam search drives it.

    The keys and values of earlier steps have one row for each beam that was alive.
    """

    def __init__(self, step: Session, by_sentence: dict[str, np.ndarray], beams: int) -> None:
        self._step, self._by_sentence, self._position = step, by_sentence, 0
        self._rows: np.ndarray = np.zeros((len(by_sentence["mask"]), beams), np.int64)
        self._pasts = {
            name: np.zeros((1, shape[1], 0, shape[3]), np.float32)
            for name, shape in step.inputs.items()
            if name.startswith("past_")
        }
        self._longer_pasts = [f"next_{name}" for name in self._pasts]

    def feed(self, tokens: np.ndarray, alive: np.ndarray, wanted: list[str]) -> list[np.ndarray]:
        """`tokens` and `alive` are (sentences, beams). Each wanted result has a row for each beam that is alive."""
        places, parents = alive.ravel().nonzero()[0], self._rows[alive]
        self._rows = np.zeros(alive.shape, np.int64)
        self._rows[alive] = np.arange(len(places))
        given = {"tokens": tokens[alive], "parents": parents, "places": places, "rows": self._rows}
        numbers = {"position": np.array([self._position]), "count": np.array(alive.shape[1:])}
        found = self._step.run(given | numbers | self._pasts | self._by_sentence, wanted + self._longer_pasts)
        self._pasts = {name: found[f"next_{name}"] for name in self._pasts}
        self._position += 1
        return [found[name] for name in wanted]

    def step(self, tokens: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, Continuations]:
        (count, beams), alive = scores.shape, scores > -np.inf
        at_end, log_p, likeliest = self.feed(tokens, alive, ["at_end", "best_log_p", "best_tokens"])
        # A beam that is given up borrows row 0, and its score stays `-inf`.
        endings = scores + (at_end[self._rows] if self._position > 1 else -np.inf)  # No text translates to nothing.
        totals = (scores[..., None] + log_p[self._rows]).reshape(count, -1)
        sentences, best = np.arange(count)[:, None], (-totals).argsort(kind="stable")[:, :beams]
        parents, choices = np.divmod(best, log_p.shape[1])
        return endings, Continuations(
            totals[sentences, best], parents, likeliest[self._rows[sentences, parents], choices]
        )

    def reorder(self, parents: np.ndarray) -> None:
        self._rows = self._rows[np.arange(len(parents))[:, None], parents]

    def keep(self, sentences: np.ndarray) -> None:
        self._rows = self._rows[sentences]
        self._by_sentence = {name: part[sentences] for name, part in self._by_sentence.items()}


class Searcher:
    source_has_sos, hurries = False, True

    def __init__(self, bundle: Path, codec: PairCodec) -> None:
        self.longest_source, self._ratio = read_lengths(bundle)
        self._network = Network(*((bundle / FOLDER / name).read_bytes() for name in (ENCODER, STEP)))

    def search(self, sources: Ragged, settings: TranslationSettings, top: int) -> list[list[Hypothesis]]:
        beams = max(settings.beam_size, top)

        def search_batch(rows: np.ndarray) -> list[list[Hypothesis]]:
            batch = sources.take(rows)
            scorer = self._network.start(batch, beams)
            return beam_search(scorer, longest_outputs(batch.lengths, self._ratio), beams, settings.length_penalty, top)

        batches = _batches(sources, beams)
        with ThreadPoolExecutor(worker_count()) as pool:
            return in_row_order(batches, (pool.map if len(batches) > 1 else map)(search_batch, batches))

    def attend(self, sources: Ragged, outputs: Ragged) -> list[np.ndarray]:
        tables = (self._network.follow(sources[row], outputs[row], "attention") for row in range(len(sources)))
        return [table[:, :, 0, : length + 1].mean(1) for table, length in zip(tables, sources.lengths, strict=True)]


def _batches(sources: Ragged, beams: int) -> list[np.ndarray]:
    """Rows of one padded width, the longest first. A few sentences are shared out among the cores too."""
    most = min(max(1, _BATCH_BEAMS // beams), max(_FEWEST_SHARED, len(sources) // worker_count()))
    order, widths, batches = np.argsort(-sources.lengths, kind="stable"), padded_widths(sources.lengths), []
    for width in np.unique(widths)[::-1]:
        same, size = order[widths[order] == width], min(most, max(1, _BATCH_TOKENS // (beams * width)))
        batches += np.array_split(same, math.ceil(len(same) / size))
    return batches
