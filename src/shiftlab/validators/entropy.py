import torch
from torch import Tensor

from shiftlab.validators.base import Validator, finite_or_nan
from shiftlab.validators.outputs import Checkpoint
from shiftlab.validators.rows import probabilities


class Entropy(Validator):
    """−mean H(p) on the target: confident is best, even where all rows get one class."""

    reads = ("target_train",)

    @finite_or_nan
    def score(self, checkpoint: Checkpoint) -> float:
        return -checkpoint.shared(target_entropy)


def entropies(p: Tensor) -> Tensor:
    """H(p) along the last axis, with 0 ln 0 = 0."""
    return torch.special.entr(p).sum(dim=-1)


def target_entropy(checkpoint: Checkpoint) -> float:
    """mean H(p)."""
    logits = checkpoint.splits["target_train"].logits
    return sum(entropies(p).sum().item() for p in probabilities(logits)) / len(logits)


def target_diversity(checkpoint: Checkpoint) -> float:
    """H(mean p)."""
    logits = checkpoint.splits["target_train"].logits
    total = sum((p.sum(dim=0) for p in probabilities(logits)), torch.zeros(()))
    return entropies(total / len(logits)).item()


def target_information(checkpoint: Checkpoint) -> float:
    return checkpoint.shared(target_diversity) - checkpoint.shared(target_entropy)
