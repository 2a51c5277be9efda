"""Reads the cases in bench/workloads/scaling/.

A `[[group]]` gives its cases their usual number of items, `n`, and the most that one item should cost, `limit_ns`. It
may add `flags` for `llmol run`, a shell script to `prepare` the folder, and a program that it `needs`. The first word
of a case's name is the method, command or tool that it covers.

| Table            | A case is                                                                                        |
|------------------|--------------------------------------------------------------------------------------------------|
| `each`           | an expression, the arguments of a call or lines of source, run for each `i` below `n`            |
| `whole`          | the same, over all items at once. It is repeated, so that making its input counts for little     |
| `once`           | the same, run once                                                                               |
| `commands`       | a shell command, or `{run, prepare?, exit?}`                                                     |
| `tools`          | the arguments of one call of a tool of `llmol mcp`                                               |
| `repeated_tools` | the same, called `n` times                                                                       |

An expression's value goes to `out`, which starts as null. A case gets those of the `[values]`, `[defs]` and `[files]`
that it names. In a file, a line with `<i>` stands once for each item, from 1. `<n>` is the number of items, `<server>`
the URL of server.js, and in a tool's arguments `<prepared>` is what `prepare` printed.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..engines import ROOT

FOLDER = ROOT / "bench" / "workloads" / "scaling"
PROGRAM = "program.jsonl"
BUILT_IN = ("core", "flow", "task", "events")
WHOLE_PASSES = 4
LOOPS = {"each": "n", "whole": str(WHOLE_PASSES), "once": None}

Table = dict[str, Any]


@dataclass(frozen=True)
class Command:
    line: str
    exit_code: int = 0


@dataclass(frozen=True)
class ToolCall:
    arguments: str
    is_repeated: bool


@dataclass(frozen=True)
class Case:
    name: str
    work: Command | ToolCall
    files: dict[str, str]
    prepare: str
    needs: str | None
    n: int | None
    limit_ns: int
    passes: int = 1

    @property
    def subject(self) -> str:
        return self.name.split()[0]


def named_in(text: str, pieces: dict[str, str]) -> dict[str, str]:
    """The pieces that `text` names, or that those name in turn. A piece names only earlier ones."""
    found: dict[str, str] = {}
    for name, piece in reversed(pieces.items()):
        if re.search(rf"\b{re.escape(name)}(?![\w.])", text):
            found = {name: piece} | found
            text += f"\n{piece}"
    return found


def let(name: str, expression: str, **more: bool) -> str:
    return json.dumps({"op": "let", "name": name, "value": f"${{{expression}}}", **more})


def program(method: str, work: str | Table | list[str], passes: str | None, shared: Table) -> str:
    if isinstance(work, str):
        lines = [let("out", work)]
    elif isinstance(work, dict):
        lines = [json.dumps({"op": "call", "target": method, "args": work})]
    else:
        lines = work
    if passes:
        lines = [f'{{"op":"for","var":"i","in":"range({passes})","body":[{",".join(lines)}]}}']
    body, namespace = "\n".join(lines), method.partition(".")[0]
    uses = [] if namespace in BUILT_IN else [json.dumps({"op": "use", "provider": namespace})]
    values = [let(name, value) for name, value in named_in(body, shared["values"]).items()]
    defs = named_in(body, shared["defs"]).values()
    start = [let("n", "input"), let("out", "null", mut=True)]
    return "\n".join([*uses, *defs, *start, *values, body, '{"op":"return","value":"${type(out)}"}'])


def cases_of(group: Table, shared: Table) -> Iterator[Case]:
    def case(name: str, work: Command | ToolCall, source: str = "", prepare: str = group.get("prepare", "")) -> Case:
        files = named_in(f"{work} {source} {prepare}", shared["files"]) | ({PROGRAM: source} if source else {})
        return Case(name, work, files, prepare, group.get("needs"), group.get("n"), group["limit_ns"])

    run = Command(f"llmol run {PROGRAM} --input <n> {group.get('flags', '')}")
    for kind, passes in LOOPS.items():
        for name, work in group.get(kind, {}).items():
            method = case(name, run, program(name.split()[0], work, passes, shared))
            yield replace(method, passes=WHOLE_PASSES) if kind == "whole" else method
    for name, work in group.get("commands", {}).items():
        command: Table = group | ({"run": work} if isinstance(work, str) else work)
        yield case(name, Command(command["run"], command.get("exit", 0)), prepare=command.get("prepare", ""))
    for kind in ("tools", "repeated_tools"):
        for name, arguments in group.get(kind, {}).items():
            yield case(name, ToolCall(json.dumps(arguments), is_repeated=kind == "repeated_tools"))


def load() -> tuple[dict[str, list[Case]], list[str]]:
    """The cases of each file, and the commands that another benchmark times."""
    tables = {path.stem: tomllib.loads(path.read_text()) for path in sorted(FOLDER.glob("*.toml"))}
    shared = {
        kind: {name: piece for table in tables.values() for name, piece in table.get(kind, {}).items()}
        for kind in ("values", "defs", "files")
    }
    cases = {name: [c for group in table["group"] for c in cases_of(group, shared)] for name, table in tables.items()}
    return cases, tables["commands"]["elsewhere"]
