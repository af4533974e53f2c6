// Sorting a table, and taking it away as CSV. All of its rows are in the page.

const collator = new Intl.Collator(undefined, { numeric: true });
const firstOrders = new WeakMap();

// A number, between a sign or a currency and a short unit.
const NUMBER = /^((?:[\p{Sc}\s(+−-]|[A-Z]{1,3}(?=[\p{Sc}\s]))*)(\d(?:[\d.,' \u00a0\u202f]*\d)?|\.\d+)(e[-+]?\d+)?\s?[^\d\s]{0,5}$/u;
const DATE = /^(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)(?:,? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?$/i;
const DECIMAL_COMMA = /,(\d{1,2}|\d{4,})\D*$|\.\d{3}[.,]|\b0,/;
const NAMED_MONTH = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d$/i;

const rowsOf = (table) => [...table.tBodies].flatMap((body) => [...body.rows]);

function textOf(node) {
  if (node.nodeName === "BR") return "\n";
  if (node.nodeName === "math") return node.querySelector("annotation")?.textContent ?? node.textContent;
  return node.data ?? [...node.childNodes].map(textOf).join("");
}

// A column as a whole says whether its comma is the decimal mark, and whether its day comes first.
function readerOf(texts) {
  const mostly = (pattern) => 2 * texts.filter((text) => pattern.test(text)).length > texts.length;
  if (mostly(DATE)) {
    const isMonthFirst = texts.some((text) => DATE.exec(text)?.[3] > 12) || (mostly(/m$/i) && !texts.some((text) => parseInt(text) > 12));
    return (text) => {
      const [, first, , second, year, hour = 0, minute = 0, seconds = 0, half] = DATE.exec(text) ?? [];
      const [month, day] = isMonthFirst ? [first, second] : [second, first];
      return Date.UTC(year, month - 1, day, half ? (hour % 12) + 12 * /p/i.test(half) : hour, minute, seconds);
    };
  }
  if (mostly(NUMBER)) {
    const hasDecimalComma = texts.some((text) => DECIMAL_COMMA.test(text));
    return (text) => {
      const [, before, digits, power = ""] = NUMBER.exec(text) ?? [];
      if (!digits) return NaN;
      const plain = digits.replace(hasDecimalComma ? /[^\d,]/g : /[^\d.]/g, "").replace(",", ".");
      return Number(plain + power) * (/[-−(]/.test(before) ? -1 : 1);
    };
  }
  return mostly(NAMED_MONTH) ? Date.parse : () => NaN;
}

// Ascending, descending, and then as it came. Empty cells are always last.
function sort(header) {
  const table = header.closest("table");
  if (!firstOrders.has(table)) firstOrders.set(table, rowsOf(table));
  const order = { null: "ascending", ascending: "descending" }[header.ariaSort] ?? null;
  for (const each of header.parentNode.cells) each.ariaSort = each === header ? order : null;

  const items = firstOrders.get(table).map((row) => ({ row, text: textOf(row.cells[header.cellIndex]).trim() }));
  if (order) {
    const read = readerOf(items.map(({ text }) => text).filter(Boolean));
    for (const item of items) item.number = read(item.text);
    const sign = order === "ascending" ? 1 : -1;
    items.sort((a, b) => !a.text - !b.text || isNaN(a.number) - isNaN(b.number) || sign * (a.number - b.number || collator.compare(a.text, b.text)));
  }
  const sizes = [...table.tBodies].map((body) => body.rows.length);
  let at = 0;
  for (const [index, body] of [...table.tBodies].entries()) {
    for (const { row } of items.slice(at, (at += sizes[index]))) body.append(row);
  }
}

// A spreadsheet would take these for the start of a formula. A plain signed number is harmless.
function field(text) {
  const isFormula = /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(text) && !/^[-+]?\d+([.,]\d+)*%?$/.test(text);
  // Where the separator is `;` or a tab, quotes keep the rest of a cell from starting another.
  const safe = isFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function asCsv(table) {
  return [...table.rows].map((row) => `${[...row.cells].map((cell) => field(textOf(cell))).join(",")}\r\n`).join("");
}

function download(table) {
  const file = table.closest(".part")?.querySelector(".file-name")?.textContent.replace(/\.\w+$/, "");
  const name = [file || "table", table.closest("[data-sheet]")?.dataset.sheet].filter(Boolean).join("-");
  // Without a byte order mark, Excel reads it in the computer's own charset.
  const href = URL.createObjectURL(new Blob(["\ufeff", asCsv(table)], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Before copy.js, which does the copying.
document.addEventListener("click", ({ target }) => {
  const table = target.closest("[data-table]")?.querySelector("table");
  if (!table) return;
  const { csv } = target.dataset;
  if (target.closest(".sort")) sort(target.closest("th"));
  else if (csv === "copy") target.dataset.copy = asCsv(table);
  else if (csv === "download") download(table);
}, true);
