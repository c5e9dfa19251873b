"""Second opinions on a checkpoint's labels, for which its trunk runs again."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from shiftlab.validators.outputs import Checkpoint, Live
from shiftlab.validators.rows import PAIR_BLOCK, sample
from shiftlab.validators.views import draws_for, moved, relit

VOTERS = 5


def witnesses(checkpoint: Checkpoint, rows: Tensor, max_source_rows: int) -> list[Tensor]:
    """Labels for these target rows: of two views, and by the nearest source images."""
    live, source_labels = checkpoint.live, checkpoint.splits["src_val"].labels
    if live is None or live.source_features is None or source_labels is None:
        return []
    voters = sample(len(source_labels), max_source_rows, "voters")
    votes = vote(live.trunk_features(rows), live.source_features(voters), source_labels[voters])
    return [*(_labels_of(view, live, rows) for view in (moved, relit)), votes]


def vote(target: Tensor, source: Tensor, source_labels: Tensor) -> Tensor:
    """The commonest label among each target row's nearest source rows, by centred cosine."""
    centre = torch.cat([target, source]).mean(dim=0)
    unit, count = normalize(source - centre), min(VOTERS, len(source))
    nearest = [((x - centre) @ unit.T).topk(count).indices for x in target.split(PAIR_BLOCK)]
    return source_labels[torch.cat(nearest)].mode(dim=1).values


def _labels_of(view: Callable[[Tensor, Tensor], Tensor], live: Live, rows: Tensor) -> Tensor:
    draws = draws_for(len(rows), view.__name__)
    batches = zip(rows.split(live.batch_size), draws.split(live.batch_size), strict=True)
    logits = [live.logits(view(live.target_inputs(part), own)) for part, own in batches]
    return torch.cat(logits).argmax(dim=1)
