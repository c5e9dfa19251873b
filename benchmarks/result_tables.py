"""The tables of docs/results.md, from the CSV files of `shiftlab report`.

python benchmarks/result_tables.py reports/

It expects the reports under the names that the page gives them. A cell that no run fills is empty.
"""

import sys
from itertools import permutations
from pathlib import Path

import pandas as pd

from shiftlab.reports import papers, settings
from shiftlab.reports.rows import method_order

OFFICE = {
    f"{s[0]}→{t[0]}".upper(): f"{s} {t}" for s, t in permutations(("amazon", "dslr", "webcam"), 2)
}
PACS = "art_painting", "cartoon", "photo", "sketch"
# A distillation row is named by how it departs from these.
PLAIN = settings.PLAIN | {
    "teacher": "resnet50.tv_in1k",
    "method.hint_layer": "middle",
    "model.pretrained": "true",
}


def adaptation(reports: Path) -> pd.DataFrame:
    office = [each.reindex(columns=OFFICE.values()) for each in picks(reports / "office31")]
    columns = {
        "`digits`": pair(*(each.mean(axis=1) for each in picks(reports / "digits"))),
        **{name: pair(*(each[task] for each in office)) for name, task in OFFICE.items()},
        "Mean": pair(*(each.mean(axis=1, skipna=False) for each in office)),
    }
    theirs = published(papers.ADAPTATION, "office31").groupby("method")["mean"].mean()
    return baselines_first(beside(pd.DataFrame(columns), text(theirs)))


def mnistm(reports: Path) -> pd.DataFrame:
    ours = pair(*(each.mean(axis=1) for each in picks(reports / "mnistm")))
    theirs = published(papers.ADAPTATION, "mnistm").set_index("method")["mean"]
    return baselines_first(beside(ours.to_frame("MNIST-M"), text(theirs)))


def gaps(reports: Path) -> pd.DataFrame:
    means = {
        name: pd.read_csv(path).groupby(["threshold", "scenario", "validator"])["gap"].mean()
        for name, report in (("Office-31", "office31_pools"), ("PACS", "pacs_pools"))
        if (path := reports / report / "gaps.csv").exists()
    }
    columns = {
        f"{name}, {heading}": pair(own[threshold]["local"], own[threshold]["global"])
        for name, own in means.items()
        for threshold, heading in ((0.98, "threshold 0.98"), (0, "none"))
    }
    order = pd.DataFrame({name: own[0.98]["global"] for name, own in means.items()}).mean(axis=1)
    return pd.DataFrame(columns).loc[order.sort_values().index].drop("default", errors="ignore")


def distillation(reports: Path) -> pd.DataFrame:
    digits, pacs = (
        students(reports / name).set_index("row") for name in ("distil_digits", "distil_pacs")
    )
    sketch = pacs[(pacs["target"] == "sketch") & ~pacs.index.str.contains("teacher=")]
    theirs = published_students().query("target == 'sketch'")
    columns = {"`digits`": pair(digits["mean"], digits["std"], " ± ")}
    columns["PACS `sketch`"] = text(sketch["mean"])
    table = beside(pd.DataFrame(columns), pair(theirs["mean"], theirs["std"], " ± "))
    return baselines_first(table)


def pacs_domains(reports: Path) -> pd.DataFrame:
    ours = students(reports / "distil_pacs").pivot(index="row", columns="target", values="mean")
    ours = ours.reindex(columns=PACS).dropna(thresh=2)
    ours["Mean"] = ours.mean(axis=1, skipna=False)
    theirs = published_students().query("target == 'all'")["mean"]
    table = pd.DataFrame({name: text(values) for name, values in ours.items()})
    return baselines_first(beside(table, text(theirs)))


def accuracies(report: Path, metric: str) -> pd.DataFrame:
    path = report / "accuracy.csv"
    names = ["source", "target", "model", "method", "validator", "metric", "mean", "std"]
    rows = pd.read_csv(path, dtype=str) if path.exists() else pd.DataFrame(columns=names, dtype=str)
    rows = rows.astype({"mean": float, "std": float}).dropna(subset="mean")
    return rows[(rows["metric"] == metric) & (rows["method"] != "search")]


def picks(report: Path) -> list[pd.DataFrame]:
    """The selector's and the oracle's, with a row per method and a column per task."""
    rows = accuracies(report, "macro_accuracy")
    rows = rows.assign(task=rows["source"] + " " + rows["target"])
    # `dsbn` starts from a source-only model of its own.
    rows = rows[(rows["method"] != "source_only") | (rows["model"] != "small_bn")]
    sides = (rows[(rows["validator"] == "oracle") == each] for each in (False, True))
    return [each.pivot(index="method", columns="task", values="mean") for each in sides]


def students(report: Path) -> pd.DataFrame:
    def name(row: pd.Series) -> str:
        if row["protocol"] != papers.DISTILLATION:  # which has other defaults
            return row["method"]
        keys = [key for key in PLAIN if row.get(key, PLAIN[key]) != PLAIN[key]]
        keys += ["optimizer.lr"] * ("optimizer" in keys and "optimizer.lr" in row)
        return " ".join([row["method"], *(f"{key}={row[key]}" for key in keys)])

    rows = accuracies(report, "accuracy")
    return rows.assign(
        row=pd.Series({n: name(row.dropna()) for n, row in rows.iterrows()}, dtype=str)
    )


def published(protocol: str, data: str) -> pd.DataFrame:
    rows = papers.table("accuracy")
    return rows[(rows["protocol"] == protocol) & (rows["data"] == data)]


def published_students() -> pd.DataFrame:
    rows = published(papers.DISTILLATION, "pacs")
    names = (rows["method"] + " " + rows["setting"]).str.strip()
    # The paper's presets give Adam the rate of SGD.
    return rows.set_index(names.str.replace("=adam", "=adam optimizer.lr=0.002"))


def text(values: pd.Series) -> pd.Series:
    return values.dropna().map("{:.1f}".format).astype(str)


def pair(first: pd.Series, second: pd.Series, between: str = " / ") -> pd.Series:
    return (text(first) + between + text(second)).fillna(text(first))


def beside(ours: pd.DataFrame, theirs: pd.Series) -> pd.DataFrame:
    return ours.join(theirs.rename("Paper"))


def baselines_first(table: pd.DataFrame) -> pd.DataFrame:
    """And rows with a setting last."""
    return table.loc[sorted(table.index, key=lambda row: (" " in row, method_order(row)))]


def markdown(table: pd.DataFrame) -> str:
    rows = [[f"`{name}`", *cells] for name, cells in table.fillna("").iterrows()]
    lines = [["", *table.columns], ["---"] * (1 + len(table.columns)), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    for table in (adaptation, mnistm, gaps, distillation, pacs_domains):
        print(f"{table.__name__}\n\n{markdown(table(Path(sys.argv[1])))}\n")
