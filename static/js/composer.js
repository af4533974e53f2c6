// Enter sends. What was typed stays until the server has it.

const form = document.getElementById("composer");

function newKey() {
  form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function explain(message) {
  const line = form.querySelector(".field-error");
  line.textContent = message;
  line.hidden = !message;
}

if (form) {
  const { text } = form.elements;
  let sending = "";

  // The same key goes with the same text, so a retry after a lost answer sends nothing twice.
  form.addEventListener("input", newKey);
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("htmx:beforeRequest", (event) => {
    sending = text.value;
    if (!sending.trim()) event.preventDefault();
  });
  form.addEventListener("htmx:responseError", (event) => {
    if (!event.detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return;
    event.stopPropagation();
    explain(event.detail.xhr.responseText);
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status < 200 || detail.xhr.status > 299) return;
    if (text.value.startsWith(sending)) text.value = text.value.slice(sending.length);
    explain("");
    newKey();
    scrollTo(0, document.documentElement.scrollHeight);
  });
  document.addEventListener("click", ({ target }) => {
    const suggestion = target.closest("[data-suggests]");
    if (!suggestion) return;
    text.value = suggestion.dataset.suggests;
    text.focus();
  });
}
