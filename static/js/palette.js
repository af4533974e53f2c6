// The command palette. The server finds the choices, and the keyboard moves among them.

const dialog = document.getElementById("palette");
const input = dialog.querySelector("input");
const list = dialog.querySelector("[role=listbox]");
const chosen = () => list.querySelector("[aria-selected=true]");

// Enter may come before the choices for what was typed.
let [asking, goWhenAnswered] = [false, false];

export function openPalette() {
  if (dialog.open) return dialog.close();
  input.value = "";
  goWhenAnswered = false;
  dialog.showModal();
  input.dispatchEvent(new Event("opened"));
}

function choose(option) {
  if (!option) return;
  chosen()?.setAttribute("aria-selected", "false");
  option.setAttribute("aria-selected", "true");
  input.setAttribute("aria-activedescendant", option.id);
  option.scrollIntoView({ block: "nearest" });
}

input.addEventListener("htmx:beforeSend", () => (asking = true));
list.addEventListener("htmx:afterSwap", () => {
  asking = false;
  choose(list.firstElementChild);
  if (goWhenAnswered) chosen()?.click();
});
list.addEventListener("pointermove", ({ target }) => choose(target.closest("[role=option]")));

dialog.addEventListener("keydown", (event) => {
  if (event.isComposing || event.target.closest("button")) return;
  if (event.key === "ArrowDown") choose(chosen()?.nextElementSibling ?? list.firstElementChild);
  else if (event.key === "ArrowUp") choose(chosen()?.previousElementSibling ?? list.lastElementChild);
  else if (event.key !== "Enter") return;
  else if (asking) goWhenAnswered = true;
  else chosen()?.click();
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => target.closest("[data-palette]") && openPalette());
