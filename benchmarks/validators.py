"""IM, SND and DEV on one checkpoint's outputs, against pytorch-adapt's."""

import sys
import tempfile
from functools import partial
from unittest.mock import patch

import torch
from torchmetrics.functional import accuracy

from benchmarks.timing import in_turns, print_ratios
from shiftlab.validators.dev import DEV
from shiftlab.validators.domain_classifier import BATCH_SIZE
from shiftlab.validators.im import IM
from shiftlab.validators.outputs import Checkpoint, SplitOutputs
from shiftlab.validators.snd import SND

# The peer calls torchmetrics as version 0.9 was called.
with patch("torchmetrics.functional.accuracy", partial(accuracy, task="multiclass", num_classes=2)):
    from pytorch_adapt import validators as peer

# Office-Home's product to real world, at feature layer 6.
ROWS, CLASSES, WIDTH = {"src_train": 3551, "src_val": 888, "target_train": 3485}, 65, 128


def run(device: torch.device) -> None:
    splits = _outputs()
    theirs = {
        name: {"logits": s.logits, "features": s.features, "preds": s.at("preds")}
        | {"labels": s.labels}
        for name, s in splits.items()
    }
    target = {"target_train": theirs["target_train"]}
    with tempfile.TemporaryDirectory() as folder, patch("torch.load", _load_whole):
        dev = {"layer": "features", "loss": "cross_entropy", "max_rows": sys.maxsize}
        pairs = [
            (IM(name="IM"), partial(peer.IMValidator(), **target), 50),
            (
                SND(name="SND", layer="preds", temperature=0.05, max_rows=sys.maxsize),
                partial(peer.SNDValidator(), **target),
                2,
            ),
            (
                DEV(name="DEV", classifier="mlp", **dev),
                partial(peer.DeepEmbeddedValidator(folder, batch_size=BATCH_SIZE), **theirs),
                1,
            ),
        ]
        times = []
        for validator, rival, repeats in pairs:

            def ours(validator: IM | SND | DEV = validator) -> float:
                return validator.score(Checkpoint(0, splits))  # a new one, which remembers nothing

            if not isinstance(validator, DEV):  # whose classifier is random
                torch.testing.assert_close(ours(), rival(), rtol=1e-4, atol=0)
            times.append(in_turns({"shiftlab": ours, "pytorch-adapt": rival}, repeats, rounds=5))
            print_ratios(validator.name, times[-1])
    rounds = {name: zip(*(each[name] for each in times), strict=True) for name in times[0]}
    print_ratios("IM, SND and DEV", {name: list(map(sum, each)) for name, each in rounds.items()})


def _load_whole(path: str, **options: object) -> object:
    """The peer's DEV reads back a checkpoint that it has just written, with its own classes."""
    return torch.serialization.load(path, weights_only=False)


def _outputs() -> dict[str, SplitOutputs]:
    """Noisy class clusters, which the target shifts."""
    torch.manual_seed(0)
    centres, splits = torch.randn(CLASSES, WIDTH), {}
    for name, rows in ROWS.items():
        labels = torch.randint(CLASSES, (rows,))
        shift = 0.3 * torch.randn(WIDTH) * (name == "target_train")
        features = centres[labels] + shift + 2 * torch.randn(rows, WIDTH)
        splits[name] = SplitOutputs(features @ centres.T / 16, features, labels)
    return splits
