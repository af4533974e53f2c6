// When someone else edits a request, the server merges that with what is in our editor. We morph
// the result in, since a new input would lose its caret or a half-typed number.
import { morph } from "./morph.js";

const entriesOf = (editor) =>
  [...editor.querySelectorAll("[id][name]")].map(({ id, value, checked }) => ({ id, value, checked }));
const sent = new WeakMap();

function update(editor, fresh) {
  const entries = entriesOf(fresh);
  morph(editor, fresh);
  for (const { id, value, checked } of entries) {
    const control = document.getElementById(id);
    if (control.type === "checkbox") control.checked = checked;
    else if (control.value !== value) control.value = value;
  }
}

document.addEventListener("htmx:beforeSend", ({ detail: { target, xhr } }) => {
  if (target.id === "editor") sent.set(xhr, JSON.stringify(entriesOf(target)));
});

document.addEventListener("htmx:beforeSwap", ({ detail: { target, xhr } }) => {
  if (!sent.has(xhr) || xhr.status !== 200) return;
  const fresh = new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("editor");
  const hasTypedSince = sent.get(xhr) !== JSON.stringify(entriesOf(target));
  if (hasTypedSince) document.getElementById("edited")?.dispatchEvent(new Event("taskbay:outdated"));
  else if (fresh) update(target, fresh);
});

// A request that has closed to this person is answered with a 404, which says so in its place.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "approval" || detail.xhr.status !== 404 || !detail.serverResponse.includes("data-gone")) return;
  [detail.shouldSwap, detail.isError] = [true, false];
});

// The form is hidden while the request is closed, and with it whatever reason was typed.
document.addEventListener("htmx:afterSettle", () => {
  const [line, reason] = [document.getElementById("unsent-reason"), document.getElementById("rationale")?.value];
  // It may be our own decision, still on its way back, that has closed it.
  if (!line || document.querySelector("#decision [data-leaving]")) return;
  line.hidden = !(reason && document.querySelector("#approval[data-closed]"));
  line.textContent = line.hidden ? "" : `Your reason was not sent: ${reason}`;
});
