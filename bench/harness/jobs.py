"""Times durable jobs beside DBOS, LangGraph and Monty. docs/speed.md describes the method."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .engines import ROOT

PEERS = ROOT / "bench" / "workloads" / "jobs"
PEER_STEPS = 1000
ORDERS = 100_000
SYNC_COUNT_STEPS = (100, 1100)

Figures = dict[str, float]


class Bench:
    def __init__(self, example: Path, python: Path, folder: Path, rounds: int) -> None:
        self.example, self.python, self.folder, self.rounds = example, python, folder, rounds

    def once(self, work: str, count: int, under: tuple[str, ...] = ()) -> Figures:
        peer = work in ("dbos", "langgraph", "monty")
        command = [self.python, PEERS / "peers.py"] if peer else [self.example]
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            done = subprocess.run([*under, *command, work, str(count), Path(folder, "job")], capture_output=True)
        if done.returncode:
            sys.exit(f"{work} failed:\n{done.stderr.decode()}")
        figures: Figures = json.loads(done.stdout.splitlines()[-1])
        return figures

    def best(self, counts: dict[str, int]) -> dict[str, Figures]:
        """The lowest of each figure, from rounds in which the kinds of work take turns."""
        print(f"running {', '.join(counts)}", file=sys.stderr)
        rounds = [{work: self.once(work, count) for work, count in counts.items()} for _ in range(self.rounds)]
        return {work: {key: min(each[work][key] for each in rounds) for key in rounds[0][work]} for work in counts}

    def syncs_per_step(self, work: str) -> float:
        """From the difference of two runs, so that start-up is left out."""
        log, totals = self.folder / "syncs", []
        for steps in SYNC_COUNT_STEPS:
            self.once(work, steps, ("strace", "-f", "--seccomp-bpf", "-e", "fsync,fdatasync", "-o", str(log)))
            totals.append(log.read_text().count("sync("))
        return (totals[1] - totals[0]) / (SYNC_COUNT_STEPS[1] - SYNC_COUNT_STEPS[0])

    def disk_rate(self) -> float:
        """Syncs a second, each of one page that is overwritten in place."""
        pages, size = 2000, 4096
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as file:
            file.write(bytes(pages * size))
            os.fsync(file.fileno())
            start = time.perf_counter()
            for page in range(pages):
                os.pwrite(file.fileno(), b"x" * size, page * size)
                os.fsync(file.fileno())
            return pages / (time.perf_counter() - start)


def row(name: str, figure: str, target: str = "", met: bool | None = None) -> None:
    print(f"{name:<26}{figure:<44}{target:<22}{'' if met is None else 'met' if met else 'MISSED'}".rstrip())


def report_steps(bench: Bench) -> None:
    counts = {"dbos": PEER_STEPS, "langgraph": PEER_STEPS, "writes": 5000, "concurrent": 200_000, "reads": 100_000}
    rates = {work: counts[work] / figures["run"] for work, figures in bench.best(counts).items()}
    disk, peer = max(bench.disk_rate() for _ in range(bench.rounds)), max(rates["dbos"], rates["langgraph"])
    targets = {"writes": min(10 * peer, 0.7 * disk), "concurrent": 50 * peer, "reads": 50 * peer}
    names = {"writes": "sequential writes", "concurrent": "writes, 64 at a time", "reads": "sequential reads"}
    row("the disk", f"{disk:,.0f} syncs/s")
    for work, rate in rates.items():
        figure = f"{rate:,.0f} steps/s, {bench.syncs_per_step(work):.3f} syncs a step"
        if work in targets:
            row(names[work], figure, f"{targets[work]:,.0f} steps/s", rate >= targets[work])
        else:
            row(work, figure)


def report_state(bench: Bench) -> None:
    best = bench.best({"state": ORDERS, "monty": ORDERS})
    for name, key, unit, scale in (
        ("save", "run", "ms", 1e3),
        ("load", "load", "ms", 1e3),
        ("size", "bytes", "MB", 1e-6),
    ):
        own, monty = best["state"][key] * scale, best["monty"][key] * scale
        figure = f"{own:.1f} {unit}; Monty {monty:.1f} {unit}"
        row(f"{ORDERS:,} orders, {name}", figure, f"{monty / 4:.1f} {unit}", own <= monty / 4)


def report_long_jobs(bench: Bench) -> None:
    resume = bench.once("resume", 1_000_000)
    row("resume, 1,000,000 effects", f"{resume['resume']:.3f} s", "1 s", resume["resume"] < 1)
    best = bench.best({"compute": 10_000_000, "compute-without-job": 10_000_000})
    job, plain = best["compute"]["run"], best["compute-without-job"]["run"]
    row("a long computation", f"{job:.2f} s; {plain:.2f} s without a job", "at most 5 % slower", job <= 1.05 * plain)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="bench/run jobs", description="Times durable jobs beside other engines.")
    parser.add_argument("--example", type=Path, help="a job_speed to time, in place of a fresh release build")
    parser.add_argument("--python", type=Path, help="one that has the peers; by default they go into .tools/")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command (default: 3)")
    arguments = parser.parse_args(argv)
    if not shutil.which("strace"):
        parser.error("strace counts the syncs; on Debian, apt install strace")
    if not arguments.example:
        subprocess.run(["cargo", "build", "--release", "-p", "llmol", "--example", "job_speed"], cwd=ROOT, check=True)
    venv = ROOT / ".tools" / "job-peers"
    if not arguments.python:
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "-q", "-r", PEERS / "requirements.txt"], check=True)
    example = arguments.example or ROOT / "target" / "release" / "examples" / "job_speed"
    # Beside the project, since the system's temporary folder may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=ROOT / "bench") as folder:
        bench = Bench(example.absolute(), arguments.python or venv / "bin" / "python", Path(folder), arguments.rounds)
        for report in (report_steps, report_state, report_long_jobs):
            report(bench)
    return 0
