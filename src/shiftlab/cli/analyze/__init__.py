"""`shiftlab analyze`."""

from shiftlab.cli.analyze.command import main

__all__ = ["main"]
