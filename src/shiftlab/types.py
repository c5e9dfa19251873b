"""What passes between data, methods and validators.

An `x` holds RGB images in [0, 1] of shape (N, 3, H, W), or their cached features if the trunk is
frozen. No batch has a field that could carry a target label.
"""

from typing import Literal, NamedTuple

from torch import Tensor

Losses = dict[str, Tensor]
SplitName = Literal["src_train", "src_val", "target_train"]


class Terms(NamedTuple):
    """The loss terms of one update, which are still on the device."""

    step: int
    names: list[str]
    values: Tensor


class Output(NamedTuple):
    logits: Tensor
    features: Tensor


class TappedOutput(NamedTuple):
    logits: Tensor
    features: Tensor
    maps: list[Tensor]  # of the stages that a distillation method chose, from the shallowest


class TrainingSet(NamedTuple):
    """What a student knows of its images before it sees any."""

    labels: Tensor  # by id
    domains: int
    groups: int
    batch_size: int  # of all domains together
    mixed: bool


class Batch(NamedTuple):
    """Labeled source images."""

    x: Tensor
    y: Tensor  # class indices, or for mixed images each class's share, of shape (N, C)
    domain: Tensor
    group: Tensor  # the (label, attribute) pair, or the domain if the data has no attribute
    ids: Tensor  # rows of the training split, unique across its domains
    x_teacher: Tensor | None = None  # the teacher's own pixels or cache, unless it must see x
    # For a student that also learns on the target: its images, and their rows of target_train.
    x_tgt: Tensor | None = None
    ids_tgt: Tensor | None = None


class UDABatch(NamedTuple):
    x_src: Tensor
    y_src: Tensor
    x_tgt: Tensor
    ids_tgt: Tensor  # rows of target_train, for memory banks and pseudo-labels
    views_tgt: Tensor | None = None  # (V, N, 3, H, W), for a method that asks for strong views


class EvalBatch(NamedTuple):
    x: Tensor
    split: SplitName
