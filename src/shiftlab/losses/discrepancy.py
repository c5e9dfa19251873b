from torch import Tensor

from shiftlab.losses.precision import full_precision


@full_precision
def l1_discrepancy(logits1: Tensor, logits2: Tensor) -> Tensor:
    """mean |p1 − p2| over all entries, for two heads' logits of shape (N, C)."""
    return (logits1.softmax(dim=1) - logits2.softmax(dim=1)).abs().mean()
