// Tells each form of console/common/local_time.py the browser's zone, and shows its times in that.

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();

function localize(root) {
  for (const field of root.querySelectorAll("[data-zone]")) field.value = timeZone;
  for (const field of root.querySelectorAll("input[data-moment]")) {
    const moment = new Date(field.dataset.moment);
    field.defaultValue = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
}

localize(document);
document.addEventListener("htmx:afterSwap", ({ target }) => localize(target));
