"""A user's folders, made of real handwriting."""

import csv
import shutil
from pathlib import Path

from shiftlab.cli.main import main
from shiftlab.config.settings import effective
from shiftlab.experiment.plan import make_plan
from tests.helpers import Project

SMALL = "data=folders", "model.pretrained=false", "steps=4", "validations=2"


class Own(Project):
    def __init__(self, project):
        super().__init__(project.path, project.capsys)
        shutil.move(self.office / "amazon" / "images", "labeled")
        shutil.move(self.office / "webcam" / "images", "tested")
        (self.path / "unlabeled").mkdir()
        for image in self.path.glob("tested/*/*"):
            shutil.copy(image, f"unlabeled/{image.parent.name}-{image.name}")

    def words(self, *overrides):
        given = {word.partition("=")[0] for word in overrides}
        usual = *SMALL, "data.source=labeled/", "data.target=unlabeled/"
        if any(word.startswith("teacher.run=") for word in overrides):
            tiny = "model=small", "model.pretrained=false", "logger=none", "data.batch_size=8"
            return [self.command, *tiny, "steps=8", "validations=2", *overrides]
        return super().words(*(w for w in usual if w.partition("=")[0] not in given), *overrides)

    def plan(self, *overrides):
        words = self.words(*overrides)[1:]
        with self.listening():
            return make_plan(effective(self.config(*words)))

    def shiftlab(self, *words):
        self.capsys.readouterr()
        code = main(list(map(str, words)))
        self.printed, errors = self.capsys.readouterr()
        self.output = self.printed + errors
        return code


def paths_in(parts):
    return [part.images.paths[row] for part in parts for row in part.rows]


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)


def touch(*files):
    for file in map(Path, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()


def fill_in(sheet, count=None):
    """As a person would, for images of unlabeled/, whose names start with their class."""
    rows = read_rows(sheet)
    for row in rows[:count]:
        row["label"] = Path(row["path"]).name.partition("-")[0]
    write_rows(sheet, [rows[0], *(row.values() for row in rows)])
