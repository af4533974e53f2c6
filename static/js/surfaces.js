// Surfaces and component trees: what a person does to one is kept here, and put back after each update.
import { Entered, reset, unreadableIn } from "./surfaces-input.js";
import { selectTab } from "./tabs.js";

const byId = (id) => document.getElementById(id);
const views = new Map();
let place = null;

const stageOf = (form) => ("closed" in form.dataset ? "closed" : form.dataset.asked);
const unanswered = (form) => ({ stage: stageOf(form), entered: new Entered(), errors: {}, sent: null, cleared: false });

function viewOf(form) {
  if (!views.has(form.id)) {
    views.set(form.id, { ...unanswered(form), tabs: new Map(), dismissed: new Map(), key: "" });
  }
  return views.get(form.id);
}

// An id names a place, where the agent may put another card.
const wordsOf = (card) =>
  [...card.querySelectorAll("[role=heading], .ui-is-text, .button:not([data-copy])")].map((each) => each.textContent).join();

// Input belongs to one question. What was typed before the agent asked belongs to the first.
function dropStaleInput(form, view) {
  const stage = stageOf(form);
  if (stage !== view.stage && (view.stage || stage === "closed")) {
    Object.assign(view, unanswered(form));
    reset(form);
  }
  view.stage = stage;
  if (view.sent?.version <= Number(byId("live").dataset.version)) {
    view.entered.forget(form, view.sent.values);
    view.sent = null;
  }
  // Input that is on its way is not lost, whatever becomes of its field.
  if (!view.sent && view.entered.prune(form)) view.cleared = true;
}

function show(form) {
  const view = viewOf(form);
  dropStaleInput(form, view);
  view.entered.show(form);
  form.querySelector("[data-cleared]").hidden = !view.cleared;
  for (const id of view.tabs.values()) if (byId(id)) selectTab(byId(id));
  for (const [id, words] of view.dismissed) if (!byId(id) || wordsOf(byId(id)) !== words) view.dismissed.delete(id);
  for (const part of form.querySelectorAll(".ui-is-card, .surface-body")) part.hidden = view.dismissed.has(part.id);
  form.querySelector("[data-restores]").hidden = !view.dismissed.size;
  for (const line of form.querySelectorAll("[data-error-of]")) {
    const error = view.errors[line.dataset.errorOf] ?? "";
    if (line.textContent !== error) line.textContent = error;
    line.hidden = !error;
    for (const field of form.querySelectorAll(`[aria-describedby="${line.id}"]`)) field.ariaInvalid = error ? "true" : null;
  }
}

function chooseTab(tab) {
  viewOf(tab.form).tabs.set(tab.closest(".ui").id, tab.id);
  selectTab(tab);
}

function openTabsAround(element) {
  for (const panel of element.closest("form").querySelectorAll(".ui-panel")) {
    if (panel.contains(element)) chooseTab(byId(panel.getAttribute("aria-labelledby")));
  }
}

// The first error may be in a tab or a modal that is not open.
function revealError(form) {
  const line = form.querySelector("[data-error-of]:not([hidden])");
  if (!line) return;
  for (const dialog of form.querySelectorAll("dialog[open]")) if (!dialog.contains(line)) dialog.close();
  openTabsAround(line);
  for (const dialog of form.querySelectorAll("dialog:not([open])")) if (dialog.contains(line)) dialog.showModal();
  line.closest(".ui").querySelector("[aria-describedby], button").focus();
}

function on(type, listener, capture = false) {
  document.addEventListener(type, (event) => {
    const form = event.target.closest?.("form.surface");
    if (form) listener(event, form, viewOf(form));
  }, capture);
}

on("input", ({ target }, form, view) => {
  if (target.name) view.entered.record(target);
  delete view.errors[target.name];
  view.key = "";
  show(form);
});

on("click", ({ target }, form, view) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.role === "tab") chooseTab(button);
  if ("closes" in button.dataset) button.closest("dialog").close();
  if ("dismisses" in button.dataset) {
    const card = button.closest(".ui-is-card, .surface-body");
    view.dismissed.set(card.id, wordsOf(card));
    show(form);
    form.querySelector("[data-restores]").focus();
  }
  if ("restores" in button.dataset) {
    const [first] = view.dismissed.keys();
    view.dismissed.clear();
    show(form);
    byId(first)?.querySelector("[data-dismisses]")?.focus();
  }
});

// The key outlives only a press that got no answer, so that trying again cannot send it twice.
on("htmx:configRequest", ({ detail }, form, view) => {
  view.key ||= crypto.getRandomValues(new Uint32Array(4)).join("-");
  detail.parameters.key = view.key;
  // A browser posts what it cannot read as empty. The server refuses this instead, and says why.
  for (const field of unreadableIn(form)) detail.parameters[field.name] = "?";
});

on("htmx:beforeSend", (event, form, view) => (view.sent = { values: view.entered.snapshot() }));

// Errors go beside their fields. Any other refusal is left to toast.js.
on("htmx:responseError", (event) => event.detail.xhr.status === 422 && event.stopPropagation(), true);

on("htmx:afterRequest", ({ detail: { xhr } }, form, view) => {
  const answer = xhr.getResponseHeader("Content-Type") === "application/json" ? JSON.parse(xhr.responseText) : {};
  if (xhr.status) view.key = "";
  view.errors = answer.errors ?? {};
  view.sent = answer.version && view.sent ? { ...view.sent, version: answer.version } : null;
  if (answer.version) view.cleared = false;
  for (const dialog of form.querySelectorAll(answer.errors ? "dialog[data-confirms]" : "dialog")) dialog.close();
  show(form);
  revealError(form);
});

// An update that moves a component makes its elements anew.
document.addEventListener("taskbay:updating", () => {
  const focused = document.activeElement;
  const dialogs = [...document.querySelectorAll(".surface dialog[open]:not([data-confirms])")];
  const selection = focused.selectionStart == null ? null : [focused.selectionStart, focused.selectionEnd];
  place = { id: focused.closest(".surface") && focused.id, selection, dialogs: dialogs.map(({ id }) => id) };
});

document.addEventListener("taskbay:updated", () => {
  for (const id of views.keys()) if (byId(id)) show(byId(id));
  for (const dialog of place.dialogs.map(byId).filter(Boolean)) {
    openTabsAround(dialog);
    if (dialog.matches(":modal")) continue;
    dialog.close();
    dialog.showModal();
  }
  const focused = place.id && byId(place.id);
  if (!focused || focused === document.activeElement) return;
  openTabsAround(focused);
  focused.focus({ preventScroll: true });
  if (place.selection && focused.selectionStart != null) focused.setSelectionRange(...place.selection);
});
