import torch
from torch import Tensor
from torch.nn.functional import interpolate

from shiftlab.models.net import SOFTMAX_LAYER, Net
from shiftlab.models.tap import Tap
from shiftlab.types import TappedOutput


class Teacher:
    """A fixed Net. As it is no nn.Module, no optimizer, checkpoint or train() can reach it."""

    def __init__(self, net: Net) -> None:
        if net.architecture.feature_layer == SOFTMAX_LAYER:
            net = net.at_feature_layer(6)  # Probabilities are no features to learn.
        self.net = net.eval().requires_grad_(False)
        self.tap = Tap(self.net)

    @torch.no_grad()
    def __call__(self, x: Tensor) -> TappedOutput:
        """From images of any size, or from the tap's cached rows."""
        shape = self.net.architecture.preprocessing.shape
        if x.ndim == 4 and x.shape[-2:] != shape:
            x = interpolate(x, shape, mode="bilinear", antialias=True)
        return self.tap(x)
