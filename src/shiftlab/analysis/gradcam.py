"""Grad-CAM (Selvaraju et al. 2017), through Captum."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from captum.attr import LayerGradCam
from torch import Tensor, nn
from torch.nn.functional import interpolate

from shiftlab.analysis.inputs import batches_for
from shiftlab.data.domain import Images
from shiftlab.errors import UserError
from shiftlab.models.net import Net
from shiftlab.models.tap import stages_of


class Explained(NamedTuple):
    pixels: Tensor  # (3, H, W), as the net read them
    heat: Tensor  # (H, W), from 0 to 1
    predicted: str
    confidence: float
    explained: str  # the class that the heat is for


def grad_cam(net: Net, images: Images, label: str | None = None) -> list[Explained]:
    """relu(Σ_c mean(∂z/∂F_c) F_c) over its maximum, for the label or else the predicted class."""
    classes, found = net.architecture.classes, list[Explained]()
    with _last_map(net) as layer:
        cam = LayerGradCam(lambda x: net(x).logits, layer)
        for x in batches_for(net, images):
            with torch.no_grad():
                logits = net(x).logits / net.trust.temperature
            confidences, predictions = logits.softmax(dim=1).max(dim=1)
            targets = predictions.tolist() if label is None else [classes.index(label)] * len(x)
            coarse: Any = cam.attribute(x.requires_grad_(), targets, relu_attributions=True)
            heat = interpolate(coarse.detach(), x.shape[2:], mode="bilinear")[:, 0].cpu()
            heat = (heat / heat.amax(dim=(1, 2), keepdim=True)).nan_to_num()
            said, meant = ([classes[n] for n in each] for each in (predictions.tolist(), targets))
            found += map(Explained, x.detach().cpu(), heat, said, confidences.tolist(), meant)
    return found


@contextmanager
def _last_map(net: Net) -> Iterator[nn.Module]:
    """Yield a layer through which the last map passes as (N, C, H, W), however the net holds it."""
    stages, backbone = stages_of(net), net.trunk.get_submodule("backbone")
    spatial = [n for n, stage in enumerate(stages) if stage.is_spatial and stages.outputs[n]]
    if not spatial:
        raise UserError(
            f"Grad-CAM needs a feature map with a height and a width, and finds none in "
            f"{net.architecture.trunk} at this image size."
        )
    shape, place, probe = stages[spatial[-1]].shape, stages.outputs[spatial[-1]], nn.Identity()
    assert place
    layer, axis = place
    if getattr(backbone, "num_prefix_tokens", 0):  # The last block's patches get no gradient.
        layer = list(backbone.get_submodule("blocks").children())[-2]

    def through_probe(layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
        values = output.movedim(axis, 1)
        prefix, patches = values.flatten(2).tensor_split([-shape[1] * shape[2]], dim=2)
        patches = probe(patches.reshape(-1, *shape)).flatten(2)
        return torch.cat([prefix, patches], dim=2).view(values.shape).movedim(1, axis)

    with layer.register_forward_hook(through_probe):
        yield probe
