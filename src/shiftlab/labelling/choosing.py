"""Which target rows to ask about."""

from collections.abc import Sequence

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import one_hot

from shiftlab.losses.propagation import walk_ends

SPREAD = 0.1  # of the selector's scores, within which candidates still have a say
LEAST_DOUBT = 0.05  # All candidates may be wrong together.
WALK = 1.75  # steps, that a label reaches


def votes_of(answers: Tensor, scores: Tensor, classes: int) -> Tensor:
    """Of shape (N, C), from K candidates' answers of shape (K, N). The better ones weigh more."""
    weights = (scores / SPREAD).softmax(dim=0).tolist()
    votes = torch.zeros(answers.shape[1], classes)
    for weight, own in zip(weights, answers, strict=True):
        votes += weight * one_hot(own, classes)
    return votes


def most_helpful(
    votes: Tensor, graph: csr_array, count: int, asked: Sequence[int] = ()
) -> list[int]:
    """In turn, the row that is like the most doubt that no earlier row covers."""
    doubt = 1 - votes.square().sum(dim=1) + LEAST_DOUBT
    ends = walk_ends(graph, WALK)
    left, rows = doubt * (1 - ends[list(asked)] @ ends.T).clamp(min=0).prod(dim=0), list(asked)
    for _ in range(min(count, len(votes) - len(rows))):
        worth = (ends @ (left @ ends)) * doubt.sqrt()
        worth[rows] = -torch.inf
        rows.append(int(worth.argmax()))
        left *= (1 - ends @ ends[rows[-1]]).clamp(min=0)
    return rows[len(asked) :]
