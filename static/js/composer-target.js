// Where a draft goes is settled when it is begun, or when its writer chooses. Updates do not move it:
// if its question has gone meanwhile, the server refuses it and says so.
// A destination is "" for a new task, or a task's id, with the turn of its question after a colon.

export class Target {
  #pinned = null;
  #chosen = false;
  // What this person has just answered, for as long as the page still offers it.
  #answered = null;

  constructor(form, hasDraft) {
    Object.assign(this, { form, hasDraft });
    document.addEventListener("change", ({ target }) => target === this.#select && this.#choose());
    document.addEventListener("taskbay:updated", () => this.#updated());
    const task = new URLSearchParams(location.search).get("task");
    const linked = task && this.#option(task);
    if (linked) {
      linked.selected = true;
      this.#choose();
    }
  }

  get value() {
    return this.#pinned ?? this.#select?.value ?? "";
  }

  edited() {
    if (!this.hasDraft()) {
      if (!this.#chosen) this.#reset();
    } else if (this.value === this.#answered) {
      // The page is behind. What follows an answer is a new task, where the agent takes those.
      this.#pinned = this.#option("") ? "" : this.value.split(":")[0];
    } else {
      this.#pinned = this.value;
    }
  }

  sent(value) {
    this.#answered = value.includes(":") && this.#isOffered(value) ? value : null;
    this.#reset();
  }

  release() {
    [this.#pinned, this.#chosen] = [null, false];
  }

  get #select() {
    return this.form.elements.reply_to;
  }

  #option(value) {
    return this.#select?.namedItem(`reply-to-${value.split(":")[0] || "none"}`);
  }

  #isOffered(value) {
    return this.#option(value)?.value === value;
  }

  #choose() {
    [this.#pinned, this.#chosen] = [this.#select.value, true];
  }

  #reset() {
    this.release();
    if (this.#select?.selectedIndex) this.#select.selectedIndex = 0;
  }

  #updated() {
    if (this.#answered && !this.#isOffered(this.#answered)) this.#answered = null;
    if (this.#chosen && !this.#isOffered(this.#pinned)) this.#chosen = false;
    this.edited();
    const option = this.#pinned !== null && this.#option(this.#pinned);
    if (option) option.selected = true;
  }
}
