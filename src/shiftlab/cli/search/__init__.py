"""`shiftlab search`: many settings of one method or several, and one model chosen among them."""

from shiftlab.cli.search.command import main

__all__ = ["main"]
