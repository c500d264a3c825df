"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const student = document.querySelector("[data-student]")?.dataset.student;
const cards = all("#cards > details");
const notebook = document.getElementById("notebook");
const current = () => cards.find((card) => card.open);
const isBeside = () => matchMedia("(min-width: 60rem)").matches;

// What the last page left for this one to say.
function takeNote() {
  const note = JSON.parse(sessionStorage.getItem("note")) ?? {};
  sessionStorage.removeItem("note");
  return note;
}

function go(address, note) {
  sessionStorage.setItem("note", JSON.stringify(note));
  if (new URL(address, location).search === location.search && student) location.reload();
  else location.assign(address);
}

function show(card) {
  for (const each of cards) each.open = each === card;
  card.scrollIntoView({ block: "nearest" });
  point(card);
}

// Marks the card's line in the notebook, or the markdown that holds its answer.
function point(card) {
  const answer = card.querySelector(".prose")?.textContent.trim().slice(-80);
  const target = answer
    ? all(".prose", notebook).find((each) => each.textContent.includes(answer))
    : document.getElementById(card.dataset.anchor);
  for (const each of all(".shown")) each.classList.remove("shown");
  target?.classList.add("shown");
  if (isBeside()) target?.scrollIntoView({ block: "center" });
}

function refuse(form, text) {
  const line = form.querySelector(".refusal");
  line.textContent = `Not saved. ${text}`;
  line.hidden = false;
  line.scrollIntoView({ block: "center" });
}

// What is typed outlives a reload, another decision, and a server that has stopped.
const draftKey = (form) => JSON.stringify([student, form.check.value]);

function label(form) {
  const isEmpty = !form.points.value.trim() && !form.comment.value.trim();
  form.querySelector("button span").textContent = isEmpty && form.dataset.canConfirm ? "Confirm" : "Save";
}

let isSaving = false;

async function save(form) {
  if (isSaving) return;
  isSaving = true;
  try {
    const reply = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    if (reply.status === 409) return go(location.href, { check: form.check.value, refusal: await reply.text() });
    if (reply.ok) {
      const news = await reply.json();
      sessionStorage.removeItem(draftKey(form));
      return go(news.go, { said: news.said, student, back: `${location.pathname}${location.search}` });
    }
    refuse(form, reply.status === 403 ? "Open the link that the server last printed, then save again here." : await reply.text());
  } catch {
    refuse(form, "The server did not answer. What you typed is kept: save again once it is back.");
  }
  isSaving = false;
}

for (const card of cards) {
  const form = card.querySelector("form");
  const draft = JSON.parse(sessionStorage.getItem(draftKey(form)));
  const shared = form.shared ?? {};
  if (draft) [form.points.value, form.comment.value, shared.checked] = draft;
  label(form);
  form.addEventListener("input", () => {
    sessionStorage.setItem(draftKey(form), JSON.stringify([form.points.value, form.comment.value, shared.checked]));
    label(form);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save(form);
  });
  card.addEventListener("toggle", () => card.open && point(card));
}

function step(by) {
  const steps = student ? cards : all("[data-step]");
  const next = steps[steps.indexOf(student ? current() : document.activeElement) + by];
  if (next && student) show(next);
  else next?.focus();
}

function press(key) {
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
  if (key === "b") return history.back();
  const target = all("[data-key]").find((each) => each.dataset.key === key && each.closest("details")?.open !== false);
  if (target?.matches("a, [type=checkbox]")) target.click();
  else target?.focus();
  if (key === "p") target?.select();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  const form = current()?.querySelector("form");
  if (key === "Escape") {
    target.blur();
    notebook?.focus({ preventScroll: true });
  } else if (key === "Enter" && form && !target.matches("a, button, summary")) {
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();  // a key held down must not confirm the whole queue
  } else if (target.matches("textarea, input:not([type=checkbox])") && !(target.name === "points" && /^[am]$/.test(key))) {
    return;
  } else if (/^\d$/.test(key) && form) {
    press("p");  // and the digit lands there
  } else if (/^[a-z/]$/.test(key)) {
    event.preventDefault();
    press(key);
  }
});

// A pin in the notebook leads to its card.
notebook?.addEventListener("click", (event) => {
  const id = event.target.closest("a")?.getAttribute("href").replace("#check-", "");
  const card = cards.find((each) => each.dataset.check === id);
  if (!card) return;
  event.preventDefault();
  show(card);
});

for (const time of all("time")) {
  const when = new Date(time.textContent);
  if (!isNaN(when)) time.textContent = when.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

const note = takeNote();
if (note.said) {
  const said = document.getElementById("said");
  said.firstElementChild.textContent = note.said;
  Object.assign(said.lastElementChild, { href: note.back, hidden: note.student === student });
  said.hidden = false;
}
if (student) {
  history.scrollRestoration = "manual";
  const refused = cards.find((card) => card.dataset.check === note.check);
  if (refused) {
    show(refused);
    refuse(refused.querySelector("form"), note.refusal);
  }
  point(current());
  notebook.focus({ preventScroll: true });
  const back = document.getElementById("to-cards");
  new IntersectionObserver(([seen]) => back.classList.toggle("needed", !seen.isIntersecting)).observe(document.getElementById("cards"));
  // So that other reviewers are sent to other students.
  setInterval(() => fetch(`open?${new URLSearchParams({ id: student })}`, { method: "POST" }).catch(() => {}), 30_000);
}
// Back must show what is so now.
addEventListener("pageshow", (event) => event.persisted && location.reload());
