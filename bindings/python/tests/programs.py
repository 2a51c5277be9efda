"""Small programs for the tests."""

import json
from typing import Any


def program(*statements: dict[str, Any]) -> str:
    return "\n".join(map(json.dumps, statements))


def give(value: Any) -> dict[str, Any]:
    return {"op": "return", "value": value}


def call(target: str, args: Any = None, **fields: Any) -> dict[str, Any]:
    return {"op": "call", "target": target, "args": args or {}, **fields}


def calling(target: str, args: Any = None, **fields: Any) -> str:
    """Returns the value of one call, with the provider `t` in use."""
    return program({"op": "use", "provider": "t"}, call(target, args, bind="it", unwrap=True, **fields), give("$it"))


ECHO = program(give("$input"))
FOREVER = program({"op": "while", "cond": True, "body": []})
SLEEP = program(call("flow.sleep", {"ms": 1e9}))
