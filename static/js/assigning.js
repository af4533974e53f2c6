// The dialog that assigns work opens once it has its people, and closes once it has its answer.

const dialog = document.getElementById("assigning");

dialog.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === dialog) dialog.showModal();
});
dialog.addEventListener("htmx:afterRequest", () => dialog.close());
