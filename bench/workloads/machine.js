// Runs N passes of a loop on a small stack machine; gives its accumulator.
const code = [
  { op: "load", name: "acc" }, { op: "push", value: 31 }, { op: "mul" }, { op: "load", name: "i" }, { op: "add" },
  { op: "push", value: 1000003 }, { op: "mod" }, { op: "store", name: "acc" }, { op: "load", name: "i" },
  { op: "push", value: -1 }, { op: "add" }, { op: "store", name: "i" }, { op: "load", name: "i" },
  { op: "jump_if", value: 0 },
];
function main(n) {
  const vars = { acc: 1, i: n }, stack = [];
  for (let pc = 0; pc < code.length;) {
    const step = code[pc++];
    switch (step.op) {
      case "push": stack.push(step.value); break;
      case "load": stack.push(vars[step.name]); break;
      case "store": vars[step.name] = stack.pop(); break;
      case "jump_if": pc = stack.pop() !== 0 ? step.value : pc; break;
      default: {
        const b = stack.pop(), a = stack.pop();
        stack.push(step.op === "add" ? a + b : step.op === "mul" ? a * b : a % b);
      }
    }
  }
  return vars.acc;
}
console.log(String(main(Number(process.argv[2]))));
