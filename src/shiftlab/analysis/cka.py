"""Centred kernel alignment (Kornblith et al. 2019) between the stages of two nets."""

import pandas as pd
import torch
from torch import Tensor

from shiftlab.analysis.inputs import batches_for
from shiftlab.data.domain import Images
from shiftlab.models.net import Net
from shiftlab.models.tap import stages_of


def linear_cka(x: Tensor, y: Tensor) -> float:
    """‖XᵀY‖² / (‖XᵀX‖ ‖YᵀY‖), for centred features of the same images. NaN if one is constant."""
    x, y = (each.double() - each.double().mean(dim=0) for each in (x, y))
    return ((x.T @ y).square().sum() / ((x.T @ x).norm() * (y.T @ y).norm())).item()


def stage_similarity(first: Net, second: Net, images: Images) -> pd.DataFrame:
    """A row for each stage of the first net, and a column for each of the second."""
    rows = pooled_stages(first, images)
    columns = rows if second is first else pooled_stages(second, images)
    values = [[linear_cka(x, y) for y in columns.values()] for x in rows.values()]
    return pd.DataFrame(values, list(rows), list(columns))


@torch.no_grad()
def pooled_stages(net: Net, images: Images) -> dict[str, Tensor]:
    """Each stage's map, averaged over space."""
    stages = stages_of(net)
    maps = (stages.read(x, range(len(stages)))[1] for x in batches_for(net, images))
    pooled = [[each.mean(dim=(2, 3)).cpu() for each in batch] for batch in maps]
    by_stage = zip(*pooled, strict=True)
    return {f"stage {n}": torch.cat(batches) for n, batches in enumerate(by_stage, start=1)}
