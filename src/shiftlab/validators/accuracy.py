"""Accuracies as fractions, from predicted and true class indices of shape (N,)."""

from torch import Tensor


def micro_accuracy(predictions: Tensor, labels: Tensor) -> float:
    return (predictions == labels).double().mean().item()


def macro_accuracy(predictions: Tensor, labels: Tensor) -> float:
    """Mean recall of the classes in `labels`. torchmetrics also counts predicted ones, as 0."""
    return accuracy_by_group(predictions, labels, groups=labels).mean().item()


def accuracy_by_group(predictions: Tensor, labels: Tensor, groups: Tensor) -> Tensor:
    """One value per group that occurs, in the groups' order."""
    return mean_by_group(predictions == labels, groups)


def mean_by_group(values: Tensor, groups: Tensor) -> Tensor:
    sizes = groups.bincount()
    return (groups.bincount(values.double()) / sizes)[sizes > 0]


def class_shares(labels: Tensor, classes: int) -> Tensor:
    return labels.bincount(minlength=classes).double() / len(labels)
