"""Runs commands and records what they cost."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

TIMEOUT_SECONDS = 120
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class RunError(Exception):
    """A command failed, or gave the wrong checksum."""


@dataclass(frozen=True)
class Job:
    """A command, and the checksum that `read` must find in its output."""

    command: Sequence[str]
    read: Callable[[str], str]
    checksum: str
    exit_code: int = 0


@dataclass
class Series:
    """The runs of one job, in seconds and bytes. An error discards them all."""

    cpu: list[float] = field(default_factory=list)
    wall: list[float] = field(default_factory=list)
    rss: list[int] = field(default_factory=list)
    error: str | None = None

    @property
    def best_cpu(self) -> float:
        return min(self.cpu)

    @property
    def median_cpu(self) -> float:
        return statistics.median(self.cpu)

    @property
    def median_wall(self) -> float:
        return statistics.median(self.wall)

    @property
    def peak_rss(self) -> int:
        return max(self.rss)


def run_once(job: Job, into: Series) -> None:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        child = subprocess.Popen(job.command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        watchdog = threading.Timer(TIMEOUT_SECONDS, child.kill)
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        watchdog.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        if wall >= TIMEOUT_SECONDS:
            raise RunError(f"stopped after {TIMEOUT_SECONDS} s")
        if child.returncode != job.exit_code:
            err.seek(0)
            raise RunError(f"exit {child.returncode}: {err.readline(300).decode(errors='replace').strip()}")
        out.seek(0)
        checksum = job.read(out.read().decode())
    if checksum != job.checksum:
        raise RunError(f"checksum {checksum!r} should be {job.checksum!r}")
    into.cpu.append(usage.ru_utime + usage.ru_stime)
    into.wall.append(wall)
    into.rss.append(usage.ru_maxrss * RSS_UNIT)


def interleave(jobs: Mapping[str, Job], rounds: int) -> dict[str, Series]:
    """Runs the jobs in turn, so that a change in the machine's load falls on all of them."""
    results = {name: Series() for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if results[name].error is None:
                try:
                    run_once(job, results[name])
                except RunError as error:
                    results[name] = Series(error=str(error))
    return results
