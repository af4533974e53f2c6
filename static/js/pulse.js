// Keeps the navigation's counts and the tab's title current, and the page's [data-watch] element:
// when the server's stamp for it differs from its data-stamp, it is read again from data-source.
import { morph } from "./morph.js";

const DISMISSED = 4403;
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

function showConnection(state) {
  const notice = document.getElementById("offline");
  if (!notice) return;
  notice.hidden = !state;
  for (const line of notice.querySelectorAll("[data-when]")) line.hidden = line.dataset.when !== state;
}

function connect(attempt = 0) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/pulse`);
  socket.onopen = () => {
    attempt = 0;
    showConnection("");
    socket.send(watched()?.dataset.watch ?? "");
  };
  socket.onmessage = ({ data }) => show(JSON.parse(data));
  socket.onclose = ({ code }) => {
    if (code === DISMISSED) return showConnection("dismissed");
    // Leaving the page closes the socket too, so the first loss is not worth a word.
    if (attempt) showConnection("lost");
    const delay = Math.min(250 * 2 ** attempt, 8000) * (1 + Math.random() / 2);
    setTimeout(connect, delay, attempt + 1);
  };
}

document.addEventListener("taskbay:stale", reread);
document.addEventListener("taskbay:updated", showTitle);
if (document.querySelector("[data-count]")) connect();
