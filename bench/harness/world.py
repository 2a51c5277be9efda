"""Work that reaches outside the program: HTTP on loopback, sleeping fibers and a large file."""

import hashlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .engines import LLMOL, NO_JOB, ROOT, Llmol, result_of
from .measure import Job, Series, interleave

Row = dict[str, Series]
PROGRAMS = ROOT / "bench" / "workloads" / "world"
JQ_FILTER = 'select(.status == "paid" and .cents >= 2500)'
# jq takes several seconds, and is far from being the faster peer.
MAX_JQ_ROUNDS = 2


def commands(llmol: Llmol, name: str, arguments: dict[str, object], *flags: str) -> dict[str, list[str]]:
    stem, text = PROGRAMS / name, json.dumps(arguments)
    run = [str(llmol.binary), "run", f"{stem}.jsonl", "--input", text, *flags]
    # Only a program that needs a grant keeps a job.
    without_job = {NO_JOB: [*run, "--no-job"]} if flags else {}
    return {LLMOL: run, **without_job, "node": ["node", f"{stem}.js", text]}


def printing(commands: dict[str, list[str]], checksum: int) -> dict[str, Job]:
    return {key: Job(it, str.strip if key == "node" else result_of, str(checksum)) for key, it in commands.items()}


@contextmanager
def serving(script: Path) -> Iterator[str]:
    """The address of a Node server that prints its port, and ends with its standard input."""
    with subprocess.Popen(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield f"127.0.0.1:{server.stdout.readline().strip()}"


def gets(llmol: Llmol, scale: float, rounds: int) -> Row:
    count = int(10_000 * scale)
    with serving(PROGRAMS / "server.js") as host:
        both = commands(llmol, "gets", {"api": f"http://{host}", "n": count}, "--allow", f"http={host}")
        return interleave(printing(both, sum(item % 7 for item in range(count))), rounds)


def sleepers(llmol: Llmol, scale: float, rounds: int) -> Row:
    count = int(100_000 * scale)
    return interleave(printing(commands(llmol, "sleepers", {"n": count}), count), rounds)


def events(size: int) -> Iterator[tuple[bytes, bool]]:
    """Lines of about `size` bytes in all, and whether the filter keeps each: a quarter of them."""
    choose = random.Random(1)
    number = 0
    while size > 0:
        number += 1
        status, cents = choose.choice(["paid", "open", "paid", "refunded", "paid", "void"]), choose.randrange(5000)
        event = {
            "id": number,
            "at": f"2026-03-{choose.randint(1, 28):02}T12:{number % 60:02}:00Z",
            "user": {"name": f"user {choose.randrange(100_000)}", "country": choose.choice(["DE", "FR", "US"])},
            "status": status,
            "cents": cents,
            "weight": choose.randrange(1, 1000, 2) / 8,
            "tags": choose.sample(["gift", "express", "bulk", "repeat"], 2),
            "note": choose.choice(["leave it at the door", "call before delivery, after six", "", "pour le café"]),
        }
        line = json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"
        size -= len(line)
        yield line, status == "paid" and cents >= 2500


def filtering(llmol: Llmol, scale: float, rounds: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        source, target, expected = Path(folder, "in.jsonl"), Path(folder, "out.jsonl"), hashlib.sha256()
        with source.open("wb") as file:
            for line, is_kept in events(int(100e6 * scale)):
                file.write(line)
                expected.update(line if is_kept else b"")

        def written(_: str) -> str:
            with target.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            target.unlink()
            return digest

        both = commands(llmol, "filter", {"source": str(source), "target": str(target)}, "--allow", f"fs={folder}")
        row = interleave({key: Job(it, written, expected.hexdigest()) for key, it in both.items()}, rounds)
        if shutil.which("jq"):
            jq = ["sh", "-c", 'exec jq -c "$0" "$1" >"$2"', JQ_FILTER, str(source), str(target)]
            row |= interleave({"jq": Job(jq, written, expected.hexdigest())}, min(rounds, MAX_JQ_ROUNDS))
        else:
            print("jq is left out; on Debian, apt install jq", file=sys.stderr)
        return row


PARTS: dict[str, Callable[[Llmol, float, int], Row]] = {"gets": gets, "sleepers": sleepers, "filter": filtering}
