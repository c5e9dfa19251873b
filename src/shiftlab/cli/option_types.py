"""The kinds of value that ordinary options take."""

import argparse
import math
from pathlib import Path


def path(text: str) -> Path:
    return Path(text).expanduser()


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)
