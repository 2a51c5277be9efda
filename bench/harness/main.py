"""Chooses what to measure, measures it and saves the results."""

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from . import agents, loading, proofs, world
from .engines import INTERPRETER, LLMOL, PEERS, ROOT, Engine, Llmol
from .measure import Series, interleave
from .report import TARGET_STATEMENTS, Results, print_results, targets

WORKLOADS = ROOT / "bench" / "workloads"
SIZES: dict[str, dict[str, Any]] = json.loads((WORKLOADS / "sizes.json").read_text())
GROUPS = {
    entry["group"]: [name for name in SIZES if SIZES[name]["group"] == entry["group"]] for entry in SIZES.values()
}
PARTS = [*SIZES, "hello", "short", "loading", *world.PARTS, *proofs.PARTS, *agents.PARTS]
SELECTIONS = GROUPS | {"world": list(world.PARTS), "proofs": list(proofs.PARTS), "agents": list(agents.PARTS)}
HELLO_RUNS_PER_ROUND = 20
SHORT_RUNS_PER_ROUND = 6
TIERS = (LLMOL, INTERPRETER)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Times llmol beside other runtimes.")
    parser.epilog = "`bench/run jobs`, `embedding` and `scaling` time more, and have options of their own."
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"what to run, of: {' '.join([*SELECTIONS, *PARTS])}")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: all")
    parser.add_argument("--binary", type=Path, help="an llmol to time, in place of a fresh release build")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command (default: 5)")
    parser.add_argument("--check", action="store_true", help="only verify the checksums, at small sizes")
    parser.add_argument("--out", type=Path, help="default: bench/results/TIME.json")
    arguments = parser.parse_args()
    arguments.parts = [part for name in arguments.parts or PARTS for part in SELECTIONS.get(name, [name])]
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; --help lists them")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.binary and not arguments.binary.is_file():
        parser.error(f"there is no file {arguments.binary}")
    return arguments


def installed(names: list[str]) -> dict[str, Engine]:
    peers: dict[str, Engine] = {}
    for name in names:
        if PEERS[name].is_installed():
            peers[name] = PEERS[name]
        else:
            print(f"{name} is left out; on Debian, apt install {PEERS[name].packages}", file=sys.stderr)
    return peers


def time_loading(llmol: Engine, shape: loading.Shape, counts: list[int], rounds: int) -> dict[str, Series]:
    with tempfile.TemporaryDirectory() as folder:
        jobs = {}
        for count in counts:
            stem = Path(folder, str(count))
            loading.write(shape, count, stem)
            jobs[str(count)] = llmol.job(stem, 0, str(count))
        return interleave(jobs, rounds)


def measure(llmol: Llmol, engines: dict[str, Engine], parts: list[str], rounds: int, small: bool) -> Results:
    def time_all(name: str, size: int, checksum: str, rounds: int) -> dict[str, Series]:
        stem = WORKLOADS / name
        return interleave({key: e.job(stem, size, checksum) for key, e in engines.items() if e.has(stem)}, rounds)

    results = Results(GROUPS)
    scale = "small" if small else "large"
    counts = [1000] if small else [TARGET_STATEMENTS // 10, TARGET_STATEMENTS, TARGET_STATEMENTS * 10]
    for part in parts:
        print(f"running {part}", file=sys.stderr)
        if part == "hello":
            results.hello = time_all(part, 0, "hello", rounds * HELLO_RUNS_PER_ROUND)
        elif part == "short":
            for name, entry in SIZES.items():
                jobs = {key: engines[key].job(WORKLOADS / name, entry["small"], entry["expect_small"]) for key in TIERS}
                results.short[name] = interleave(jobs, 1 if small else rounds * SHORT_RUNS_PER_ROUND)
        elif part in world.PARTS:
            if shutil.which("node"):
                results.world[part] = world.PARTS[part](llmol, 0.01 if small else 1, rounds)
            else:
                print(f"{part} is left out; on Debian, apt install nodejs", file=sys.stderr)
        elif part in proofs.PARTS | agents.PARTS:
            if shutil.which(proofs.SOLVER):
                results.world[part] = (proofs.PARTS | agents.PARTS)[part](llmol, rounds)
            else:
                print(f"{part} is left out; on Debian, apt install z3", file=sys.stderr)
        elif part == "loading":
            for name, shape in loading.SHAPES.items():
                results.loading[name] = time_loading(engines[LLMOL], shape, counts, rounds)
        else:
            results.workloads[part] = time_all(part, SIZES[part][scale], SIZES[part][f"expect_{scale}"], rounds)
    return results


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())


def save(results: Results, engines: dict[str, Engine], path: Path | None) -> None:
    now = datetime.now(UTC)
    path = path or ROOT / "bench" / "results" / f"{now:%Y%m%d-%H%M%S}.json"
    record = {
        "time": now.isoformat(timespec="seconds"),
        "machine": {"system": platform.system(), "processor": processor(), "cores": os.cpu_count()},
        "versions": {name: engine.version() for name, engine in engines.items()},
        "targets": [asdict(target) | {"met": target.met} for target in targets(results)],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record | asdict(results), indent=1) + "\n")
    print(f"\nWritten to {path}")


def main() -> int:
    """Exits with 1 if a run failed or gave a wrong checksum. A missed target is only reported."""
    arguments = parse_arguments()
    llmol = Llmol(arguments.binary.resolve()) if arguments.binary else Llmol.build()
    engines: dict[str, Engine] = {LLMOL: llmol, INTERPRETER: Llmol(llmol.binary, "interpreter")}
    engines |= installed(arguments.peers)
    results = measure(
        llmol, engines, arguments.parts, 1 if arguments.check else arguments.rounds, small=arguments.check
    )
    if not arguments.check:
        print_results(results)
        save(results, engines, arguments.out)
    errors = results.errors()
    print("\n".join(errors) or "Every checksum is right.", file=sys.stderr)
    return int(bool(errors))
