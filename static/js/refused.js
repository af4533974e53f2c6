// A refused form comes back as a new page, scrolled to its top. This brings the reason into view.

const shown = (selector) => [...document.querySelectorAll(selector)].find((each) => each.getClientRects().length);
const reason = shown("main .field-error") ?? shown("main .tone-danger[role=alert]");
const field = reason?.closest("form")?.querySelector("[aria-invalid=true]");

field?.focus({ preventScroll: true });
reason?.scrollIntoView({ block: "center" });
