"""The figures that the two papers print, and how their protocols differ from a run's."""

from functools import cache
from importlib.resources import files

import pandas as pd

from shiftlab.reports.discovery import Task
from shiftlab.reports.settings import PLAIN, Described, as_overrides

ADAPTATION, DISTILLATION = "reality_check", "leave_one_domain_out"
DIFFERENCES = {
    ADAPTATION: (
        "Published adaptation figures are from “Unsupervised Domain Adaptation: A Reality Check”. "
        "It trains a whole ResNet-50 (a LeNet for MNIST-M) on its own splits, with 100 random "
        "trials per method and feature layer. Its accuracies are the mean of five runs at the "
        "oracle's best settings, and its source-only model is never a candidate. There each "
        "validator drives a search of its own; here all judge one pool. Its local gaps average 11 "
        "tasks of three datasets, and its leads are on the test split. Gaps tend to grow with a "
        "pool's size."
    ),
    DISTILLATION: (
        "Published distillation figures are from “Revisiting Knowledge Distillation under "
        "Distribution Shift”. A ResNet-50 teaches a ResNet-18 at 224 px for up to 10,000 steps, "
        "over three seeds; they are quoted whatever the models and budget here. Its code departs "
        "from some methods' papers, never ran MixStyle, and builds another Colored MNIST. Its "
        "tables by domain and its averages disagree on which row is SP and which NST; both are "
        "quoted as printed."
    ),
}


@cache
def table(name: str) -> pd.DataFrame:
    """A file of published/. Its column `table` is the number of the table in the paper."""
    with (files(__package__) / "published" / f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file).fillna({"setting": ""})


def by_task(rows: pd.DataFrame) -> dict[Task, pd.Series]:
    return {Task(row["data"], row["source"], row["target"]): row for _, row in rows.iterrows()}


@cache
def accuracies(protocol: str, method: str, setting: str = "") -> dict[Task, pd.Series]:
    """A dataset's average is the task from `all` to `all`."""
    rows = table("accuracy")
    asked = (rows[["protocol", "method", "setting"]] == [protocol, method, setting]).all(axis=1)
    return by_task(rows[asked])


def setting_of(protocol: str, data: str, settings: Described) -> str:
    """How a run departs from plain distillation, in the ways that the paper tries."""
    if protocol != DISTILLATION:
        return ""
    plain = PLAIN | {"method.hint_layer": "middle"}
    if data != "cmnist":  # where its nets start from scratch
        plain["model.pretrained"] = "true"
    return as_overrides({k: settings[k] for k, v in plain.items() if settings.get(k, v) != v})
