"""The other processes of a training on several devices of one machine.

The command's own process is the first, and the only one that plans, locks, logs or writes. So a
sweep, a search and a cluster job run as they do on one device. The others outlive a training,
which saves the next one their imports.
"""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from threading import Event, Thread

import cloudpickle
import torch
import torch.distributed as dist

from shiftlab.errors import ShiftlabError

LONGEST_WAIT = timedelta(hours=2)  # The others idle while the first one's validators score.
Job = Callable[[torch.device], object]
_idle: list[subprocess.Popen[bytes]] = []


@contextmanager
def team(devices: Sequence[torch.device], job: Job) -> Iterator[None]:
    """While this process works on the first device, another runs `job` on each of the rest."""
    if len(devices) == 1:
        yield
        return
    threads = max(1, torch.get_num_threads() // len(devices))
    others = [_idle_process() for _ in devices[1:]]
    with tempfile.TemporaryDirectory() as folder:
        meeting = Path(folder, "meeting")
        try:
            work = cloudpickle.dumps((job, meeting, devices, threads))
            for rank, process in enumerate(others, start=1):
                _send(process, (sys.path, Path.cwd(), dict(os.environ), rank, work))
            _hear_from(others)  # before the meeting, where one that died would be waited for
            with meet(meeting, devices, threads, rank=0), _watching(others, devices[0]):
                try:
                    yield
                    _hear_from(others)
                except BaseException as error:
                    _dismiss(others, error)  # first, so that they do not report a lost peer
                    raise
        except BaseException:
            _end(others)
            raise
    _idle.extend(others)


@contextmanager
def meet(meeting: Path, devices: Sequence[torch.device], threads: int, rank: int) -> Iterator[None]:
    for library in ("GLOO", "NCCL") if sys.platform != "win32" else ():
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))  # loopback
    on_gpu, before = devices[rank].type == "cuda", torch.get_num_threads()
    if on_gpu:
        torch.cuda.set_device(devices[rank])
    dist.init_process_group(
        "cpu:gloo,cuda:nccl" if on_gpu else "gloo",
        store=dist.FileStore(str(meeting), len(devices)),
        rank=rank,
        world_size=len(devices),
        timeout=LONGEST_WAIT,
    )
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        if dist.is_initialized():
            dist.destroy_process_group()


@contextmanager
def _watching(others: Sequence[subprocess.Popen[bytes]], device: torch.device) -> Iterator[None]:
    """Unlike gloo, NCCL goes on waiting for a process that has died, unless it is aborted."""
    is_over = Event()

    def watch() -> None:
        while all(process.poll() is None for process in others):
            if is_over.is_set():
                return
            is_over.wait(0.5)
        if device.type == "cuda":
            dist.distributed_c10d._abort_process_group()

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()


def _idle_process() -> subprocess.Popen[bytes]:
    while _idle:
        if (process := _idle.pop()).poll() is None:
            return process
    command = [sys.executable, "-P", "-m", "shiftlab.training.teammate"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _send(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # Its silence is noticed next.
        pickle.dump(message, process.stdin)
        process.stdin.flush()


def _hear_from(others: Sequence[subprocess.Popen[bytes]]) -> None:
    """Each writes a byte when it has its job, and another when it is done."""
    for process in others:
        assert process.stdout
        if not process.stdout.read(1):
            raise _lost(process)


def _dismiss(others: Sequence[subprocess.Popen[bytes]], error: BaseException) -> None:
    """A broken exchange is put down to the process that left it."""
    for process in others if isinstance(error, RuntimeError | ValueError) else ():
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=1)
            raise _lost(process) from error
    _end(others)


def _lost(process: subprocess.Popen[bytes]) -> ShiftlabError:
    code = process.wait()
    cause = "Its error is above." if code > 0 else "The system may have run out of memory."
    return ShiftlabError(
        f"Another process of this training ended with code {code}. {cause} "
        "The same command resumes the run."
    )


def _end(others: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in others:
        process.kill()
        process.wait()
