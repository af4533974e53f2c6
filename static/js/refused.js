// A refused form comes back as a new page, scrolled to its top. This brings the reason into view.

const reasons = document.querySelectorAll("main :is(.field-error, .tone-danger[role=alert])");
const reason = [...reasons].find((each) => each.getClientRects().length);
const field = reason?.closest("form")?.querySelector("[aria-invalid=true]");

field?.focus({ preventScroll: true });
reason?.scrollIntoView({ block: "center" });
