// The dialog that assigns work opens once it has its people, and closes once it has its answer.

const dialog = document.getElementById("assigning");

dialog.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === dialog) dialog.showModal();
});
// A 200 is the form again, with what to correct.
dialog.addEventListener("htmx:afterRequest", ({ detail }) => detail.xhr.status === 200 || dialog.close());
