// Keeps the navigation's counts and the tab's title current, and the page's [data-watch] element:
// when the server's stamp for it differs from its data-stamp, it is read again from data-source.
// An element that has no source asks for itself, with hx-trigger="taskbay:outdated".
// One with data-leave-for has lost its point, and the browser goes there.
// The stamps of [data-also-watch] elements are passed on, in the event "taskbay:stamps".
// The body has a stamp only once its reader has lost the access that the whole page was drawn for.
import { morph } from "./morph.js";
import { connect } from "./socket.js";

const RETRY_MS = 3000;
const unread = document.querySelector('[data-count="unread"]');
const title = unread?.hidden ? document.title : document.title.replace(/^\S+ /, "");
const watched = () => document.querySelector("[data-watch]");
const bounded = (count) => (count > 99 ? "99+" : String(count));

let [reading, stale] = [false, false];
let heard;
let greet;
let greeted;

export const watchAgain = () => greet?.();

function greeting() {
  greeted = watched()?.dataset.watch;
  const others = [...document.querySelectorAll("[data-also-watch]")].map(({ dataset }) => dataset.alsoWatch);
  return [greeted ?? "", ...others].join(" ");
}

// A list names its rows in what it watches, so new rows need a new greeting.
function follow() {
  if (watched()?.dataset.watch === greeted) return;
  heard = undefined;
  watchAgain();
}

async function reread() {
  stale = true;
  if (reading || !watched()) return;
  reading = true;
  try {
    while (stale) {
      stale = false;
      const response = await fetch(watched().dataset.source, { headers: { "HX-Request": "true" } });
      if (response.status >= 500) throw new Error(response.statusText);
      if (!response.ok) return;
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      morph(watched(), fresh.querySelector("[data-watch]"));
      htmx.process(watched());
      follow();
      document.dispatchEvent(new Event("taskbay:reread"));
    }
  } catch {
    setTimeout(reread, RETRY_MS);
  } finally {
    reading = false;
  }
}

function catchUp() {
  follow();
  const element = watched();
  if (!element || heard === undefined || (!reading && heard === element.dataset.stamp)) return;
  if (element.dataset.source) reread();
  else if (element.dataset.leaveFor) location.replace(element.dataset.leaveFor);
  else element.dispatchEvent(new Event("taskbay:outdated"));
}

// A conversation's heading changes when anyone renames it.
function showTitle() {
  const heading = document.querySelector("h1#title");
  const count = unread.hidden ? "" : `(${unread.firstElementChild.textContent}) `;
  document.title = count + (heading ? `${heading.textContent} · Taskbay` : title);
}

function show({ stamp, stamps, ...counts }) {
  // Unlike a reload, this never posts a form again.
  if (stamps?.[document.body.dataset.alsoWatch]) return location.replace(location.pathname + location.search);
  for (const badge of document.querySelectorAll("[data-count]")) {
    badge.hidden = !counts[badge.dataset.count];
    badge.firstElementChild.textContent = bounded(counts[badge.dataset.count]);
  }
  showTitle();
  if (stamps) document.dispatchEvent(new CustomEvent("taskbay:stamps", { detail: stamps }));
  heard = stamp;
  catchUp();
}

document.addEventListener("taskbay:stale", reread);
// What htmx swaps in may be behind already, and what it failed to get is still wanted.
document.addEventListener("htmx:load", ({ target }) => target === watched() && catchUp());
document.addEventListener("htmx:afterRequest", ({ target, detail: { xhr } }) => {
  if (target === watched() && (!xhr.status || xhr.status >= 500)) setTimeout(catchUp, RETRY_MS);
});
document.addEventListener("taskbay:updated", showTitle);
if (document.querySelector("[data-count]")) {
  greet = connect("/ws/pulse", {
    notice: document.getElementById("offline"),
    greeting,
    receive: (message) => show(JSON.parse(message)),
  });
}
