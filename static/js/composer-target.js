// Where a draft goes is settled once the page aims it at a task, or its writer chooses. Updates then
// do not move it: if its question has gone meanwhile, the server refuses it and says so.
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

  edited() {
    if (this.hasDraft()) this.#pinned ??= this.#shown || null;
    else if (!this.#chosen) this.#reset();
  }

  // A retry after a lost answer has to go to the same place.
  settle() {
    return (this.#pinned ??= this.#shown);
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

  // The page may be behind. What follows an answer is a new task, where the agent takes those.
  get #shown() {
    const value = this.#select?.value ?? "";
    if (value !== this.#answered) return value;
    return this.#option("") ? "" : value.split(":")[0];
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
