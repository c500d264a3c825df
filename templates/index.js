const table = document.getElementById("students");
const rows = [...table.tBodies[0].rows];
const headers = [...table.tHead.rows[0].cells];
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const texts = new Map(rows.map((row) => [row, plain([row.dataset.ids, ...[...row.cells].map((cell) => cell.textContent)].join(" "))]));

document.getElementById("search").addEventListener("input", (event) => {
  const words = plain(event.target.value).split(/\s+/);
  for (const row of rows) row.hidden = !words.every((word) => texts.get(row).includes(word));
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length}`;
});

const compare = new Intl.Collator(undefined, { numeric: true }).compare;
headers.forEach((header, column) => header.addEventListener("click", () => {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of headers) other.ariaSort = null;
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  rows.sort((first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    return direction * (a.dataset.value ? a.dataset.value - b.dataset.value : compare(a.textContent, b.textContent));
  });
  table.tBodies[0].replaceChildren(...rows);
}));
