// The keys that decide, in the reading pane and in the review of several requests. A key approves
// only what has stood still for a moment and has been on the screen from its first line to its last.
//   [data-whole]       what has to have been shown
//   [data-approve]     the button that `a` presses
//   [data-text]        the reason or the answer, which Ctrl+Enter sends with [data-sends-text]
import { KEYS } from "./shortcuts.js";

export const SETTLE_MS = 600;
// A word that starts with "a", typed with no field in focus, shows itself by its next letter.
const GRACE_MS = 250;
const OVERLAP_PX = 48;
const REPORT_MS = 6000;

let root = null;
let [presentedAt, stillSince, shownTo] = [Infinity, Infinity, 0];
let approving, clearing, settling;

export function report(text) {
  const line = document.getElementById("report");
  line.textContent = text;
  clearTimeout(clearing);
  clearing = setTimeout(() => (line.textContent = ""), REPORT_MS);
}

// From now on the keys are for `element`, which is yet to be read. Null turns them off.
export function present(element) {
  withdraw("Not approved: the page changed as you pressed the key.");
  unsettle();
  [root, presentedAt, shownTo] = [element, performance.now(), 0];
  unshown();
}

// The key's hint is faint for as long as the key would do nothing.
function unsettle() {
  stillSince = performance.now();
  root?.removeAttribute("data-settled");
  clearTimeout(settling);
  settling = setTimeout(() => root?.setAttribute("data-settled", ""), SETTLE_MS);
}

function withdraw(why) {
  if (approving) report(why);
  clearTimeout(approving);
  approving = null;
}

// presses.js marks a button whose form is on its way.
const press = (button) => button?.form.querySelector("[data-leaving]") || button?.click();

// How far to scroll to reach what has not been shown, or null if all has. A jump shows nothing.
function unshown() {
  const whole = root?.querySelector("[data-whole]");
  if (!whole) return null;
  const scroller = whole.closest(".pane-body");
  const view = scroller?.getBoundingClientRect() ?? { top: 0, bottom: floor() };
  const { top, height } = whole.getBoundingClientRect();
  if (view.top - top <= shownTo + 1) shownTo = Math.max(shownTo, view.bottom - top);
  return shownTo + 1 >= height ? null : { scroller: scroller ?? window, by: top + shownTo - view.top - OVERLAP_PX };
}

// A narrow window's navigation covers its foot.
const floor = () => document.querySelector(".sidebar").getBoundingClientRect().top || innerHeight;

function approve(event) {
  const isHasty = event.repeat || event.timeStamp - stillSince < SETTLE_MS;
  unsettle();
  const button = root?.querySelector("[data-approve]");
  if (!button || isHasty) return;
  const rest = unshown();
  if (rest) {
    rest.scroller.scrollBy(0, rest.by);
    return report(unshown() ? "There is more to read. Press a to go on." : "That is all of it. Press a to approve.");
  }
  approving = setTimeout(() => {
    approving = null;
    press(button);
  }, GRACE_MS);
}

KEYS.a = approve;
KEYS.r = () => root?.querySelector("[data-text], [name=choice]")?.focus();

// The pane moves on by itself, so a slow second click finds the next request's button in its place.
document.addEventListener("click", (event) => {
  const { isTrusted, target, timeStamp } = event;
  if (!isTrusted || !target.closest(".pane :is([data-approve], [name=choice])") || timeStamp - presentedAt >= SETTLE_MS) return;
  event.preventDefault();
  event.stopPropagation();
  report("Not sent: this has only just appeared. Read it, then press again.");
}, true);

document.addEventListener("scroll", unshown, true);

document.addEventListener("keydown", (event) => {
  if (event.key !== "a") withdraw("Not approved: another key followed at once.");
  if (event.key !== "Enter" || event.isComposing || !root?.contains(event.target)) return;
  const { target, ctrlKey, metaKey, shiftKey } = event;
  if (!target.matches("[data-text]") || !(ctrlKey || metaKey || ("enterSends" in target.dataset && !shiftKey))) return;
  event.preventDefault();
  if (event.repeat) return;
  if (target.value.trim()) press(target.form.querySelector("[data-sends-text]"));
  else report(`Write your ${target.name === "text" ? "answer" : "reason"} first.`);
}, true);
