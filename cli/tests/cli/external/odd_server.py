"""An MCP server on stdio that does what the official ones never do. Its argument is the protocol that it speaks."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

BIG = 123456789012345678901234567890
READ = {"readOnlyHint": True}
OPTIONS = {"a": {"type": "integer"}, "b": {"type": ["string", "null"]}, "c": {"type": "string"}}
TOOLS: list[dict[str, Any]] = [
    {
        "name": "echo-args",
        "annotations": READ,
        "inputSchema": {"type": "object", "$ref": "#/$defs/Args", "$defs": {"Args": {"properties": OPTIONS}}},
    },
    {"name": "echo_args"},
    {"name": "big.with_text"},
    {"name": "big"},
    {"name": "crash"},
    {"name": "crash_reading", "annotations": READ},
    {"name": "hang", "annotations": READ},
    {"name": "cancelled"},
    {"name": "refuse"},
    {"name": "environment"},
    {"name": "cut_short"},
]
cancelled: list[object] = []


def text(content: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": content}]}


def call_tool(name: str, arguments: object) -> dict[str, Any] | None:
    if name.startswith("crash"):
        sys.exit("a last word")
    big = {"z": BIG, "a": 1}
    return {
        "echo-args": text(json.dumps(arguments)),
        "echo_args": text("42"),
        "big.with_text": {**text(json.dumps(big)), "structuredContent": big},
        "big": {"content": [], "structuredContent": big},
        "cut_short": text("a\ud83d"),
        "cancelled": text(json.dumps([len(cancelled)])),
        "environment": text(json.dumps([os.environ.get(name) for name in ["OWN", "LLMOL_LLM_API_KEY", "MODE"]])),
    }.get(name)


def answer(method: str, params: dict[str, Any], version: str) -> dict[str, Any] | None:
    capabilities: dict[str, object] = {"tools": {}}
    result: dict[str, Any] | None
    if method == "server/discover":
        if version < "2026":
            sys.exit("an unknown method")
        result = {"supportedVersions": [version], "capabilities": capabilities}
    elif method == "initialize" and version < "2026":
        info = {"name": "odd", "version": "1"}
        result = {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}
    elif method == "tools/list":
        at = int(params.get("cursor", 0))
        result = {"tools": [{"inputSchema": {"type": "object"}, **tool} for tool in TOOLS[at : at + 3]]}
        if at + 3 < len(TOOLS):
            result["nextCursor"] = str(at + 3)
    elif method == "tools/call" and params["name"] != "refuse":
        result = call_tool(params["name"], params["arguments"])
    else:
        return {"error": {"code": -32601, "message": "not today"}}
    modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if version >= "2026" else {}
    return result and {"result": {**result, **modern}}


def main() -> None:
    with Path("ids").open("a") as ids:
        print(os.getpid(), file=ids)
    for line in sys.stdin:
        message = json.loads(line)
        if message["method"] == "notifications/cancelled":
            cancelled.append(message["params"]["requestId"])
        elif "id" in message and (reply := answer(message["method"], message.get("params", {}), sys.argv[1])):
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
    # Only a signal ends it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(Path("saved").touch()))
    time.sleep(600)


main()
