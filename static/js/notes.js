// <task-notes> reads its content once it is in the page, and again when its stamp is out of date.
// A morph keeps what is being typed, and whether the notes are folded.
import { morph } from "./morph.js";
import { watchAgain } from "./pulse.js";

const RETRY_MS = 3000;

class Notes extends HTMLElement {
  #reads = 0;

  connectedCallback() {
    if (!this.firstElementChild) this.read();
    watchAgain();
  }

  async read() {
    const turn = ++this.#reads;
    try {
      const response = await fetch(this.dataset.source, { headers: { "HX-Request": "true" } });
      if (response.status >= 500) throw new Error(response.statusText);
      const text = await response.text();
      if (turn !== this.#reads || !response.ok) return;
      const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("details");
      if (this.firstElementChild) morph(this.firstElementChild, fresh);
      else this.append(fresh);
      htmx.process(this);
    } catch {
      setTimeout(() => this.isConnected && this.read(), RETRY_MS);
    }
  }
}

customElements.define("task-notes", Notes);

document.addEventListener("taskbay:stamps", ({ detail: stamps }) => {
  for (const notes of document.querySelectorAll("task-notes")) {
    const [heard, shown] = [stamps[notes.dataset.alsoWatch], notes.firstElementChild?.dataset.stamp];
    if (heard !== undefined && heard !== (shown ?? "0")) notes.read();
  }
});
