// Says that a request failed. htmx swaps nothing then, so whatever was typed stays.

const box = document.getElementById("toast");
const REASONS = {
  403: "That is not allowed, or your session has ended. Reload the page to check.",
  404: "That no longer exists, or you may no longer see it.",
  413: "That is too large to send.",
  429: "That was too many requests. Try again shortly.",
};

export function toast(message) {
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

box.querySelector("button").addEventListener("click", () => (box.hidden = true));
document.addEventListener("htmx:responseError", ({ detail }) => toast(reason(detail.xhr)));
for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, () => toast("Taskbay cannot be reached. Check your connection and try again."));
}
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.requestConfig.verb !== "get") box.hidden = true;
});
