// Writes N access-log lines, parses them, and sums bytes by path for the errors; gives paths:errors:bytes.
const METHODS = ["GET", "POST", "PUT"];
function main(n) {
  const lines = [];
  let x = 1;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    lines.push(`10.0.${x % 250}.${x % 199} ${METHODS[x % 3]} /api/items/${x % 800} ${x % 7 === 0 ? "500" : "200"} ${x % 5000}`);
  }
  const byPath = new Map();
  let errors = 0;
  for (const line of lines) {
    const fields = line.split(" ");
    if (Number(fields[3]) >= 500 && fields[2].startsWith("/api/")) {
      errors++;
      byPath.set(fields[2], (byPath.get(fields[2]) ?? 0) + Number(fields[4]));
    }
  }
  return `${byPath.size}:${errors}:${[...byPath.values()].reduce((a, b) => a + b, 0)}`;
}
console.log(String(main(Number(process.argv[2]))));
