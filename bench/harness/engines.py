"""The runtimes under comparison."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .measure import Job

ROOT = Path(__file__).resolve().parents[2]
LLMOL = "llmol"
NO_JOB = "llmol --no-job"
INTERPRETER = "llmol interpreter"
BASELINE = "lua5.4"
JITS = ("luajit", "node")
LUAJIT_INTERPRETER = "luajit-joff"


def result_of(output: str) -> str:
    """The value in the last line of `llmol run`, as the peers print it."""
    return str(json.loads(output.splitlines()[-1])["value"])


def first_line(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0]


@dataclass(frozen=True)
class Llmol:
    binary: Path
    tier: str = "auto"

    @staticmethod
    def build() -> "Llmol":
        command = ["cargo", "build", "--release", "--package", "llmol-cli", "--message-format=json-render-diagnostics"]
        built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
        messages = map(json.loads, built.stdout.splitlines())
        return Llmol(Path(next(message["executable"] for message in messages if message.get("executable"))))

    def version(self) -> str:
        return first_line(str(self.binary), "version")

    def job(self, stem: Path, size: int, checksum: str) -> Job:
        command = [str(self.binary), "run", f"{stem}.jsonl", "--input", str(size), "--tier", self.tier]
        return Job(command, result_of, checksum)

    def has(self, stem: Path) -> bool:
        return stem.with_suffix(".jsonl").exists()


@dataclass(frozen=True)
class Peer:
    command: tuple[str, ...]
    suffix: str
    version_flag: str
    packages: str

    def is_installed(self) -> bool:
        return shutil.which(self.command[0]) is not None

    def version(self) -> str:
        return first_line(self.command[0], self.version_flag)

    def job(self, stem: Path, size: int, checksum: str) -> Job:
        return Job([*self.command, f"{stem}.{self.suffix}", str(size)], str.strip, checksum)

    def has(self, stem: Path) -> bool:
        return stem.with_suffix(f".{self.suffix}").exists()


Engine = Llmol | Peer

PEERS = {
    BASELINE: Peer(("lua5.4",), "lua", "-v", "lua5.4 lua-cjson"),
    "luajit": Peer(("luajit",), "lua", "-v", "luajit lua-cjson"),
    LUAJIT_INTERPRETER: Peer(("luajit", "-joff"), "lua", "-v", "luajit lua-cjson"),
    "node": Peer(("node",), "js", "--version", "nodejs"),
    # The interpreter itself, not a version manager's shim. -I keeps workloads/json.py from hiding the library's.
    "python3": Peer((sys.executable, "-I"), "py", "--version", "python3"),
}
