// Uploads chosen or dropped files one by one, each with its own progress and result.
import { refresh } from "./live.js";

const MAX_BYTES = 200 * 2 ** 20;
let queue = Promise.resolve();
let waiting = 0;

addEventListener("beforeunload", (event) => {
  if (waiting) event.preventDefault();
});

function enqueue(form, files) {
  const chosen = form.elements.file.multiple ? files : files.slice(0, 1);
  if (form.dataset.confirm && chosen.length && !confirm(`${form.dataset.confirm} The new file is ${chosen[0].name}.`)) return;
  for (const file of chosen) {
    const item = document.createElement("li");
    const name = Object.assign(document.createElement("strong"), { textContent: file.name });
    const progress = Object.assign(document.createElement("progress"), { value: 0, ariaLabel: `Uploading ${file.name}` });
    item.append(name, " ", progress);
    form.querySelector("ul").append(item);
    waiting++;
    queue = queue.then(async () => {
      const results = await upload(form.action, file, progress);
      waiting--;
      item.classList.toggle("failed", results.some((result) => result.error));
      const outcome = results.length === 1 ? describe(results[0]) : describeMany(results);
      progress.replaceWith(outcome.startsWith(`${file.name} `) ? outcome.slice(file.name.length) : outcome);
      refresh();
    });
  }
}

function upload(url, file, progress) {
  if (file.size > MAX_BYTES) return [{ error: "It is over 200 MB. Send a smaller file." }];
  return new Promise((finish) => {
    // Unlike fetch, this reports an upload's progress.
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = (event) => (progress.value = event.loaded / (event.total || 1));
    request.upload.onload = () => progress.removeAttribute("value");
    request.onloadend = () => finish([request.response ?? { error: "The upload did not get through. Try again." }].flat());
    request.open("POST", url);
    const body = new FormData();
    body.append("file", file);
    request.send(body);
  });
}

function describe(result) {
  if (result.error) return result.error;
  const source = `${result.duplicate ? "Already here as" : "Added as"} ${result.source}, “${result.title}”.`;
  const closes = result.request && `It closes request ${result.request}.`;
  return [result.path ? `Stored as ${result.path}.` : source, closes, result.warning].filter(Boolean).join(" ");
}

function describeMany(results) {
  const added = results.filter((result) => !result.duplicate && !result.error).length;
  const warnings = results.map((result) => result.warning).filter(Boolean);
  return [`${results.length} records, ${added} of them new.`, ...warnings].join(" ");
}

// Choosing a file sends it, so the button is needed only without scripts.
document.querySelectorAll("form.drop button").forEach((button) => button.remove());

document.addEventListener("change", ({ target }) => {
  if (!target.matches("form.drop input")) return;
  enqueue(target.form, [...target.files]);
  target.value = "";
});

// A file may be dropped anywhere on a page that takes uploads.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const form = document.querySelector("form.drop");
    if (!form || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("over", type === "dragover");
    if (type === "drop") enqueue(form, [...event.dataTransfer.files]);
  });
}
