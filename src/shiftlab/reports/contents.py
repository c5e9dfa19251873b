"""What the report says, section by section."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from shiftlab.reports import accuracy, agreement, distillation, figures, gaps, papers, unlabeled
from shiftlab.reports.discovery import Found
from shiftlab.reports.document import PAPER, Figure, Section, Table
from shiftlab.reports.group import Group, groups
from shiftlab.reports.judging import THRESHOLD, Judge, judge_all
from shiftlab.reports.measurements import measure
from shiftlab.reports.pools import Truths, contests
from shiftlab.reports.rows import Block, blocks

ACCURACY = (
    "Accuracy of the selected model on the target's test split, in percent: the mean over seeds ± "
    "their standard deviation (runs). One run has no spread. Runs that differ in anything but the "
    "seed have rows of their own, and only a row with every task has an average. Bold is the best "
    "result that took no target label."
)
GAPS = (
    "A pool holds the checkpoints of all runs on one task that start from the same source-only "
    "model. A validator picks one without target labels; its gap is how many points of target "
    "accuracy that pick is behind the pool's best. A local pick is among one method's checkpoints, "
    f"a global pick among all. At threshold {THRESHOLD}, checkpoints below that share of the "
    "source-only model's source accuracy are passed over. Where a gap is larger than the best "
    "method's lead, choosing matters more than the method."
)
CORRELATION = (
    "A useful score rises with target accuracy, above all among the best checkpoints, which the "
    "weighted correlation stresses. Correlations within tasks are averaged over them. Across "
    "tasks, accuracies are first divided by the source-only model's."
)
DISTILLATION = (
    "Gains are in points, over the run of erm or kd with the same student and no augmentation, "
    "pruning or robust objective. The worst group is the worst pair of class and attribute, or on "
    "data without an attribute the worst held-out domain. Between methods, easy and hard tasks "
    "alone drive Spearman's correlation toward 1, so it is also taken on the gains over kd."
)


@dataclass
class Report:
    counts: dict[str, int]  # folders by status
    sections: list[Section]
    downloads: list[Table]  # too long for the page
    notes: list[str]  # on validators that could not judge every pool


def build_report(found: Found, truths: Truths, judges: list[Judge]) -> Report:
    pools = contests(truths)
    verdicts = judge_all(pools, judges)
    tables, listing = blocks(measure(found, truths)), found.listing()
    layouts = accuracy.wide_table, accuracy.both_metrics_table
    sections = [Section("Accuracy", [ACCURACY], [lay(each) for each in tables for lay in layouts])]
    sections += unlabeled.sections(found)
    with figures.styled():
        sections += _distillation([block for block in tables if not block.adapts])
        judged = [group for group in groups(pools, verdicts) if group.validators]
        for number, group in enumerate(judged):
            sections += _validators(group, explain=number == 0)
    downloads = [
        accuracy.long_table(tables, merges_code=bool(found.merge_note)),
        Table("gaps", "Every gap", verdicts.gaps, labels=7, decimals=2),
    ]
    if found.merge_note:
        for part in [*downloads, *(part for section in sections for part in section.parts)]:
            if isinstance(part, Table):
                part.notes = [*part.notes, found.merge_note]
    sections += [_published(sections, tables), _problems(listing, verdicts.notes)]
    downloads.append(Table("runs", "Every run", listing, labels=listing.shape[1]))
    counts = listing["status"].value_counts().to_dict()
    return Report(counts, [s for s in sections if s.parts or s.always], downloads, verdicts.notes)


def _distillation(every: list[Block]) -> Iterator[Section]:
    for protocol, shift in sorted({(block.protocol, block.label_shift) for block in every}):
        own = [block for block in every if (block.protocol, block.label_shift) == (protocol, shift)]
        parts: list[Table | Figure] = [distillation.overview(own)]
        for block in own:
            parts += [*distillation.worst_groups(block), *distillation.student_gains(block)]
        for table in distillation.rank_correlations(own):
            parts += [figures.heatmap(table), table]
        subtitle = f"under {protocol}" + f" data.label_shift={shift}" * bool(shift)
        yield Section("Distillation", [DISTILLATION], parts, subtitle)


def _validators(group: Group, explain: bool) -> Iterator[Section]:
    parts: list[Table | Figure] = [
        gaps.summary(group),
        *gaps.lead_table(group),
        figures.leads_and_gaps(group),
        *(gaps.local_gaps(group, threshold) for threshold in gaps.THRESHOLDS),
        gaps.global_picks(group),
        *gaps.split_table(group),
    ]
    yield Section("Choosing without labels", [GAPS] * explain, parts, group.title)
    points = agreement.points(group)
    found = agreement.correlations(group, points)
    brief, whole = agreement.correlation_tables(group, found)
    parts = [brief, figures.scatter(group, points), figures.thresholds(group, found), whole]
    yield Section("Scores against accuracy", [CORRELATION] * explain, parts, group.title)


def _published(sections: list[Section], tables: list[Block]) -> Section:
    every = [part for section in sections for part in section.parts if isinstance(part, Table)]
    quotes = any(t.quoted or any(str(c).startswith(PAPER) for c in t.frame) for t in every)
    protocols = {block.protocol for block in tables}
    texts = [text for name, text in papers.DIFFERENCES.items() if quotes and name in protocols]
    return Section("How the published figures differ", texts, [], always=bool(texts))


def _problems(listing: pd.DataFrame, notes: list[str]) -> Section:
    problems = listing.loc[listing["status"] != "ok", ["status", "folder", "reason"]]
    title = "Folders that did not give a result, or not all of one"
    table = Table("problems", title, problems.sort_values(["status", "folder"]), labels=3)
    table.folded = len(problems) > 20
    parts: list[Table | Figure] = [table] if len(problems) else []
    return Section("What is missing", notes, parts, always=bool(notes))
