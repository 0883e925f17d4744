"""The token loss: label-smoothed cross-entropy of the output projection, with R-Drop.

With R-Drop, `hidden` holds the batch twice, under different dropout, and `target` holds it once. The loss is then
the mean of the two cross-entropies plus `rdrop` times KL(p‖q) + KL(q‖p). Losses are sums over real tokens.
"""

from torch import Tensor
from torch.nn import functional as F

from textmill.runtime.codecs.vocabulary import PAD


def plain_token_loss(
    hidden: Tensor, weight: Tensor, bias: Tensor, target: Tensor, smoothing: float = 0.0, rdrop: float = 0.0
) -> Tensor:
    """hidden (rows, steps, width), target (rows, steps). No shape depends on the values, as a CUDA graph needs."""
    return loss_of_logits(F.linear(hidden, weight, bias), target, smoothing, rdrop)


def loss_of_logits(logits: Tensor, target: Tensor, smoothing: float, rdrop: float) -> Tensor:
    log_p = logits.float().log_softmax(-1).unflatten(0, (-1, len(target)))
    picked = log_p.gather(-1, target.expand(len(log_p), -1, -1)[..., None])[..., 0]
    loss = -((1 - smoothing) * picked + smoothing * log_p.mean(-1)).mean(0)
    if rdrop:
        loss = loss + rdrop * ((log_p[0].exp() - log_p[1].exp()) * (log_p[0] - log_p[1])).sum(-1)
    return (loss * (target != PAD)).sum()
