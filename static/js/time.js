// Keeps each <time data-relative> current, with the exact local time as its tooltip.
// The wording is that of `ago` in console/templatetags/ui.py.

const SELECTOR = "time[data-relative]";
const UNITS = [["y", 31536000], ["mo", 2592000], ["d", 86400], ["h", 3600], ["m", 60]];
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function ago(date) {
  const seconds = (Date.now() - date) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit) return "just now";
  const amount = `${Math.floor(Math.abs(seconds) / size)}${unit}`;
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}

function refresh(element) {
  const date = new Date(element.dateTime);
  const [text, title] = [ago(date), exact.format(date)];
  if (element.textContent !== text) element.textContent = text;
  if (element.title !== title) element.title = title;
}

function refreshWithin(node) {
  if (node.matches?.(SELECTOR)) refresh(node);
  node.querySelectorAll?.(SELECTOR).forEach(refresh);
}

new MutationObserver((changes) => {
  for (const { type, target, addedNodes } of changes) {
    if (type === "childList") addedNodes.forEach(refreshWithin);
    else if (target.matches(SELECTOR)) refresh(target);
  }
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["datetime", "title"] });

refreshWithin(document);
setInterval(() => refreshWithin(document), 20_000);
