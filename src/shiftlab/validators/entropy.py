import torch
from torch import Tensor

from shiftlab.validators.base import Validator, finite_or_nan
from shiftlab.validators.outputs import Checkpoint
from shiftlab.validators.rows import BLOCK, NEGLIGIBLE


class Entropy(Validator):
    """−mean H(p) on the target: confident is best, even where all rows get one class."""

    reads = ("target_train",)

    @finite_or_nan
    def score(self, checkpoint: Checkpoint) -> float:
        return -target_entropy(checkpoint)


def entropies(p: Tensor) -> Tensor:
    """H(p) along the last axis, with 0 ln 0 = 0."""
    return torch.special.entr(p).sum(dim=-1)


def target_entropy(checkpoint: Checkpoint) -> float:
    """mean H(p)."""
    return checkpoint.shared(_target_entropies)[0]


def target_diversity(checkpoint: Checkpoint) -> float:
    """H(mean p)."""
    return checkpoint.shared(_target_entropies)[1]


def target_information(checkpoint: Checkpoint) -> float:
    return target_diversity(checkpoint) - target_entropy(checkpoint)


def _target_entropies(checkpoint: Checkpoint) -> tuple[float, float]:
    """mean H(p) and H(mean p), from one exponential per logit."""
    logits = checkpoint.splits["target_train"].logits
    total, mass = 0.0, torch.zeros((), dtype=torch.float64)
    for block in logits.split(BLOCK):
        s = (block - block.amax(dim=1, keepdim=True)).clamp_(min=NEGLIGIBLE)
        e = s.exp()
        z = e.sum(dim=1)
        mass = mass + z.reciprocal() @ e
        total += (z.log() - e.mul_(s).sum(dim=1) / z).double().sum().item()  # ln Z − Σ s e^s / Z
    return total / len(logits), entropies(mass / mass.sum()).item()
