// Keeps the page current: when its project's version changes, it is fetched again and morphed in place.
import { lastSeen, remember } from "./memory.js";
import { listen } from "./stream.js";

const PAUSE_MS = 400;
const page = () => document.getElementById("page");
const offline = document.getElementById("offline");
const project = page().dataset.project;
const isLive = "live" in page().dataset;
const seenRow = () => document.getElementById("now") && lastSeen(project)?.row;

let lastSeenRow = seenRow();
let wanted; // The newest version announced.
let shown = page().dataset.version;
let isCatchingUp = false;
let refreshing = Promise.resolve();

// Only the overview reports what is new, so only it counts as having seen it.
function markSeen() {
  const now = document.getElementById("now");
  if (now) remember(project, { row: page().dataset.version.split(".")[0], stages: Number(now.dataset.stages) });
}

// The parts that hold typed text in a form which the new page lacks, as when newer questions push one off a list.
function partsToKeep(text) {
  const isLost = (form) => !text.includes(` id="${form.id}"`);
  const typed = [...page().querySelectorAll("form[data-typed]")];
  return typed.filter(isLost).map((form) => form.closest("section[id], #content"));
}

async function fetchAndMorph() {
  // The page is about to be left, and what it shows may be gone.
  if (page().querySelector('form[data-follow][aria-busy="true"]')) return;
  const url = new URL(location);
  if (lastSeenRow) url.searchParams.set("since", lastSeenRow);
  const response = await fetch(url, { headers: { accept: "text/html" } });
  const text = await response.text();
  if (!response.ok) return toast("This page can no longer be updated. Reload it to see why.", true);
  const kept = partsToKeep(text);
  kept.forEach((part) => part.setAttribute("hx-morph-skip", ""));
  await htmx.swap({ text, target: page(), sourceElement: page(), select: "#page", swap: "outerMorph" });
  kept.forEach((part) => part.removeAttribute("hx-morph-skip"));
  markSeen();
}

// One at a time, so that an older page never replaces a newer one. Resolves to whether the Lab answered.
export function refresh() {
  refreshing = refreshing.then(fetchAndMorph).then(() => true, () => false);
  return refreshing;
}

async function catchUp() {
  if (isCatchingUp) return;
  isCatchingUp = true;
  while (isLive && wanted !== undefined && wanted !== shown && !document.hidden && offline.hidden) {
    const version = wanted;
    if (await refresh()) shown = version;
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
  isCatchingUp = false;
}

function hear(versions) {
  offline.hidden = versions !== null;
  if (versions === null) return;
  wanted = project ? (versions[project] ?? "gone") : JSON.stringify(versions);
  catchUp();
}

// Without a shared worker, a tab holds a connection only while it is visible.
function listenAlone() {
  let close;
  const follow = () => {
    close?.();
    close = document.hidden ? null : listen(hear);
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}

function listenShared() {
  new BroadcastChannel("warrant-versions").onmessage = (event) => hear(event.data);
  const worker = new SharedWorker("/static/js/stream-worker.js", { type: "module" });
  worker.port.onmessage = (event) => hear(event.data);
  worker.onerror = listenAlone;
}

let toastTimer;
export function toast(message, isBad = false) {
  const element = document.getElementById("toast");
  Object.assign(element, { textContent: message, hidden: false, className: isBad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), isBad ? 12000 : 4000);
}

if (isLive) {
  try {
    listenShared();
  } catch {
    listenAlone();
  }
  document.addEventListener("visibilitychange", () => {
    // Coming back to a tab is a visit too.
    if (document.hidden) lastSeenRow = seenRow();
    catchUp();
  });
  addEventListener("pageshow", (event) => event.persisted && refresh());
  if (lastSeenRow) refresh();
  else markSeen();
}
