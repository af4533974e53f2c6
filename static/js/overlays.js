// Menus close on Escape or a click elsewhere. <button data-opens="ID"> opens a dialog.
// In a dialog, a button with data-closes closes it, and so does such a form once it has succeeded.
// That form forgets what was typed when it closes. Its field with data-starts-as="ID" opens with
// the text of that element.

const openMenus = () => document.querySelectorAll("details.menu[open]");

function open(dialog) {
  for (const field of dialog.querySelectorAll("[data-starts-as]")) {
    field.value = field.defaultValue = document.getElementById(field.dataset.startsAs).textContent;
  }
  dialog.showModal();
}

document.addEventListener("close", ({ target }) => target.open || target.querySelector("form[data-closes]")?.reset(), true);

document.addEventListener("click", ({ target }) => {
  for (const menu of openMenus()) if (!menu.contains(target)) menu.open = false;
  const opener = target.closest("[data-opens]");
  if (opener) {
    opener.closest("details.menu")?.removeAttribute("open");
    open(document.getElementById(opener.dataset.opens));
  }
  target.closest("button[data-closes]")?.closest("dialog").close();
});

document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (detail.successful && target.matches("form[data-closes]")) target.closest("dialog").close();
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of openMenus()) {
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
});
