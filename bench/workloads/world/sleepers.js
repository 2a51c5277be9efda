const { setTimeout: sleep } = require("node:timers/promises");
const { n } = JSON.parse(process.argv[2]);
async function nap() {
  await sleep(1000);
  return 1;
}
Promise.all(Array.from({ length: n }, nap)).then((woken) => console.log(String(woken.reduce((a, b) => a + b, 0))));
