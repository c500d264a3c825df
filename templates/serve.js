"use strict";
const form = document.querySelector("form");
const [drop, status, report, save, snippet, copy] =
  ["drop", "status", "report", "save", "snippet", "copy"].map((id) => document.getElementById(id));
let current = null;

function say(text, refused = false) {
  if (status.textContent !== text) status.textContent = text;
  status.classList.toggle("refused", refused);
}

function show(html) {
  report.replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.childNodes);
  URL.revokeObjectURL(save.href);
  save.href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  save.hidden = false;
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n");
    rest = whole.pop();
    yield* whole;
  }
}

async function check(files) {
  if (!files.length) return;
  current?.abort();  // which gives up its place on the server
  const { signal } = (current = new AbortController());
  const file = files[0];
  report.replaceChildren();
  save.hidden = true;
  if (files.length > 1) return say("Send one file. A notebook and its modules go in one zip.", true);
  if (file.size > form.dataset.largest) return say(form.dataset.tooLarge, true);
  const body = new FormData();
  body.append("file", file);
  form.reset();  // so that the same file can be chosen again, once it is fixed
  say(`Sending ${file.name}…`);
  try {
    const reply = await fetch(`${form.action}&as=progress`, { method: "POST", body, signal });
    if (!reply.ok) {
      const ours = reply.headers.get("Content-Type")?.startsWith("text/plain");
      return say(ours ? await reply.text() : `The server answered ${reply.status}. Try again.`, true);
    }
    for await (const line of lines(reply.body)) {
      const news = JSON.parse(line);
      if (news.refusal) return say(news.refusal, true);
      if (news.report) {
        show(news.report);
        return say(`Checked ${file.name} at ${new Date().toLocaleTimeString()}.`);
      }
      say(news.place ? `You are number ${news.place} in the queue.` : `Running ${file.name}…`);
    }
  } catch {
    if (signal.aborted) return;
  }
  say("The connection was lost. Try again.", true);
}

form.file.addEventListener("change", () => check([...form.file.files]));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    drop.classList.toggle("over", kind === "dragover");
    if (kind === "drop") check([...event.dataTransfer.files]);
  });
}
copy.addEventListener("click", async () => {
  getSelection().selectAllChildren(snippet);  // without TLS there is no clipboard to write to
  await navigator.clipboard?.writeText(snippet.textContent);
  copy.textContent = navigator.clipboard ? "Copied" : "Now press Ctrl-C";
});
