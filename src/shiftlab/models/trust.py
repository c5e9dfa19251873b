"""What a saved model knows of when to trust it. It changes no label."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Familiar:
    """Where the labeled images lie among a trunk's features. It holds only means of them."""

    centre: Tensor
    classes: Tensor  # the direction of each class's mean from the centre
    least: float = -1.0  # An image that is less like every class is unknown.
    false_alarms: float = 0.0  # the most that are, of images like those that set `least`

    @classmethod
    def of(cls, vectors: Tensor, labels: Tensor, classes: int) -> Self:
        centre = vectors.mean(dim=0)
        sums = torch.zeros(classes, len(centre)).index_add(0, labels, normalize(vectors - centre))
        return cls(centre, normalize(sums))

    def cosines(self, vectors: Tensor) -> Tensor:
        return normalize(vectors - self.centre) @ self.classes.T

    def likeness(self, vectors: Tensor) -> Tensor:
        return self.cosines(vectors).amax(dim=1)

    def share_unknown(self, vectors: Tensor) -> float:
        return (self.likeness(vectors) < self.least).double().mean().item()

    def accepting(self, *held_out: Tensor) -> Self:
        """A new image is below the k-th lowest of n like it with a chance of k / (n + 1)."""
        ranks = [max(1, int(FALSE_ALARMS * (len(each) + 1))) for each in held_out]
        lowest = (self.likeness(x).kthvalue(k).values for x, k in zip(held_out, ranks, strict=True))
        false_alarms = max(FALSE_ALARMS, 1 / (len(held_out[0]) + 1))
        return type(self)(self.centre, self.classes, min(lowest).item(), false_alarms)


@dataclass(frozen=True)
class Trust:
    temperature: float = 1.0  # Logits are divided by it.
    familiar: Familiar | None = None

    def stored(self) -> tuple[dict[str, float], dict[str, Tensor]]:
        """Its numbers, and its tensors."""
        every = {"temperature": self.temperature} | (vars(self.familiar) if self.familiar else {})
        tensors = {name: value for name, value in every.items() if isinstance(value, Tensor)}
        return {name: value for name, value in every.items() if name not in tensors}, tensors

    @classmethod
    def restored(cls, temperature: float = 1.0, **familiar: Any) -> Self:
        return cls(temperature, Familiar(**familiar) if familiar else None)
