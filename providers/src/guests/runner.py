"""Carries out one call of llmol's `python` provider. `mod.rs` describes the exchange."""

import sys

# `-c` puts the working folder in the path, where a file such as `json.py` would replace what is imported here.
GUEST_PATH, sys.path = sys.path, [folder for folder in sys.path if folder]

import importlib
import json
import types
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

GUEST_FILE = "<code>"


def carry_out(method: str, args: dict[str, Any]) -> object:
    # A real module, so that pickle and dataclasses find what the guest defines.
    scope = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(scope).update(args.get("vars") or {})
    sys.path = GUEST_PATH
    if method == "eval":
        return eval(compile(args["code"].strip(), GUEST_FILE, "eval"), vars(scope))
    if method == "exec":
        exec(compile(args["code"], GUEST_FILE, "exec"), vars(scope))
        return vars(scope).get("result")
    function: Any = importlib.import_module(args["module"])
    for name in args["function"].split("."):
        function = getattr(function, name)
    return function(*(args.get("args") or []), **(args.get("kwargs") or {}))


def awaited(value: object) -> object:
    if not isinstance(value, Coroutine):
        return value
    import asyncio

    return asyncio.run(value)


def plain(value: Any) -> object:
    """Stands in for a value that `json` does not know."""
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars, and those of `array`.
        return value.tolist()
    raise TypeError(f"the result holds a {type(value).__name__}, which is not JSON; convert it with list() or str()")


def described(error: BaseException) -> dict[str, str]:
    sys.path = [folder for folder in sys.path if folder]
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames, limit=-20)
    return {"type": type(error).__name__, "message": str(error), "traceback": "".join(lines)}


def main() -> None:
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    reply_file = Path(sys.argv.pop()).absolute()
    request = json.loads(sys.stdin.buffer.read())
    try:
        value = awaited(carry_out(request["method"], request["args"]))
        reply = json.dumps({"value": value}, ensure_ascii=False, allow_nan=False, default=plain).encode()
    except BaseException as error:
        reply = json.dumps({"error": described(error)}, ensure_ascii=False).encode(errors="replace")
    reply_file.write_bytes(reply)


main()
