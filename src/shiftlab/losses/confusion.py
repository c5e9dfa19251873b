from torch import Tensor

from shiftlab.losses.information import entropy_of
from shiftlab.losses.precision import full_precision


@full_precision
def class_confusion(logits: Tensor, temperature: float) -> Tensor:
    """(ΣM − trace M) / C, where M is qᵀ diag(w) q with each row divided by its sum.

    q = softmax(logits / T) for logits of shape (N, C), and w ∝ 1 + exp(−H(q)) without gradient.
    """
    log_q = (logits / temperature).log_softmax(dim=1)
    certainty = 1 + (-entropy_of(log_q.detach())).exp()
    # Row k of M sums to Σ_i w_i q_ik, so dividing by it is a softmax over the batch. That stays
    # finite for a class that no image is given.
    share = (certainty.log()[:, None] + log_q).softmax(dim=0)
    return 1 - (share * log_q.exp()).sum(dim=0).mean()
