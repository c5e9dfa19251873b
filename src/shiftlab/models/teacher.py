import torch
from torch import Tensor
from torch.nn.functional import interpolate

from shiftlab.models.net import Net
from shiftlab.types import Output


class Teacher:
    """A fixed Net. As it is no nn.Module, no optimizer, checkpoint or train() can reach it."""

    def __init__(self, net: Net) -> None:
        self.net = net.eval().requires_grad_(False)

    @torch.no_grad()
    def __call__(self, x: Tensor, cached_features: Tensor | None = None) -> Output:
        if cached_features is not None:
            return self.net.without_trunk()(cached_features)
        size = self.net.architecture.preprocessing.size
        if x.ndim == 4 and x.shape[-2:] != (size, size):
            x = interpolate(x, (size, size), mode="bilinear", antialias=True)
        return self.net(x)
