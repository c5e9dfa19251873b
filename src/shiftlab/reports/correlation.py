"""How well scores order checkpoints by their accuracy."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata, spearmanr


def spearman(scores: ArrayLike, accuracies: ArrayLike) -> float:
    """A score that is not finite counts as the lowest. NaN if either side is constant."""
    s, a = _finite(scores), np.asarray(accuracies, dtype=float)
    return float(spearmanr(s, a).statistic) if _both_vary(s, a) else math.nan


def weighted_spearman(scores: ArrayLike, accuracies: ArrayLike, power: float = 2) -> float:
    """Musgrave et al. 2022: a checkpoint weighs more the higher it ranks on either side."""
    s, a = _finite(scores), np.asarray(accuracies, dtype=float)
    if not _both_vary(s, a):
        return math.nan
    dense = rankdata([s, a], "dense", axis=1)
    weights = (dense / dense.max(axis=1, keepdims=True)).max(axis=0) ** power
    cov = np.cov([_weighted_ranks(each, weights) for each in (s, a)], aweights=weights)
    return float(cov[0, 1] / math.sqrt(cov[0, 0] * cov[1, 1]))


def _weighted_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    ties = pd.Series(weights).groupby(values).agg(["sum", "mean", "size"])
    ranks = ties["sum"].cumsum() - ties["sum"] + (ties["size"] + 1) / 2 * ties["mean"]
    return ranks.loc[values].to_numpy()


def _finite(scores: ArrayLike) -> np.ndarray:
    values = np.asarray(scores, dtype=float)
    finite = np.isfinite(values)
    return np.where(finite, values, values[finite].min() if finite.any() else 0.0)


def _both_vary(*sides: np.ndarray) -> bool:
    return all(len(side) > 1 and np.ptp(side) > 0 for side in sides)
