const table = document.getElementById("students");
const search = document.getElementById("search");
const chosen = document.getElementById("group") ?? document.createElement("button");
const rows = [...table.tBodies[0].rows];
const headers = [...table.tHead.rows[0].cells];
const links = [...document.querySelectorAll("[data-group]")];

const LETTERS = { "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ß": "ss" };
const plain = (text) => text.replace(/['`´‘’ʻʼ]/g, "").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
  .replace(/[^ -~]/g, (letter) => LETTERS[letter] ?? letter);
const compare = new Intl.Collator("en", { numeric: true }).compare;

// A student is also found by the title of any list above that they are in, and by its task.
const titles = new Map(links.map((link) => [link.dataset.group, link.dataset.title]));
const tasks = new Map(links.map((link) => [link.dataset.group, link.closest("table").dataset.task?.split(":")[0] ?? ""]));
const facts = new Map(rows.map((row) => {
  const groups = (row.dataset.groups ?? "").split(" ");
  const cells = [...row.cells].map((cell) => plain([...cell.childNodes].map((node) => node.textContent).join(" ")));
  const lists = groups.map((group) => `${titles.get(group) ?? ""} ${tasks.get(group) ?? ""}`);
  return [row, { groups, cells, text: [...cells, plain([row.dataset.ids, ...lists].join(" "))].join(" ") }];
}));

// The view is kept in the address, which is all that Back restores of a page opened as a file.
let view = {};

function change(changes) {
  view = { ...view, ...changes };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`);
  if ("sort" in changes) sort(); else narrow();
}

function narrow() {
  const words = plain(view.search ?? "").split(/\s+/);
  const group = titles.has(view.group) && view.group;
  for (const [row, { groups, text }] of facts) {
    row.hidden = (group && !groups.includes(group)) || !words.every((word) => text.includes(word));
  }
  chosen.hidden = !group;
  chosen.textContent = group ? titles.get(group) : "";
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = group || view.search ? `${shown} of ${rows.length}` : "";
}

// `view.sort` is a column's number from 1, negative for descending.
function sort() {
  const [column, direction] = [Math.abs(view.sort) - 1, Math.sign(view.sort)];
  if (!headers[column]) return;
  for (const header of headers) header.ariaSort = null;
  headers[column].ariaSort = direction > 0 ? "ascending" : "descending";
  const order = (a, b) => a.cells[column].dataset.value
    ? a.cells[column].dataset.value - b.cells[column].dataset.value
    : compare(facts.get(a).cells[column], facts.get(b).cells[column]);
  table.tBodies[0].replaceChildren(...[...rows].sort((a, b) => direction * order(a, b)));
}

search.addEventListener("input", () => change({ search: search.value }));
chosen.addEventListener("click", () => change({ group: "" }));
headers.forEach((header, column) => header.addEventListener("click", () => {
  change({ sort: (column + 1) * (header.ariaSort === "ascending" ? -1 : 1) });
}));
// Links within the page only scroll, so that the address keeps the view.
for (const link of document.querySelectorAll("a[href^='#']")) link.addEventListener("click", (event) => {
  event.preventDefault();
  if (link.dataset.group) change({ group: link.dataset.group, search: search.value = "" });
  document.querySelector(link.hash).scrollIntoView();
});

function restore() {
  view = Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));
  search.value = view.search ?? "";
  sort();
  narrow();
}
restore();
addEventListener("hashchange", restore);
