"""The pools of one dataset, model and protocol, with what the validators made of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from shiftlab.reports.discovery import Task
from shiftlab.reports.document import ORACLE_NOTE, marked
from shiftlab.reports.judging import DEFAULT, Verdicts, default_selector
from shiftlab.reports.papers import ADAPTATION
from shiftlab.reports.pools import Contest


@dataclass
class Group:
    data: str
    protocol: str
    model: str
    setting: str
    contests: list[Contest]
    verdicts: Verdicts

    @property
    def title(self) -> str:
        return f"{self.data}, {self.model} under {self.protocol} {self.setting}".strip()

    @property
    def name(self) -> str:
        return f"{self.tasks[0].dataset}-{self.model}-{self.protocol}"

    @property
    def follows_paper(self) -> bool:
        return self.protocol == ADAPTATION and not self.tasks[0].label_shift

    @cached_property
    def tasks(self) -> list[Task]:
        return sorted({contest.task for contest in self.contests})

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """With a column `task`, and the default selector once."""
        gaps, keys = self.verdicts.gaps, ["data", "protocol", "model", "setting"]
        own = (gaps[keys] == [getattr(self, key) for key in keys]).all(axis=1)
        gaps = gaps[own & (gaps["validator"] != DEFAULT)]
        return gaps.assign(task=gaps["source"] + " → " + gaps["target"])

    @cached_property
    def validators(self) -> list[str]:
        """The default first. The oracle is what they are measured against."""
        names = set(self.gaps["validator"]) - {"oracle"}
        return sorted(names, key=lambda name: (name != self.default, name))

    @property
    def notes(self) -> list[str]:
        notes = [ORACLE_NOTE] * any(map(self._uses_labels, self.validators))
        if partial := {str(c.task) for c in self.contests if any(r.is_partial for r in c.runs)}:
            notes.append(f"These pools' searches are unfinished: {', '.join(sorted(partial))}.")
        return notes

    @cached_property
    def default(self) -> str | None:
        first, *others = set(map(default_selector, self.contests))
        return None if others else first

    def shown(self, validator: str) -> str:
        name = f"{DEFAULT} ({validator})" if validator == self.default else validator
        return marked(name, self._uses_labels(validator))

    def _uses_labels(self, validator: str) -> bool:
        is_tuned = any(contest.is_tuned_on_labels for contest in self.contests)
        return is_tuned or self.verdicts.judges[validator].uses_labels


def groups(contests: list[Contest], verdicts: Verdicts) -> list[Group]:
    members = defaultdict(list)
    for contest in contests:
        members[contest.group].append(contest)
    return [Group(*key, own, verdicts) for key, own in sorted(members.items())]
