const { api, n } = JSON.parse(process.argv[2]);
let next = 0;
let total = 0;
async function worker() {
  while (next < n) {
    const item = await (await fetch(`${api}/items/${next++}`)).json();
    total += item.count;
  }
}
Promise.all(Array.from({ length: 64 }, worker)).then(() => console.log(String(total)));
