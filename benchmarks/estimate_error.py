"""How far the estimate of target accuracy is from the truth, on searches whose target has labels.

python benchmarks/estimate_error.py logs/office31 logs/pacs
"""

import sys
from pathlib import Path

import pandas as pd
import torch

from shiftlab.runs.folder import RunFolder
from shiftlab.runs.stored import StoredRun
from shiftlab.training.without_labels import BothSides, estimated_accuracy
from shiftlab.validators.outputs import SplitOutputs


def both_sides(run: StoredRun, checkpoint: int) -> BothSides:
    source, target = (
        torch.tensor(run.output(f"{split}/logits", checkpoint)).float()
        for split in ("src_val", "target_train")
    )
    labels = torch.tensor(run.output("src_val/labels"))
    return BothSides(SplitOutputs(source, labels=labels), SplitOutputs(target))


def compare(folder: Path) -> pd.DataFrame:
    """In percent, for the model that each search below the folder selected."""
    rows = {}
    for path in sorted(folder.glob("**/search/*")):
        if result := RunFolder(path).finished_result():
            trial = StoredRun(RunFolder(path / result["search"]["selected"]), {})
            index = trial.history["step"].tolist().index(result["selection"]["step"])
            estimate = estimated_accuracy(both_sides(trial, index), both_sides(trial, 0))
            rows[path.parent.parent.name] = estimate, trial.output("truth/target_accuracy")[index]
    table = 100 * pd.DataFrame.from_dict(rows, "index", columns=["estimate", "accuracy"])
    return table.assign(error=table["estimate"] - table["accuracy"])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        table = compare(Path(name))
        print(table.round(1).to_string())
        print(f"{name}: mean absolute error {table['error'].abs().mean():.1f}\n")
