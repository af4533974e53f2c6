// Tabs, by pointer and by keyboard.

export function selectTab(tab) {
  for (const each of tab.parentNode.children) {
    each.ariaSelected = each === tab;
    each.tabIndex = each === tab ? 0 : -1;
    document.getElementById(each.getAttribute("aria-controls")).hidden = each !== tab;
  }
}

document.addEventListener("click", ({ target }) => {
  const tab = target.closest("[role=tab]");
  if (tab) selectTab(tab);
});

document.addEventListener("keydown", (event) => {
  if (event.target.role !== "tab") return;
  const tabs = [...event.target.parentNode.children];
  const at = tabs.indexOf(event.target);
  const index = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
  if (index === undefined) return;
  event.preventDefault();
  tabs.at(index).click();
  tabs.at(index).focus();
});
