from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from shiftlab.losses.precision import full_precision
from shiftlab.losses.soft_targets import soft_kl


@full_precision  # the net too: in bf16 the probing step would be rounded away
def virtual_adversarial(
    x: Tensor, noise: Tensor, net: Callable[[Tensor], Tensor], xi: float, epsilon: float
) -> Tensor:
    """KL(p(x) ‖ p(x + r)) for the worst r of length epsilon, found by one power iteration."""
    with torch.no_grad():
        clean = net(x)

    def divergence(r: Tensor) -> Tensor:
        return soft_kl(net(x + r), clean, temperature=1)

    probe = (xi * _unit(noise)).requires_grad_()
    (direction,) = torch.autograd.grad(divergence(probe), probe)
    return divergence(epsilon * _unit(direction))


def _unit(x: Tensor) -> Tensor:
    return normalize(x.flatten(1)).view_as(x)
