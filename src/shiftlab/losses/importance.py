"""How much a classifier has still to learn from each image (Paul et al. 2021).

Each score takes a module that maps inputs to logits, in eval mode.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot


@torch.no_grad()
def el2n(classifier: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """‖softmax(z) − onehot(y)‖."""
    logits = classifier(x)
    return (logits.softmax(dim=1) - one_hot(y, logits.shape[1])).norm(dim=1)


@torch.enable_grad()
def grand(classifier: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """‖∇ CE‖ over all weights."""
    weights = list(classifier.parameters())

    def gradient_norm(image: Tensor, label: Tensor) -> Tensor:
        loss = cross_entropy(classifier(image[None]), label[None])
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        return nn.utils.get_total_norm(gradients)

    return torch.stack([*map(gradient_norm, x, y)])
