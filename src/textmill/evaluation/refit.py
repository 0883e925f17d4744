"""Training a run again on a part of its rows, to answer rows that it has not learned."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from textmill.errors import UserError
from textmill.evaluation.bleu import is_unspaced
from textmill.evaluation.bootstrap import Score
from textmill.evaluation.scorers import SCORERS
from textmill.models.base.hardware import Hardware, tune_process
from textmill.models.base.model import Model
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.kinds import own_kinds
from textmill.runtime.predictor import Predictor
from textmill.runtime.schema import Schema
from textmill.serving.loading import load_predictor
from textmill.serving.modules import model_class
from textmill.sources.folds import SEED, train_and_valid
from textmill.sources.label_sets import count_labels, rarest_labels
from textmill.sources.rows import BLOCK_ROWS, Block
from textmill.sources.ties import Inputs, Ties, group_key
from textmill.tasks.choice import task_of
from textmill.tasks.settings import TrainConfig
from textmill.training.fit import Data, Supervision, fit
from textmill.training.saving import save_bundle
from textmill.workspace.layout import CODE
from textmill.workspace.params import split_settings


class Pool:
    """The tokenized train and validation rows, in memory."""

    def __init__(self, schema: Schema, blocks: Iterable[Block]) -> None:
        self.schema, self.columns, inputs = schema, Block(), Inputs(schema, SEED)
        for block in blocks:
            inputs.add(block["input"])
            for name, cells in block.items():
                self.columns.setdefault(name, []).extend(cells)
        self.ties = self._ties(inputs)
        self._about: dict[str, Any] = {"bleu_by_character": is_unspaced(self.columns["target"])}
        if schema.task == "multilabel":
            self._about["labels"] = sorted(count_labels(Counter(self.columns["target"])))

    def __len__(self) -> int:
        return len(self.columns["input"])

    def _ties(self, inputs: Inputs) -> Ties:
        columns, ids = self.columns, dict[str, int]()
        labels = columns["target"] if SCORERS[self.schema.task].one_right_answer else [""] * len(self)
        classes = np.array([ids.setdefault(label, len(ids)) for label in labels])
        if self.schema.task == "multilabel":
            classes = rarest_labels(list(ids), classes)
        ties = inputs.ties(classes, lambda chosen: map(str.encode, compress(columns["input"], chosen)))
        if "group" in columns:
            ties = replace(
                ties, groups=np.frombuffer(b"".join(group_key(one, SEED) for one in columns["group"]), "<u8")
            )
        return replace(ties, times=np.array(columns["time"], float)) if "time" in columns else ties

    def cells(self, column: str, rows: np.ndarray) -> list[str]:
        return list(map(self.columns[column].__getitem__, rows.tolist()))

    def blocks(self, column: str, rows: np.ndarray) -> Iterator[list[str]]:
        return (self.cells(column, rows[start : start + BLOCK_ROWS]) for start in range(0, len(rows), BLOCK_ROWS))

    def statistics(self, rows: np.ndarray, answers: list[str]) -> tuple[np.ndarray, Score]:
        """Of the task's first metric."""
        table = zip(self.cells("input", rows), self.cells("target", rows), answers, strict=True)
        return SCORERS[self.schema.task].statistics(map(list, table), self._about)


@dataclass(frozen=True)
class Recipe:
    """All that makes a run's model from rows."""

    run: str
    entry: Mapping[str, Any]
    tokenize: TokenizeConfig
    vocab: VocabConfig

    @contextmanager
    def fitted(self, pool: Pool, rows: np.ndarray) -> Iterator[Predictor]:
        """A model, as it would be served, that knows nothing but these rows. It answers every input."""
        key, kind = f"runs.{self.run}", self.entry["model"]["kind"]
        settings = split_settings(dict(self.entry), f"{key}.evaluate")[1]
        settings.pop("precision", None)
        found = model_class(kind, CODE, f"{key}.model.kind")
        with TemporaryDirectory() as scratch:
            try:
                save_bundle(fit(found, self.entry, self._data(pool, rows), _tuned, key).model, Path(scratch))
                bundle = replace(open_bundle(Path(scratch)), own_code=CODE if kind in own_kinds(CODE) else None)
                predictor = load_predictor([bundle], settings, f"{key}.evaluate")
            except UserError as error:
                raise UserError(f"{self.run} cannot be trained on a fold of {len(rows):,} rows: {error}") from None
            yield predictor

    def answers(self, pool: Pool, learned: np.ndarray, scored: np.ndarray) -> list[str]:
        with self.fitted(pool, learned) as predictor:
            return predictor.answer(pool.cells("input", scored))[0]

    def _data(self, pool: Pool, rows: np.ndarray) -> Data:
        train, valid = train_and_valid(pool.ties, rows)
        codec = task_of(pool.schema).fit_codec(
            self.tokenize,
            self.vocab,
            lambda: pool.blocks("input_tokens", train),
            lambda: pool.blocks("target_tokens", train),
        )

        def encoded(part: np.ndarray) -> Examples:
            inputs, targets = pool.cells("input_tokens", part), pool.cells("target_tokens", part)
            return codec.trim(Examples(codec.inputs.encode(inputs), codec.targets.encode(targets)))

        return Data(codec, encoded(train), encoded(valid))


def _tuned(model: Model, config: TrainConfig, hardware: Hardware) -> Supervision:
    tune_process(hardware)
    return Supervision()
