// Cleans N names and fills a letter for each; gives the total length.
const LETTER = "Dear {name}, your order {order} of {total} has left our store in {city}.";
const CITIES = ["  new york ", "PARIS", "san Francisco  ", "oslo"];
const title = (text) =>
  text.trim().toLowerCase().split(" ").map((word) => word.slice(0, 1).toUpperCase() + word.slice(1)).join(" ");
function main(n) {
  let length = 0;
  for (let i = 0; i < n; i++) {
    const fields = {
      name: title(`ada VON number${i}`),
      order: String(i).padStart(8, "0"),
      total: (i * 0.25).toFixed(2),
      city: title(CITIES[i % 4]),
    };
    let text = LETTER;
    for (const [key, value] of Object.entries(fields)) text = text.replaceAll(`{${key}}`, value);
    length += text.length + (text.includes("Paris") ? 1 : 0);
  }
  return length;
}
console.log(String(main(Number(process.argv[2]))));
