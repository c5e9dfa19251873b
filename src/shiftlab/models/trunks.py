"""Trunks: RGB images in [0, 1] to one feature vector each."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from shiftlab.errors import UserError, unknown_name
from shiftlab.models.digit_nets import DIGIT_NETS


class Trunk(nn.Module):
    """A backbone behind its own normalisation, so that models can share a batch."""

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.backbone = backbone
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1))
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        return self.backbone((x - self.mean) / self.std)


def build_trunk(name: str, image_size: int, pretrained: bool) -> tuple[Trunk, int]:
    """The trunk, and the width of its features."""
    check_trunk(name, pretrained)
    if name in DIGIT_NETS:
        trunk = Trunk(DIGIT_NETS[name](), IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    else:
        trunk = _timm_trunk(name, image_size, pretrained)
    try:
        with torch.no_grad():  # A dry run, since timm's num_features is not always the width.
            width = trunk.eval()(torch.zeros(2, 3, image_size, image_size)).shape[1]
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"{name} cannot read images of {image_size} px ({error}). Change data.image_size."
        ) from error
    return trunk.train(), width


def check_trunk(name: str, pretrained: bool) -> None:
    architecture, _, tag = name.partition(".")
    if name not in DIGIT_NETS and not timm.is_model(architecture):
        raise unknown_name("model name", name, [*DIGIT_NETS, *timm.list_models()])
    published = timm.list_pretrained(f"{architecture}.*")
    if tag and name not in published:
        raise unknown_name("weights", name, published or [architecture])
    if pretrained and not timm.models.is_model_pretrained(name):
        raise UserError(f"{name} has no pretrained weights. Set pretrained=false for it.")


def _timm_trunk(name: str, image_size: int, pretrained: bool) -> Trunk:
    config = timm.get_pretrained_cfg(name)
    size: dict[str, Any] = {"img_size": image_size} if config and config.fixed_input_size else {}
    try:
        backbone = timm.create_model(name, pretrained=pretrained, num_classes=0, **size)
    except Exception as error:  # The hub's client and timm's constructors share no error type.
        hint = "Its weights download on first use. " if pretrained else ""
        raise UserError(f"Cannot build {name} at {image_size} px. {hint}Cause: {error}") from error
    if config is None:
        return Trunk(backbone, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    return Trunk(backbone, config.mean, config.std)
