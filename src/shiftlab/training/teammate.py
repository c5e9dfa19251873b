"""The program of each process but the first: it takes jobs until its standard input closes."""

import os
import pickle
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shiftlab.training.team import meet


def serve() -> None:
    # The first process answers signals. Lightning installs no handler outside the main thread.
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)
    # Apart from the standard streams, which a job may print to and its loader workers close.
    orders, answers = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(2, 1)
    worker = ThreadPoolExecutor(1)
    try:
        while True:
            worker.submit(_work, answers, *pickle.load(orders))
    finally:
        os._exit(0)  # even from the middle of a job, whose first process must have died


def _work(
    answers: int, path: list[str], folder: Path, environment: dict[str, str], rank: int, work: bytes
) -> None:
    try:
        sys.path[:] = path
        os.chdir(folder)
        os.environ.update(environment)
        job, meeting, devices, threads = pickle.loads(work)
        os.write(answers, b".")
        with meet(meeting, devices, threads, rank):
            try:
                job(devices[rank])
            except BaseException:
                _fail()  # before leaving the meeting, which could wait for the others
        os.write(answers, b".")
    except BaseException:
        _fail()


def _fail() -> None:
    traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)


if __name__ == "__main__":
    serve()
