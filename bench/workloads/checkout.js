// Folds N events into a state record that each step returns anew; gives paid:open:total.
function applied(state, event) {
  switch (event.kind) {
    case "add": return { ...state, open: state.open + event.cents, items: state.items + 1 };
    case "pay": return { ...state, open: 0, items: 0, total: state.total + state.open, paid: state.paid + 1 };
    default: return state.items > 0 ? { ...state, open: Math.floor(state.open / 2) } : state;
  }
}
const KINDS = ["add", "add", "add", "coupon", "pay"];
function main(n) {
  let state = { open: 0, items: 0, total: 0, paid: 0 }, x = 1;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    state = applied(state, { kind: KINDS[x % 5], cents: x % 901 });
  }
  return `${state.paid}:${state.open}:${state.total}`;
}
console.log(String(main(Number(process.argv[2]))));
