// <button data-copy="TEXT">, or <button data-copy data-copy-from="ID"> for an element's text.
import { toast } from "./toast.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.dataset.copyFrom && document.getElementById(button.dataset.copyFrom);
  try {
    await navigator.clipboard.writeText(source ? source.textContent : button.dataset.copy);
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP.
    if (source) getSelection().selectAllChildren(source);
    toast("The browser did not allow copying. Select the text and copy it yourself.");
    return;
  }
  const status = document.getElementById("announcer");
  status.textContent = "Copied";
  button.toggleAttribute("data-copied", true);
  setTimeout(() => {
    status.textContent = "";
    button.removeAttribute("data-copied");
  }, 1500);
});
