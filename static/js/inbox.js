// Moving through the inbox, and selecting in it. The address names the row that the pane shows.
import { SETTLE_MS, report } from "./deciding.js";
import { close, focusPane, load, pane } from "./pane.js";
import { KEYS } from "./shortcuts.js";

const wide = matchMedia("(min-width: 68rem)");
const several = document.getElementById("several");
const rows = () => [...document.querySelectorAll(".inbox-row")];
const boxes = () => [...document.querySelectorAll("[data-pick]")];
const rowOf = (id) => (id ? document.getElementById(id) : null);
const linkOf = (row) => row?.querySelector(".row-link");
const focusedRow = () => document.activeElement.closest(".inbox-row");
const currentRow = () => focusedRow() ?? rowOf(open);

let open = "";
// The rows as they were when the open one was last among them, to go on from where it stood.
let order = [];
let decidedAt = -Infinity;
const decided = new Set();

function mark() {
  for (const row of rows()) linkOf(row).ariaCurrent = row.id === open ? "true" : null;
  if (rowOf(open)) order = rows().map(({ id }) => id);
}

function show(id) {
  open = id;
  mark();
  if (id) load(pane.dataset.source.replace("ID", id.slice("row-".length)));
  else close();
}

// Back closes the pane, and does not walk through every row that was read.
function go(id) {
  const url = location.pathname + location.search + (id && `#${id}`);
  history[open ? "replaceState" : "pushState"](history.state, "", url);
  show(id);
}

function followAddress() {
  const id = (wide.matches && location.hash.match(/^#(row-[0-9a-f-]{36})$/)?.[1]) || "";
  if (id === open || location.hash === "#main") return;
  show(id);
  linkOf(rowOf(id))?.focus();
}

function visit(row) {
  if (wide.matches && (open || "waiting" in row.dataset) && row.id !== open) go(row.id);
  linkOf(row).focus();
}

// The rows after a place in the list, or before it, nearest first.
function beyond(id, by) {
  const ids = rowOf(id) ? rows().map((row) => row.id) : order;
  const at = ids.indexOf(id);
  return (by > 0 ? ids.slice(at + 1) : ids.slice(0, Math.max(at, 0)).reverse()).map(rowOf).filter(Boolean);
}

function step(by) {
  const from = focusedRow()?.id ?? open;
  const row = beyond(from, by)[0] ?? rowOf(from) ?? rows()[0];
  if (row) visit(row);
}

function leave() {
  const row = rowOf(open) ?? beyond(open, 1)[0];
  go("");
  (linkOf(row) ?? document.getElementById("main")).focus();
}

// The selection is kept with the page's place in the history, for Back and a reload.
function count() {
  const picked = boxes().filter((box) => box.checked).map((box) => box.value);
  const [line, text] = [document.getElementById("picked"), `${picked.length} selected`];
  if (line.textContent !== text) line.textContent = text;
  several.querySelector("[data-pick-all]").hidden = picked.length === boxes().length;
  if (String(picked) !== String(history.state?.picked ?? "")) history.replaceState({ ...history.state, picked }, "");
}

function pick(chosen) {
  const checked = chosen.some((box) => !box.checked);
  for (const box of chosen) box.checked = checked;
  count();
}

// Tab can take the focus to another row than the pane shows, which leaves in doubt which is meant.
function forOpenRow(act) {
  return (event) => (focusedRow() && focusedRow().id !== open ? visit(focusedRow()) : act(event));
}

Object.assign(KEYS, {
  a: forOpenRow(KEYS.a),
  r: forOpenRow(KEYS.r),
  j: () => step(1),
  k: () => step(-1),
  p: focusPane,
  o: () => (linkOf(currentRow()) ?? pane.querySelector("[data-full]"))?.click(),
  x: ({ repeat }) => {
    const box = currentRow()?.querySelector("[data-pick]");
    if (!box) report("Only a request that waits for your decision can be selected.");
    else if (!repeat) pick([box]);
  },
  X: ({ repeat }) => repeat || pick(boxes()),
  b: () => (boxes().some((box) => box.checked) ? several.requestSubmit() : report("Select requests with x first.")),
  f: () => {
    document.getElementById("filter")?.click();
    document.querySelector("#filters select")?.focus();
  },
});

pane.addEventListener("taskbay:decided", () => {
  decided.add(open);
  decidedAt = performance.now();
  const others = [...beyond(open, 1), ...beyond(open, -1)];
  const next = others.find((row) => !decided.has(row.id) && "waiting" in row.dataset);
  if (next) visit(next);
  else leave();
});

document.addEventListener("click", (event) => {
  const { target, detail, ctrlKey, metaKey, shiftKey, altKey } = event;
  if (target.closest("[data-close]")) return leave();
  if (target.closest("[data-pick-all]")) {
    pick(boxes());
    return several.lastElementChild.focus();
  }
  const row = target.closest(".row-link")?.closest(".inbox-row[data-waiting]");
  // Enter, a modified click and a narrow screen all follow the link.
  if (!row || !detail || ctrlKey || metaKey || shiftKey || altKey || !wide.matches) return;
  event.preventDefault();
  go(row.id);
  linkOf(row).focus();
});

document.addEventListener("keydown", (event) => {
  const { key, target, repeat, timeStamp } = event;
  // The Enter that sent a decision is not meant for the row that has the focus next.
  if (key === "Enter" && focusedRow() && (repeat || timeStamp - decidedAt < SETTLE_MS)) event.preventDefault();
  if (key !== "Escape" || repeat || event.isComposing || !open || target.closest("dialog, .menu, [type=search]")) return;
  if (!pane.contains(target)) leave();
  else if (rowOf(open)) linkOf(rowOf(open)).focus();
  else if (target.matches(".pane-body")) leave();
  else focusPane();
});

document.addEventListener("change", ({ target }) => target.matches("[data-pick]") && count());
several.addEventListener("reset", () => (linkOf(rowOf(open) ?? rows()[0])?.focus(), setTimeout(count)));

document.addEventListener("taskbay:reread", () => {
  mark();
  count();
  // The row that had the focus may have moved or gone.
  if (!open || document.activeElement !== document.body) return;
  if (rowOf(open)) linkOf(rowOf(open)).focus({ preventScroll: true });
  else focusPane();
});

addEventListener("popstate", () => (followAddress(), count()));
addEventListener("pageshow", ({ persisted }) => persisted && open && show(open));
wide.addEventListener("change", followAddress);
followAddress();
for (const box of boxes()) box.checked ||= Boolean(history.state?.picked?.includes(box.value));
count();
