// Builds every order of N numbers, and counts those that leave none in its place.
function count(chosen, rest) {
  if (rest.length === 0) return chosen.every((x, i) => x !== i) ? 1 : 0;
  return rest.reduce((total, x) => total + count([...chosen, x], rest.filter((y) => y !== x)), 0);
}
const main = (n) => count([], Array.from({ length: n }, (_, i) => i));
console.log(String(main(Number(process.argv[2]))));
