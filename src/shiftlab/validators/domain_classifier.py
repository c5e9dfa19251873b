"""Importance weights p(target | x) / p(source | x), from a classifier of the two domains."""

import math
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from shiftlab.seeding import derive_seed
from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.outputs import Checkpoint, Layer
from shiftlab.validators.rows import blocks, sample

Classifier = Literal["logistic", "mlp"]
LogOdds = Callable[[Tensor], Tensor]  # of the target, for each row

# The recipe of You et al. 2019.
WEIGHT_DECAYS = 1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5
LEARNING_RATE, BATCH_SIZE, MAX_EPOCHS, PATIENCE = 1e-3, 256, 100, 2


@dataclass(frozen=True)
class Weighting:
    classifier: Classifier
    layer: Layer
    max_rows: int  # of each domain


def importance_weights(checkpoint: Checkpoint, how: Weighting) -> Tensor:
    """w = p(target) / p(source) × N_source / N_target, for each row of src_val."""
    source, target = (
        split.at(how.layer, sample(len(split.logits), how.max_rows, "domain classifier"))
        for split in (checkpoint.splits["src_train"], checkpoint.splits["target_train"])
    )
    x = torch.cat([source, target])
    fit = fit_logistic if how.classifier == "logistic" else fit_mlp
    log_odds = fit(x, (torch.arange(len(x)) >= len(source)).long())
    held_out = checkpoint.splits["src_val"]
    values = [log_odds(held_out.at(how.layer, rows)) for rows in blocks(len(held_out.logits))]
    return torch.cat(values).double().exp() * len(source) / len(target)


def fit_logistic(x: Tensor, domains: Tensor) -> LogOdds:
    """On standardised columns, so that the penalty means the same at every scale."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    mean = x.mean(dim=0)
    centred = x - mean
    spread = centred.square().mean(dim=0).sqrt()
    if not spread.isfinite().all():
        return _undefined
    spread[(x == x[0]).all(dim=0) | (spread == 0)] = math.inf  # A constant column says nothing.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(tol=1e-3).fit(centred.div_(spread).numpy(), domains.numpy())
    slope = torch.from_numpy(model.coef_[0]).double() / spread
    return lambda rows: (rows - mean).double() @ slope + float(model.intercept_[0])


def fit_mlp(x: Tensor, domains: Tensor) -> LogOdds:
    """Of one training per weight decay, the epoch that is best on a held-out fifth."""
    random = torch.Generator().manual_seed(derive_seed("domain mlp"))
    # Validation runs without gradients, and its tensors cannot enter a graph unless copied.
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        order = torch.randperm(len(x), generator=random)
        held_out, train = order[: len(x) // 5], order[len(x) // 5 :]
        if not len(held_out):
            return _undefined
        x_train, x_held_out = x[train].float(), x[held_out].float()
        best, best_accuracy = None, -math.inf
        for decay in WEIGHT_DECAYS:
            own_best, since = -math.inf, 0
            for net in _epochs(x_train, domains[train], decay, random):
                with torch.no_grad():
                    accuracy = macro_accuracy(net(x_held_out).argmax(dim=1), domains[held_out])
                if accuracy > best_accuracy:
                    best, best_accuracy = deepcopy(net).requires_grad_(False), accuracy
                own_best, since = (accuracy, 0) if accuracy > own_best else (own_best, since + 1)
                if since == PATIENCE:
                    break
    assert best is not None
    return lambda rows: best(rows.float()).diff(dim=1)[:, 0]


def _epochs(x: Tensor, y: Tensor, decay: float, random: torch.Generator) -> Iterator[nn.Module]:
    """The same net after each epoch."""
    width = x.shape[1]
    net = nn.Sequential(
        *(_linear(width, width, random), nn.ReLU()),
        *(_linear(width, width, random), nn.ReLU()),
        _linear(width, 2, random),
    )
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, weight_decay=decay, fused=True)
    for _ in range(MAX_EPOCHS):
        for rows in torch.randperm(len(x), generator=random).split(BATCH_SIZE):
            optimizer.zero_grad()
            cross_entropy(net(x[rows]), y[rows]).backward()
            optimizer.step()
        yield net


def _linear(inputs: int, outputs: int, random: torch.Generator) -> nn.Module:
    """With torch's usual initial weights, which nn.Linear would draw from the global generator."""
    layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(inputs**-0.5), inputs**-0.5, generator=random)
    return layer


def _undefined(rows: Tensor) -> Tensor:
    return torch.full((len(rows),), math.nan)
