"""What is raised in place of a value, and what it carries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ._llmol import Refused as Refused

if TYPE_CHECKING:
    from ._engine import Run


@dataclass(frozen=True)
class Diagnostic:
    """A fault in a program's text. `fix` says what to write instead."""

    code: str
    severity: Literal["error", "warning"]
    message: str
    file: str
    line: int
    column: int
    pointer: str
    fix: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.code}: {self.message} {self.fix}"


@dataclass(frozen=True)
class Frame:
    """A call that a failure passed through. `file` is set in a module."""

    name: str
    line: int
    file: str | None


@dataclass(frozen=True)
class Wait:
    """Something that a suspended run waits for. A checkpoint needs no answer."""

    id: int
    target: str
    args: dict[str, Any]
    reason: Literal["answer", "approval", "checkpoint"]


class Failure(Exception):
    """Raise it in a method to give the program a failure with this kind and data."""

    def __init__(self, kind: str, message: str = "", data: Any = None) -> None:
        super().__init__(kind, message, data)
        self.kind, self.message, self.data = kind, message, data

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Error(Exception):
    """A program gave no value."""


class Invalid(Error):
    """The program has errors or lacks a grant, so nothing ran."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class Unproved(Invalid):
    """A proof was required, and a contract is refuted or not proved, or there is no Z3. Nothing ran."""


class Failed(Error):
    """The run failed. `limit` is set if a limit ended it, which a program cannot fake."""

    def __init__(self, kind: str, message: str, data: Any, trace: Sequence[Frame], limit: str | None) -> None:
        super().__init__(kind, message, data, trace, limit)
        self.kind, self.message, self.data, self.trace, self.limit = kind, message, data, trace, limit

    def __str__(self) -> str:
        places = "".join(f"\n  in {frame.name}, at {frame.file or 'line'} {frame.line}" for frame in self.trace)
        return f"{self.kind}: {self.message}{places}"


class Suspended(Error):
    """The run waits. Answer `waits` through `run`, then have it proceed; or save it until the answers are there."""

    def __init__(self, run: "Run", waits: Sequence[Wait]) -> None:
        super().__init__(run, waits)
        self.run, self.waits = run, waits

    def __str__(self) -> str:
        return "the run waits at " + ", ".join(f"{wait.target} ({wait.reason} {wait.id})" for wait in self.waits)
