// A conversation's first message turns this page into that conversation's. The composer is left
// where it is, since a page load would drop the keys that are pressed meanwhile.
import { watch } from "./live.js";

function replaceAround(ours, theirs) {
  const siblings = [...theirs.parentNode.childNodes];
  const at = siblings.indexOf(theirs);
  for (const node of [...ours.parentNode.childNodes]) if (node !== ours) node.remove();
  ours.before(...siblings.slice(0, at));
  ours.after(...siblings.slice(at + 1));
}

export async function becomeConversation(form, url) {
  const page = await fetch(url)
    .then(async (response) => new DOMParser().parseFromString(await response.text(), "text/html"))
    .catch(() => null);
  const fresh = page?.getElementById(form.id);
  if (!fresh) return location.assign(url);

  const links = page.querySelectorAll(".sidebar > a");
  document.querySelectorAll(".sidebar > a").forEach((link, index) => (link.ariaCurrent = links[index]?.ariaCurrent));
  document.title = page.title;
  history.replaceState(null, "", url);
  replaceAround(form.parentNode, fresh.parentNode);
  replaceAround(form, fresh);
  form.elements.skill?.remove();
  htmx.process(document.getElementById("main"));
  watch();
  form.dispatchEvent(new Event("taskbay:updating", { bubbles: true }));
  form.dispatchEvent(new Event("taskbay:updated", { bubbles: true }));
}
