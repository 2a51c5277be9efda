"""`llmol verify`, beside a solver that only starts."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .engines import LLMOL, Llmol
from .measure import Job, Series, interleave

SOLVER = os.environ.get("LLMOL_Z3", "z3")

Statement = dict[str, Any]


def definition(n: int) -> Statement:
    """In turn: a guard, an index, a call of the first, and a loop whose invariant has to be inferred."""
    params, pre = {"a": "int"}, ["a >= 0"]
    body: list[Statement] = []
    if n % 4 == 0:
        post, value = "0 <= result && result <= a", f"a > {n} ? a - {n} : a"
    elif n % 4 == 1:
        params["xs"] = "array<int>"
        pre += ["len(xs) > 0", f"all(xs, x => x > {n})"]
        post, value = f"result > {n}", "xs[a % len(xs)]"
    elif n % 4 == 2:
        post, value = f"result <= a + {n}", f"local.f{n - 2}(a) + {n}"
    else:
        step = {"op": "let", "name": "total", "value": f"$total + {n}"}
        body = [
            {"op": "let", "name": "total", "value": 0, "mut": True},
            {"op": "for", "var": "i", "in": "range(a)", "body": [step]},
        ]
        post, value = f"result == {n} * a", "total"
    return {
        "op": "def",
        "name": f"f{n}",
        "params": [{"name": name, "@type": kind} for name, kind in params.items()],
        "@type": "int",
        "@hint": {"intent": "Be verified."},
        "@pre": pre,
        "@post": post,
        "body": [*body, {"op": "return", "value": f"${{{value}}}"}],
    }


def verified(output: str) -> str:
    return str(sum(report["level"] == "verified" for report in json.loads(output)["defs"].values()))


def verifying(count: int) -> Callable[[Llmol, int], dict[str, Series]]:
    def part(llmol: Llmol, rounds: int) -> dict[str, Series]:
        with tempfile.TemporaryDirectory() as folder:
            program, query = Path(folder, "defs.jsonl"), Path(folder, "query.smt2")
            program.write_text("".join(json.dumps(definition(n)) + "\n" for n in range(count)))
            query.write_text("(declare-const x Int)(assert (> x 0))(check-sat)")
            jobs = {
                LLMOL: Job([str(llmol.binary), "verify", str(program)], verified, str(count)),
                "z3 alone": Job([SOLVER, str(query)], str.strip, "sat"),
            }
            return interleave(jobs, rounds)

    return part


PARTS = {"verify-3": verifying(3), "verify-200": verifying(200)}
TARGET_SECONDS = {"verify-3": 0.1, "verify-200": 3.0}
