"""What a saved model makes of samples of the source and the target."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftlab.data.task import Part, Task, count_rows, domains_of, labels_of
from shiftlab.models.net import Net
from shiftlab.models.trust import Familiar
from shiftlab.seeding import generator, some_rows
from shiftlab.training.scoring import Reuse, vectors_of


class Seen(NamedTuple):
    vectors: Tensor  # from the trunk
    logits: Tensor


@dataclass(frozen=True)
class Look:
    net: Net
    task: Task
    device: torch.device
    reuse: Reuse
    _vectors: dict[str, Tensor] = field(default_factory=dict)  # by split

    @cached_property
    def source(self) -> Seen:
        return self._seen("src_train")

    @cached_property
    def held_out(self) -> Seen:
        return self._seen("src_val") if self.task.src_val else self.source

    @cached_property
    def target(self) -> Seen:
        return self._seen("target_train")

    @property
    def source_labels(self) -> Tensor:
        return torch.tensor(labels_of(self.task.src_train))

    @property
    def held_out_labels(self) -> Tensor:
        return torch.tensor(labels_of(self.task.src_val or self.task.src_train))

    @cached_property
    def familiar(self) -> Familiar:
        means = Familiar.of(self.source.vectors, self.source_labels, self.net.classes)
        return means.accepting(self.held_out.vectors)

    def under(self, net: Net) -> "Look":
        """Of a net with the same trunk, which need not run again."""
        return replace(self, net=net)

    @torch.no_grad()
    def _seen(self, split: str) -> Seen:
        if split not in self._vectors:
            batches = vectors_of(self.net, getattr(self.task, split), self.device, self.reuse)
            self._vectors[split] = torch.cat([*batches])
        vectors = self._vectors[split]
        return Seen(vectors, self.net.eval().cpu().classify(vectors).logits)


def sampled(parts: Sequence[Part], limit: int, last: int = 0) -> tuple[Part, ...]:
    """Up to `limit` rows, and the `last` ones besides."""
    size = count_rows(parts) - last
    return _chosen(parts, np.r_[some_rows(size, limit, "look"), size : size + last])


def sampled_by_class(parts: Sequence[Part], limit: int) -> tuple[Part, ...]:
    labels = labels_of(parts)
    assert labels is not None
    order = generator("look").permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    place = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return _chosen(parts, order[place < limit])


def _chosen(parts: Sequence[Part], ids: np.ndarray) -> tuple[Part, ...]:
    if not parts:
        return ()
    domains = domains_of(parts)
    is_chosen = np.isin(np.arange(len(domains)), ids)
    subsets = (part.subset(is_chosen[domains == number]) for number, part in enumerate(parts))
    return tuple(part for part in subsets if len(part.rows))
