"""Long programs that do next to nothing when run, so that their time is that of loading.

A million statements of each shape stay just under the 64 MiB that a source may have.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

Statement = dict[str, object]
# Yields about `count` statements, nested ones included, that leave `count` in `total`.
Shape = Callable[[int], Iterator[Statement]]


def let(name: str, value: object) -> Statement:
    return {"op": "let", "name": name, "value": value}


def counter() -> Statement:
    return let("total", 0) | {"mut": True}


def names(count: int) -> Iterator[Statement]:
    """Each statement binds a new name."""
    yield let("v0", "$input")
    for i in range(1, count):
        yield let(f"v{i}", f"$v{i - 1} + 1")
    yield let("total", f"$v{count - 1} + 1")


def records(count: int) -> Iterator[Statement]:
    """Each statement is a constant with some data in it."""
    for i in range(count):
        yield let(f"r{i}", {"id": i + 1, "tag": ["a"]})
    yield let("total", f"$r{count - 1}.id")


def branches(count: int) -> Iterator[Statement]:
    """Calls, conditions and assignments."""
    yield counter()
    for i in range(count // 4):
        yield {"op": "call", "target": "core.add", "args": {"a": "$total", "b": 1}, "bind": "total", "unwrap": True}
        then, otherwise = let("total", "$total + 3"), let("total", f"${{max(total, {i}) + 3}}")
        yield {"op": "if", "cond": f"total % 7 == {i % 7}", "then": [then], "else": [otherwise]}


def defs(count: int) -> Iterator[Statement]:
    """Small typed defs, each called once."""
    yield counter()
    for i in range(count // 4):
        yield {
            "op": "def",
            "name": f"step{i}",
            "params": [{"name": "n", "@type": "int"}],
            "@hint": {"intent": f"Step {i}."},
            "body": [let("next", "$n + 4"), {"op": "return", "value": "$next"}],
        }
        yield let("total", f"${{local.step{i}(total)}}")


SHAPES: dict[str, Shape] = {shape.__name__: shape for shape in (names, records, branches, defs)}


def write(shape: Shape, count: int, stem: Path) -> None:
    """Streams the program to disk: a child's peak memory is never less than that of this process."""
    with stem.with_suffix(".jsonl").open("w") as file:
        file.writelines(json.dumps(statement, separators=(",", ":")) + "\n" for statement in shape(count))
        file.write('{"op":"return","value":"$total"}\n')
