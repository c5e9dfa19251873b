"""CRD's noise-contrastive loss against a memory of every training image."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from shiftlab.losses.precision import full_precision
from shiftlab.processes import averaged, gathered


class Contrast(nn.Module):
    """Each side's embedding should pick its own image out of the other side's memory."""

    def __init__(self, size: int, width: int, temperature: float, momentum: float) -> None:
        super().__init__()
        self.of_student = Memory(size, width, temperature, momentum)
        self.of_teacher = Memory(size, width, temperature, momentum)

    @full_precision
    def forward(self, student: Tensor, teacher: Tensor, ids: Tensor, negatives: Tensor) -> Tensor:
        """For embeddings of shape (B, width), ids of shape (B,) and negatives of shape (B, m)."""
        s, t = normalize(student), normalize(teacher)
        loss = self.of_teacher.loss(s, ids, negatives) + self.of_student.loss(t, ids, negatives)
        ids = gathered(ids)
        self.of_student.remember(gathered(s), ids)
        self.of_teacher.remember(gathered(t), ids)
        return loss


class Memory(nn.Module):
    bank: Tensor
    partition: Tensor  # Z, estimated from the first batch; 0 until then

    def __init__(self, size: int, width: int, temperature: float, momentum: float) -> None:
        super().__init__()
        self.temperature, self.momentum = temperature, momentum
        bound = (3 / width) ** 0.5
        self.register_buffer("bank", torch.empty(size, width).uniform_(-bound, bound))
        self.register_buffer("partition", torch.zeros(()))

    def loss(self, queries: Tensor, ids: Tensor, negatives: Tensor) -> Tensor:
        """−mean [ln q₊/(q₊ + c) + Σ ln c/(q₋ + c)], with q = exp(bank·query / τ) / Z, c = m / N."""
        # Scoring the whole bank is cheaper than gathering (B, m, width) rows of it.
        bank = self.bank.clone()  # Backward needs it as it was before `remember`.
        similarity = (queries @ bank.T).gather(1, torch.cat([ids[:, None], negatives], dim=1))
        scores = (similarity / self.temperature).exp()
        estimate = len(self.bank) * averaged(scores.mean())
        self.partition.copy_(torch.where(self.partition > 0, self.partition, estimate))
        q, c = scores / self.partition, negatives.shape[1] / len(self.bank)
        positive = (q[:, 0] / (q[:, 0] + c + 1e-7)).log()
        negative = (c / (q[:, 1:] + c + 1e-7)).log().sum(dim=1)
        return -(positive + negative).mean()

    @torch.no_grad()
    def remember(self, embeddings: Tensor, ids: Tensor) -> None:
        first = (ids[:, None] == ids).byte().argmax(dim=1)  # An id drawn twice writes one value.
        rows = self.momentum * self.bank[ids] + (1 - self.momentum) * embeddings[first]
        self.bank.index_copy_(0, ids, normalize(rows))


class OtherClasses(nn.Module):
    """Draws ids uniformly among the training images that have another label."""

    by_class: Tensor
    sizes: Tensor

    def __init__(self, labels: Tensor) -> None:
        super().__init__()
        self.register_buffer("by_class", labels.argsort(stable=True), persistent=False)
        self.register_buffer("sizes", labels.bincount(), persistent=False)

    def forward(self, y: Tensor, count: int) -> Tensor:
        own, end = self.sizes[y, None], self.sizes.cumsum(dim=0)[y, None]
        total = len(self.by_class)
        draws = torch.randint(2**62, (len(y), count), device=y.device) % (total - own)
        return self.by_class[(end + draws) % total]  # from the end of its class, round to its start
