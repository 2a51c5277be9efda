// An echo, a model and an MCP server in one. Prints its port, and serves until its standard input closes.
const echo = { name: "echo", inputSchema: { type: "object", properties: { text: { type: "string" } } } };
const mcp = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "0" },
  }),
  "tools/list": () => ({ tools: [echo] }),
  "tools/call": (call) => ({ content: [{ type: "text", text: call.arguments.text }] }),
};

function answer({ method, url }, body) {
  if (url.startsWith("/echo")) return [200, body];
  if (method !== "POST") return [405, ""];
  if (url.endsWith("/chat/completions")) {
    return [200, JSON.stringify({ choices: [{ message: { content: "a + 1" }, finish_reason: "stop" }] })];
  }
  const { id, method: name, params } = JSON.parse(body);
  if (id === undefined) return [202, ""];
  const outcome = name in mcp ? { result: mcp[name](params) } : { error: { code: -32601, message: "no such method" } };
  return [200, JSON.stringify({ jsonrpc: "2.0", id, ...outcome })];
}

const server = require("node:http").createServer(async (request, response) => {
  const [status, body] = answer(request, await require("node:stream/consumers").text(request));
  response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(body) });
  response.end(body);
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
process.stdin.on("end", process.exit).resume();
