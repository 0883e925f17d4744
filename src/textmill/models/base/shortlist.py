"""Which target tokens a source sentence may need, so that decoding can skip the rest of the vocabulary.

A sentence's list holds the commonest target tokens, and the rarer ones that its own tokens met most often in training.
It depends on that sentence alone, so a translation does not depend on its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import PAD, SPECIALS

COMMON, RARE = 512, 128
_PARTNERS = 48
_MOST_PAIRS = 200_000_000  # Of a source and a target token. Beyond this, the rows are sampled.


class Shortlist(nn.Module):
    common: Tensor
    """Starts with the specials, in order."""
    partners: Tensor
    """(source tokens, `_PARTNERS`), filled up with `<pad>`."""
    strengths: Tensor
    """The share of a source token's sentences that had each partner."""

    def __init__(self, sources: int) -> None:
        super().__init__()
        self.register_buffer("common", torch.zeros(COMMON, dtype=torch.long))
        self.register_buffer("partners", torch.full((sources, _PARTNERS), PAD, dtype=torch.int32))
        self.register_buffer("strengths", torch.zeros(sources, _PARTNERS, dtype=torch.float16))

    def fit(self, train: Examples, written: np.ndarray, joint: bool) -> None:
        """`written` tells for each target token whether the model may write it."""
        from scipy import sparse

        def presence(ids: Ragged, size: int) -> sparse.csr_array:
            table = sparse.csr_array(
                (np.ones(len(ids.values), bool), ids.values, ids.offsets), (len(ids), size), copy=True
            )
            table.sum_duplicates()
            return table.astype(np.float32)

        stride = 1 + int(train.inputs.lengths @ train.targets.lengths) // _MOST_PAIRS
        sample = train.take(np.arange(0, len(train), stride))
        source, target = presence(sample.inputs, len(self.partners)), presence(sample.targets, len(written))
        frequency = target.sum(0)
        frequency[: len(SPECIALS)] = np.inf
        common = np.argsort(-frequency, kind="stable")[:COMMON]
        self.common.copy_(torch.from_numpy(common))
        rare = written.astype(np.float32)
        rare[common] = 0
        meetings = (source.T @ (target * rare).tocsr()).tocsr()
        shares = meetings * (1 / np.maximum(source.sum(0), 1))[:, None]
        if joint:  # Names and numbers are copied.
            shares = shares + sparse.diags_array(rare)
        shares = shares.tocsr()
        shares.eliminate_zeros()
        rows = np.repeat(np.arange(shares.shape[0]), np.diff(shares.indptr))
        order = np.lexsort((shares.indices, -shares.data, rows))
        ranks = np.arange(len(rows)) - shares.indptr[rows]
        kept = ranks < _PARTNERS
        at = torch.from_numpy(rows[kept]), torch.from_numpy(ranks[kept])
        self.partners[at] = torch.from_numpy(shares.indices[order][kept]).int()
        self.strengths[at] = torch.from_numpy(shares.data[order][kept]).half()

    def rare_tokens(self, sources: Ragged) -> np.ndarray:
        """(sentences, `RARE`): the partners with the most strength summed over each sentence, then `<pad>`."""
        partners, strengths = (part.cpu().numpy()[sources.values].ravel() for part in (self.partners, self.strengths))
        owners = np.repeat(np.arange(len(sources)), sources.lengths * _PARTNERS)
        keys, groups = np.unique(owners << 32 | partners, return_inverse=True)
        totals, owners, tokens = np.bincount(groups, strengths), keys >> 32, keys & 0xFFFFFFFF
        order = np.lexsort((-totals, owners))
        ranked = Ragged.from_lengths(tokens[order], np.bincount(owners, minlength=len(sources)))
        return ranked.trimmed(RARE).padded(PAD, RARE)
