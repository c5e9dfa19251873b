"""Measuring task after task in a working folder. The same command resumes."""

import argparse
import csv
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import redirect_stderr
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import shiftlab
from benchmarks.own_tasks import Task
from shiftlab.config.environment import load_environment
from shiftlab.runs.result import Result

Row = dict[str, Any]
Measure = Callable[[Task, Path, Path | None, list[str]], Row]  # its folder, data.root, overrides


def search(folder: Path, overrides: list[str], out: str = "search") -> Result:
    paths = {"data.source": "labeled", "data.target": "unlabeled", "out": out}
    words = ["data=folders", *(f"{key}={folder / name}" for key, name in paths.items())]
    with (folder / "search.log").open("a", encoding="utf-8") as log, redirect_stderr(log):
        return shiftlab.search(*words, *overrides).result


def read_rows(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def append_row(path: Path, row: Row) -> None:
    with path.open("a", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(row))
        if not file.tell():
            writer.writeheader()
        writer.writerow(row)


def parse(words: list[str], tasks: list[Task]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path, help="for the tasks' folders, searches and results.csv")
    parser.add_argument("overrides", nargs="*", help="for the search, such as trainer=cpu")
    parser.add_argument("--root", type=Path, help="of the datasets; by default $SHIFTLAB_DATA")
    parser.add_argument("--image-size", type=int, help="by default that of the search")
    parser.add_argument("--jobs", type=int, default=1, help="tasks at a time, one thread each")
    parser.add_argument("--only", action="append", help="the tasks whose name holds this text")
    arguments = parser.parse_intermixed_args(words)
    arguments.tasks = [t for t in tasks if any(text in t.name for text in arguments.only or [""])]
    if not arguments.tasks:
        parser.error(f"--only matches none of: {' '.join(task.name for task in tasks)}")
    if arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if arguments.image_size:
        arguments.overrides.append(f"data.image_size={arguments.image_size}")
    if not any(word.startswith("logger=") for word in arguments.overrides):
        arguments.overrides.append("logger=none")
    return arguments


def run(
    words: list[str], tasks: list[Task], measure: Measure, tables: Callable[[list[Row]], str]
) -> int:
    arguments = parse(words, tasks)
    load_environment(Path(".env"))
    work, overrides = arguments.work.absolute(), arguments.overrides
    results = work / "results.csv"
    done = {row["task"]: row["overrides"] for row in read_rows(results)}
    if others := set(done.values()) - {" ".join(overrides)}:
        sys.exit(f"{results} was measured with '{others.pop()}'. Choose another folder.")

    os.environ["OMP_NUM_THREADS"] = "1"  # which the workers inherit
    pool, failed = ProcessPoolExecutor(arguments.jobs, get_context("spawn")), 0
    pending = [task for task in arguments.tasks if task.name not in done]
    try:
        jobs = {
            pool.submit(measure, t, work / t.name, arguments.root, overrides): t for t in pending
        }
        for job in as_completed(jobs):
            if error := job.exception():
                failed += 1
                print(f"{jobs[job].name}: {error!r}", file=sys.stderr)
            else:
                row = {"task": jobs[job].name, **job.result(), "overrides": " ".join(overrides)}
                append_row(results, row)
                print(f"{jobs[job].name} is done.", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)

    rows = {row["task"]: row for row in read_rows(results)}
    print(tables([rows[task.name] for task in arguments.tasks if task.name in rows]))
    if failed:
        print(f"{failed} tasks failed, and are missing above. The same command tries them again.")
    return int(failed > 0)
