// Shifts the letters of N paragraphs one by one and run-length encodes each; gives a hash of the results.
function shifted(text, by) {
  let out = "";
  for (const c of text) {
    const code = c.charCodeAt(0);
    out += code >= 97 && code <= 122 ? String.fromCharCode(97 + (code - 97 + by) % 26) : c;
  }
  return out;
}
function encoded(text) {
  const parts = [];
  for (let i = 0; i < text.length;) {
    let j = i + 1;
    while (j < text.length && text[j] === text[i]) j++;
    parts.push(j - i > 1 ? (j - i) + text[i] : text[i]);
    i = j;
  }
  return parts.join("");
}
function main(n) {
  const paragraph = "the bookkeeper sees three  balloons fall off a small green hill... ".repeat(8);
  let hash = 0;
  for (let i = 0; i < n; i++) {
    const text = encoded(shifted(paragraph, i));
    hash = (hash * 31 + text.length + text.charCodeAt(i % 400)) % 1000000007;
  }
  return hash;
}
console.log(String(main(Number(process.argv[2]))));
