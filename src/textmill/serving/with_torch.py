"""Predicting with the models' own code, alone or as an ensemble, on any device."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from textmill.errors import UserError
from textmill.kernels.workers import MOST_WORKERS, map_on_cores
from textmill.models.base.decoding import Uncached
from textmill.models.base.hardware import choose_hardware
from textmill.models.base.translator import Translator
from textmill.runtime.batching import in_row_order, length_batches
from textmill.runtime.beam_search import beam_search
from textmill.runtime.bundle import Bundle
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.columns import Columns
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import EOS
from textmill.runtime.searching import Hypothesis, TranslationSettings, longest_outputs
from textmill.serving.modules import load_model
from textmill.serving.scoring import Ensemble, ModelScorer

_CPU_TOKENS, _GPU_TOKENS = 12_000, 100_000  # In a batch, times its beams.
_FEWEST_TOKENS = 400
_SMALL_MODEL = 4_000_000  # Weights. A lone batch of a smaller model is quicker on one worker's cores than on all.


def load_models(bundles: Sequence[Bundle], device: str) -> list[Any]:
    """Classifiers or translators, all of one vocabulary."""
    place, models = choose_hardware(device).device, []
    for bundle in bundles:
        model: Any = load_model(bundle).to(place)
        if bundle.runtime == "torch-uncached":
            model.start = partial(Uncached, model)
        models.append(model)
        if _tables(model.codec) != _tables(models[0].codec):
            raise UserError(
                f"{bundles[0].folder} and {bundle.folder} differ in their vocabulary, so they cannot form an ensemble"
            )
    return models


def _tables(codec: Codec) -> list[Any]:
    sides: list[Any] = [
        getattr(side, "tokens", None) or getattr(side, "names", side) for side in (codec.inputs, codec.targets)
    ]
    if isinstance(codec.inputs, Columns):
        sides[0] = codec.schema.inputs, codec.inputs.vocabulary.tokens, codec.inputs.features
    return [codec.schema.task, codec.tokenize, codec.vocab.lowercase, *sides]


class TorchSearcher:
    hurries = True

    def __init__(self, models: Sequence[Translator], shortlist: bool = False) -> None:
        self._first = first = models[0]
        self.longest_source, self.source_has_sos = int(first.longest_source), first.source_has_sos
        self._small = sum(map(torch.numel, first.parameters())) < _SMALL_MODEL
        probe = Ragged.from_lists([[EOS]])
        copies_unknown = first.codec.tokenize.kind == "words" and self.attend(probe, probe) is not None
        self._ensemble = Ensemble(models, copies_unknown, shortlist)

    def search(self, sources: Ragged, settings: TranslationSettings, top: int) -> list[list[Hypothesis]]:
        beams, ratio = max(settings.beam_size, top), self._first.length_ratio.item()

        @torch.inference_mode()
        def search_batch(rows: np.ndarray) -> list[list[Hypothesis]]:
            batch = sources.take(rows)
            scorer = ModelScorer(self._ensemble, batch, beams)
            return beam_search(scorer, longest_outputs(batch.lengths, ratio), beams, settings.length_penalty, top)

        return self._in_batches(search_batch, sources, beams)

    def attend(self, sources: Ragged, outputs: Ragged) -> list[np.ndarray] | None:
        """Of the first model."""
        model, specials = self._first, 1 + self.source_has_sos

        @torch.inference_mode()
        def attend_batch(rows: np.ndarray) -> list[Any]:
            source = model.pad_source(sources.take(rows))
            weights = model(source, model.previous_tokens(source, model.pad_target(outputs.take(rows))))[1]
            return [None] * len(rows) if weights is None else list(weights.mean(1).cpu().numpy())

        tables = self._in_batches(attend_batch, sources, 1)
        if tables[0] is None:
            return None
        return [
            table[: outputs.lengths[row] + 1, : sources.lengths[row] + specials] for row, table in enumerate(tables)
        ]

    def _in_batches[T](self, work: Callable[[np.ndarray], list[T]], sources: Ragged, beams: int) -> list[T]:
        """`work` on batches of near-equal length, the longest first. Returns its results in the order of the rows."""
        order, widths = np.argsort(sources.lengths, kind="stable"), sources.lengths + 4
        results: Iterable[list[T]]
        if self._first.device.type != "cpu":
            batches = length_batches(order, widths, None, _GPU_TOKENS // beams)[::-1]
            results = map(work, batches)
        else:
            # A few sentences are shared out among the cores too.
            share = max(_FEWEST_TOKENS, int(1.3 * widths.sum()) // torch.get_num_threads())
            batches = length_batches(order, widths, None, min(_CPU_TOKENS // beams, share))[::-1]
            results = map_on_cores(work, batches, MOST_WORKERS if len(batches) > 1 or self._small else 1)
        return in_row_order(batches, results)
