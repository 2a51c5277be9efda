"""Times llmol inside Rust and Python, over many inputs and on Temporal. docs/speed.md describes the method."""

import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from .engines import ROOT
from .jobs import row

WORKLOADS = ROOT / "bench" / "workloads" / "embedding"
TEMPORAL = os.environ.get("LLMOL_TEMPORAL", "temporal")

Command = Sequence[str | Path]


class Bench:
    """Builds each thing when it is first needed, unless the command line names one."""

    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder = arguments, folder

    @cached_property
    def binary(self) -> Path:
        if not self.arguments.binary:
            features = ["--features", "temporal"] if "temporal" in self.arguments.parts else []
            subprocess.run(["cargo", "build", "--release", *features], cwd=ROOT, check=True)
        return Path(self.arguments.binary or ROOT / "target" / "release" / "llmol").absolute()

    @cached_property
    def python(self) -> Path:
        venv = ROOT / ".tools" / "embedding-peers"
        if not self.arguments.python:
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            wanted: Command = ["-r", WORKLOADS / "requirements.txt", ROOT / "bindings" / "python"]
            subprocess.run([venv / "bin" / "pip", "install", "-q", *wanted], check=True)
        return Path(self.arguments.python or venv / "bin" / "python").absolute()

    def best_seconds(self, commands: dict[str, Command], check: Callable[[str], object]) -> dict[str, float]:
        """Wall time, from rounds in which the commands take turns."""
        best, output = dict.fromkeys(commands, float("inf")), self.folder / "output"
        for _ in range(self.arguments.rounds):
            for name, command in commands.items():
                with output.open("w") as file:
                    began = time.perf_counter()
                    subprocess.run(command, stdout=file, check=True)
                    best[name] = min(best[name], time.perf_counter() - began)
                if not check(output.read_text()):
                    sys.exit(f"{name} gave a wrong result")
        return best


def nanoseconds(command: Command) -> dict[str, dict[str, float]]:
    """By work, then by engine."""
    figures: dict[str, dict[str, float]] = {}
    for line in map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()):
        figures.setdefault(line["work"], {})[line["engine"]] = line["ns"]
    return figures


def compare(name: str, figures: dict[str, float], peers: Sequence[str], share: float) -> None:
    def show(ns: float) -> str:
        return f"{ns:,.0f} ns" if ns < 1e6 else f"{ns / 1e6:,.0f} ms"

    target = share * min(figures[peer] for peer in peers)
    row(name, show(figures["llmol"]), show(target), figures["llmol"] <= target)
    for peer in sorted(figures.keys() - {"llmol"}):
        row(f"  {peer}", show(figures[peer]))


def report_rust(bench: Bench) -> None:
    build: Command = ["cargo", "run", "--release", "--manifest-path", ROOT / "bench" / "peers" / "Cargo.toml"]
    for work, figures in nanoseconds([bench.arguments.peers.absolute()] if bench.arguments.peers else build).items():
        compare(f"Rust, {work}", figures, ["mlua", "rhai"], 1 / 2)


def report_python(bench: Bench) -> None:
    for work, figures in nanoseconds([bench.python, WORKLOADS / "python.py"]).items():
        compare(f"Python, {work}", figures, *((["json"], 1.0) if work == "records" else (["monty"], 1 / 5)))


def report_each(bench: Bench) -> None:
    def order(n: int) -> str:
        return json.dumps({"id": n, "lines": [{"cents": n % 4000, "count": 2}, {"cents": 250, "count": n % 5}]})

    count, orders, sizes = 500_000, bench.folder / "orders.jsonl", bench.folder / "sizes.jsonl"
    orders.write_text("".join(order(n) + "\n" for n in range(count)))
    small: Command = [bench.binary, "run", WORKLOADS / "order.jsonl", "--each", orders]
    rate = count / bench.best_seconds({"small": small}, lambda text: text.count('"completed"') == count)["small"]
    row("--each, small program", f"{rate:,.0f} inputs/s", "200,000 inputs/s", rate >= 200_000)

    sizes.write_text("30\n" * 64)
    heavy: Command = [bench.binary, "run", WORKLOADS.parent / "fib.jsonl", "--each", sizes, "--threads"]
    one, two = bench.best_seconds({n: [*heavy, n] for n in "12"}, lambda text: text.count("832040") == 64).values()
    row("--each, heavy program", f"{one / two:.2f} times: {one:.2f} s, then {two:.2f} s", "1.7 times", one / two >= 1.7)


@contextlib.contextmanager
def running(command: Command) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def report_temporal(bench: Bench) -> None:
    binary, python = bench.binary, bench.python
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    there = ["--address", f"127.0.0.1:{port}"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(running([TEMPORAL, "server", "start-dev", "--headless", "--port", str(port)]))
        if all(
            subprocess.run([TEMPORAL, "workflow", "count", *there], capture_output=True).returncode for _ in range(600)
        ):
            sys.exit("the Temporal server did not start")
        stack.enter_context(running([binary, "worker", "--allow", f"fs.read={bench.folder}", *there]))
        stack.enter_context(running([python, WORKLOADS / "workflow.py", there[1]]))
        for count, concurrency in ((100, 1), (600, 50)):
            work = [
                "--input",
                json.dumps({"path": str(bench.folder), "count": count, "concurrency": concurrency}),
                *there,
            ]
            commands: dict[str, Command] = {
                "llmol": [binary, "submit", WORKLOADS / "effects.jsonl", *work],
                "python": [TEMPORAL, "workflow", "execute", "--type", "effects", "-t", "python", "-o", "jsonl", *work],
            }
            own, peer = bench.best_seconds(commands, re.compile(rf'"(value|result)":{count}\b').search).values()
            row(f"Temporal, {concurrency} at a time", f"{count / own:,.0f} effects/s; Python SDK {count / peer:,.0f}")


PARTS = {"rust": report_rust, "python": report_python, "each": report_each, "temporal": report_temporal}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="bench/run embedding", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS), help=f"of: {' '.join(PARTS)}")
    parser.add_argument("--binary", type=Path, help="an llmol to time, in place of a fresh release build")
    parser.add_argument("--peers", type=Path, help="an llmol-peers to run, in place of a fresh release build")
    parser.add_argument("--python", type=Path, help="one that has llmol and the peers; by default they go into .tools/")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command (default: 3)")
    arguments = parser.parse_args(argv)
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; --help lists them")
    if "temporal" in arguments.parts and not shutil.which(TEMPORAL):
        parser.error("the part temporal needs Temporal's command: run `. scripts/setup/temporal.sh` first")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        for part in arguments.parts:
            PARTS[part](bench)
    return 0
