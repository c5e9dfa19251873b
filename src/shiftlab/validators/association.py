"""How well two labellings of the same rows go together, from their joint shares."""

import math

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import one_hot

from shiftlab.validators.accuracy import class_shares
from shiftlab.validators.entropy import entropies


def joint_shares(labels: Tensor, others: Tensor, classes: int) -> Tensor:
    """Of shape (C, C). `others` holds a label for each row, or a distribution over the classes."""
    weights = one_hot(others, classes).double() if others.ndim == 1 else others
    return weights.new_zeros(classes, classes).index_add_(0, labels, weights) / len(labels)


def information(joint: Tensor) -> float:
    """Mutual information / ln C. Collapse scores 0, and so does cutting one cluster at random."""
    apart = entropies(joint.sum(dim=0)) + entropies(joint.sum(dim=1))
    return (apart - entropies(joint.flatten())).item() / math.log(max(2, len(joint)))


def weighted_kappa(joint: Tensor) -> float:
    """Each predicted class's agreement beyond chance, weighted by the root of its share.

    So an absent class counts for nothing, and a small one for more than its rows.
    """
    shares, chance = joint.sum(dim=1), joint.sum(dim=0)
    beyond = (joint.diagonal() / shares - chance) / (1 - chance)
    defined = (shares > 0) & (chance < 1 - 1e-5)
    weights = shares.sqrt()
    return ((weights * torch.where(defined, beyond, 0)).sum() / weights.sum()).item()


def macro_recall(joint: Tensor) -> float:
    """Of the other labelling's classes. One that holds next to nothing counts as missed."""
    return (joint.diagonal() / (joint.sum(dim=0) + 1e-3)).mean().item()


def gain_by_renaming(joint: Tensor) -> float:
    """How much more the two would agree if one gave its classes each other's names."""
    return (joint[linear_sum_assignment(joint, maximize=True)].sum() - joint.trace()).item()


def classes_in_use(labels: Tensor, classes: int) -> float:
    """exp H(shares): the number of equally large classes that would be as diverse."""
    return entropies(class_shares(labels, classes)).exp().item()


def evenness(labels: Tensor, classes: int) -> float:
    """From 0 if all rows get one class, to 1 if each class gets as many."""
    return (classes_in_use(labels, classes) - 1) / (classes - 1) if classes > 1 else 1.0
