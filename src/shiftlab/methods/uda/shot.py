from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from shiftlab.losses.information import diversity, entropy
from shiftlab.losses.pseudo_labels import nearest_centroid_labels
from shiftlab.methods.uda.base import AdaptationModule
from shiftlab.types import UDABatch


class SHOT(AdaptationModule):
    """Liang et al. 2020: without source images, fit the features to the fixed source head."""

    shapes_features = True
    needs_head = True
    pseudo_labels: Tensor

    def __init__(self, *, pseudo_weight: float, **base: Any) -> None:
        super().__init__(**base)
        self.pseudo_weight = pseudo_weight
        self.net.head.requires_grad_(False)
        self.register_buffer("pseudo_labels", torch.zeros(self.target_size, dtype=torch.long))

    def training_step(self, batch: UDABatch) -> Tensor:
        self.net.head.eval()
        z = self.net(batch.x_tgt).logits
        pseudo = self.pseudo_weight * cross_entropy(z, self.pseudo_labels[batch.ids_tgt])
        return self.total({"entropy": entropy(z), "diversity": diversity(z), "pseudo": pseudo})

    def on_target_epoch(self, epochs_done: int) -> None:
        logits, features = self.over_target(self.net)
        self.pseudo_labels.copy_(nearest_centroid_labels(features, logits))

    def optimized_groups(self) -> list[list[nn.Module]]:
        return [[self.net.trunk, self.net.neck]]
