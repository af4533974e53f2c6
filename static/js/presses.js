// A double click counts once, whatever its first half has put under the pointer: another button,
// a dialog or the next page. This is no module, since it has to run before a page can be pressed.
"use strict";
{
  const DOUBLE_MS = 500;
  const NEAR_PX = 12;
  // The browser does not say when a person stops a page from loading.
  const LEAVING_MS = 10_000;
  const STORED = "taskbay:press";

  // The last press that counted, on this page or the one before it.
  let last = null;
  try {
    last = JSON.parse(sessionStorage.getItem(STORED));
  } catch {
    // Without storage the guard holds within a page.
  }

  const controlOf = ({ target }) => target.closest?.("a[href], button, summary, input[type=submit]");
  const acts = (control) =>
    Boolean(control?.matches("[hx-post], [data-opens]") || (control?.type === "submit" && control.form));

  // A press by key has no place but its control, which keeps its id when it is drawn again.
  function pressOf(event) {
    const control = controlOf(event);
    const place = event.detail ? { x: event.clientX, y: event.clientY } : { id: control?.id || control?.outerHTML };
    return { ...place, at: performance.timeOrigin + event.timeStamp, acts: acts(control) };
  }

  function repeats(press) {
    if (!last || Math.abs(press.at - last.at) > DOUBLE_MS || !(last.acts || press.acts)) return false;
    return press.id ? press.id === last.id : Math.hypot(press.x - last.x, press.y - last.y) <= NEAR_PX;
  }

  function swallow(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  const onPerson = (type, listener) => addEventListener(type, (event) => event.isTrusted && listener(event), true);

  // Left alone, this would move the focus and select a word.
  onPerson("mousedown", (event) => repeats(pressOf(event)) && event.preventDefault());

  onPerson("click", (event) => {
    const [control, press] = [controlOf(event), pressOf(event)];
    if (repeats(press) || control?.hasAttribute("data-leaving")) swallow(event);
    else last = control ? press : null;
  });

  onPerson("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") last = null;
    else if (event.repeat && acts(controlOf(event))) swallow(event);
  });
  addEventListener("input", () => (last = null), true);

  addEventListener("pagehide", () => {
    try {
      sessionStorage.setItem(STORED, JSON.stringify(last));
    } catch {
      // As above.
    }
  });

  // Until a slow answer comes, another press would send the form again and discard that answer.
  addEventListener("submit", ({ target, submitter, defaultPrevented }) => {
    if (defaultPrevented || !submitter || target.getAttribute("method") !== "post") return;
    const mark = (leaving) => {
      submitter.toggleAttribute("data-leaving", leaving);
      submitter.ariaDisabled = leaving ? "true" : null;
    };
    mark(true);
    setTimeout(mark, LEAVING_MS, false);
    addEventListener("pagehide", () => mark(false), { once: true });
  });
}
