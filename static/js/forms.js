// A form leaves the timeline once anyone answers it. Whoever was too late is told.
import { toast } from "./toast.js";

const TOO_LATE = "This question has already been answered, or withdrawn. Your answer was not sent.";
const formOf = (element) => element.closest?.("#timeline form[data-view=form]");
const begun = new Set();

document.addEventListener("input", ({ target }) => formOf(target) && begun.add(formOf(target)));

document.addEventListener("htmx:beforeRequest", ({ target, detail: { xhr } }) => {
  const form = formOf(target);
  if (!form) return;
  begun.delete(form);
  // htmx reports a failure on the form, which by then may be in no document.
  xhr.addEventListener("load", () => {
    if (xhr.status !== 204 && !form.isConnected && !document.getElementById(form.id)) toast(TOO_LATE);
  });
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!target.matches("form[data-view=form]")) return;
  target.querySelector("[aria-invalid=true]")?.focus();
  if (formOf(target)) begun.add(target);
});

document.addEventListener("taskbay:updated", () => {
  for (const form of begun) if (!form.isConnected && begun.delete(form)) toast(TOO_LATE);
});
