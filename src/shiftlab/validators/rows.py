"""Samples and blocks of rows, which keep a score's memory bounded."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from shiftlab.seeding import generator
from shiftlab.types import SplitName

Source = Literal["src_train", "src_val", None]  # a split whose rows join the target's
BLOCK = 4096  # rows at a time
PAIR_BLOCK = 128  # rows at a time, where each is compared with all the others
NEGLIGIBLE = -80.0  # e to this power adds nothing, and is still a normal float32


def with_target(source: Source) -> tuple[SplitName, ...]:
    return ("target_train", source) if source else ("target_train",)


def sample(size: int, limit: int, *purpose: int | str) -> Tensor:
    """Up to `limit` of `size` rows, ascending. Every checkpoint gets the same ones.

    Stored scores were made on these rows, so the way of drawing them has to stay.
    """
    if size <= limit:
        return torch.arange(size)
    return torch.from_numpy(np.sort(generator(*purpose).choice(size, limit, replace=False)))


def blocks(size: int, block: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + block, size)) for start in range(0, size, block))


def probabilities(logits: Tensor) -> Iterator[Tensor]:
    """P = softmax(logits), in blocks of float64."""
    return (block.double().softmax(dim=1) for block in logits.split(BLOCK))


def gram(x_blocks: Iterable[Tensor]) -> Tensor:
    """XᵀX in float64."""
    return sum((x.T @ x for x in map(Tensor.double, x_blocks)), torch.zeros(()))


def squared_distances(a: Tensor, b: Tensor, b_squares: Tensor) -> Tensor:
    """‖a_i − b_j‖², given ‖b_j‖². Centre the rows first, or float32 loses small distances."""
    products = torch.addmm(b_squares, a, b.T, alpha=-2)
    return products.add_(squares(a)[:, None]).clamp_(min=0)


def squares(x: Tensor) -> Tensor:
    return x.square().sum(dim=1)
