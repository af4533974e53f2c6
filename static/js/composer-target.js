// Where a draft goes is settled when it is begun, or when its writer chooses. Updates do not move it:
// if its question has gone meanwhile, the server refuses it and says so.

export class Target {
  #pinned = null;

  constructor(form, hasDraft) {
    this.form = form;
    document.addEventListener("change", ({ target }) => target === this.#select && this.#choose());
    document.addEventListener("taskbay:updated", () => this.#show(hasDraft()));
    const linked = document.getElementById(`reply-to-${new URLSearchParams(location.search).get("task")}`);
    if (linked) {
      linked.selected = true;
      this.#choose();
    }
  }

  pin() {
    return (this.#pinned ??= this.#select?.value ?? "");
  }

  release() {
    this.#pinned = null;
  }

  get #select() {
    return this.form.elements.reply_to;
  }

  #choose() {
    this.#pinned = this.#select.value;
  }

  // A value is a task's id, and after a colon the turn of its question.
  #show(hasDraft) {
    if (this.#pinned === null) return;
    const [task] = this.#pinned.split(":");
    const option = this.#select?.namedItem(`reply-to-${task || "none"}`);
    if (option) option.selected = true;
    if (!hasDraft && option?.value !== this.#pinned) this.release();
  }
}
