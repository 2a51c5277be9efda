// Works through llmol with the official TypeScript SDK, and prints what it saw. Arguments: llmol or its URL, and a mode.
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const SLOW = `{"op":"call","target":"core.progress","args":{"done":1,"total":2}}
{"op":"call","target":"flow.sleep","args":{"ms":50000}}`;

async function main(target, mode) {
  const client = new Client({ name: "test", version: "0" }, { versionNegotiation: { mode } });
  await client.connect(
    target.startsWith("http://")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { authorization: "Bearer sesame" } } })
      : new StdioClientTransport({ command: target, args: ["mcp"], env: process.env }),
  );
  const call = async (tool, args, options) =>
    JSON.parse((await client.callTool({ name: `llmol_${tool}`, arguments: args }, options)).content[0].text);

  const file = "p.jsonl";
  const { token } = await call("checkout", { file, hole: "more" });
  const fill = (value) => call("patch", { file, token, fill: JSON.stringify({ op: "return", value }) });
  const prompt = await client.getPrompt({ name: "write_llmol_program", arguments: { task: "Count." } });
  const { resources } = await client.listResources();
  const cancel = new AbortController();
  const seen = {
    version: client.getNegotiatedProtocolVersion(),
    tools: (await client.listTools()).tools.length,
    spec: (await client.readResource({ uri: resources[0].uri })).contents[0].text.split("\n")[0],
    prompt: prompt.messages[0].content.text.endsWith("Count."),
    rejected: (await fill("$n")).code,
    level: (await fill("$n + 1")).level,
    value: (await call("run", { file })).value,
    progress: await call("run", { source: SLOW }, { signal: cancel.signal, onprogress: () => cancel.abort() }).then(
      () => false,
      () => cancel.signal.aborted,
    ),
    after_cancel: (await call("validate", { source: SLOW })).valid,
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2));
