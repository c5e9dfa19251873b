from typing import Any

import numpy as np

from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.base import Validator
from shiftlab.validators.ensv import ensemble_labels
from shiftlab.validators.pool import Pool, PoolValidator


class Consensus(PoolValidator):
    """Agreement with the mean prediction of a shortlist: the best by several scores' mean rank."""

    reads = ("target_train",)

    def __init__(self, *, judges: dict[str, Validator], share: float, **base: Any) -> None:
        super().__init__(**base)
        self.judges, self.share = judges, share

    def helpers(self) -> list[Validator]:
        return [*self.judges.values(), self.guide]

    def score_pool(self, pool: Pool) -> np.ndarray:
        table = pool.table.assign(**{k: pool.scores(judge) for k, judge in self.judges.items()})
        table = table.reset_index(drop=True)
        table["rank"] = table[list(self.judges)].rank(na_option="top").mean(axis=1)
        best = table.sort_values("rank", ascending=False, kind="stable").drop_duplicates("run")
        labels = ensemble_labels(pool, best.index[: max(1, round(self.share * len(best)))])
        predictions = (pool.target_logits(row).argmax(dim=1) for row in range(len(pool)))
        return np.array([macro_accuracy(each, labels) for each in predictions])
