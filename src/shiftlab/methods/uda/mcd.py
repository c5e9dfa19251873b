from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import Optimizer

from shiftlab.errors import UserError
from shiftlab.losses.discrepancy import l1_discrepancy
from shiftlab.methods.uda.base import UDAModule
from shiftlab.models.heads import fresh_copy
from shiftlab.models.net import SOFTMAX_LAYER, Net
from shiftlab.types import Losses, UDABatch


class MCD(UDAModule):
    """Saito et al. 2018: two heads learn to disagree on the target, the trunk reconciles them."""

    def __init__(self, *, discrepancy_weight: float, trunk_steps: int, **base: Any) -> None:
        super().__init__(**base)
        if self.net.architecture.feature_layer == SOFTMAX_LAYER:
            raise UserError("MCD needs layers after the features. Use model.feature_layer=0 or 6.")
        self.automatic_optimization = False
        self.discrepancy_weight, self.trunk_steps = discrepancy_weight, trunk_steps
        self.second_head = fresh_copy(self.net.head)

    def training_step(self, batch: UDABatch) -> None:
        trunk, heads = cast(list[Optimizer], self.optimizers())
        features, y = self.net.features, batch.y_src

        self.descend("a", self.source_losses(features(batch.x_src), y), trunk, heads)

        with torch.no_grad():
            f_src, f_tgt = features(batch.x_src), features(batch.x_tgt)
        disagree = self.source_losses(f_src, y) | {"neg_discrepancy": -self.discrepancy(f_tgt)}
        self.descend("b", disagree, heads)

        for _ in range(self.trunk_steps):
            self.descend("c", {"discrepancy": self.discrepancy(features(batch.x_tgt))}, trunk)

    def source_losses(self, f: Tensor, y: Tensor) -> Losses:
        return {
            "label1": self.label_weight * cross_entropy(self.net.head(f), y),
            "label2": self.label_weight * cross_entropy(self.second_head(f), y),
        }

    def discrepancy(self, f: Tensor) -> Tensor:
        return self.discrepancy_weight * l1_discrepancy(self.net.head(f), self.second_head(f))

    def optimized_groups(self) -> list[list[nn.Module]]:
        return [[self.net.trunk, self.net.neck], [self.net.head, self.second_head]]

    def predictor(self) -> Net:
        return self.net.with_heads(self.net.head, self.second_head)
