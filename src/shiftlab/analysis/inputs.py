"""A sample of images, as each net reads it."""

from collections.abc import Iterator

import torch
from torch import Tensor

from shiftlab.console import progress
from shiftlab.data.domain import Images
from shiftlab.data.pixels import Pixels, unit_range
from shiftlab.hardware import eval_batch_size
from shiftlab.models.net import Net


def batches_for(net: Net, images: Images) -> Iterator[Tensor]:
    """On the net's device."""
    pixels, device = Pixels(images, net.architecture.preprocessing), next(net.parameters()).device
    size = eval_batch_size(pixels.preprocessing.shape, device)
    with progress(f"Running {net.architecture.trunk}", len(images)) as report:
        for rows in torch.arange(len(images)).split(size):
            yield unit_range(pixels.take(rows.numpy()).to(device))
            report(int(rows[-1]) + 1)
