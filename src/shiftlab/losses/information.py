"""Entropies of predictions p = softmax(logits), for logits of shape (N, C)."""

import math

from torch import Tensor

from shiftlab.losses.precision import full_precision


def entropy_of(log_p: Tensor) -> Tensor:
    """H(p) = −Σ p ln p along the last axis. From ln p, so that p = 0 has a finite gradient."""
    return -(log_p.exp() * log_p).sum(dim=-1)


@full_precision
def entropy(logits: Tensor) -> Tensor:
    """mean H(p): low when each prediction is confident."""
    return entropy_of(logits.log_softmax(dim=1)).mean()


@full_precision
def diversity(logits: Tensor) -> Tensor:
    """−H(mean p): low when the predictions use all classes equally."""
    log_mean_p = logits.log_softmax(dim=1).logsumexp(dim=0) - math.log(len(logits))
    return -entropy_of(log_mean_p)


def information(logits: Tensor) -> Tensor:
    """H(mean p) − mean H(p), in [0, ln C]."""
    return -diversity(logits) - entropy(logits)
