"""`python -m benchmarks.selection FOLDER`: the default selector on stored pools of checkpoints.

docs/validators.md describes the files. The last line of the output is JSON.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

import shiftlab
from shiftlab.config.composing import resolve
from shiftlab.config.schema import ValidatorSettings
from shiftlab.experiment.validators import build_validator
from shiftlab.labelling.choosing import most_helpful, votes_of
from shiftlab.losses.propagation import walk_matrix
from shiftlab.training.confidence import SELF_WEIGHT
from shiftlab.validators.accuracy import macro_accuracy
from shiftlab.validators.coherence import Coherence
from shiftlab.validators.few_labels import PER_LABEL
from shiftlab.validators.selection import reaches

SKEWED = "partial", "dominant"  # how such a pool's name ends
Arrays = dict[str, np.ndarray]


class Outcome(NamedTuple):
    """Qualities: the mean of accuracy and macro accuracy, in points."""

    source_only: float
    selected: float
    best: float


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selection")
    parser.add_argument("folder", type=Path, help="of .npz files, a pool each")
    parser.add_argument("overrides", nargs="*", help="such as validator.walk_steps=20")
    parser.add_argument("--labels", type=int, default=0, help="how many suggested ones also select")
    arguments = parser.parse_intermixed_args(words)
    if not (files := sorted(arguments.folder.glob("*.npz"))):
        parser.error(f"{arguments.folder} holds no .npz file.")
    node = default_selector(arguments.overrides)

    print("| Pool | Source-only | Selected | Best |\n|---|---|---|---|")
    outcomes = {}
    for file in files:
        with np.load(file) as stored:
            pool = dict(stored)
        quality = 50 * (pool["true_accuracy"] + pool["true_macro_accuracy"])
        evidence = {key: value for key, value in pool.items() if not key.startswith("true_")}
        scores = merits_of(node, evidence)
        if arguments.labels:
            asked = suggested(evidence, scores, arguments.labels)
            is_right = pool["probs"][:, asked].argmax(axis=2) == pool["true_labels"][asked]
            scores = scores + PER_LABEL * is_right.sum(axis=1)
        row = scores.argmax()
        outcomes[file.stem] = Outcome(*map(float, (quality[0], quality[row], quality.max())))
        print(f"| {file.stem} |", *(f"{each:.1f} |" for each in outcomes[file.stem]))
    print(json.dumps(summary(outcomes)))


def default_selector(overrides: list[str]) -> ValidatorSettings:
    """Its settings for a pretrained model, which alone has an independent trunk."""
    return resolve(shiftlab.compose("data=office31", *overrides)).validator


def merits_of(node: ValidatorSettings, pool: Arrays) -> np.ndarray:
    """From only such evidence as a run would gather. They are −inf below the source threshold."""
    selector = build_validator(node)
    if not isinstance(selector, Coherence):
        raise SystemExit(f"The pools do not hold what {selector.name} reads.")

    def integers(name: str) -> torch.Tensor:
        return torch.from_numpy(pool[name].astype(np.int64))

    counts = integers("probs")
    beliefs = counts[0] / counts[0].sum(dim=1, keepdim=True).clamp(min=1)
    independent = bool(selector.trunk) and "dinov2_nearest" in pool
    selector.begin(beliefs, integers("dinov2_nearest" if independent else "nearest"), independent)
    opinions = []
    if "own_nearest" in pool:  # which marks a trunk that trains
        opinions += integers("views").unbind(dim=1) if "views" in pool else ()
        opinions += [integers("by_source")] if "by_source" in pool else []
    merits = [
        selector.merit(labels, [each[row] for each in opinions])
        for row, labels in enumerate(counts.argmax(dim=2))
    ]
    truth = integers("source_labels")
    source = np.array([macro_accuracy(each, truth) for each in integers("source_predictions")])
    ratios = source / source[0] if source[0] else np.full(len(source), np.inf)
    return np.where(reaches(ratios, node["source_threshold"]), merits, -np.inf)


def suggested(pool: Arrays, scores: np.ndarray, count: int) -> list[int]:
    """A pool has no features, so all of its graph's links weigh the same."""
    best = pd.Series(scores).groupby(pool["trial"]).idxmax()
    voters, classes = sorted({0, *best}), pool["probs"].shape[2]
    answers = torch.from_numpy(pool["probs"][voters].argmax(axis=2))
    nearest = torch.from_numpy(pool.get("dinov2_nearest", pool["nearest"]).astype(np.int64))
    graph = walk_matrix(nearest, torch.ones(nearest.shape), SELF_WEIGHT)
    return most_helpful(votes_of(answers, torch.from_numpy(scores[voters]), classes), graph, count)


def summary(outcomes: dict[str, Outcome]) -> dict[str, float | None]:
    def mean_gap(skewed: bool) -> float | None:
        gaps = [o.best - o.selected for n, o in outcomes.items() if n.endswith(SKEWED) == skewed]
        return fmean(gaps) if gaps else None

    harms = [each.source_only - each.selected for each in outcomes.values()]
    return {"ordinary": mean_gap(False), "skewed": mean_gap(True), "worst_harm": max(harms)}


if __name__ == "__main__":
    main()
