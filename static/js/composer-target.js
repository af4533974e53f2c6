// Where a draft goes is settled when it is begun, and only its writer changes that. If its question
// has gone meanwhile, the server refuses it and says why.
// A destination is "" for a new task, a question's id, or a task's id and ":none" if it asks nothing.

const GONE = "What this was meant for is no longer open.";
const taskOf = (destination) => destination.split(":")[0];

export class Target {
  // The draft's, for as long as there is one.
  pinned = null;
  // What the person or a link chose for the next draft, and whether the page has ever offered it.
  #choice = null;
  #wasOffered = false;
  // What this person has just answered, and the version at which the page will know.
  #sent = null;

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

  // A draft from before a reload keeps its destination. The link to this page names the next one's.
  start(saved) {
    const query = new URLSearchParams(location.search);
    const [question, task] = [query.get("question"), query.get("task")];
    this.pinned = saved;
    if (question) this.#choice = question;
    else if (task) this.#choice = this.#option(task)?.value ?? (this.#offered ? `${task}:none` : null);
    this.#wasOffered = this.#choice !== null && this.#isOffered(this.#choice);
    if (this.#wasOffered) {
      document.querySelector(`[data-question="${CSS.escape(this.#choice)}"]`)?.scrollIntoView({ block: "center" });
      history.replaceState(null, "", `?task=${taskOf(this.#choice)}${location.hash}`);
    }
    this.#show();
  }

  edited() {
    this.pinned = this.hasDraft() ? this.#destination : null;
    this.#show();
  }

  sent(destination, version) {
    this.#sent = /:\d+$/.test(destination) ? { destination, version } : null;
    // What was typed while it was being sent cannot answer a question that has come since.
    this.pinned = this.hasDraft() ? this.#after(destination) : null;
    if (destination === this.#choice) this.#dropChoice();
  }

  get #destination() {
    return this.pinned ?? this.#choice ?? this.#offered;
  }

  get #answered() {
    const isBehind = Number(document.getElementById("live")?.dataset.version) < this.#sent?.version;
    return isBehind ? this.#sent.destination : null;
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
    [this.pinned, this.#choice, this.#wasOffered] = [destination, destination, true];
    this.changed();
  }

  #dropChoice() {
    this.#choice = null;
    history.replaceState(null, "", location.pathname + location.hash);
  }

  // A choice that closes passes to its own task's next question, or lapses if no other question
  // could take the next words by mistake.
  #updated() {
    if (this.#choice && this.#wasOffered && !this.#isOffered(this.#choice)) {
      const next = this.#option(this.#choice)?.value;
      if (next) this.#choice = next;
      else if (!this.#offered) this.#dropChoice();
    }
    this.edited();
  }

  #show() {
    const destination = this.#destination;
    const isBehind = this.#answered && destination === `${taskOf(this.#answered)}:none`;
    const option = isBehind || this.#isOffered(destination) ? this.#option(destination) : null;
    const isGone = Boolean(this.#select) && !option && (this.pinned ?? this.#choice) !== null;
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
