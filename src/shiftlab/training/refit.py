"""data.labels: once they have selected a model, they correct its answers and teach a new head."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from shiftlab.hardware import seed_torch
from shiftlab.losses.propagation import centred_units, neighbour_graph, propagate, walk_ends
from shiftlab.models.heads import unit_mlp
from shiftlab.models.net import Net
from shiftlab.training.confidence import NEIGHBOURS, SELF_WEIGHT
from shiftlab.training.looks import Look

WALK, REACH, NOISE = 5, 0.6, 0.3  # of the regression that spreads a correction
SOFTENING, SMOOTHING = 2.0, 0.6  # of the model's answers, before and after they are corrected
STEPS, BATCH, RATE = 300, 64, 3e-3
SOURCE_WEIGHT, LABELS_WEIGHT = 0.2, 0.1


class Corrections:
    """Spreads a model's errors on the target's last rows, whose labels are known, to like rows.

    It is a Gaussian process's mean. Two rows are alike by their cosine, and by where walks on the
    neighbour graph take them, so a correction fills its cluster.
    """

    def __init__(self, vectors: Tensor, labels: Tensor, classes: int) -> None:
        units, self.known = centred_units(vectors), slice(len(vectors) - len(labels), None)
        self.graph = neighbour_graph(units, NEIGHBOURS, SELF_WEIGHT)
        ends, cosines = walk_ends(self.graph, WALK), units @ units[self.known].T
        self.kernel = (ends @ ends[self.known].T + ((cosines - 1) / REACH).exp()) / 2
        self.truth = one_hot(labels, classes).float()

    def of(self, p: Tensor) -> Tensor:
        among_known = self.kernel[self.known] + NOISE * torch.eye(len(self.truth))
        corrected = p + self.kernel @ torch.linalg.solve(among_known, self.truth - p[self.known])
        corrected[self.known] = self.truth
        return normalize(corrected.clamp(min=1e-4), p=1)


def refit(look: Look, labels: Tensor, seed: int) -> Net:
    """The same trunk under a new unit_mlp. The old head may be too sure of itself to relearn."""
    net, source, target = look.net, look.source.vectors, look.target.vectors
    corrections = Corrections(target, labels, net.classes)
    answers = corrections.of((look.target.logits / SOFTENING).softmax(dim=1))
    answers = normalize(propagate(corrections.graph, answers, SMOOTHING) ** SOFTENING, p=1)

    seed_torch(seed)
    head = unit_mlp(source.shape[1], net.classes).eval()
    head.get_buffer("0.centre").copy_(source.mean(dim=0))
    optimizer = torch.optim.Adam(head.parameters(), RATE, weight_decay=1e-4, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    source_labels = look.source_labels
    evenly = 1 / source_labels.bincount()[source_labels]
    for _ in range(STEPS):
        a, b = evenly.multinomial(BATCH, replacement=True), torch.randint(len(target), [BATCH])
        c = torch.randperm(len(labels))[:BATCH]
        x = torch.cat([source[a], target[b], target[corrections.known][c]])
        on_source, on_target, on_known = head(x).split([BATCH, BATCH, len(c)])
        loss = (
            cross_entropy(on_target, answers[b])
            + SOURCE_WEIGHT * cross_entropy(on_source, source_labels[a])
            + LABELS_WEIGHT * cross_entropy(on_known, labels[c])
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    architecture = replace(net.architecture, classifier="unit_mlp", second_head=None)
    return Net(architecture, net.trunk, nn.Sequential(), head).at_feature_layer(6)
