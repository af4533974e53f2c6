// What a person has typed and not yet sent. It outlives a reload and an ended session, is read only
// by the person who typed it, and goes when anyone signs out. Callers leave secrets out.

const PREFIX = "taskbay:draft:";
// Who signed in last. A tab left open from before a sign-out finds another name here, or none.
const PRESENT = "taskbay:person";
const SIGNED_OUT_COOKIE = "signed_out";

const MAX_AGE_MS = 7 * 24 * 60 * 60 * 1000;
const MAX_COUNT = 100;
const MAX_LENGTH = 500_000;
const MAX_TOTAL_LENGTH = 2_000_000;

const person = document.querySelector("meta[name=person]")?.content;
const keyOf = (name) => `${PREFIX}${person}:${name}`;
const allKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

// Storage may be full or switched off, and the page must work without it.
function attempt(step) {
  try {
    return step() ?? null;
  } catch {
    return null;
  }
}

const asOwner = (step) => attempt(() => (person && localStorage.getItem(PRESENT) === person ? step() : null));

// Returns null if there is none.
export function loadDraft(name) {
  return asOwner(() => {
    const { savedAt, value } = JSON.parse(localStorage.getItem(keyOf(name)));
    return Date.now() - savedAt < MAX_AGE_MS ? value : null;
  });
}

// A value that cannot be kept still takes the older one away, which would otherwise pass for it.
export function saveDraft(name, value) {
  asOwner(() => {
    localStorage.removeItem(keyOf(name));
    const text = JSON.stringify({ savedAt: Date.now(), value });
    if (text.length > MAX_LENGTH) return;
    prune(MAX_COUNT - 1, MAX_TOTAL_LENGTH - text.length);
    localStorage.setItem(keyOf(name), text);
  });
}

export function dropDraft(name) {
  attempt(() => localStorage.removeItem(keyOf(name)));
}

// Keeps the newest drafts that fit.
function prune(count, length) {
  const drafts = allKeys().map((key) => {
    const text = localStorage.getItem(key);
    return { key, size: text.length, savedAt: attempt(() => JSON.parse(text).savedAt) };
  });
  for (const { key, size, savedAt } of drafts.sort((a, b) => b.savedAt - a.savedAt)) {
    [count, length] = [count - 1, length - size];
    if (count < 0 || length < 0 || Date.now() - savedAt >= MAX_AGE_MS) localStorage.removeItem(key);
  }
}

attempt(() => {
  if (document.cookie.split("; ").includes(`${SIGNED_OUT_COOKIE}=1`)) {
    for (const key of [PRESENT, ...allKeys()]) localStorage.removeItem(key);
    document.cookie = `${SIGNED_OUT_COOKIE}=; path=/; max-age=0`;
  }
  prune(MAX_COUNT, MAX_TOTAL_LENGTH);
  if (person) localStorage.setItem(PRESENT, person);
});
