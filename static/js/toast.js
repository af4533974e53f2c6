// Says that a request failed. htmx swaps nothing then, so whatever was typed stays.

const box = document.getElementById("toast");
const REASONS = {
  403: "Your role or your grants do not allow that.",
  404: "That no longer exists, or you may no longer see it.",
  413: "That is too large to send.",
  429: "That was too many requests. Try again shortly.",
};
const waysOn = box.querySelectorAll("[data-session]");
const sessionOf = (xhr) => xhr.getResponseHeader("Taskbay-Session");

// `session` is what the server said of the page's session, if that is over.
export function toast(message, session = null) {
  for (const button of waysOn) button.hidden = button.dataset.session !== session;
  box.querySelector("p").textContent = message;
  box.hidden = false;
}

function reason(xhr) {
  // A view explains a refusal by answering in plain text.
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  return (
    (explained && xhr.responseText) ||
    REASONS[xhr.status] ||
    `Taskbay could not do that (HTTP ${xhr.status}). Try again.`
  );
}

box.lastElementChild.addEventListener("click", () => (box.hidden = true));
// The server sends a stranger on to sign in, and unsent.js brings back what was typed.
for (const button of waysOn) button.addEventListener("click", () => location.reload());

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => sessionOf(xhr) || toast(reason(xhr)));
// A form may show other refusals by itself, but cannot offer the way on from this one.
document.addEventListener("htmx:responseError", ({ target, detail: { xhr } }) => {
  if (!sessionOf(xhr)) return;
  target.closest("dialog")?.close();
  toast(reason(xhr), sessionOf(xhr));
}, true);
for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, () => toast("Taskbay cannot be reached. Check your connection and try again."));
}
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.requestConfig.verb !== "get") box.hidden = true;
});
