"""Engines, programs and runs."""

import contextvars
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _llmol
from ._errors import Diagnostic, Failed, Frame, Invalid, Suspended, Unproved, Wait
from ._methods import declare

# asyncio takes longer to import than the command takes to run, so it is imported where it is needed.
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future

Event: TypeAlias = dict[str, Any]
"""What a run prints, logs or emits, as the command shows it: `{"event": "print", "text": "hello"}`."""

Observer: TypeAlias = Callable[[Event], object] | None
Functions: TypeAlias = tuple[Callable[..., Any], ...]
Source: TypeAlias = str | PathLike[str]


class Engine:
    """What programs may use, and their limits. By default they reach nothing outside. Threads may share it.

    Args:
        methods: Functions that are decorated with `method`.
        allow: Grants for the standard providers, as for `--allow`: `"http=api.example.com"`, `"fs.read=data"`.
        secrets: As for `--secret`: `"TOKEN@api.example.com"`.
        approve: The methods and namespaces whose calls suspend the run until they are answered with `True`.
        providers: The standard providers that programs may name. By default, all.
        config: A TOML file, as for `--config`. The other arguments add to it or override it.
        module_root: The folder beneath which programs may `use` modules. By default there is none.
        max_steps: By default 100,000,000. `math.inf` lifts this limit, or the next three.
        max_memory: Bytes. By default 256 MiB.
        max_depth: Nested calls. By default 10,000.
        timeout: The seconds that a run may take until it ends or is suspended. By default 60.
        require_proof: Load only a program in which Z3 verifies every def that has a contract.
        contracts: Which are checked in a run: `"unproven"` leaves out those that Z3 proves as the program loads.
    """

    def __init__(
        self,
        methods: Iterable[Callable[..., Any]] = (),
        *,
        allow: Iterable[str] = (),
        secrets: Iterable[str] = (),
        approve: Iterable[str] = (),
        providers: Iterable[Literal["http", "fs", "llm", "python", "csharp", "mcp"]] | None = None,
        config: str | PathLike[str] | None = None,
        module_root: str | PathLike[str] | None = None,
        max_steps: float | None = None,
        max_memory: float | None = None,
        max_depth: float | None = None,
        timeout: float | None = None,
        require_proof: bool = False,
        contracts: Literal["full", "unproven", "none"] = "full",
    ) -> None:
        self._functions = tuple(methods)
        settings = {
            "methods": [declare(function) for function in self._functions],
            "allow": listed(allow),
            "secrets": listed(secrets),
            "approve": listed(approve),
            "providers": None if providers is None else listed(providers),
            "max_steps": limit("max_steps", max_steps),
            "max_memory": limit("max_memory", max_memory),
            "max_depth": limit("max_depth", max_depth),
            "timeout": limit("timeout", timeout),
            "require_proof": require_proof,
            "contracts": contracts,
            "solver": installed_solver(),
        }
        self._native = _llmol.Engine(settings, config, module_root)

    def load(self, source: Source) -> "Program":
        """Checks and compiles a program: a `str` is its text, and a `Path` its file. Raises `Invalid` or `Unproved`."""
        loaded = self._native.load(source)
        if isinstance(loaded, list):
            raise rejection(loaded)
        return Program(loaded, self._functions)

    def validate(self, source: Source) -> list[Diagnostic]:
        """Makes every static check, and runs nothing. A valid program has only warnings, or none."""
        return diagnostics(self._native.validate(source))

    def describe(self, source: Source) -> dict[str, Any]:
        """A program's defs, and each effect that it can reach with the grants that those need. Raises `Invalid`."""
        described = self._native.describe(source)
        if isinstance(described, list):
            raise rejection(described)
        return described

    def verify(self, source: Source, *, obligations: bool = False, weakness_check: bool = False) -> dict[str, Any]:
        """The report of `llmol verify`: each def's level, with any counterexample. Raises `Unproved` without Z3."""
        verified = self._native.verify(source, obligations, weakness_check)
        if isinstance(verified, list):
            raise rejection(verified)
        return verified

    def methods(self) -> list[dict[str, Any]]:
        """Every method that a program may name, with its hint and types: for a model's prompt."""
        return self._native.methods()


class Program:
    """Compiled once by `Engine.load`, and run any number of times, also on several threads at once."""

    def __init__(self, native: _llmol.Program, functions: Functions) -> None:
        self._native, self._functions = native, functions

    @property
    def warnings(self) -> list[Diagnostic]:
        return diagnostics(self._native.warnings())

    def run(self, input: Any = None, *, on_event: Observer = None) -> Any:
        """`start`, then `Run.proceed`."""
        return self.start(input).proceed(on_event=on_event)

    async def run_async(self, input: Any = None, *, on_event: Observer = None) -> Any:
        """`start`, then `Run.proceed_async`."""
        return await self.start(input).proceed_async(on_event=on_event)

    def start(self, input: Any = None) -> "Run":
        """A run with this `$input`, not yet begun."""
        return Run(self._native.start(input), self._functions)

    def restore(self, saved: bytes) -> "Run":
        """A run from the bytes of `Run.save`. Raises `Refused` for those of another program or release."""
        return Run(self._native.restore(saved), self._functions)


class Run:
    """A program with its input, at some point between its start and its end."""

    __slots__ = ("_functions", "_native")

    def __init__(self, native: _llmol.Run, functions: Functions) -> None:
        self._native, self._functions = native, functions

    def proceed(self, *, on_event: Observer = None) -> Any:
        """Runs on this thread, without the GIL, and gives the program's value. Raises `Failed` or `Suspended`.

        Async methods run on an event loop that llmol keeps in a thread of its own.
        """
        return self._proceed(begin_in_background, on_event)

    async def proceed_async(self, *, on_event: Observer = None) -> Any:
        """As `proceed`, on a new thread. Async methods and `on_event` run on the caller's event loop.

        Cancelling the task cancels the run.
        """
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        loop = asyncio.get_running_loop()
        relay = None if on_event is None else lambda event: loop.call_soon_threadsafe(on_event, event)
        work = functools.partial(contextvars.copy_context().run, self._proceed, functools.partial(begin, loop), relay)
        # Not the loop's own executor: runs that fill it would starve the methods that they wait for.
        thread = ThreadPoolExecutor(1, "llmol-run")
        try:
            return await loop.run_in_executor(thread, work)
        except asyncio.CancelledError:
            self.cancel()
            raise
        finally:
            thread.shutdown(wait=False)

    def answer(self, id: int, value: Any) -> None:
        """Answers one wait of a suspended run. Raises `Refused`, and changes nothing, if the value does not fit."""
        self._native.answer(id, value)

    def save(self) -> bytes:
        """The whole state of a run that is suspended or not yet begun, for `Program.restore`."""
        return self._native.save()

    def cancel(self) -> None:
        """Fails the run with the kind `Cancelled`, from any thread."""
        self._native.cancel()

    def _proceed(self, begin: "Callable[[Callable[..., Any], dict[str, Any]], Future[Any]]", on_event: Observer) -> Any:
        status, it, cause = self._native.proceed(self._functions, begin, on_event)
        if status == "completed":
            return it
        if status == "suspended":
            raise Suspended(self, [Wait(**wait | {"id": int(wait["id"])}) for wait in it])
        error, trace = it["error"], [Frame(frame["def"], frame["line"], frame.get("file")) for frame in it["trace"]]
        raise Failed(error["Kind"], error["Message"], error["Data"], trace, it["limit"]) from cause


def begin(loop: "AbstractEventLoop", function: Callable[..., Any], arguments: dict[str, Any]) -> "Future[Any]":
    import asyncio

    return asyncio.run_coroutine_threadsafe(function(**arguments), loop)


def begin_in_background(function: Callable[..., Any], arguments: dict[str, Any]) -> "Future[Any]":
    with BACKGROUND_LOCK:
        loop = background_loop()
    return begin(loop, function, arguments)


BACKGROUND_LOCK = threading.Lock()


@functools.cache
def background_loop() -> "AbstractEventLoop":
    """One for the process, so that what a method keeps between runs, such as a client session, stays usable."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llmol-methods", daemon=True).start()
    return loop


def diagnostics(found: list[dict[str, Any]]) -> list[Diagnostic]:
    return [Diagnostic(**fields) for fields in found]


def rejection(found: list[dict[str, Any]]) -> Invalid:
    is_unproved = any(it["severity"] == "error" and it["code"] in ("Refuted", "Unproved", "NoSolver") for it in found)
    return (Unproved if is_unproved else Invalid)(diagnostics(found))


def installed_solver() -> str | None:
    """pip puts Z3 beside the interpreter, which is not on PATH unless its environment is activated."""
    beside = os.path.join(sys.prefix, "bin", "z3")
    return beside if os.path.isfile(beside) and not os.environ.get("LLMOL_Z3") else None


def listed(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def limit(name: str, value: float | None) -> float | None:
    if value is not None and not value >= 0:
        raise ValueError(f"{name} is {value}; give a number that is not negative, or math.inf")
    return value and min(value, 1e18)
