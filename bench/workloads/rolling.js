// The mean, spread and peak of each window of 20 among N readings; counts the outliers.
const sum = (xs) => xs.reduce((a, b) => a + b, 0);
function main(n) {
  const readings = Array.from({ length: n }, (_, i) => 50 + ((i * i) % 997) / 10);
  let [outliers, peaks] = [0, 0];
  for (let i = 20; i < n; i++) {
    const window = readings.slice(i - 20, i);
    const mean = sum(window) / 20;
    const spread = Math.sqrt(sum(window.map((x) => (x - mean) * (x - mean))) / 20);
    if (Math.abs(readings[i] - mean) > 1.5 * spread) outliers++;
    if (readings[i] > Math.max(...window)) peaks++;
  }
  return `${outliers}:${peaks}`;
}
console.log(String(main(Number(process.argv[2]))));
