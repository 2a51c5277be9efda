// Tokenizes, parses and evaluates N formulas; prints a hash of their values.
const POWER = { "+": 1, "-": 1, "*": 2 };
function tokenize(text) {
  const tokens = [];
  let i = 0;
  while (i < text.length) {
    const c = text[i], start = i++;
    if (c >= "0" && c <= "9") {
      while (i < text.length && text[i] >= "0" && text[i] <= "9") i++;
      tokens.push({ kind: "number", value: Number(text.slice(start, i)) });
    } else if (c >= "a" && c <= "z") {
      while (i < text.length && text[i] >= "a" && text[i] <= "z") i++;
      tokens.push({ kind: "name", value: text.slice(start, i) });
    } else if (c !== " ") {
      tokens.push({ kind: c });
    }
  }
  tokens.push({ kind: "end" });
  return tokens;
}
function parse(tokens, start, least) {
  let left = tokens[start], at = start + 1;
  if (left.kind === "(") {
    [left, at] = parse(tokens, at, 1);
    at++;
  }
  while ((POWER[tokens[at].kind] ?? 0) >= least) {
    const sign = tokens[at].kind;
    const [right, after] = parse(tokens, at + 1, POWER[sign] + 1);
    left = { kind: sign, left, right };
    at = after;
  }
  return [left, at];
}
function evaluate(node, env) {
  switch (node.kind) {
    case "number": return node.value;
    case "name": return env[node.value];
    case "+": return evaluate(node.left, env) + evaluate(node.right, env);
    case "-": return evaluate(node.left, env) - evaluate(node.right, env);
    default: return evaluate(node.left, env) * evaluate(node.right, env);
  }
}
function main(n) {
  let x = 1, h = 0;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    const formula = `(price + ${x % 1000}) * count + ${x % 77} * (tax + 12 * (count + ${x % 9})) - tax`;
    const [tree] = parse(tokenize(formula), 0, 1);
    for (let k = 1; k < 4; k++) h = (h * 31 + evaluate(tree, { price: 250, count: k, tax: 19 })) % 1000000007;
  }
  return String(h);
}
console.log(main(Number(process.argv[2])));
