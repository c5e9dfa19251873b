from torch import Tensor
from torch.nn.functional import cross_entropy

from shiftlab.methods.base import Method
from shiftlab.types import Batch


class Supervised(Method):
    """L = CE on labeled source images."""

    def training_step(self, batch: Batch) -> Tensor:
        return self.total({"label": cross_entropy(self.net(batch.x).logits, batch.y)})
