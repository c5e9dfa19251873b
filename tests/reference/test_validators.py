import math
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from shiftlab.validators.accuracy import macro_accuracy, micro_accuracy
from shiftlab.validators.ems import time_consistency
from shiftlab.validators.outputs import Checkpoint, Live, SplitOutputs
from shiftlab.validators.pool import Pool
from shiftlab.validators.selection import select
from shiftlab.validators.source_distance import squared_mmd
from shiftlab.validators.transfer_score import hopkins, uniformity
from tests.reference.load import doubles, each_case, load
from tests.validators.examples import stored_run, validator


def outputs(logits=None, features=None, labels=None):
    """A case leaves out the logits where its score does not depend on them."""
    return SplitOutputs(
        torch.zeros(len(features), 1) if logits is None else doubles(logits),
        None if features is None else doubles(features),
        None if labels is None else torch.tensor(labels),
    )


def accuracy(logits, labels):
    pair = outputs(logits).predictions, torch.tensor(labels)
    return {"micro": micro_accuracy(*pair), "macro": macro_accuracy(*pair)}


def of_outputs(name):
    def score(
        target_logits=None, target_features=None, src_logits=None, src_labels=None, **settings
    ):
        splits = {"target_train": outputs(target_logits, target_features)}
        if src_logits:
            splits["src_val"] = outputs(src_logits, labels=src_labels)
        if "with_source" in settings:
            settings["source"] = "src_val" if settings.pop("with_source") else None
        return {"score": validator(name, **settings).score(Checkpoint(1, splits))}

    return score


def source_distance(src_val_logits, src_val_labels, src_train_features, target_features, weight):
    splits = {
        "src_val": outputs(src_val_logits, src_val_logits, src_val_labels),
        "src_train": outputs(features=src_train_features),
        "target_train": outputs(features=target_features),
    }
    return {
        "score": validator("source_distance", weight=weight).score(Checkpoint(1, splits)),
        "mmd2": squared_mmd(doubles(src_train_features), doubles(target_features)),
    }


def weighted(name):
    def score(src_val_logits, src_val_labels, weights, loss, normalization="none"):
        settings = {} if normalization == "none" else {"normalization": normalization}
        scorer = validator(name, layer="logits", loss=loss, **settings)
        splits = dict.fromkeys(scorer.reads, outputs(src_val_logits, labels=src_val_labels))
        with patch("shiftlab.validators.dev.importance_weights", return_value=doubles(weights)):
            return {"score": scorer.score(Checkpoint(1, splits))}

    return score


def atc(src_val_logits, src_val_labels, target_logits, confidence):
    scorer = validator("atc", confidence=confidence)
    source = outputs(src_val_logits, labels=src_val_labels)
    checkpoint = Checkpoint(1, {"src_val": source, "target_train": outputs(target_logits)})
    return {"score": scorer.score(checkpoint), "threshold": scorer.threshold(source)}


def mixval(x, w1, w2, **settings):
    x, w1, w2 = map(doubles, (x, w1, w2))
    live = Live(lambda rows: x[rows], lambda inputs: (inputs @ w1.T).tanh() @ w2.T, None)
    labels, order = live.logits(x).argmax(dim=1), torch.arange(len(x))
    intra, inter = validator("mixval", **settings).accuracies(live, labels, order)
    return {"intra": intra, "inter": inter}


def transfer_score(
    target_features, target_logits, classifier_weight, uniform_points, sample_indices
):
    target, weights = outputs(target_logits, target_features), doubles(classifier_weight)
    scorer, probes = (
        validator("transfer_score"),
        (doubles(uniform_points), torch.tensor(sample_indices)),
    )
    scorer.probes = lambda x: probes
    return {
        "score": scorer.score(Checkpoint(1, {"target_train": target}, weights)),
        "hopkins": hopkins(target.features, *probes),
        "uniformity": uniformity(weights),
    }


def ensv(pool_target_logits):
    pool, scorer = Pool.of([stored_run(Path("run"), pool_target_logits)]), validator("ensv")
    return {"scores": pool.scores(scorer).tolist(), "selected": pool.select(scorer, 0)[0]}


def consistency(run_predictions, num_classes):
    return {"scores": time_consistency(torch.tensor(run_predictions), num_classes).tolist()}


def selection(scores, src_val_accuracies, source_only_src_val_accuracy, threshold):
    scores = [math.nan if score is None else score for score in scores]
    return {
        "selected": select(scores, src_val_accuracies, threshold * source_only_src_val_accuracy),
        "selected_without_threshold": select(scores, src_val_accuracies, 0),
    }


VALIDATORS = {
    **{name: of_outputs(name) for name in ("entropy", "im", "bnm", "snd", "neg_snd", "corr_c")},
    **{name: of_outputs(name) for name in ("class_ami", "v_measure", "silhouette", "rankme")},
    **{name: weighted(name) for name in ("dev", "devn", "iwcv")},
    "accuracy": accuracy,
    "src_accuracy_mmd": source_distance,
    "atc": atc,
    "mixval": mixval,
    "transfer_score": transfer_score,
    "ensv": ensv,
    "time_consistency": consistency,
    "select": selection,
}


# The rank correlation is the reports'.
@each_case(c for c in load("validators")["cases"] if c["validator"] != "weighted_spearman")
def test_validator(case):
    values = VALIDATORS[case["validator"]](**case["inputs"], **case["params"])
    assert values.keys() == case["expected"].keys()
    for key, expected in case["expected"].items():
        assert values[key] == pytest.approx(expected, abs=case["atol"], rel=0), key
