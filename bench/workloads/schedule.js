// Orders N named tasks after those that they need, and gives the length of the longest chain.
function main(n) {
  const tasks = Array.from({ length: n }, (_, i) => ({
    name: `task-${i}`,
    days: 1 + (i % 5),
    needs: [Math.floor(i / 2), i - 7, Math.floor((i * 5) / 6)].filter((j) => j >= 0 && j < i).map((j) => `task-${j}`),
  }));
  const [waiting, followers, ends] = [new Map(), new Map(), new Map()];
  for (const task of tasks) {
    waiting.set(task.name, task.needs.length);
    for (const need of task.needs) followers.has(need) ? followers.get(need).push(task) : followers.set(need, [task]);
  }
  const ready = tasks.filter((task) => task.needs.length === 0);
  let last = 0;
  for (const task of ready) {
    ends.set(task.name, task.days + task.needs.reduce((latest, need) => Math.max(latest, ends.get(need)), 0));
    last = Math.max(last, ends.get(task.name));
    for (const next of followers.get(task.name) ?? []) {
      waiting.set(next.name, waiting.get(next.name) - 1);
      if (waiting.get(next.name) === 0) ready.push(next);
    }
  }
  return `${ends.size}:${last}`;
}
console.log(String(main(Number(process.argv[2]))));
