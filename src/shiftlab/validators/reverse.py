import math

import numpy as np

from shiftlab.validators.pool import Pool, PoolValidator


class Reverse(PoolValidator):
    """Zhong et al. 2010: source accuracy of a second model, adapted back from the pseudo-labels.

    That takes a training per score, which the run does when it ends, and only for `candidates`.
    """

    reads = ("target_train", "src_val")

    def candidates(self, pool: Pool, source_threshold: float) -> list[int]:
        """Of one run's history: the source-only model, and the guide's pick among the others."""
        start, adapted = (pool.where((pool.table["step"] > 0) == each) for each in (False, True))
        choice = adapted.select(self.guide, source_threshold) or adapted.select(self.guide, 0)
        picked = [adapted.table["checkpoint"].iat[choice[0]]] if choice else []
        return [int(index) for index in (*start.table["checkpoint"], *picked)]

    def score_pool(self, pool: Pool) -> np.ndarray:
        return pool.table.reindex(columns=[self.key], fill_value=math.nan)[self.key].to_numpy(float)
