const fs = require("node:fs");
const { source, target } = JSON.parse(process.argv[2]);
const kept = [];
for (const line of fs.readFileSync(source, "utf8").split("\n")) {
  if (!line) continue;
  const event = JSON.parse(line);
  if (event.status === "paid" && event.cents >= 2500) kept.push(JSON.stringify(event) + "\n");
}
fs.writeFileSync(target, kept.join(""));
