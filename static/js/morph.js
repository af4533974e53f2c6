// Makes an element like another while touching as little as it can, so that focus, typed input,
// scroll positions and open details survive. Markup can ask for more:
//   data-same="KEY"   the element and all inside it stay as they are while KEY does
//   data-own="A B"    the attributes A and B belong to the browser once it has the element
//   data-placed       its children come one by one, and are left alone unless `deep`

export function morph(old, fresh, deep = false) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (!fresh.data.startsWith(old.data)) old.data = fresh.data;
    else if (fresh.length > old.length) old.appendData(fresh.data.slice(old.length));
    return;
  }
  if (old.dataset.same && old.dataset.same === fresh.dataset.same) return;
  morphAttributes(old, fresh);
  if (deep || !("placed" in old.dataset)) morphChildren(old, fresh, deep);
}

// A field's value is no attribute: browsers show a new default only until the person types.
function morphAttributes(old, fresh) {
  const own = new Set(["open", ...(old.dataset.own?.split(" ") ?? [])]);
  for (const name of old.getAttributeNames()) {
    if (!own.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!own.has(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Moving a node would take its focus, so what is in the way is removed instead.
function morphChildren(parent, freshParent, deep) {
  const freshIds = new Set([...freshParent.children].map((child) => child.id));
  for (const child of [...parent.children]) if (child.id && !freshIds.has(child.id)) child.remove();
  const byId = new Map([...parent.children].map((child) => [child.id, child]));

  let next = parent.firstChild;
  for (const fresh of [...freshParent.childNodes]) {
    const old = fresh.id ? byId.get(fresh.id) : nextAlike(next, fresh);
    if (!old || old.nodeName !== fresh.nodeName) {
      parent.insertBefore(fresh, next);
      continue;
    }
    while (next && next !== old && !next.id) next = drop(next);
    if (next === old) next = old.nextSibling;
    else parent.insertBefore(old, next);
    morph(old, fresh, deep);
  }
  while (next) next = drop(next);
}

function nextAlike(node, fresh) {
  const isElement = fresh.nodeType === Node.ELEMENT_NODE;
  while (isElement && node && node.nodeType !== Node.ELEMENT_NODE) node = node.nextSibling;
  return node && !node.id ? node : null;
}

function drop(node) {
  const { nextSibling } = node;
  node.remove();
  return nextSibling;
}
