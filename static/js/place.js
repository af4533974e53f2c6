// Keeps the reader's place while a timeline changes: what they scrolled to, and what they selected.

const NEAR_END = 80;
const page = document.documentElement;

export const isAtEnd = (slack = 0) => page.scrollHeight - scrollY - innerHeight < NEAR_END + slack;
export const scrollToEnd = () => scrollTo(0, page.scrollHeight);

// A draft that grows makes the page taller, which is not the same as scrolling up.
export function stayAtEndWhileGrowing(element) {
  let height = element.offsetHeight;
  new ResizeObserver(() => {
    const growth = element.offsetHeight - height;
    height += growth;
    if (growth > 0 && isAtEnd(growth)) scrollToEnd();
  }).observe(element);
}

// Returns a function to call after the change.
export function holdScroll(container) {
  const entries = [...container.querySelectorAll(":scope > .entry")];
  const anchor = entries.find((entry) => entry.getBoundingClientRect().bottom > 0);
  const top = anchor?.getBoundingClientRect().top;
  return () => anchor?.isConnected && scrollBy(0, anchor.getBoundingClientRect().top - top);
}

// Formatting replaces the nodes of streamed text, so the selection is found again by its text.
export function holdSelection(container) {
  const selection = getSelection();
  if (selection.isCollapsed || !container.contains(selection.anchorNode)) return () => {};
  const range = selection.getRangeAt(0);
  const text = range.toString();
  const before = new Range();
  before.setStart(container, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const offset = before.toString().length;

  return () => {
    if (selection.rangeCount && selection.getRangeAt(0).toString() === text) return;
    const all = container.textContent;
    const [start] = [all.lastIndexOf(text, offset), all.indexOf(text, offset)]
      .filter((index) => index >= 0)
      .sort((a, b) => Math.abs(a - offset) - Math.abs(b - offset));
    if (start === undefined) return;
    selection.setBaseAndExtent(...locate(container, start), ...locate(container, start + text.length));
  };
}

function locate(container, offset) {
  const texts = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && offset > texts.currentNode.length) offset -= texts.currentNode.length;
  return [texts.currentNode, offset];
}
