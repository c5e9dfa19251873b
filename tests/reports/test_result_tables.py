import pandas as pd

from benchmarks import result_tables

COLUMNS = ["source", "target", "model", "method", "validator", "metric", "mean", "std"]


def write_report(folder, rows, **settings):
    folder.mkdir()
    pd.DataFrame(rows, columns=COLUMNS).assign(**settings).to_csv(folder / "accuracy.csv")


def test_an_adaptation_cell_pairs_the_selector_with_the_oracle_and_no_mean_skips_a_task(tmp_path):
    picks = {"neighbours": 80, "oracle": 90}
    task = "amazon", "webcam", "resnet50", "mcc"
    rows = [(*task, name, "macro_accuracy", mean, None) for name, mean in picks.items()]
    write_report(tmp_path / "office31", rows)
    table = result_tables.markdown(result_tables.adaptation(tmp_path))
    assert table.splitlines()[2:] == ["| `mcc` |  |  | 80.0 / 90.0 |  |  |  |  |  | 87.9 |"]


def test_a_manipulation_stands_beside_the_papers_figure_for_it(tmp_path):
    task = "others", "sketch", "resnet18", "kd", "source_accuracy", "accuracy"
    rows = [(*task, 50, None), (*task, 60, None)]
    write_report(tmp_path / "distil_pacs", rows, augment=["identity", "mixup"])
    assert result_tables.markdown(result_tables.distillation(tmp_path)).splitlines()[2:] == [
        "| `kd` |  | 50.0 | 69.4 ± 2.1 |",
        "| `kd augment=mixup` |  | 60.0 | 70.4 ± 2.4 |",
    ]
