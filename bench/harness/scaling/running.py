"""Runs a case at one size, in a folder of its own."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..agents import round_trips
from ..engines import Llmol
from ..measure import Job, RunError, Series, run_once
from ..world import serving
from .cases import FOLDER, Case, Command


@dataclass(frozen=True)
class Cost:
    cpu: float
    rss: int


@dataclass(frozen=True)
class Runner:
    llmol: Llmol
    server: str

    def cost(self, case: Case, size: int) -> Cost:
        def filled(text: str) -> str:
            return text.replace("<n>", str(size)).replace("<server>", self.server)

        with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.chdir(folder):
            os.environ["XDG_STATE_HOME"] = str(Path("state").absolute())
            for name, text in case.files.items():
                write(Path(name), filled(text), size)
            prepared = prepare(filled(case.prepare))
            if isinstance(case.work, Command):
                # Unread, since a child's peak memory is never less than that of this process.
                series, command = Series(), ["sh", "-c", f"exec {filled(case.work.line)} >/dev/null"]
                run_once(Job(command, lambda _: "", "", case.work.exit_code), series)
                return Cost(series.best_cpu, series.peak_rss)
            call = {"name": case.subject, "arguments": json.loads(case.work.arguments.replace("<prepared>", prepared))}
            calls = size if case.work.is_repeated else 1
            series = round_trips(self.llmol, "tools/call", call, b'"isError":false', calls)
            if series.error:
                raise RunError(series.error)
            return Cost(series.best_cpu * calls, series.peak_rss)


def write(path: Path, text: str, size: int) -> None:
    with path.open("w") as file:
        for line in text.splitlines():
            file.writelines(line.replace("<i>", str(i + 1)) + "\n" for i in range(size if "<i>" in line else 1))


def prepare(script: str) -> str:
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    if done.returncode:
        raise RunError(f"prepare: exit {done.returncode}: {done.stderr[:300].strip()}")
    return done.stdout.strip()


@contextlib.contextmanager
def runner(llmol: Llmol) -> Iterator[Runner]:
    """Points this process's folder and environment at a place of their own, so that no case meets the user's."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), serving(FOLDER / "server.js") as host:
        Path("llmol").symlink_to(llmol.binary)
        os.environ |= {
            "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
            "XDG_CACHE_HOME": f"{folder}/cache",
            "LLMOL_FORMAT": "json",
            "LLMOL_MCP_ALLOW_RUN": "1",
            "LLMOL_LLM_API": "openai",
            "LLMOL_LLM_ENDPOINT": f"http://{host}",
            "LLMOL_LLM_MODEL": "echo",
        }
        yield Runner(llmol, f"http://{host}")
