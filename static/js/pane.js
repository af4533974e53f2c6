// The reading pane's content. It changes to another request only when `load` is called.
import { present, report } from "./deciding.js";
import { dropDraft, loadDraft, saveDraft } from "./drafts.js";
import { morph } from "./morph.js";
import { watchAgain } from "./pulse.js";

const RETRY_MS = 3000;
const GONE = "This is no longer open to you. Someone else may have settled it.";
const UNREACHABLE = "Taskbay cannot be reached. Trying again…";

export const pane = document.getElementById("pane");
export const focusPane = () => pane.querySelector(".pane-body")?.focus();
const content = () => pane.firstElementChild;
const draftOf = (element) => `pane:${element.closest(".pane-content").dataset.subject}`;
let turn = 0;

function problem(text) {
  const element = document.getElementById("pane-problem").content.firstElementChild.cloneNode(true);
  element.querySelector("p").textContent = element.dataset.news = text;
  return element;
}

// Null if the server cannot be reached.
async function read(url) {
  try {
    const response = await fetch(url, { headers: { "HX-Request": "true" } });
    if (response.status >= 500) return null;
    const text = await response.text();
    if (!response.ok) return problem(response.headers.has("Taskbay-Session") ? text : GONE);
    return new DOMParser().parseFromString(text, "text/html").querySelector(".pane-content");
  } catch {
    return null;
  }
}

function begin(hadFocus) {
  htmx.process(pane);
  const field = pane.querySelector("[data-text]");
  if (field && !field.value) field.value = loadDraft(draftOf(field)) ?? "";
  if (pane.querySelector(".part")) import("./parts.js");
  if (hadFocus && document.activeElement === document.body) focusPane();
  if (content().dataset.news) report(content().dataset.news);
  present(pane);
  watchAgain();
}

export async function load(url) {
  const [mine, hadFocus] = [++turn, pane.contains(document.activeElement)];
  present(null);
  [pane.hidden, pane.inert, pane.ariaBusy] = [false, true, "true"];
  const fresh = await read(url);
  if (mine !== turn) return;
  pane.replaceChildren(fresh ?? problem(UNREACHABLE));
  [pane.inert, pane.ariaBusy] = [false, null];
  begin(hadFocus);
  const title = pane.querySelector("h2")?.textContent;
  if (title) document.getElementById("announcer").textContent = `In the reading pane: ${title}`;
  if (!fresh) setTimeout(() => mine === turn && load(url), RETRY_MS);
}

export function close() {
  turn++;
  present(null);
  pane.hidden = true;
  pane.replaceChildren();
  watchAgain();
}

// A morph keeps what is being typed, and the place in it.
async function refresh() {
  if (pane.inert || !content()?.dataset.source) return;
  const mine = ++turn;
  const fresh = await read(content().dataset.source);
  if (mine !== turn) return;
  if (!fresh) return setTimeout(() => mine === turn && refresh(), RETRY_MS);
  if (fresh.dataset.stamp === content().dataset.stamp) return;
  const hadFocus = pane.contains(document.activeElement);
  const typed = pane.querySelector("[data-text]")?.value;
  const isSending = Boolean(pane.querySelector("form.htmx-request"));
  // The answer to our own decision is about to move us on.
  if (isSending) return setTimeout(() => mine === turn && refresh(), RETRY_MS);
  morph(content(), fresh);
  if (typed && !pane.querySelector("[data-text]")) keepInSight(typed);
  begin(hadFocus);
}

function keepInSight(text) {
  const copy = Object.assign(document.createElement("p"), { className: "pane-foot as-written" });
  copy.textContent = `Not sent: ${text}`;
  pane.querySelector(":scope > * > .pane-body").after(copy);
}

document.addEventListener("taskbay:stamps", ({ detail: stamps }) => {
  const heard = stamps[content()?.dataset.alsoWatch];
  if (heard !== undefined && heard !== content().dataset.stamp) refresh();
});

pane.addEventListener("input", ({ target }) => target.matches("[data-text]") && saveDraft(draftOf(target), target.value));

pane.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-reopen]");
  if (button) load(button.dataset.reopen);
});

// By the time of the answer the person may have moved on, and the form be in no document.
pane.addEventListener("htmx:beforeSend", ({ target: form, detail: { xhr } }) => {
  if (!form.matches("form.pane-foot")) return;
  const draft = draftOf(form);
  present(null);
  xhr.addEventListener("loadend", () => {
    const isDone = xhr.status === 200;
    if (isDone) dropDraft(draft);
    if (isDone || (!form.isConnected && xhr.status < 500)) report(xhr.responseText || "Taskbay could not be reached. That may not have been sent.");
    else if (!form.isConnected) report("Taskbay could not do that. Open it again.");
    if (!form.isConnected || pane.inert) return;
    if (isDone) return pane.dispatchEvent(new Event("taskbay:decided"));
    if (xhr.status === 400) form.querySelector("[data-text]")?.focus();
    present(pane);
    refresh();
  });
});
