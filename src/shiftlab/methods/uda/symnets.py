from typing import Any

from torch import Tensor, nn

from shiftlab.losses.symmetric import category_confusion, folded_entropy, half_loss
from shiftlab.methods.uda.base import UDAModule
from shiftlab.models.heads import fresh_copy
from shiftlab.models.net import Net
from shiftlab.types import UDABatch


class SymNets(UDAModule):
    """Zhang et al. 2019: a head per domain; together they are the critic that the trunk fools."""

    shapes_features = True
    several_updates = True
    needs_hard_labels = True
    needs_head = True

    def __init__(
        self,
        *,
        domain_weight: float,
        category_weight: float,
        confusion_weight: float,
        entropy_weight: float,
        **base: Any,
    ) -> None:
        super().__init__(**base)
        self.domain_weight, self.category_weight = domain_weight, category_weight
        self.confusion_weight, self.entropy_weight = confusion_weight, entropy_weight
        self.target_head = fresh_copy(self.net.head)

    def training_step(self, batch: UDABatch) -> None:
        trunk, heads = self.all_optimizers()
        f_src, f_tgt = self.net.features(batch.x_src), self.net.features(batch.x_tgt)
        y = batch.y_src

        src, tgt = self.both_heads(f_src.detach()), self.both_heads(f_tgt.detach())
        labels = {"label1": self.label_loss(src[0], y), "label2": self.label_loss(src[1], y)}
        domain = self.domain_terms(self.domain_weight, half_loss(*src, 0), half_loss(*tgt, 1))
        self.descend("d", labels | domain, heads)

        src, tgt = self.both_heads(f_src), self.both_heads(f_tgt)
        confusion = {
            "category": self.category_weight * category_confusion(*src, y),
            "confusion0": self.confusion_weight / 2 * half_loss(*tgt, 0),
            "confusion1": self.confusion_weight / 2 * half_loss(*tgt, 1),
            "entropy": self.entropy_weight * folded_entropy(*tgt),
        }
        self.descend("g", confusion, trunk)

    def both_heads(self, f: Tensor) -> tuple[Tensor, Tensor]:
        return self.net.head(f), self.target_head(f)

    def optimized_groups(self) -> list[list[nn.Module]]:
        return [[self.net.trunk, self.net.neck], [self.net.head, self.target_head]]

    def predictor(self) -> Net:
        return self.net.with_head(self.target_head)

    def source_predictor(self) -> Net:
        return self.net
