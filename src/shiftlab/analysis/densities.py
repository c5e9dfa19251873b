"""Diversity and correlation shift (Ye et al. 2022), from features z of two samples p and q."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import gaussian_kde


class Sample(NamedTuple):
    z: np.ndarray  # (N, D)
    y: np.ndarray  # with the same count of each class as the other sample


class Shift(NamedTuple):
    diversity: float
    correlation: float  # NaN without two classes that have enough images


@dataclass(frozen=True)
class Integral:
    """Both are integrals over z, estimated at points that are drawn from the union's density w."""

    points: int
    eps_diversity: float
    eps_correlation: float

    def __call__(self, p: Sample, q: Sample, random: np.random.Generator) -> Shift:
        p, q = standardised(p, q)
        drawn = gaussian_kde(np.concatenate([p.z, q.z]).T).resample(self.points, seed=random)
        return self.at(drawn.T, p, q)

    def at(self, points: np.ndarray, p: Sample, q: Sample) -> Shift:
        """diversity = ½ ∫ |p − q| where one vanishes, and where neither does,
        correlation = ½ Σ_y share(y) ∫ |p_y √(q/p) − q_y √(p/q)|.
        """

        def density(z: np.ndarray) -> np.ndarray:
            return gaussian_kde(z.T)(points.T)

        at_p, at_q, w = density(p.z), density(q.z), density(np.concatenate([p.z, q.z]))
        lesser = np.minimum(at_p, at_q)
        diversity = (abs(at_p - at_q) / w)[lesser < self.eps_diversity].sum() / (2 * len(points))

        shared, gaps, sizes = lesser > self.eps_correlation, [], []
        ratio = np.sqrt(at_q[shared] / at_p[shared])
        for y, size in zip(*np.unique(p.y, return_counts=True), strict=True):
            with suppress(np.linalg.LinAlgError, ValueError):  # A class with too few images.
                p_y, q_y = (density(each.z[each.y == y])[shared] for each in (p, q))
                gaps.append((abs(p_y * ratio - q_y / ratio) / w[shared]).sum() / (2 * len(points)))
                sizes.append(size)
        correlation = np.average(gaps, weights=sizes) if len(gaps) > 1 else math.nan
        return Shift(float(diversity), float(correlation))


def standardised(p: Sample, q: Sample) -> tuple[Sample, Sample]:
    both = np.concatenate([p.z, q.z]).astype(np.float64)
    mean, std = both.mean(axis=0), both.std(axis=0)
    return Sample((p.z - mean) / std, p.y), Sample((q.z - mean) / std, q.y)
