"""Draws the README's chart from a results file."""

import argparse
import json
import statistics
from pathlib import Path

from .engines import INTERPRETER, LLMOL, LUAJIT_INTERPRETER, ROOT

LABELS = {
    LLMOL: "llmol",
    INTERPRETER: "llmol, interpreted",
    "luajit": "LuaJIT",
    "node": "Node",
    LUAJIT_INTERPRETER: "LuaJIT, interpreted",
    "lua5.4": "Lua 5.4",
}
WIDTH, LEFT, ROW, LONGEST = 640, 150, 26, 430


def draw(times: dict[str, float], workloads: int) -> str:
    height, scale = ROW * (len(times) + 2), LONGEST / max(times.values())
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="14">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="10" y="22">CPU time over llmol\'s: geometric mean of {workloads} workloads. Less is better.</text>',
    ]
    for row, (engine, time) in enumerate(sorted(times.items(), key=lambda entry: entry[1]), 1):
        top, length, colour = ROW * row + 12, round(time * scale), "#1f6feb" if "llmol" in engine else "#9aa4af"
        lines += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{LABELS[engine]}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length}" height="18" fill="{colour}"/>',
            f'<text x="{LEFT + length + 6}" y="{top + 14}">{time:.1f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="bench/run chart", description="Draws docs/speed.svg.")
    parser.add_argument("results", type=Path, nargs="?", default=ROOT / "bench" / "results" / "workloads.json")
    rows = json.loads(parser.parse_args(arguments).results.read_text())["workloads"].values()
    times = {
        engine: statistics.geometric_mean(min(row[engine]["cpu"]) / min(row[LLMOL]["cpu"]) for row in rows)
        for engine in LABELS
        if all(engine in row for row in rows)
    }
    (ROOT / "docs" / "speed.svg").write_text(draw(times, len(rows)))
    return 0
