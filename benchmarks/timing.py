"""Several ways to do the same work, timed in turns so that each meets the same machine."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch

Work = Callable[[], object]
Seconds = list[float]  # one figure a round
ROUNDS = 9


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Work, repeats: int) -> float:
    """Seconds for one call."""
    started = now()
    for _ in range(repeats):
        work()
    return (now() - started) / repeats


def in_turns(works: dict[str, Work], repeats: int, rounds: int = ROUNDS) -> dict[str, Seconds]:
    """A first round warms up, and is dropped."""
    timers = {name: partial(timed, work, repeats) for name, work in works.items()}
    return {name: seconds[1:] for name, seconds in alternating(timers, rounds + 1).items()}


def alternating(timers: dict[str, Callable[[], float]], rounds: int) -> dict[str, Seconds]:
    table = [[timer() for timer in timers.values()] for _ in range(rounds)]
    return dict(zip(timers, map(list, zip(*table, strict=True)), strict=True))


def print_ratios(work: str, seconds: dict[str, Seconds]) -> None:
    """A row for each rival: its time over shiftlab's, as the rounds' median and range."""
    ours = seconds["shiftlab"]
    for rival, theirs in seconds.items():
        if rival != "shiftlab":
            ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
            times = " | ".join(f"{1000 * median(each):,.2f}" for each in (ours, theirs))
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {work} | {rival} | {times} | {median(ratios):.2f} | {spread} |", flush=True)
