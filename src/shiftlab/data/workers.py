"""Loader workers under a cluster's signals, which reach every process of a job."""

import os
import signal
import sys
from threading import Thread


def obey_only_the_parent(worker: int) -> None:
    """A worker that died of a preemption's SIGTERM would fail the job before it is requeued."""
    if sys.platform != "linux":
        return
    for number in (signal.SIGUSR1, signal.SIGUSR2):  # It inherited the handler that requeues.
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    Thread(target=_end_when_told, args=[os.getppid()], daemon=True).start()


def _end_when_told(parent: int) -> None:
    while signal.sigwaitinfo([signal.SIGTERM]).si_pid != parent:
        continue
    os._exit(0)
