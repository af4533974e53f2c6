// What a person has entered in a surface. It stays in the browser, and wins over the agent's updates.

const TEXTUAL = new Set(["text", "textarea", "number", "range"]);

const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const fieldsOf = (form) => [...form.querySelectorAll("[name][aria-describedby]")];
const named = (form, name) => fieldsOf(form).filter((field) => field.name === name);

function valuesOf(form, name) {
  return named(form, name).filter((field) => !isBox(field) || field.checked).map((field) => field.value);
}

export const unreadableIn = (form) => fieldsOf(form).filter((field) => field.validity.badInput);

// Puts the surface's own values back.
export function reset(form) {
  const focused = document.activeElement;
  const { selectionStart, selectionEnd } = focused;
  form.reset();
  if (form.contains(focused) && selectionStart != null) focused.setSelectionRange(selectionStart, selectionEnd);
}

// By the name of the field that it was entered in, which stays the same when the field moves.
export class Entered {
  #values = new Map();

  record(field) {
    if (field.type === "range" && field.step === "any") round(field);
    for (const twin of twinsOf(field)) this.#values.delete(twin.name);
    this.#values.set(field.name, valuesOf(field.form, field.name));
  }

  snapshot() {
    return new Map(this.#values);
  }

  // What was sent is the surface's own from now on, but for secrets, which it never holds.
  forget(form, sent) {
    for (const [name, values] of sent) {
      if (named(form, name)[0]?.type !== "password" && this.#values.get(name) === values) this.#values.delete(name);
    }
    reset(form);
  }

  // Drops input whose field or option is gone, and says whether there was any.
  prune(form) {
    let lost = false;
    for (const [name, values] of this.#values) {
      const fields = named(form, name);
      const kept = values.filter((value) => fields.some((field) => offers(field, value)));
      if (fields.length && kept.length === values.length) continue;
      lost = true;
      if (kept.length) this.#values.set(name, kept);
      else this.#values.delete(name);
    }
    if (lost) reset(form);
    return lost;
  }

  show(form) {
    const fields = fieldsOf(form);
    const followed = new Map();
    for (const field of fields) {
      const values = this.#values.get(field.name);
      if (!values) continue;
      for (const each of new Set([field, ...twinsOf(field)])) fill(each, values);
      followed.set(field.dataset.binding, field);
    }
    for (const slider of fields.filter(({ type }) => type === "range")) write(slider.nextElementSibling, slider.value);
    for (const text of form.querySelectorAll("[data-follows]")) follow(text, followed.get(text.dataset.follows));
    for (const note of form.querySelectorAll("[data-exact]")) {
      const field = note.parentNode.querySelector("input");
      note.hidden = field.value !== field.defaultValue;
    }
    for (const filter of form.querySelectorAll("[data-filters]")) {
      for (const option of filter.nextElementSibling.children) {
        const matches = option.textContent.toLowerCase().includes(filter.value.trim().toLowerCase());
        option.hidden = !matches && !option.control.checked;
      }
    }
  }
}

// Fields that are bound to the same data show the same thing, if they can.
function twinsOf(field) {
  const { form, type, dataset } = field;
  const bound = dataset.binding ? [...form.querySelectorAll(`[data-binding="${dataset.binding}"]`)] : [];
  return bound.filter((twin) => twin.type === type || (TEXTUAL.has(twin.type) && TEXTUAL.has(type)));
}

// What the agent had in a text that follows a field, and the digest of the node that had it.
const originals = new WeakMap();

function follow(text, field) {
  const { same } = text.parentNode.dataset;
  const original = originals.get(text)?.same === same && originals.get(text);
  if (field) {
    if (!original) originals.set(text, { same, nodes: [...text.childNodes].map((node) => node.cloneNode(true)) });
    write(text, wordsOf(field));
  } else if (originals.delete(text) && original) {
    text.replaceChildren(...original.nodes);
  }
}

// A slider without steps stops at about a thousandth of its range.
function round(slider) {
  const decimals = 2 - Math.floor(Math.log10(slider.max - slider.min));
  slider.value = slider.valueAsNumber.toFixed(Math.min(Math.max(decimals, 0), 20));
}

function offers(field, value) {
  if (isBox(field)) return field.value === value;
  return !field.options || [...field.options].some((option) => option.value === value);
}

function fill(field, values) {
  if (isBox(field)) field.checked = values.includes(field.value);
  else if (field.value !== values[0]) field.value = values[0] ?? "";
}

function wordsOf(field) {
  if (isBox(field) && !field.hasAttribute("value")) return String(field.checked);
  return valuesOf(field.form, field.name).join(", ");
}

function write(element, text) {
  if (element.textContent.trim() !== text.trim()) element.textContent = text;
}
