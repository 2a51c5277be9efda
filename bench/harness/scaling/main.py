"""Checks that everything has a case, measures the cases and flags those that cost too much."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ..agents import HELLO, request
from ..engines import Llmol, first_line
from ..measure import RunError
from ..report import print_table
from . import cases
from .cases import Case
from .running import Cost, Runner, runner

MAX_GROWTH = 15
# Starting a process varies by a good part of this, so a smaller difference is no base for a ratio.
NOISE_SECONDS = 0.005
HEADER = ["case", "n", "ms", "ms at 10n", "growth", "ns an item", "limit", "MB", "MB at 10n", ""]


@dataclass(frozen=True)
class Scaling:
    """`start` is the cost of a single item, which is nearly all start-up."""

    case: Case
    start: Cost
    usual: Cost
    large: Cost

    @property
    def growth(self) -> float:
        return max(self.large.cpu - self.start.cpu, 0) / max(self.usual.cpu - self.start.cpu, NOISE_SECONDS)

    @property
    def item_ns(self) -> float:
        if not self.case.n:
            return self.large.cpu * 1e9
        return max(self.large.cpu - self.start.cpu, 0) * 1e9 / (10 * self.case.n * self.case.passes)

    @property
    def flags(self) -> list[str]:
        checks = {
            "GROWTH": self.growth > MAX_GROWTH,
            "MEMORY": self.large.rss > MAX_GROWTH * self.usual.rss,
            "COST": self.item_ns > self.case.limit_ns,
        }
        return [flag for flag, is_raised in checks.items() if is_raised]

    def cells(self) -> list[str]:
        times = [f"{cost.cpu * 1e3:.0f}" for cost in (self.usual, self.large)]
        peaks = [f"{cost.rss / 1e6:.0f}" for cost in (self.usual, self.large)]
        costs = [f"{self.growth:.1f}", f"{self.item_ns:,.0f}", f"{self.case.limit_ns:,}"]
        return [self.case.name, f"{self.case.n or 1:,}", *times, *costs, *peaks, " ".join(self.flags)]


def measure(runner: Runner, case: Case, rounds: int) -> Scaling:
    """Load on the machine only ever adds time, so a case runs again only while it is flagged."""
    sizes = [1, case.n, 10 * case.n] if case.n else [1, 1, 1]
    runs: dict[int, list[Cost]] = {size: [] for size in sizes}
    for _ in range(rounds):
        for size, costs in runs.items():
            costs.append(runner.cost(case, size))
        scaling = Scaling(case, *(min(runs[size], key=lambda cost: cost.cpu) for size in sizes))
        if not scaling.flags:
            break
    return scaling


def subjects(llmol: Llmol) -> set[str]:
    """Every method, command and tool, as the binary lists them. The tools stand for `mcp`."""
    binary = str(llmol.binary)
    methods = json.loads(first_line(binary, "describe"))["methods"]
    commands = json.loads(first_line(binary, "--help"))["commands"]
    session = request("initialize", HELLO) + request("tools/list", {})
    tools = json.loads(subprocess.check_output([binary, "mcp"], input=session).splitlines()[-1])["result"]["tools"]
    return {entry["name"] for entry in (*methods, *commands, *tools)} - {"mcp"}


def is_runnable(case: Case) -> bool:
    if case.needs and not shutil.which(os.environ.get(f"LLMOL_{case.needs.upper()}", case.needs)):
        print(f"{case.name} is left out, since it needs {case.needs}", file=sys.stderr)
        return False
    return True


def parse_arguments(argv: list[str], groups: dict[str, list[Case]]) -> tuple[argparse.Namespace, list[Case]]:
    parser = argparse.ArgumentParser(prog="bench/run scaling", description="Times everything at two sizes.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(groups)} or the start of a case's name")
    parser.add_argument("--binary", type=Path, help="an llmol to time, in place of a fresh release build")
    parser.add_argument("--rounds", type=int, default=3, help="the most runs of a case that is flagged (default: 3)")
    parser.add_argument("--check", action="store_true", help="only run each case once, with one item")
    arguments = parser.parse_args(argv)
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.binary and not arguments.binary.is_file():
        parser.error(f"there is no file {arguments.binary}")
    if not shutil.which("node"):
        parser.error("the loopback server needs Node; on Debian, apt install nodejs")
    chosen: list[Case] = []
    for part in arguments.parts or groups:
        found = groups.get(part) or [case for group in groups.values() for case in group if case.name.startswith(part)]
        chosen += found or parser.error(f"no case's name starts with {part}")
    return arguments, chosen


def main(argv: list[str]) -> int:
    """Exits with 1 if something has no case, or a case fails. A flag is only reported."""
    groups, elsewhere = cases.load()
    arguments, chosen = parse_arguments(argv, groups)
    llmol = Llmol(arguments.binary.resolve()) if arguments.binary else Llmol.build()
    covered = {case.subject for group in groups.values() for case in group} | set(elsewhere)
    results: list[Scaling] = []
    with runner(llmol) as running:
        errors = [f"{name} has no case in {cases.FOLDER}" for name in sorted(subjects(llmol) - covered)]
        for case in filter(is_runnable, chosen):
            try:
                if arguments.check:
                    running.cost(case, 1)
                else:
                    print(f"running {case.name}", file=sys.stderr)
                    results.append(measure(running, case, arguments.rounds))
            except RunError as error:
                errors.append(f"{case.name}: {error}")
    print_table(HEADER, [result.cells() for result in results])
    if results:
        flagged = [result.case.name for result in results if result.flags]
        print(f"\nFlagged, of {len(results)} cases: {', '.join(flagged) or 'none'}")
    print("\n".join(errors) or "Everything has a case, and none failed.", file=sys.stderr)
    return int(bool(errors))
