import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn.functional import one_hot

from shiftlab.models.trunks import check_trunk
from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.association import (
    evenness,
    gain_by_renaming,
    information,
    joint_shares,
    macro_recall,
    weighted_kappa,
)
from shiftlab.validators.base import Need, Validator, finite_or_nan
from shiftlab.validators.graph import Walk, shared_nearest
from shiftlab.validators.independent import require_weights
from shiftlab.validators.outputs import Checkpoint, Live
from shiftlab.validators.rows import sample
from shiftlab.validators.witnesses import witnesses
from shiftlab.values import Count, NonNegative, Text

RESTART = 0.1  # of the source-only model's beliefs, as they spread over the graph
MIN_KEPT = 0.25  # of each class that the source-only model predicts, on average
RENAMING = 0.1  # the price of giving a cluster another class than the one that it had


class Coherence(Validator):
    """Whether labels follow the target's clusters, by more than they depart from source-only's.

    I(ŷ, z) + w_a κ(ŷ, z) + w_r recall(ŷ, Q) + w_s κ(ŷ, ŷ⁰) − 0.1 R + w_w e² mean_v I(ŷ, v), less
    its value at step 0. z is the label where a long walk on the neighbour graph ends. A walk stays
    in its cluster and forgets its place there, so only a cut between clusters gains information.
    The source-only model has the labels ŷ⁰, of evenness e, and its softmax spreads into Q. Renaming
    the classes of ŷ could raise its agreement with ŷ⁰ by R.
    """

    reads = ("src_val", "target_train")
    needs = (Need.START,)
    runs_model = True

    def __init__(
        self,
        *,
        name: str,
        trunk: Text | None,
        neighbours: Count,
        walk_steps: Count,
        agreement_weight: NonNegative,
        recall_weight: NonNegative,
        start_weight: NonNegative,
        witness_weight: NonNegative,
        sample_rows: Count,
        rows_per_class: Count,
    ) -> None:
        super().__init__(name=name)
        if trunk is not None:
            check_trunk(trunk, pretrained=True)
        self.trunk, self.neighbours, self.walk_steps = trunk, neighbours, walk_steps
        self.agreement_weight, self.recall_weight = agreement_weight, recall_weight
        self.start_weight, self.witness_weight = start_weight, witness_weight
        self.sample_rows, self.rows_per_class = sample_rows, rows_per_class
        self.start: dict[str, Any] = {}  # the yardstick, which step 0 fixes

    def check_can_select(self, *, target: str, trunk: str) -> None:
        if self.trunk not in (None, trunk):
            require_weights(self.trunk)

    def begin(self, beliefs: Tensor, nearest: Tensor, independent: bool) -> None:
        """From the source-only softmax, and each row's nearest in its trunk or in another."""
        graph = nearest[:, : self.neighbours]
        self.start = {
            "nearest": graph,
            "labels": beliefs.argmax(dim=1),
            "beliefs": Walk(graph).spread(beliefs, self.walk_steps, RESTART),
            # A trunk's own graph cannot show the gains of training that trunk further.
            "hears_witnesses": not independent,
        }

    def merit(self, labels: Tensor, opinions: Sequence[Tensor] = ()) -> float:
        """Of a checkpoint's labels and, if its trunk trains, its witnesses' labels."""
        start, classes = self.start, self.start["beliefs"].shape[1]
        ends = Walk(start["nearest"]).spread(one_hot(labels, classes), self.walk_steps)
        walked = joint_shares(labels, ends, classes)
        changed = joint_shares(labels, start["labels"], classes)
        merit = (
            information(walked)
            + self.agreement_weight * weighted_kappa(walked)
            + self.recall_weight * macro_recall(joint_shares(labels, start["beliefs"], classes))
            + self.start_weight * weighted_kappa(changed)
            - RENAMING * gain_by_renaming(changed)
        )
        if macro_accuracy(labels, start["labels"]) < MIN_KEPT:
            merit -= 1  # Merging most classes leaves a few that are very coherent, and wrong.
        if not (opinions and start["hears_witnesses"]):
            return merit
        # Witnesses reward an even spread, so they count less the more skewed the target looks.
        weight = self.witness_weight * evenness(start["labels"], classes) ** 2
        told = [information(joint_shares(labels, each, classes)) for each in opinions]
        return merit + weight * sum(told) / len(told)

    @finite_or_nan
    def score(self, checkpoint: Checkpoint) -> float:
        target = checkpoint.splits["target_train"]
        limit = max(self.sample_rows, self.rows_per_class * target.logits.shape[1])
        rows = sample(len(target.logits), limit, "coherence")
        if checkpoint.step == 0 and checkpoint.live:
            self._begin_live(target.at("preds", rows), checkpoint.live, rows)
        if not self.start:
            return math.nan
        opinions = witnesses(checkpoint, rows, limit) if self.start["hears_witnesses"] else []
        merit = self.merit(target.predictions[rows], opinions)
        return merit - self.start.setdefault("merit", merit)

    def _begin_live(self, beliefs: Tensor, live: Live, rows: Tensor) -> None:
        if not (self.trunk and live.features_in):
            self.begin(beliefs, shared_nearest(live.trunk_features(rows), self.neighbours), False)
        elif (features := live.features_in(self.trunk, rows)) is not None:
            self.begin(beliefs, shared_nearest(features, self.neighbours), True)

    def state_dict(self) -> dict[str, Any]:
        return self.start

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.start = state_dict
