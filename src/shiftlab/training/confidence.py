"""How often a model is right on a target without labels, and a confidence that says as much."""

import math
from typing import NamedTuple

from scipy.optimize import brentq, minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy

from shiftlab.losses.propagation import centred_units, cosine_graph, nearest_others, propagate
from shiftlab.training.looks import Look
from shiftlab.validators.accuracy import micro_accuracy

LOG_TEMPERATURES = -3.0, 8.0
NEIGHBOURS, SELF_WEIGHT, SMOOTHING = 10, 2.0, 0.8  # as for label_propagation
TIDIER, FURTHER = 0.25, 0.1  # weights in the estimate
EASIER = 0.1  # than the source, at most. Poor judges agree with each other too.
# A range needs this likeness to the classes, over the source's own, and this agreement of the vote.
LEAST_LIKENESS, LEAST_AGREEMENT = 0.55, 0.75


class Estimate(NamedTuple):
    accuracy: float
    is_near: bool  # Further off, it errs by too much for a range.
    images: int

    @property
    def range(self) -> list[float]:
        """The more mistakes, the less sure their count."""
        margin = 0.03 + 0.35 * (1 - self.accuracy) + 0.25 / math.sqrt(self.images)
        return [max(0.0, self.accuracy - margin), min(1.0, self.accuracy + margin)]


def fitted_temperature(logits: Tensor, labels: Tensor) -> float:
    """By likelihood. One more, made-up image is wrong, or a flawless set would give certainty."""

    def loss(log_t: float) -> float:
        doubt = 1 / (len(labels) + 1)
        return cross_entropy(logits / math.exp(log_t), labels, label_smoothing=doubt).item()

    return math.exp(minimize_scalar(loss, bounds=LOG_TEMPERATURES, method="bounded").x)


def mean_confidence(logits: Tensor) -> float:
    return logits.softmax(dim=1).amax(dim=1).mean().item()


def matching_temperature(logits: Tensor, accuracy: float) -> float:
    """At which the mean confidence is this accuracy, or as near to it as can be."""

    def excess(log_t: float) -> float:
        return mean_confidence(logits / math.exp(log_t)) - accuracy

    coldest, hottest = LOG_TEMPERATURES
    if excess(coldest) <= 0 or excess(hottest) >= 0:
        return math.exp(coldest if excess(coldest) <= 0 else hottest)
    return math.exp(brentq(excess, coldest, hottest))


def beliefs_of(judge: Look) -> Tensor:
    """Its probabilities on the target, calibrated on the source."""
    temperature = fitted_temperature(judge.held_out.logits, judge.held_out_labels)
    return (judge.target.logits / temperature).softmax(dim=1)


def estimate(answers: Tensor, judge: Look, beliefs: Tensor) -> Estimate:
    """An adapted model is too sure of its answers, so the model that it began from judges them.

    It is the mean of the judge's belief in the answers and their agreement with a vote. The vote
    joins its beliefs with the nearest class means, and is smoothed over the target's graph. The
    estimate rises if neighbours agree more than the judge's do, and falls with unknown images.
    """
    familiar, source, target = judge.familiar, judge.held_out.vectors, judge.target.vectors
    sharpness = fitted_temperature(familiar.cosines(source), judge.held_out_labels)
    by_means = (familiar.cosines(target) / sharpness).softmax(dim=1)
    cosines, nearest = nearest_others(centred_units(target), NEIGHBOURS)
    graph = cosine_graph(cosines, nearest, SELF_WEIGHT)
    vote = propagate(graph, (beliefs + by_means) / 2, SMOOTHING).argmax(dim=1)

    def tidiness(labels: Tensor) -> float:
        return micro_accuracy(labels[nearest], labels[:, None]) if nearest.numel() else 0.0

    agreement = micro_accuracy(vote, answers)
    accuracy = (
        (beliefs.gather(1, answers[:, None]).mean().item() + agreement) / 2
        + TIDIER * (tidiness(answers) - tidiness(beliefs.argmax(dim=1)))
        - FURTHER * familiar.share_unknown(target)
    )
    ours, theirs = (familiar.likeness(each).median().item() for each in (target, source))
    is_near = ours > LEAST_LIKENESS * theirs and agreement > LEAST_AGREEMENT
    on_source = micro_accuracy(judge.held_out.logits.argmax(dim=1), judge.held_out_labels)
    at_most = min(on_source + EASIER, len(source) / (len(source) + 1))
    return Estimate(min(max(accuracy, 0.0), at_most), is_near, len(answers))
