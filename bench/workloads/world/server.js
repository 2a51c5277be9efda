// Prints its port, and serves until its standard input closes.
const server = require("node:http").createServer((request, response) => {
  const id = Number(request.url.split("/").pop());
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ id, name: `item ${id}`, count: id % 7, tags: ["a", "b"] }));
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
process.stdin.on("end", process.exit).resume();
