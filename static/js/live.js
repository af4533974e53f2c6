// Keeps a timeline current. We tell the server our version and how far back we have loaded, and
// apply the frames that it sends.
import { morph } from "./morph.js";
import { holdScroll, holdSelection, isAtEnd, scrollToEnd, stayAtEndWhileGrowing } from "./place.js";
import { connect } from "./socket.js";

const byId = (id) => document.getElementById(id);
let live;

class OutOfStep extends Error {}

const operations = {
  reset: ({ content }) => update(byId("timeline"), content.firstElementChild, true),
  update: ({ content }) => update(byId(content.firstElementChild.id), content.firstElementChild),
  remove: ({ dataset }) => byId(dataset.entry)?.remove(),
  reach: ({ dataset }) => (live.dataset.version = dataset.version),
  // The composer, menus and forms all depend on it. A draft outlives the reload.
  level: ({ dataset }) => dataset.operates !== live.dataset.operates && location.reload(),

  place({ dataset, content }) {
    const [list, fresh] = [byId(dataset.into), content.firstElementChild];
    const old = byId(fresh.id);
    if (old && old.parentNode === list) return update(old, fresh);
    old?.remove();
    const position = Number(fresh.dataset.position);
    // What is older than the loaded part of a list comes with that part.
    if (!list || position < list.querySelector(":scope > [data-before]")?.dataset.before) return;
    if (fresh.querySelector("[data-kept]")) throw new OutOfStep();
    let previous = list.lastElementChild;
    while (previous?.dataset.position > position) previous = previous.previousElementSibling;
    if (previous) previous.after(fresh);
    else list.prepend(fresh);
    htmx.process(fresh);
    const news = fresh.querySelector("[data-announce]");
    if (news) byId("announcer").textContent = news.dataset.announce;
  },

  grow({ dataset, content }) {
    const entry = byId(dataset.entry);
    if (!entry || Number(entry.dataset.version) >= Number(dataset.version)) return;
    const tail = entry.querySelector("[data-tail]");
    if (!tail || entry.dataset.version !== dataset.since) throw new OutOfStep();
    const blocks = content.querySelector("[data-blocks]");
    if (blocks) {
      entry.querySelector("[data-blocks]").append(...blocks.childNodes);
      tail.replaceChildren();
    }
    const text = content.lastElementChild.textContent;
    const direction = "rtl" in content.lastElementChild.dataset ? "rtl" : "ltr";
    if (tail.dir !== direction) tail.dir = direction;
    if (tail.lastChild) tail.lastChild.appendData(text);
    else tail.append(text);
    entry.dataset.version = dataset.version;
  },
};

// What a frame marks data-kept is an empty stand-in for an element that the page already has.
function update(old, fresh, deep) {
  if (!old) return;
  const kept = [...fresh.querySelectorAll("[data-kept]")].map((stub) => [stub, byId(stub.id)]);
  if (kept.some(([stub, ours]) => ours?.dataset.same !== stub.dataset.same)) throw new OutOfStep();
  morph(old, fresh, deep);
  for (const [stub, ours] of kept) if (old.contains(stub)) stub.replaceWith(ours);
  htmx.process(old);
}

function apply(frame) {
  const parsed = new DOMParser().parseFromString(`<body>${frame}`, "text/html");
  const timeline = byId("timeline");
  const follows = "follow" in live.dataset && isAtEnd();
  const restore = [holdSelection(timeline), follows ? scrollToEnd : holdScroll(timeline)];
  live.dispatchEvent(new Event("taskbay:updating", { bubbles: true }));
  try {
    for (const operation of parsed.body.children) operations[operation.dataset.op](operation);
  } finally {
    restore.forEach((step) => step());
    live.dispatchEvent(new Event("taskbay:updated", { bubbles: true }));
  }
}

const earlier = () => document.querySelector("#timeline > .earlier");

// A link may name an entry that is older than what is loaded.
let sought;
function seek() {
  if (!sought) return;
  const isLoaded = byId(`entry-${sought}`);
  if (!isLoaded && sought < earlier()?.dataset.before) return earlier().click();
  sought = null;
  if (isLoaded) location.replace(location.hash);
}

function aim() {
  sought = !document.querySelector(":target") && Number(location.hash.match(/^#entry-(\d+)$/)?.[1]);
}

export function watch() {
  live = byId("live");
  const greet = connect(live.dataset.socket, {
    notice: byId("connection"),
    greeting: () => `${live.dataset.version} ${earlier()?.dataset.before ?? 0}`,
    receive(frame) {
      try {
        apply(frame);
      } catch (error) {
        if (!(error instanceof OutOfStep)) throw error;
        live.dataset.version = 0;
        greet();
      }
    },
  });

  let restoreScroll;
  live.addEventListener("htmx:beforeSwap", ({ target }) => {
    restoreScroll = target === earlier() ? holdScroll(byId("timeline")) : null;
  });
  live.addEventListener("htmx:afterSwap", () => restoreScroll?.());
  live.addEventListener("htmx:afterSettle", () => {
    if (restoreScroll) greet();
    restoreScroll = null;
  });

  aim();
  document.addEventListener("htmx:load", seek);
  addEventListener("hashchange", () => {
    aim();
    seek();
  });
  if ("follow" in live.dataset) {
    if (!location.hash) scrollToEnd();
    stayAtEndWhileGrowing(document.querySelector(".dock"));
  }
}

if (byId("live")) watch();
