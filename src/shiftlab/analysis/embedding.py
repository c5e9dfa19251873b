"""Where a net puts the source's and the target's images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from shiftlab.analysis.inputs import batches_for
from shiftlab.data.domain import Domain
from shiftlab.models.net import Net

NEIGHBOURS = 5


def embed(net: Net, sources: Sequence[Domain], target: Domain) -> pd.DataFrame:
    """A row for each image: its t-SNE place, and the share of its neighbours on its own side."""
    tables, features = [], []
    for domain in (*sources, target):
        with torch.no_grad():
            outputs = [net(x) for x in batches_for(net, domain.images)]
        features += [each.features.cpu() for each in outputs]
        predictions = torch.cat([each.logits.argmax(dim=1) for each in outputs]).cpu()
        columns = {
            "side": "target" if domain is target else "source",
            "domain": domain.name,
            "image": [domain.images.describe(row) for row in range(len(domain.images))],
            "label": domain.labels,
            "predicted": np.array(net.architecture.classes)[predictions.numpy()],
        }
        tables.append(pd.DataFrame(columns))
    table, points = pd.concat(tables, ignore_index=True), torch.cat(features).numpy()

    sides = table["side"].to_numpy()
    nearest = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(points)
    own_side = sides[nearest.kneighbors(return_distance=False)] == sides[:, None]
    # PCA cannot start it from features that have collapsed.
    layout = TSNE(perplexity=min(30, len(points) / 4), init="random", random_state=0)
    x, y = layout.fit_transform(points).T
    return table.assign(x=x, y=y, own_side=own_side.mean(axis=1))


def separation(table: pd.DataFrame) -> float:
    """0.5 where the two sides are mixed, and 1 where no image has a neighbour on the other."""
    return table.groupby("side")["own_side"].mean().mean()
