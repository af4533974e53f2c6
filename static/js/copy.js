// <button data-copy="TEXT">, or <button data-copy data-copy-from="ID"> for an element's text,
// or data-copy-url="PATH" for that of a file.
import { toast } from "./toast.js";

async function read(url) {
  // With this header, someone who is signed out gets an error and not the sign-in page.
  const response = await fetch(url, { headers: { "HX-Request": "true" } });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.dataset.copyFrom && document.getElementById(button.dataset.copyFrom);
  try {
    const text = button.dataset.copyUrl ? await read(button.dataset.copyUrl) : source?.textContent;
    await navigator.clipboard.writeText(text ?? button.dataset.copy);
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
