"""What an agent waits for: a tool's answer, beside the protocol's bare ping, and `llmol patch`, beside `verify`."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .engines import LLMOL, Llmol
from .measure import RSS_UNIT, Job, RunError, Series, run_once
from .proofs import definition, verified

LINES = 100
CALLS_PER_ROUND = 200
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}}


def jsonl(statements: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(statement, separators=(",", ":")) + "\n" for statement in statements)


def program() -> str:
    """Every fifth line is a def with contracts, and the others call it, branch and build a text."""
    statements: list[dict[str, Any]] = []
    for n in range(LINES // 5):
        args = {"a": n, "xs": [n + 1]} if n % 4 == 1 else {"a": n}
        warn = {"op": "call", "target": "core.print", "args": {"value": f"row ${{text{n}}} is large"}}
        statements += [
            definition(n),
            {"op": "call", "target": f"local.f{n}", "args": args, "bind": f"v{n}", "unwrap": True},
            {"op": "let", "name": f"text{n}", "value": f"${{join(map(range(v{n}), i => i * 2), ', ')}}"},
            {"op": "if", "cond": f"v{n} > 10 && len(text{n}) > 0", "then": [warn]},
            {"op": "assert", "cond": f"v{n} >= 0"},
        ]
    return jsonl(statements)


def request(method: str, params: dict[str, Any]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


def round_trips(llmol: Llmol, method: str, params: dict[str, Any], wanted: bytes, calls: int) -> Series:
    """From writing a request to having read its answer, over pipes. CPU time is the server's, for each call."""
    server = subprocess.Popen([llmol.binary, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin and server.stdout
    walls: list[float] = []
    is_right = True
    for line in [request("initialize", HELLO), *[request(method, params)] * calls]:
        start = time.perf_counter()
        server.stdin.write(line)
        server.stdin.flush()
        is_right &= wanted in server.stdout.readline() or not walls
        walls.append(time.perf_counter() - start)
    server.stdin.close()
    _, server.returncode, usage = os.wait4(server.pid, 0)
    if not is_right:
        return Series(error=f"an answer lacks {wanted!r}")
    return Series([(usage.ru_utime + usage.ru_stime) / calls], walls[1:], [usage.ru_maxrss * RSS_UNIT])


def validating(llmol: Llmol, rounds: int) -> dict[str, Series]:
    call, calls = {"name": "llmol_validate", "arguments": {"source": program()}}, rounds * CALLS_PER_ROUND
    return {
        LLMOL: round_trips(llmol, "tools/call", call, rb"\"valid\":true", calls),
        "ping": round_trips(llmol, "ping", {}, b'"result"', calls),
    }


def patching(llmol: Llmol, rounds: int) -> dict[str, Series]:
    """The fill calls another def, so two are verified. The checkout is not timed."""
    defs, binary = [definition(n) for n in range(3)], str(llmol.binary)
    results = {LLMOL: Series(), "verify": Series()}
    with tempfile.TemporaryDirectory() as folder:
        file, patch = Path(folder, "defs.jsonl"), Path(folder, "patch.json")
        try:
            for _ in range(rounds):
                file.write_text(jsonl([*defs[:2], defs[2] | {"body": "?last"}]))
                token = json.loads(subprocess.check_output([binary, "checkout", file, "last"]))["token"]
                patch.write_text(json.dumps({"token": token, "fill": defs[2]["body"]}))
                command = [binary, "patch", str(file), str(patch)]
                run_once(Job(command, lambda output: json.loads(output)["level"], "verified"), results[LLMOL])
                run_once(Job([binary, "verify", str(file)], verified, "3"), results["verify"])
        except (RunError, subprocess.CalledProcessError) as error:
            return {LLMOL: Series(error=str(error))}
    return results


PARTS: dict[str, Callable[[Llmol, int], dict[str, Series]]] = {"mcp-validate": validating, "patch": patching}
TARGET_MILLISECONDS = {"mcp-validate": 1.0, "patch": 200.0}
