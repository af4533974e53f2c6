// The keys that templates/console/common/shortcuts.html lists.
import { openPalette } from "./palette.js";

const list = document.getElementById("shortcuts");
const SEQUENCE_MS = 1500;
const SENTENCE_MS = 700;
let [goingSince, writingSince] = [-Infinity, -Infinity];

function step(by) {
  const rows = [...document.querySelectorAll("main .row-link")];
  const current = rows.findIndex((link) => link.closest(".row").contains(document.activeElement));
  rows[current < 0 ? 0 : current + by]?.focus();
}

function search() {
  const box = document.querySelector("main input[type=search]");
  if (box) box.focus();
  else openPalette();
}

// A page may add keys of its own, or give one another meaning.
export const KEYS = {
  "?": () => list.showModal(),
  "/": search,
  g: ({ timeStamp }) => (goingSince = timeStamp),
  j: () => step(1),
  k: () => step(-1),
  r: () => document.querySelector("#composer textarea")?.focus(),
};

document.addEventListener("keydown", (event) => {
  const modified = event.ctrlKey || event.metaKey;
  if (modified && event.key === "k") {
    event.preventDefault();
    return openPalette();
  }
  const typing = event.target.closest("input:not([data-pick]), textarea, select, dialog[open], audio, video");
  if (modified || event.altKey || typing || "off" in list.dataset) return;

  // Someone who types a sentence with no field in focus means none of its letters as a shortcut.
  const writing = event.timeStamp - writingSince < SENTENCE_MS;
  const going = event.timeStamp - goingSince < SEQUENCE_MS;
  goingSince = -Infinity;
  const place = going && [...list.querySelectorAll("[data-go]")].find((each) => each.dataset.go === event.key);
  if (place) location.assign(place.dataset.url);
  else if (KEYS[event.key] && !writing) KEYS[event.key](event);
  else {
    if (event.key.length === 1 && (writing || event.key !== " ")) writingSince = event.timeStamp;
    return;
  }
  event.preventDefault();
});
