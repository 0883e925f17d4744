"""What every translator shares: batches, the loss, teacher forcing and validation."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from textmill.models.base.decoding import Decoding, Uncached
from textmill.models.base.loss import plain_token_loss
from textmill.models.base.model import Model
from textmill.models.base.parts import GENERATOR, compute_dtype
from textmill.models.base.projection import Product, Projection, is_written, rule_out_unwritten
from textmill.models.base.shortlist import COMMON, Shortlist
from textmill.runtime.batching import length_batches, shuffled_batches
from textmill.runtime.codecs.codec import Codec, PairCodec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS
from textmill.runtime.searching import SPARE_TOKENS
from textmill.tasks.settings import TranslatorTraining

_SAMPLE_TOKENS = 1000
_TRANSLATED_ROWS = 16, 300
"""Validation translates a row for every hundred of train, within these bounds, so that it costs an epoch little."""


class Translator(Model):
    """The target's embedding table is also the output projection, and the source's too if they share a vocabulary."""

    task = "translation"
    reads: ClassVar[tuple[str, ...]] = ("words", "subwords", "characters")
    Training = TranslatorTraining
    source_has_sos: ClassVar[bool] = False
    halve_batches: ClassVar[bool] = False
    """Whether two threads may each take half of a batch. The model must then keep no running statistics."""
    sample: Examples | None = None
    """Real rows, on which rounding its weights must do no harm."""
    codec: PairCodec
    length_ratio: Tensor
    longest_source: Tensor
    _graded: Tensor
    """The tokens that the loss covers, in order. Empty for all of them."""

    def __init__(self, config: Any, codec: Codec, width: int) -> None:
        super().__init__(config, codec)
        self.product: Product = F.linear
        self.token_loss = plain_token_loss
        self._translated_rows = _TRANSLATED_ROWS[0]
        self.target_table = nn.Parameter(torch.randn(len(codec.targets), width) / math.sqrt(width))
        joint = codec.inputs is codec.targets
        self.source_table = None if joint else nn.Parameter(torch.randn(len(codec.inputs), width) / math.sqrt(width))
        self.output_bias = nn.Parameter(torch.zeros(len(codec.targets)))
        self.shortlist = Shortlist(len(codec.inputs)) if len(codec.targets) > 4 * COMMON else None
        self.register_buffer("length_ratio", torch.tensor(2.0))
        self.register_buffer("longest_source", torch.tensor(codec.max_length))
        self.register_buffer("_graded", torch.zeros(0, dtype=torch.long), persistent=False)

    def forward(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor | None]:
        """source (rows, length), and each step's previous target token (rows, steps).

        Returns (rows, steps, width) for the projection, and the attention (rows, heads, steps, length), if any.
        """
        raise NotImplementedError

    def start(self, source: Tensor, beams: int) -> Decoding:
        """Override this with a decoding that keeps its state, which is much quicker."""
        return Uncached(self, source, beams)

    def embed(self, ids: Tensor, source: bool = False) -> Tensor:
        table = self.source_table if source and self.source_table is not None else self.target_table
        return F.embedding(ids, table).to(compute_dtype(table)) * math.sqrt(table.shape[1])

    def logits(self, hidden: Tensor) -> Tensor:
        return self.product(hidden, self.target_table, self.output_bias)

    def written(self) -> Tensor:
        """The tokens that it may write, in order, and all the specials."""
        return is_written(self.output_bias).nonzero()[:, 0]

    def projection(self, tokens: Tensor) -> Projection:
        return Projection(self.target_table, self.output_bias, tokens, self.product)

    def pad_source(self, ids: Ragged, width: int = 0) -> Tensor:
        return self._pad(ids, width, self.source_has_sos)

    def pad_target(self, ids: Ragged, width: int = 0) -> Tensor:
        return self._pad(ids, width, False)

    def _pad(self, ids: Ragged, width: int, sos: bool) -> Tensor:
        """Each row, then `<eos>`, then padding to the longest row or to `width`."""
        table = np.full((len(ids), max(width, ids.lengths.max() + 1 + sos)), PAD, np.int64)
        table[:, : int(sos)] = SOS
        table[:, int(sos) : ids.lengths.max() + sos] = ids.padded(PAD, 0)
        table[np.arange(len(ids)), ids.lengths + sos] = EOS
        return torch.from_numpy(table).to(self.device)

    def prepare(self, train: Examples, valid: Examples, config: Any) -> tuple[Examples, Examples]:
        self.measure(train)
        self.sample = train.take(np.arange(0, len(train), 1 + self.units(train) // _SAMPLE_TOKENS))
        rule_out_unwritten(self.output_bias, train.targets)
        written = is_written(self.output_bias).numpy()
        if not written.all():
            self._graded = self.written()
        if self.shortlist:
            self.shortlist.fit(train, written, joint=self.source_table is None)
        return train, valid

    def measure(self, train: Examples) -> None:
        """Note how long the sources are, and how much longer their translations may be."""
        ratios = (train.targets.lengths - SPARE_TOKENS / 2) / np.maximum(train.inputs.lengths, 1)
        self.length_ratio.fill_(np.clip(np.quantile(ratios, 0.99), 1, 10))
        self.longest_source.fill_(train.inputs.lengths.max())
        self._translated_rows = int(np.clip(len(train) // 100, *_TRANSLATED_ROWS))

    def load_pretrained(self) -> None:
        """A kind that starts from pretrained weights overrides this, and its report then scores those weights too."""

    def defaults(self, train: Examples) -> dict[str, Any]:
        """Batches grow and epochs fall with the data, so that even a small set gets several hundred steps."""
        tokens = self.units(train)
        batch = min(8192, max(256, 2 ** round(math.log2(3 * math.sqrt(tokens)))))
        epochs = min(60, max(3, round(10 * (tokens / 400_000) ** -0.35)))
        return {"batch_tokens": batch, "epochs": epochs, "label_smoothing": 0.1, "beta2": 0.98}

    def batches(self, train: Examples, config: Any, rng: np.random.Generator) -> list[np.ndarray]:
        widths = _widths(train)
        return shuffled_batches([widths], widths, config.batch_size, config.batch_tokens, rng)

    def units(self, batch: Examples) -> int:
        return len(batch.targets.values) + len(batch)

    def loss(self, batch: Examples, config: Any, progress: float) -> Tensor:
        # One width for both sides costs little padding, and keeps the shapes few enough for oneDNN's kernel cache.
        width = int(_widths(batch).max())
        source, target = (
            self.pad_source(batch.inputs, width + self.source_has_sos),
            self.pad_target(batch.targets, width),
        )
        return self.padded_loss(source, target, config.forcing_at(progress), config.label_smoothing, config.rdrop)

    def padded_loss(self, source: Tensor, target: Tensor, forcing: float, smoothing: float, rdrop: float) -> Tensor:
        if rdrop:
            hidden = self(source.repeat(2, 1), self.previous_tokens(source, target, forcing).repeat(2, 1))[0]
        else:
            hidden = self.taught(source, target, forcing)
        weight: Tensor = self.target_table
        bias: Tensor = self.output_bias
        if len(self._graded):
            weight, bias = F.embedding(self._graded, weight), F.embedding(self._graded, bias[:, None])[:, 0]
            target = torch.searchsorted(self._graded, target)  # The specials come first, so `<pad>` stays itself.
        return self.token_loss(hidden, weight, bias, target, smoothing, rdrop)

    def taught(self, source: Tensor, target: Tensor, forcing: float) -> Tensor:
        """`forward`'s states under teacher forcing. A model can override this to encode once for its guesses too."""
        return self(source, self.previous_tokens(source, target, forcing))[0]

    def previous_tokens(
        self, source: Tensor, target: Tensor, forcing: float = 1.0, start: Callable[[], Decoding] | None = None
    ) -> Tensor:
        """What the decoder is fed: `<sos>`, then each reference token with probability `forcing`, else its own guess.

        No gradient passes through a guess, so guessing first lets the graded pass take all steps at once.
        """
        previous = F.pad(target[:, :-1], (1, 0), value=SOS)
        if forcing < 1:
            free = _chance(target) >= forcing if forcing else target != PAD
            with torch.no_grad(), _uncached_autocast(target.device.type):
                decoding, projection = start() if start else self.start(source, 1), self.projection(self.written())
                for step in range(1, target.shape[1]):
                    hidden = decoding.step(previous[:, step - 1, None])[free[:, step], 0]
                    previous[free[:, step], step] = projection.likeliest(hidden)
        return previous

    @torch.no_grad()
    def score(self, examples: Examples, forcing: float = 1.0) -> dict[str, float]:
        """The unsmoothed `loss` per target token, and the `accuracy` of guessing the next one."""
        widths, loss, right = _widths(examples), 0.0, 0
        for rows in length_batches(widths.argsort(kind="stable"), widths, None, (1 << 23) // len(self.output_bias)):
            batch = examples.take(rows)
            source, target = self.pad_source(batch.inputs), self.pad_target(batch.targets)
            logits = self.logits(self.taught(source, target, forcing)).flatten(0, 1).float()
            wanted = target.flatten()
            loss += float(F.cross_entropy(logits, wanted, ignore_index=PAD, reduction="sum"))
            right += int(((logits.gather(1, wanted[:, None])[:, 0] == logits.amax(1)) & (wanted != PAD)).sum())
        units = max(self.units(examples), 1)
        return {"loss": loss / units, "accuracy": right / units}

    def validate(self, valid: Examples, config: Any) -> dict[str, float]:
        """Figures per token depend on the vocabulary, so `chrf` scores the greedy translations of some rows."""
        from sacrebleu.metrics import CHRF

        if not len(valid):
            return self.score(valid)
        some = valid.take(np.arange(0, len(valid), math.ceil(len(valid) / self._translated_rows)))
        source, steps = self.pad_source(some.inputs), int(some.targets.lengths.max()) + 1
        try:
            written = self._greedy(self.start(source, 1), len(some), steps)
        except Exception:  # A user's edit can leave `start` behind. Saving the model says so, and does without it.
            written = self._greedy(Uncached(self, source, 1), len(some), steps)
        outputs = list(map(self.codec.decode, written))
        references = [self.codec.decode(some.targets[row].tolist()) for row in range(len(some))]
        return self.score(valid) | {"chrf": CHRF().corpus_score(outputs, [references]).score}

    def _greedy(self, decoding: Decoding, rows: int, steps: int) -> list[list[int]]:
        projection = self.projection(self.written())
        written = torch.full((rows, steps + 2), EOS, device=self.device)
        written[:, 0], going = SOS, torch.arange(rows, device=self.device)
        for step in range(1, steps + 1):
            written[going, step] = projection.likeliest(decoding.step(written[going, step - 1, None])[:, 0])
            unfinished = (written[going, step] != EOS).nonzero()[:, 0]
            if not len(unfinished):
                break
            if len(unfinished) < len(going):
                decoding.keep(unfinished)
                going = going[unfinished]
        return [row[1 : row.index(EOS)] for row in written.tolist()]

    def merit(self, figures: dict[str, float]) -> float:
        """On little data the loss turns up, from overconfidence, long before the translations stop improving."""
        return figures["accuracy"]


def _widths(examples: Examples) -> np.ndarray:
    return np.maximum(examples.inputs.lengths, examples.targets.lengths) + 1


def _chance(like: Tensor) -> Tensor:
    return torch.rand(like.shape, device=like.device, generator=GENERATOR.get())


def _uncached_autocast(device: str) -> torch.autocast:
    """Autocast would otherwise reuse weights cast with no gradient in the graded pass."""
    return torch.autocast(device, torch.bfloat16, torch.is_autocast_enabled(device), cache_enabled=False)
