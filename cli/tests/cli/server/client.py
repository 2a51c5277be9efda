"""Works through llmol with the official Python SDK, and prints what it saw. Arguments: llmol or its URL, and a mode."""

import json
import os
import sys

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

SLOW = """{"op":"call","target":"core.progress","args":{"done":1,"total":2}}
{"op":"call","target":"flow.sleep","args":{"ms":50000}}"""


async def converse(client):
    async def call(tool, progress=None, **arguments):
        result = await client.call_tool(f"llmol_{tool}", arguments, progress_callback=progress)
        return json.loads(result.content[0].text)

    async def fill(value):
        return await call("patch", file="p.jsonl", token=token, fill=json.dumps({"op": "return", "value": value}))

    async def cancel(*_):
        slow.cancel()

    token = (await call("checkout", file="p.jsonl", hole="more"))["token"]
    prompt = await client.get_prompt("write_llmol_program", {"task": "Count."})
    resources = (await client.list_resources()).resources
    with anyio.CancelScope() as slow:
        await call("run", cancel, source=SLOW)
    return {
        "version": client.protocol_version,
        "tools": len((await client.list_tools()).tools),
        "spec": (await client.read_resource(resources[0].uri)).contents[0].text.split("\n")[0],
        "prompt": prompt.messages[0].content.text.endswith("Count."),
        "rejected": (await fill("$n"))["code"],
        "level": (await fill("$n + 1"))["level"],
        "value": (await call("run", file="p.jsonl"))["value"],
        "progress": slow.cancelled_caught,
        "after_cancel": (await call("validate", source=SLOW))["valid"],
    }


async def main(target, mode):
    async with httpx2.AsyncClient(headers={"authorization": "Bearer sesame"}, timeout=60, trust_env=False) as http:
        if target.startswith("http://"):
            server = streamable_http_client(target, http_client=http)
        else:
            server = StdioServerParameters(command=target, args=["mcp"], env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            print(json.dumps(await converse(client)))


anyio.run(main, *sys.argv[1:])
