// Dijkstra's shortest paths over a random graph of N nodes and 5N edges; prints reached:sum of distances.
function heapPush(heap, item) {
  let i = heap.length;
  while (i > 0 && heap[(i - 1) >> 1][0] > item[0]) {
    heap[i] = heap[(i - 1) >> 1];
    i = (i - 1) >> 1;
  }
  heap[i] = item;
}
function heapPop(heap) {
  const top = heap[0], last = heap.pop(), n = heap.length;
  if (n === 0) return top;
  let i = 0;
  while (2 * i + 1 < n) {
    let child = 2 * i + 1;
    if (child + 1 < n && heap[child + 1][0] < heap[child][0]) child++;
    if (heap[child][0] >= last[0]) break;
    heap[i] = heap[child];
    i = child;
  }
  heap[i] = last;
  return top;
}
function main(n) {
  const graph = Array.from({ length: n }, () => []);
  let x = 1;
  for (const edges of graph) {
    for (let k = 0; k < 5; k++) {
      x = x * 48271 % 2147483647;
      edges.push({ to: x % n, cost: x % 97 + 1 });
    }
  }
  const best = new Array(n).fill(null), queue = [[0, 0]];
  best[0] = 0;
  while (queue.length > 0) {
    const [distance, node] = heapPop(queue);
    if (distance > best[node]) continue;
    for (const edge of graph[node]) {
      const next = distance + edge.cost;
      if (best[edge.to] === null || next < best[edge.to]) {
        best[edge.to] = next;
        heapPush(queue, [next, edge.to]);
      }
    }
  }
  const reached = best.filter((d) => d !== null);
  return `${reached.length}:${reached.reduce((a, b) => a + b, 0)}`;
}
console.log(main(Number(process.argv[2])));
