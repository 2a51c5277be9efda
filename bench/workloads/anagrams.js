// Groups N random words by their sorted letters; gives groups:largest.
const LETTERS = "etaoinshrdlu";
function main(n) {
  const groups = new Map();
  let x = 1;
  for (let i = 0; i < n; i++) {
    let word = "";
    for (let k = 0; k < 4 + i % 4; k++) {
      x = x * 48271 % 2147483647;
      word += LETTERS[x % 12];
    }
    const key = [...word].sort().join("");
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(word);
  }
  return `${groups.size}:${[...groups.values()].reduce((most, group) => Math.max(most, group.length), 0)}`;
}
console.log(String(main(Number(process.argv[2]))));
