"""How much of the shift between domains is diversity, and how much correlation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from shiftlab.analysis.densities import Integral, Sample, Shift
from shiftlab.analysis.environments import Discriminator, Recipe
from shiftlab.data.domain import UNLABELED, Domain
from shiftlab.data.pixels import open_pixels, unit_range
from shiftlab.data.split import Split
from shiftlab.data.splits import hold_out_by_class
from shiftlab.data.task import Part
from shiftlab.errors import UserError
from shiftlab.hardware import eval_batch_size, seed_torch
from shiftlab.preprocessing import Preprocessing
from shiftlab.seeding import derive_seed, generator


@dataclass(frozen=True)
class ShiftEstimator:
    trunk: Callable[[], tuple[nn.Module, int]]  # a new one, and the width of its features
    preprocessing: Preprocessing
    recipe: Recipe
    integral: Integral
    max_images: int  # of each side
    device: torch.device

    def __call__(self, sources: Sequence[Domain], target: Domain, seed: int) -> dict[str, float]:
        """The control is the same again with the sides dealt at random: what no shift gives."""
        random, domains = generator(seed, "shift"), [*sources, target]
        labels = np.concatenate([domain.labels for domain in domains])
        if UNLABELED in labels:
            labels = np.full(len(labels), UNLABELED)
        y = np.unique(labels, return_inverse=True)[1]
        ids = paired_ids(y, len(y) - len(target.labels), self.max_images, random)
        if ids.shape[1] < (least := 10 * self.recipe.dimensions):
            raise UserError(
                f"A density needs {least} images of each side with the same classes, and "
                f"{target.name} and its source give {ids.shape[1]}."
            )
        parts = [Part(d.name, d.images, np.arange(len(d.images))) for d in domains]
        images = Split(parts, lambda part: open_pixels(part, self.preprocessing))
        shift = self._between(ids, images, y, seed)
        control = self._between(random.permuted(ids, axis=0), images, y, seed)
        controls = {f"{name}_control": value for name, value in control._asdict().items()}
        return {"images": ids.shape[1], **shift._asdict(), **controls}

    def _between(self, ids: np.ndarray, images: Split, y: np.ndarray, seed: int) -> Shift:
        def fetch(ids: np.ndarray) -> Tensor:
            return unit_range(images.take(ids).to(self.device))

        random = generator(seed, "densities")
        held_out = hold_out_by_class(y[ids[0]], random)
        seed_torch(derive_seed(seed, "shift"))
        net = Discriminator(*self.trunk(), y.max() + 1, self.recipe.dimensions).to(self.device)
        features = self.recipe.learn(net, fetch, ids[:, ~held_out], torch.tensor(y).to(self.device))

        @torch.no_grad()
        def sample(ids: np.ndarray) -> Sample:
            count = math.ceil(len(ids) / eval_batch_size(self.preprocessing.shape, self.device))
            z = torch.cat([features(fetch(batch)) for batch in np.array_split(ids, count)])
            return Sample(z.cpu().numpy(), y[ids])

        p, q = map(sample, ids[:, held_out])
        try:
            return self.integral(p, q, random)
        except (np.linalg.LinAlgError, ValueError) as error:
            raise UserError(
                "The learned features are degenerate, so they have no density. Lower --lr, or "
                "check that the images differ from each other."
            ) from error


def paired_ids(y: np.ndarray, border: int, limit: int, random: np.random.Generator) -> np.ndarray:
    """A row of ids below the border and one from it on, whose columns have the same class."""
    pairs = []
    for label in np.unique(y):
        members = random.permutation(np.flatnonzero(y == label))
        sides = members[members < border], members[members >= border]
        pairs.append(np.stack([side[: min(map(len, sides))] for side in sides]))
    return random.permutation(np.concatenate(pairs, axis=1), axis=1)[:, :limit]
