// The CRC-32 of N lines of text, from a table, summed.
function entry(c) {
  for (let bit = 0; bit < 8; bit++) c = c & 1 ? 3988292384 ^ (c >>> 1) : c >>> 1;
  return c;
}
function crc(table, text) {
  let c = -1;
  for (let at = 0; at < text.length; at++) c = table[(c ^ text.charCodeAt(at)) & 255] ^ (c >>> 8);
  return ~c >>> 0;
}
function main(n) {
  const table = Array.from({ length: 256 }, (_, i) => entry(i));
  let total = 0;
  for (let i = 0; i < n; i++) total += crc(table, `line ${i} of the ledger; `.repeat(20)) % 1000;
  return total;
}
console.log(String(main(Number(process.argv[2]))));
