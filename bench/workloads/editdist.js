// The edit distance between every pair of N random 40-letter strings; prints the sum.
function distance(a, b) {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const cost = a[i] === b[j] ? 0 : 1;
      row.push(Math.min(above[j + 1] + 1, row[j] + 1, above[j] + cost));
    }
    above = row;
  }
  return above[b.length];
}
function main(n) {
  const words = [];
  let x = 1, total = 0;
  for (let i = 0; i < n; i++) {
    let word = "";
    for (let k = 0; k < 40; k++) {
      x = x * 48271 % 2147483647;
      word += String.fromCharCode(97 + x % 6);
    }
    words.push(word);
  }
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < i; j++) total += distance(words[i], words[j]);
  }
  return String(total);
}
console.log(main(Number(process.argv[2])));
