// The server never sees an address's fragment, so the page itself forwards a section that has moved.
function forward() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("a.moved")) location.replace(target.href);
}

addEventListener("hashchange", forward);
forward();
