"""How far two heads disagree."""

from math import inf

from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from shiftlab.losses.precision import full_precision


@full_precision
def l1_discrepancy(logits1: Tensor, logits2: Tensor) -> Tensor:
    """mean |p1 − p2| over all entries, for two heads' logits of shape (N, C)."""
    return (logits1.softmax(dim=1) - logits2.softmax(dim=1)).abs().mean()


@full_precision
def sliced_wasserstein(logits1: Tensor, logits2: Tensor, directions: Tensor) -> Tensor:
    """Mean squared gap between p1 and p2, each projected on (C, M) directions and then sorted."""
    directions = normalize(directions, dim=0)
    first, second = ((z.softmax(dim=1) @ directions).sort(dim=0).values for z in (logits1, logits2))
    return (first - second).square().mean()


@full_precision
def margin_disparity(
    src: Tensor, src_adversary: Tensor, tgt: Tensor, tgt_adversary: Tensor, margin: float
) -> Tensor:
    """margin · CE(adv_s, ŷ_s) − mean ln(1 − softmax(adv_t)[ŷ_t]), for logits of shape (N, C)."""
    # 1 − p as the mass of the other classes, since subtracting gives ln 0 once p rounds to 1.
    others = tgt_adversary.log_softmax(dim=1).scatter(1, tgt.argmax(dim=1, keepdim=True), -inf)
    return margin * cross_entropy(src_adversary, src.argmax(dim=1)) - others.logsumexp(dim=1).mean()


@full_precision
def weight_overlap(weight1: Tensor, weight2: Tensor) -> Tensor:
    """Σ |W1 W2ᵀ|: zero when two layers read orthogonal directions of their input."""
    return (weight1 @ weight2.T).abs().sum()
