// Carries what was typed into a page's forms across a sign-in, and sends none of it.
// Each page leaves its typing in the tab's storage. The next signed-in page takes it out, and puts
// it back only if the person was turned away in between and is still the same person.
import "./drafts.js";
import { fill, isAsItWas, keyOf, recordOf, sendingForms, textsMissingFrom } from "./unsent-forms.js";

const TYPING = "taskbay:typing";
const TURNED_AWAY = "taskbay:turned-away";

const meta = (name) => document.querySelector(`meta[name=${name}]`)?.content;
const person = meta("person");
const begun = new Set();
let [pressed, signsOut] = [false, false];

function store(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // Storage may be full or switched off.
  }
}

function take(key) {
  try {
    const text = sessionStorage.getItem(key);
    sessionStorage.removeItem(key);
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function keep() {
  const forms = sendingForms().filter((form) => begun.has(form));
  if (signsOut || !(pressed || forms.length)) return;
  store(TYPING, { person, page: location.pathname, pressed, records: forms.map(recordOf) });
}

function restore() {
  const [typing, turnedAway] = [take(TYPING), take(TURNED_AWAY)];
  if (!turnedAway || typing?.person !== person) return;
  const forms = typing.page === location.pathname ? sendingForms() : [];
  const missing = typing.records.flatMap((record) => {
    const form = forms.find((each) => keyOf(each) === record.key);
    if (form && isAsItWas(form, record)) fill(form, record);
    return textsMissingFrom(form, record);
  });
  if (typing.pressed || missing.length) tell(missing);
}

function tell(missing) {
  const box = document.getElementById("unsent");
  for (const { label, value } of missing) {
    const entry = box.querySelector("template").content.cloneNode(true);
    entry.querySelector("dt").textContent = label;
    entry.querySelector("dd").textContent = value;
    box.querySelector("dl").append(entry);
  }
  box.querySelector("[data-missing]").hidden = !missing.length;
  box.hidden = false;
  box.querySelector("button").addEventListener("click", () => (box.hidden = true));
  if (!missing.length) document.addEventListener("submit", () => (box.hidden = true), true);
}

// A page that answers a POST takes the address of its form, so that reloading it posts nothing.
if (meta("address")) history.replaceState(history.state, "", meta("address"));

if (person) {
  document.addEventListener("input", ({ target }) => begun.add(target.form), true);
  addEventListener("submit", ({ target, defaultPrevented }) => {
    if (defaultPrevented || target.getAttribute("method") !== "post") return;
    begun.add(target);
    [pressed, signsOut] = [true, /\/logout\/?$/.test(target.getAttribute("action"))];
  });
  document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    const posted = detail.requestConfig.verb !== "get";
    if (detail.xhr.getResponseHeader("Taskbay-Session")) {
      store(TURNED_AWAY, true);
      if (posted) begun.add(target.closest("form"));
      pressed ||= posted;
    } else if (posted && detail.successful) begun.delete(target);
  }, true);
  addEventListener("pagehide", keep);
  // By then the page's other modules have restored their drafts, and listen for input.
  document.addEventListener("DOMContentLoaded", restore);
} else {
  store(TURNED_AWAY, true);
}
