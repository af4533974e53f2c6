// Keeps the navigation's counts and the tab's title current, and the page's [data-watch] element:
// when the server's stamp for it differs from its data-stamp, it is read again from data-source.
import { morph } from "./morph.js";
import { connect } from "./socket.js";

const RETRY_MS = 3000;
const unread = document.querySelector('[data-count="unread"]');
const title = unread?.hidden ? document.title : document.title.replace(/^\S+ /, "");
const watched = () => document.querySelector("[data-watch]");
const bounded = (count) => (count > 99 ? "99+" : String(count));

let [reading, stale] = [false, false];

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
      document.dispatchEvent(new Event("taskbay:reread"));
    }
  } catch {
    setTimeout(reread, RETRY_MS);
  } finally {
    reading = false;
  }
}

// A conversation's heading changes when anyone renames it.
function showTitle() {
  const heading = document.querySelector("h1#title");
  const count = unread.hidden ? "" : `(${unread.firstElementChild.textContent}) `;
  document.title = count + (heading ? `${heading.textContent} · Taskbay` : title);
}

function show({ stamp, ...counts }) {
  for (const badge of document.querySelectorAll("[data-count]")) {
    badge.hidden = !counts[badge.dataset.count];
    badge.firstElementChild.textContent = bounded(counts[badge.dataset.count]);
  }
  showTitle();
  if (watched() && (reading || stamp !== watched().dataset.stamp)) reread();
}

document.addEventListener("taskbay:stale", reread);
document.addEventListener("taskbay:updated", showTitle);
if (document.querySelector("[data-count]")) {
  connect("/ws/pulse", {
    notice: document.getElementById("offline"),
    greeting: () => watched()?.dataset.watch ?? "",
    receive: (message) => show(JSON.parse(message)),
  });
}
