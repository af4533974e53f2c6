// Django admin's template has no block in its <html> tag, which is where its themes are chosen.
{
  const { theme } = document.currentScript.dataset;
  document.documentElement.dataset.theme = ["light", "dark"].includes(theme) ? theme : "auto";
}
