// Where a draft goes is settled when it is begun, and only its writer changes that. If its question
// has gone meanwhile, the server refuses it and says why.
// A destination is "" for a new task, a question's id, or a task's id and ":none" if it asks nothing.

const GONE = "What this was meant for is no longer open.";
const taskOf = (destination) => destination.split(":")[0];

export class Target {
  // Null for as long as the page's first offer will do.
  pinned = null;
  #chosen = false;
  #wasOffered = false;
  // What this person has just answered, for as long as the page still offers it.
  #answered = null;

  constructor(form, { hasDraft, changed }) {
    Object.assign(this, { form, hasDraft, changed });
    document.addEventListener("change", ({ target }) => target === this.#select && this.#choose(target.value));
    document.addEventListener("click", ({ target }) => {
      if (!target.closest("[data-replies]")) return;
      this.#choose(target.closest("[data-question]").dataset.question);
      form.elements.text.focus();
    });
    document.addEventListener("taskbay:updated", () => this.#updated());
  }

  // A draft from before a reload comes first, and then what the link to this page names.
  start(saved) {
    const query = new URLSearchParams(location.search);
    const linked = query.get("question") || (query.get("task") && this.#option(query.get("task"))?.value) || null;
    const asked = [...document.querySelectorAll("[data-question]")].find(({ dataset }) => dataset.question === linked);
    asked?.scrollIntoView({ block: "center" });
    if (query.get("question")) history.replaceState(null, "", `?task=${encodeURIComponent(taskOf(linked))}${location.hash}`);
    [this.pinned, this.#chosen] = [saved ?? linked, saved === null && linked !== null];
    this.#show();
  }

  edited() {
    if (this.hasDraft()) this.pinned ??= this.#offered;
    else if (!this.#chosen) this.pinned = null;
    this.#show();
  }

  sent(destination) {
    this.#answered = /:\d+$/.test(destination) && this.#isOffered(destination) ? destination : null;
    // What was typed while it was being sent cannot answer a question that has come since.
    [this.pinned, this.#chosen] = [this.hasDraft() ? this.#after(destination) : null, false];
  }

  get #select() {
    return this.form.elements.reply_to;
  }

  // The page may be behind.
  get #offered() {
    const first = this.#select?.querySelector("option:enabled")?.value ?? "";
    return first === this.#answered ? this.#after(first) : first;
  }

  // What follows a message is a new task, where the agent takes those.
  #after(destination) {
    return !destination || this.#option("") ? "" : `${taskOf(destination)}:none`;
  }

  #option(destination) {
    return this.#select?.namedItem(`reply-to-${taskOf(destination) || "none"}`);
  }

  #isOffered(destination) {
    return this.#option(destination)?.value === destination;
  }

  #choose(destination) {
    [this.pinned, this.#chosen] = [destination, true];
    this.changed();
  }

  #updated() {
    if (this.#answered && !this.#isOffered(this.#answered)) this.#answered = null;
    // With nothing typed, a choice that has closed passes to its own task's next question, or lapses
    // if no other question could take the next words by mistake.
    if (this.#chosen && this.#wasOffered && !this.hasDraft() && !this.#isOffered(this.pinned)) {
      const next = this.#option(this.pinned)?.value;
      if (next) this.pinned = next;
      else if (!this.#offered) this.#chosen = false;
    }
    this.edited();
  }

  #show() {
    const destination = this.pinned ?? this.#offered;
    const isBehind = this.#answered && destination === `${taskOf(this.#answered)}:none`;
    const option = isBehind || this.#isOffered(destination) ? this.#option(destination) : null;
    const isGone = Boolean(this.#select) && !option && this.pinned !== null;
    this.#wasOffered = Boolean(option) || (this.#wasOffered && this.#chosen);
    if (option) option.selected = true;
    if (isGone) this.#select.namedItem("reply-to-gone").selected = true;
    if (this.#select) this.#select.parentNode.hidden = !isGone && !this.#select.querySelector("[data-quote]");

    const note = this.form.querySelector(".composer-note");
    const words = isGone ? GONE : option?.dataset.quote ? `In answer to: ${option.dataset.quote}` : "";
    note.dataset.words = words;
    note.hidden = !words;
    for (const button of document.querySelectorAll("[data-replies]")) {
      const { question } = button.closest("[data-question]").dataset;
      button.hidden = question === destination || question === this.#answered || !this.#isOffered(question);
    }
  }
}
