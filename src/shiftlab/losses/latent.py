"""DM-ADA's losses on its latent code and on its image critic's embedding."""

from torch import Tensor
from torch.nn.functional import pairwise_distance, relu

from shiftlab.losses.precision import full_precision


@full_precision
def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """mean KL(N(mean, exp v) ‖ N(0, I)), for shapes (N, D)."""
    return (log_variance.exp() + mean.square() - 1 - log_variance).sum(dim=1).mean() / 2


@full_precision
def mix_triplet(mix: Tensor, src: Tensor, tgt: Tensor, ratio: Tensor) -> Tensor:
    """A mix with a share `ratio` of source should lie nearer its larger part, by |2 ratio − 1|."""
    gap = pairwise_distance(mix, src) - pairwise_distance(mix, tgt)
    return relu(gap.where(ratio > 0.5, -gap) + (2 * ratio - 1).abs()).mean()
