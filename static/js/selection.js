// The review of several requests: j and k move among them, and x drops one or takes it back.
import { present } from "./deciding.js";
import { KEYS } from "./shortcuts.js";

const boxes = [...document.querySelectorAll("[data-pick]")];
const current = () => boxes.findIndex((box) => box.closest("article").contains(document.activeElement));

function step(by) {
  const box = boxes[current() < 0 ? 0 : current() + by];
  box?.focus({ preventScroll: true });
  box?.closest("article").scrollIntoView();
}

function count() {
  const included = boxes.filter((box) => box.checked).length;
  for (const label of document.querySelectorAll("[data-included]")) {
    label.textContent = `${included} request${included === 1 ? "" : "s"}`;
  }
}

Object.assign(KEYS, { j: () => step(1), k: () => step(-1), x: ({ repeat }) => repeat || boxes[current()]?.click() });

document.addEventListener("change", count);
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.matches("[data-text]")) document.getElementById("main").focus({ preventScroll: true });
});
addEventListener("pageshow", () => present(document.getElementById("main")));
count();
