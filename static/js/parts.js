// The controls of parts. What a person chooses lives in the page alone.
import { isAtEnd, scrollToEnd } from "./place.js";
import "./tables.js";
import "./tabs.js";
import { toast } from "./toast.js";

const FOLD = ":is(.part, .file-body) > .fold > .fold-toggle";
const latestRequest = new WeakMap();
let copies = 0;

async function fragmentAt(url) {
  const response = await fetch(url, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (!response?.ok) {
    toast(response ? "That is no longer there, or you may no longer see it. Reload the page." : "Taskbay cannot be reached. Check your connection and try again.");
    return null;
  }
  return new DOMParser().parseFromString(await response.text(), "text/html").body.firstElementChild;
}

async function show(part, view, focus, charset = part.dataset.charset) {
  const url = new URL(part.dataset.url + view, location);
  if (charset) url.searchParams.set("charset", charset);
  const request = fragmentAt(url);
  latestRequest.set(part, request);
  const fresh = await request;
  if (!fresh || latestRequest.get(part) !== request || !part.isConnected) return;
  // The route knows nothing of the note, which also counts towards `data-same`.
  if (fresh.dataset.same && part.dataset.same) fresh.dataset.same = part.dataset.same;
  fresh.append(...part.querySelectorAll(":scope > .part-note"));
  const folded = part.querySelector(FOLD)?.ariaExpanded;
  fresh.querySelector(FOLD)?.setAttribute("aria-expanded", folded ?? "false");
  part.replaceWith(fresh);
  htmx.process(fresh);
  if (focus) (fresh.querySelector(focus) ?? fresh.querySelector(".part-foot summary"))?.focus();
}

// A dialog stands outside the timeline, where no update reaches it.
async function openDialog(button) {
  const menu = button.closest(".menu");
  menu?.removeAttribute("open");
  menu?.querySelector("summary").focus();
  const dialog = await fragmentAt(button.dataset.dialog);
  if (!dialog || document.querySelector(".part-dialog")) return;
  const note = button.closest(".part").querySelector(":scope > .part-note");
  if (note) dialog.querySelector("[data-why]")?.append(` ${note.textContent}`);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function showMore(button) {
  const paged = button.closest("[data-paged]");
  const [next, another] = paged.querySelectorAll(":scope > [data-page][hidden], :scope > .sheet [data-page][hidden]");
  next.hidden = false;
  const scroller = next.closest("[tabindex]");
  if (next.matches("tbody")) scroller.scrollTop = next.offsetTop - scroller.clientHeight / 2;
  if (another) return;
  scroller.focus({ preventScroll: true });
  button.remove();
}

function toggleFold(button) {
  button.ariaExpanded = String(button.ariaExpanded !== "true");
  if (button.ariaExpanded === "false") button.scrollIntoView({ block: "center" });
}

// copy.js does the copying, once it is told where from.
function nameSource(button) {
  const source = button.closest(".code, .panel").querySelector("code");
  button.dataset.copyFrom = source.id ||= `copied-${++copies}`;
}

const actions = {
  ".part [data-shows]": (button) => show(button.closest(".part"), button.dataset.shows, "toggle" in button.dataset ? "[data-toggle]" : ".part-foot summary"),
  ".part [data-dialog]": openDialog,
  ".part-dialog [data-closes]": (button) => button.closest("dialog").close(),
  ".part [data-more]": showMore,
  ".fold-toggle": toggleFold,
  ".code-bar [aria-pressed]": (button) => (button.ariaPressed = button.ariaPressed !== "true"),
  ".code-bar [data-copy], .file [data-copy]": nameSource,
};

document.addEventListener("click", ({ target }) => {
  for (const [selector, act] of Object.entries(actions)) {
    const button = target.closest(selector);
    if (button) act(button);
  }
}, true);

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".part [data-charsets]")) return;
  const part = target.closest(".part");
  show(part, part.dataset.asked ?? "auto", "[data-charsets]", target.value);
});

// A menu opens towards the side that has room, clear of the composer.
document.addEventListener("toggle", ({ target }) => {
  if (!target.matches(".part-foot .menu[open]")) return;
  const items = target.querySelector(".menu-items");
  const { left, top, bottom } = target.getBoundingClientRect();
  const floor = document.querySelector(".dock")?.getBoundingClientRect().top ?? innerHeight;
  items.classList.toggle("leftward", left > innerWidth / 2);
  items.classList.toggle("upward", bottom + items.offsetHeight > floor && top > items.offsetHeight);
}, true);

// The keyboard may reach a link that a fold hides.
document.addEventListener("focusin", ({ target }) => {
  const toggle = target.closest(".fold")?.querySelector(":scope > [aria-expanded=false]");
  if (toggle && toggle !== target && target.getBoundingClientRect().top >= toggle.getBoundingClientRect().top) toggle.ariaExpanded = "true";
});

function admitUnplayable(media) {
  media.parentNode.hidden = true;
  media.closest(".panel").querySelector("[data-unplayable]").hidden = false;
}

const MEDIA = ".stage:not(.pages) > *";
// Without its image, a diagram is its source again.
document.addEventListener("error", ({ target }) => target.closest?.(".diagram")?.remove(), true);
document.addEventListener("error", ({ target }) => target.matches?.(MEDIA) && admitUnplayable(target), true);
for (const media of document.querySelectorAll(MEDIA)) {
  if (media.error || (media.complete && !media.naturalWidth)) admitUnplayable(media);
}

// Media takes its room late, which would leave someone who follows the conversation short of its end.
const follows = () => isAtEnd() && document.querySelector("#live[data-follow]") && !location.hash;
let wasFollowing = false;
for (const name of ["scroll", "taskbay:updated"]) document.addEventListener(name, () => (wasFollowing = follows()));
document.addEventListener("click", () => (wasFollowing = false), true);
for (const name of ["load", "loadedmetadata", "htmx:load"]) {
  document.addEventListener(name, ({ target }) => wasFollowing && target.closest?.(".part") && scrollToEnd(), true);
}

// Waiting for a document or a diagram is nothing that the person asked for, so its failures make no noise.
for (const name of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(name, (event) => event.target.matches("[data-quiet]") && event.stopPropagation(), true);
}

document.addEventListener("taskbay:updated", () => {
  for (const part of document.querySelectorAll(".part[data-streamed][data-same]")) {
    part.querySelector(FOLD)?.setAttribute("aria-expanded", "true");
    delete part.dataset.streamed;
  }
  // New content comes in its own view, and is fetched again in the one that the person chose.
  for (const part of document.querySelectorAll(".part[data-asked][data-same]:not([data-shown])")) {
    part.dataset.shown = "";
    show(part, part.dataset.asked);
  }
});
