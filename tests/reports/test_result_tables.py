import pandas as pd

from benchmarks import result_tables

COLUMNS = ["source", "target", "model", "method", "validator", "metric", "mean", "std"]


def write_report(folder, rows, protocol="leave_one_domain_out", **settings):
    folder.mkdir()
    table = pd.DataFrame(rows, columns=COLUMNS).assign(protocol=protocol, **settings)
    table.to_csv(folder / "accuracy.csv")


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


def test_only_rows_with_several_held_out_domains_are_tabled_by_domain(tmp_path):
    def row(target, method, mean):
        return "others", target, "resnet18", method, "source_accuracy", "accuracy", mean, None

    rows = [row(target, "kd", 10 * n) for n, target in enumerate(result_tables.PACS, 1)]
    rows += [row("photo", "erm", 90), row("sketch", "erm", 50), row("sketch", "pkt", 60)]
    write_report(tmp_path / "distil_pacs", rows)
    assert result_tables.markdown(result_tables.pacs_domains(tmp_path)).splitlines()[2:] == [
        "| `erm` |  |  | 90.0 | 50.0 |  | 76.0 |",
        "| `kd` | 10.0 | 20.0 | 30.0 | 40.0 | 25.0 | 81.1 |",
    ]


def test_mnistm_quotes_the_paper_only_for_methods_that_were_run(tmp_path):
    assert result_tables.mnistm(tmp_path).empty
    task = "mnist", "mnistm", "lenet", "dann"
    picks = {"neighbours": 60, "oracle": 70}
    rows = [(*task, name, "macro_accuracy", mean, None) for name, mean in picks.items()]
    write_report(tmp_path / "mnistm", rows)
    table = result_tables.markdown(result_tables.mnistm(tmp_path))
    assert table.splitlines()[2:] == ["| `dann` | 60.0 / 70.0 | 93.8 |"]
