// Enter sends. What was typed or attached stays until the server has it.
import { Attachments } from "./composer-files.js";
import { becomeConversation } from "./composer-first.js";
import { Target } from "./composer-target.js";
import { dropDraft, loadDraft, saveDraft } from "./drafts.js";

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

const startedBy = (xhr) => xhr.getResponseHeader("HX-Redirect")?.match(/^\/conversations\/[\w-]+$/)?.[0];

function sends(event) {
  // Safari ends a composition before its keydown, which only the key code then gives away.
  if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return false;
  return event.ctrlKey || event.metaKey || !(event.shiftKey || touchOnly.matches);
}

if (form) {
  const { text, format, key, conversation } = form.elements;
  const progress = form.querySelector("progress");
  const attachments = new Attachments(form, { changed: edited, explain });
  const destination = new Target(form, { hasDraft: () => Boolean(text.value || attachments.files.length), changed: edited });
  const draftName = () => `composer:${form.dataset.draft}`;
  const privacy = () => form.querySelector("[data-privacy] [type=checkbox]");
  let sending = { text: "", files: [], to: "" };

  // The same key goes with the same draft, so a retry after a lost answer sends nothing twice.
  function edited() {
    newKey();
    destination.edited();
    if (text.value) saveDraft(draftName(), { text: text.value, format: format.value, to: destination.pinned, key: key.value, isPrivate: privacy()?.checked });
    else dropDraft(draftName());
  }

  // The message has started a conversation, and what is typed next belongs there.
  function moveTo(url) {
    const isFirst = !conversation.value;
    dropDraft(draftName());
    form.querySelector("[data-privacy]")?.remove();
    conversation.value = form.dataset.draft = url.split("/").at(-1);
    edited();
    if (isFirst) return becomeConversation(form, url);
    if (!text.value) saveDraft(draftName(), { text: "", format: format.value, to: null, key: key.value });
    location.assign(url);
  }

  // Once in use it stays, blocked or not. Going as it lost the focus, it would move the page in mid-click.
  const markUsed = () => form.matches(":focus-within") && form.toggleAttribute("data-used", true);
  form.addEventListener("focusin", markUsed);
  markUsed();

  const draft = text.value ? null : loadDraft(draftName());
  if (draft) {
    [text.value, format.value, key.value] = [draft.text, draft.format, draft.key];
    if (draft.isPrivate && privacy()) privacy().checked = true;
    text.focus();
    if (!draft.text) dropDraft(draftName());
  }
  destination.start(draft?.to ?? null);

  form.addEventListener("input", edited);
  text.addEventListener("keydown", (event) => {
    if (!sends(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("htmx:configRequest", (event) => {
    sending = { text: text.value, files: [...attachments.files] };
    if (!sending.text.trim() && !sending.files.length) return event.preventDefault();
    destination.edited();
    sending.to = destination.pinned;
    if (form.contains(document.activeElement) && !touchOnly.matches) text.focus();
    event.detail.formData.set("reply_to", sending.to);
    for (const file of sending.files) {
      event.detail.formData.append("files", file);
      event.detail.formData.append("filenames", file.name);
    }
    progress.value = 0;
    progress.hidden = !sending.files.length;
  });
  form.addEventListener("htmx:xhr:progress", ({ detail }) => {
    if (detail.total) progress.value = Math.max(progress.value, detail.loaded / detail.total);
  });
  form.addEventListener("htmx:responseError", (event) => {
    const { xhr } = event.detail;
    // The toast has the way on from an ended session.
    if (xhr.getResponseHeader("Taskbay-Session") || !xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return;
    event.stopPropagation();
    explain(xhr.responseText);
  });
  form.addEventListener("htmx:beforeOnLoad", (event) => startedBy(event.detail.xhr) && event.preventDefault());
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    progress.hidden = true;
    const started = startedBy(detail.xhr);
    if (detail.xhr.status !== 204 && !started) return;
    if (text.value.startsWith(sending.text)) text.value = text.value.slice(sending.text.length);
    attachments.remove(sending.files);
    destination.sent(sending.to, Number(detail.xhr.getResponseHeader("Taskbay-Version")));
    edited();
    explain("");
    if (started) moveTo(started);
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
