"""Features that tell two sets of images apart, given the class: OoD-Bench's discriminator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot
from torch.optim.lr_scheduler import CosineAnnealingLR
from torch.optim.swa_utils import AveragedModel, update_bn

from shiftlab.console import progress
from shiftlab.errors import DivergedError
from shiftlab.hardware import is_faster_in_bf16

Fetch = Callable[[np.ndarray], Tensor]  # the images of these ids, on the device


class Discriminator(nn.Module):
    """z = Linear(trunk(x)), and the side's logits are Linear(z ⊙ Linear(one-hot y))."""

    def __init__(self, trunk: nn.Module, width: int, classes: int, dimensions: int) -> None:
        super().__init__()
        to_z, self.of_class = nn.Linear(width, dimensions), nn.Linear(classes, dimensions)
        self.features, self.to_side = nn.Sequential(trunk, to_z), nn.Linear(dimensions, 2)
        for layer in (to_z, self.of_class, self.to_side):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        classes = one_hot(y, self.of_class.in_features).float()
        return self.to_side(self.features(x) * self.of_class(classes))


@dataclass(frozen=True)
class Recipe:
    """The rate falls to half over the first half of the epochs, and the second half is averaged."""

    dimensions: int
    epochs: int
    batch_size: int  # of each side
    lr: float
    momentum: float
    weight_decay: float

    def learn(self, net: Discriminator, fetch: Fetch, ids: np.ndarray, y: Tensor) -> nn.Module:
        """The averaged `features`. `ids` has a row for each side, and `y` is indexed by them."""
        size = min(self.batch_size, ids.shape[1])
        steps = self.epochs * (ids.shape[1] // size)
        sgd = torch.optim.SGD(net.parameters(), self.lr, self.momentum, 0, self.weight_decay)
        schedule = CosineAnnealingLR(sgd, max(1, steps // 2), eta_min=self.lr / 2)
        mean = AveragedModel(net.train().features)
        sides = torch.arange(2, device=y.device).repeat_interleave(size)
        in_bf16 = is_faster_in_bf16(net, y.device)

        def batches(epochs: int) -> Iterator[np.ndarray]:
            for _ in range(epochs):
                order = np.stack([side[torch.randperm(len(side)).numpy()] for side in ids])
                for start in range(0, order.shape[1] - size + 1, size):
                    yield order[:, start : start + size].ravel()

        with progress("Learning to tell the sides apart", steps) as report:
            for step, batch in enumerate(batches(self.epochs), start=1):
                with torch.autocast(y.device.type, torch.bfloat16, enabled=in_bf16):
                    loss = cross_entropy(net(fetch(batch), y[batch]), sides)
                if not loss.isfinite():
                    raise DivergedError(f"The loss is {loss.item()} at step {step}. Lower --lr.")
                sgd.zero_grad()
                loss.backward()
                sgd.step()
                if step <= steps // 2:
                    schedule.step()
                else:
                    mean.update_parameters(net.features)
                report(step)
        update_bn(map(fetch, batches(1)), mean)
        return mean.eval()
