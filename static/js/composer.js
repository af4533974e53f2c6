// Enter sends. What was typed or attached stays until the server has it.
import { Attachments } from "./composer-files.js";
import { Target } from "./composer-target.js";

const form = document.getElementById("composer");
// An on-screen keyboard has no Shift+Enter, so there Enter breaks the line and the button sends.
const touchOnly = matchMedia("(hover: none) and (pointer: coarse)");

function newKey() {
  form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function explain(message) {
  const line = form.querySelector(".field-error");
  line.textContent = message;
  line.hidden = !message;
}

function sends(event) {
  // Safari ends a composition before its keydown, which only the key code then gives away.
  if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return false;
  return event.ctrlKey || event.metaKey || !(event.shiftKey || touchOnly.matches);
}

if (form) {
  const { text } = form.elements;
  const progress = form.querySelector("progress");
  const attachments = new Attachments(form, { changed: edited, explain });
  const destination = new Target(form, () => text.value || attachments.files.length);
  let sending = { text: "", files: [], to: "" };

  // The same key goes with the same draft, so a retry after a lost answer sends nothing twice.
  function edited() {
    newKey();
    destination.edited();
  }

  form.addEventListener("input", edited);
  text.addEventListener("keydown", (event) => {
    if (!sends(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("htmx:configRequest", (event) => {
    sending = { text: text.value, files: [...attachments.files] };
    if (!sending.text.trim() && !sending.files.length) return event.preventDefault();
    sending.to = destination.settle();
    event.detail.formData.set("reply_to", sending.to);
    for (const file of sending.files) event.detail.formData.append("files", file);
    progress.value = 0;
    progress.hidden = !sending.files.length;
  });
  form.addEventListener("htmx:xhr:progress", ({ detail }) => {
    if (detail.total) progress.value = Math.max(progress.value, detail.loaded / detail.total);
  });
  form.addEventListener("htmx:responseError", (event) => {
    if (!event.detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return;
    event.stopPropagation();
    explain(event.detail.xhr.responseText);
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    progress.hidden = true;
    // The person has now been told, and may send it where the page shows.
    if (detail.xhr.status === 409) destination.release();
    if (detail.xhr.status < 200 || detail.xhr.status > 299) return;
    if (text.value.startsWith(sending.text)) text.value = text.value.slice(sending.text.length);
    destination.sent(sending.to);
    attachments.remove(sending.files);
    explain("");
    scrollTo(0, document.documentElement.scrollHeight);
  });
  document.addEventListener("click", ({ target }) => {
    const suggestion = target.closest("[data-suggests]");
    if (!suggestion) return;
    text.value = suggestion.dataset.suggests;
    edited();
    text.focus();
  });
}
