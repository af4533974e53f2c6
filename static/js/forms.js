// What is typed into an agent's form is kept under the id of its question. The form leaves the
// timeline once anyone answers it, and whoever was too late is told.
import { dropDraft, loadDraft, saveDraft } from "./drafts.js";
import { toast } from "./toast.js";

const TOO_LATE = "This question has already been answered, withdrawn or canceled. Your answer was not sent.";
const SELECTOR = "#timeline form[data-view=form]";
const formOf = (element) => element.closest?.(SELECTOR);
const nameOf = (question) => `form:${question}`;
const [begun, restored] = [new Set(), new WeakSet()];

function keep(form, field) {
  const name = nameOf(form.dataset.draft);
  saveDraft(name, { ...loadDraft(name), [field.name]: field.type === "checkbox" ? field.checked : field.value });
  begun.add(form);
}

// A question that only asks the same form again takes over what was typed for the one before.
function restore(form) {
  restored.add(form);
  const { draft, continues } = form.dataset;
  const own = loadDraft(nameOf(draft));
  const values = own ?? (continues && loadDraft(nameOf(continues)));
  if (!values) return;
  if (!own) form.querySelector("[data-carried]").hidden = false;
  for (const [name, value] of Object.entries(values)) {
    const field = form.elements[name];
    if (field) field[field.type === "checkbox" ? "checked" : "value"] = value;
  }
  for (const old of begun) if (old.dataset.draft === continues) begun.delete(old);
  dropDraft(nameOf(continues));
  saveDraft(nameOf(draft), values);
  begun.add(form);
}

function review() {
  for (const form of document.querySelectorAll(SELECTOR)) if (!restored.has(form)) restore(form);
  for (const form of begun) if (!form.isConnected && begun.delete(form)) toast(TOO_LATE);
}

document.addEventListener("input", ({ target }) => formOf(target) && keep(formOf(target), target));

document.addEventListener("htmx:beforeRequest", ({ target, detail: { xhr } }) => {
  const form = formOf(target);
  if (!form) return;
  begun.delete(form);
  xhr.addEventListener("load", () => {
    // If the answer fails later, the server fills the form in. It cannot do so with a tool's result.
    if (xhr.status === 204 && form.id.startsWith("answer_form")) dropDraft(nameOf(form.dataset.draft));
    // htmx reports a failure on the form, which by then may be in no document.
    const isGone = !form.isConnected && !document.getElementById(form.id);
    if (xhr.status !== 204 && isGone) toast(xhr.status === 409 ? xhr.responseText : TOO_LATE);
  });
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!target.matches("form[data-view=form]")) return;
  target.querySelector("[aria-invalid=true]")?.focus();
  restored.add(target);
  if (formOf(target)) begun.add(target);
});

document.addEventListener("taskbay:updated", review);
document.addEventListener("htmx:load", review);
review();
