import math

import pytest
import torch

from shiftlab.validators.accuracy import macro_accuracy, micro_accuracy
from shiftlab.validators.im import IM
from shiftlab.validators.outputs import Checkpoint, SplitOutputs
from shiftlab.validators.selection import select
from tests.reference.load import doubles, each_case, load


def accuracy(logits, labels):
    pair = SplitOutputs(doubles(logits)).predictions, torch.tensor(labels)
    return {"micro": micro_accuracy(*pair), "macro": macro_accuracy(*pair)}


def im(target_logits):
    checkpoint = Checkpoint(1, {"target_train": SplitOutputs(doubles(target_logits))})
    return {"score": IM(name="im").score(checkpoint)}


def selection(scores, src_val_accuracies, source_only_src_val_accuracy, threshold):
    scores = [math.nan if score is None else score for score in scores]
    return {
        "selected": select(scores, src_val_accuracies, threshold * source_only_src_val_accuracy),
        "selected_without_threshold": select(scores, src_val_accuracies, 0),
    }


VALIDATORS = {"accuracy": accuracy, "im": im, "select": selection}


@each_case(load("validators")["cases"], "validator", VALIDATORS)
def test_validator(case):
    values = VALIDATORS[case["validator"]](**case["inputs"], **case["params"])
    assert values == pytest.approx(case["expected"], abs=case["atol"], rel=0)
