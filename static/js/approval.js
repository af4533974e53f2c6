// An approval's editor is drawn again when someone else edits the request. If the person typed
// while that was on its way, the answer lacks those keys, so we ask again.

const controls = () => [...document.querySelectorAll("#editor [name]")];
const entered = () => JSON.stringify(controls().map(({ value, checked }) => [value, checked]));
const sent = new WeakMap();

document.addEventListener("htmx:beforeSend", ({ detail: { target, xhr } }) => {
  if (target.id === "editor") sent.set(xhr, entered());
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.shouldSwap || !sent.has(detail.xhr) || sent.get(detail.xhr) === entered()) return;
  detail.shouldSwap = false;
  document.getElementById("edited")?.dispatchEvent(new Event("taskbay:outdated"));
});
