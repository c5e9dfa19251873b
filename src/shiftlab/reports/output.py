"""The folder of a report or an analysis."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from shiftlab.errors import UserError
from shiftlab.outputs import Output, ledger_of


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    command: str
    force: bool = False
    option: str = "--out"  # that names it

    def check(self, names: Iterable[str]) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file. Name a folder with {self.option}.")
        is_used = any(not entry.name.startswith(".") for entry in self.path.glob("*"))
        if is_used and not (self.force or ledger_of(self.path, self.command).exists()):
            raise UserError(
                f"{self.path} holds files, and {self.command} wrote none of them. Nothing was "
                f"changed. Choose another folder with {self.option}, or add --force."
            )
        for name in names:
            self._output(name).check()

    def write(self, files: dict[str, bytes]) -> None:
        """It also removes the unedited files of an earlier time that these do not replace."""
        self.check(files)
        for entry in list(self.path.glob("*")):
            is_stale = entry.name not in files and not entry.is_symlink()
            if is_stale and self._output(entry.name).is_unedited():
                entry.unlink()
        for name, content in files.items():
            self._output(name).write(content)

    def _output(self, name: str) -> Output:
        remedy = f"Move it, choose another folder with {self.option}, or replace it with --force."
        return Output(self.path / name, self.command, self.force, remedy)
