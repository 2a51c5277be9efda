"""Tables of the results, and the targets that they meet or miss."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .agents import TARGET_MILLISECONDS
from .engines import BASELINE, INTERPRETER, JITS, LLMOL, LUAJIT_INTERPRETER, NO_JOB
from .measure import Series
from .proofs import TARGET_SECONDS

Row = dict[str, Series]
TARGET_STATEMENTS = 100_000


@dataclass
class Results:
    """`workloads`, `short`, `world` and `hello` are by engine; `loading` is by shape, then by number of statements."""

    groups: dict[str, list[str]]
    workloads: dict[str, Row] = field(default_factory=dict)
    short: dict[str, Row] = field(default_factory=dict)
    hello: Row = field(default_factory=dict)
    loading: dict[str, Row] = field(default_factory=dict)
    world: dict[str, Row] = field(default_factory=dict)

    def errors(self) -> list[str]:
        rows = self.workloads | {"hello": self.hello} | {f"loading {shape}": row for shape, row in self.loading.items()}
        rows |= self.world | {f"short {name}": row for name, row in self.short.items()}
        return [f"{name}, {key}: {s.error}" for name, row in rows.items() for key, s in row.items() if s.error]

    def ratios(self, names: Sequence[str], peer: str, own: str = LLMOL) -> dict[str, float]:
        """llmol's best CPU time over the peer's, for those of the workloads that both completed."""
        rows = {name: self.workloads.get(name, {}) for name in names}
        return {n: row[own].best_cpu / row[peer].best_cpu for n, row in rows.items() if has(row, own, peer)}


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    limit: float

    @property
    def met(self) -> bool:
        return self.value <= self.limit


def has(row: Row, *keys: str) -> bool:
    return all(key in row and row[key].error is None for key in keys)


def group_targets(results: Results, group: str, names: Sequence[str]) -> Iterator[Target]:
    limits = [(LLMOL, BASELINE, 0.8), *((LLMOL, jit, 0.5) for jit in JITS), (INTERPRETER, LUAJIT_INTERPRETER, 1.0)]
    for own, peer, limit in limits:
        if len(ratios := results.ratios(names, peer, own)) == len(names):
            yield Target(f"{group}: {own} over {peer}, mean", statistics.geometric_mean(ratios.values()), limit)
    for title, peers, limit in ((BASELINE, [BASELINE], 1.5), ("the faster JIT", JITS, 1.25)):
        columns = [results.ratios(names, peer) for peer in peers]
        if all(len(column) == len(names) for column in columns):
            ratio, worst = max((ratio, name) for column in columns for name, ratio in column.items())
            yield Target(f"{group}: {LLMOL} over {title}, worst ({worst})", ratio, limit)


def short_targets(results: Results) -> Iterator[Target]:
    def over_interpreter(row: Row) -> float:
        return row[LLMOL].median_wall / row[INTERPRETER].median_wall

    if has(results.hello, LLMOL, INTERPRETER):
        yield Target("hello world over the interpreter", over_interpreter(results.hello), 1.05)
    if ratios := [over_interpreter(row) for row in results.short.values() if has(row, LLMOL, INTERPRETER)]:
        yield Target("short programs over the interpreter, mean", statistics.geometric_mean(ratios), 1.05)


def targets(results: Results) -> Iterator[Target]:
    """The targets that this run has all the figures for. Means are geometric, and of CPU time."""
    everything = [name for members in results.groups.values() for name in members]
    for group, names in (results.groups | {"all": everything}).items():
        yield from group_targets(results, group, names)
    yield from short_targets(results)
    for name in ("records", "trees"):
        if has(row := results.workloads.get(name, {}), LLMOL, BASELINE):
            yield Target(f"{name}: peak memory over Lua's", row[LLMOL].peak_rss / row[BASELINE].peak_rss, 0.7)
    if has(hello := results.hello, LLMOL, BASELINE):
        yield Target("hello world, ms", hello[LLMOL].median_wall * 1000, max(2, 3000 * hello[BASELINE].median_wall))
    for llmol in (LLMOL, NO_JOB):
        if has(row := results.world.get("gets", {}), llmol, "node"):
            yield Target(f"gets, {llmol}: CPU time over Node's", row[llmol].best_cpu / row["node"].best_cpu, 0.5)
        if has(row := results.world.get("filter", {}), llmol, "node"):
            fastest = min(min(row[peer].wall) for peer in ("node", "jq") if has(row, peer))
            yield Target(f"filter, {llmol}: wall time over the faster peer's", min(row[llmol].wall) / fastest, 0.5)
    if has(row := results.world.get("sleepers", {}), LLMOL):
        yield Target("sleepers: peak memory, MB", row[LLMOL].peak_rss / 1e6, 100)
    for part, seconds in TARGET_SECONDS.items():
        if has(row := results.world.get(part, {}), LLMOL):
            yield Target(f"{part}: wall time, s", row[LLMOL].median_wall, seconds)
    for part, milliseconds in TARGET_MILLISECONDS.items():
        if has(row := results.world.get(part, {}), LLMOL):
            yield Target(f"{part}: wall time, ms", row[LLMOL].median_wall * 1000, milliseconds)
    usual, tenfold = str(TARGET_STATEMENTS), str(10 * TARGET_STATEMENTS)
    for shape, row in results.loading.items():
        if has(row, usual):
            yield Target(f"loading {TARGET_STATEMENTS:,} {shape} statements, s", row[usual].best_cpu, 0.25)
        if has(row, usual, tenfold):
            # Linear, with room for the caches that the larger program outgrows.
            yield Target(f"loading ten times as many {shape}, factor", row[tenfold].best_cpu / row[usual].best_cpu, 15)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for first, *rest in (header, *rows):
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def print_series(title: str, rows: dict[str, Row], show: Callable[[Series], str]) -> None:
    def cell(row: Row, key: str) -> str:
        return show(row[key]) if has(row, key) else "failed" if key in row else "-"

    keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    cells = [[name, *(cell(row, key) for key in keys)] for name, row in rows.items() if row]
    print_table([title, *keys], cells)


def print_ratios(results: Results) -> None:
    peers = [name for name in next(iter(results.workloads.values()), {}) if name != LLMOL]
    rows = []
    for group, names in results.groups.items():
        columns = [results.ratios(names, peer) for peer in peers]
        shown = [name for name in names if any(name in column for column in columns)]
        rows += [[name, *(f"{c[name]:.2f}" if name in c else "-" for c in columns)] for name in shown]
        if shown:
            means = (f"{statistics.geometric_mean(c.values()):.2f}" if c else "-" for c in columns)
            rows.append([f"geometric mean, {group}", *means])
    print_table(["llmol's time over", *peers], rows)


def print_results(results: Results) -> None:
    def cpu(series: Series) -> str:
        return f"{series.best_cpu:.3f} ({series.median_cpu:.3f})"

    print_series("CPU s, best (median)", results.workloads, cpu)
    print_ratios(results)
    print_series("Peak memory, MiB", results.workloads, lambda series: f"{series.peak_rss / 2**20:.0f}")
    short = {"hello world": results.hello} | results.short
    print_series("Wall ms, median", short, lambda series: f"{series.median_wall * 1000:.2f}")
    print_series("Loading, CPU s by statements", results.loading, cpu)
    world = [
        [f"{part}, {key}", cpu(row[key]), f"{min(row[key].wall):.3f}", f"{row[key].peak_rss / 2**20:.0f}"]
        for part, row in results.world.items()
        for key in row
        if has(row, key)
    ]
    print_table(["World", "CPU s, best (median)", "wall s, best", "peak MiB"], world)
    verdicts = [[t.name, f"{t.value:.2f}", f"{t.limit:.2f}", "met" if t.met else "MISSED"] for t in targets(results)]
    print_table(["Target", "measured", "at most", ""], verdicts)
