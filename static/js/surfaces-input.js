// What a person has entered in a surface. It stays in the browser, and wins over the agent's updates.

const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const fieldsOf = (form) => [...form.querySelectorAll("[name][aria-describedby]")];
const named = (form, name) => fieldsOf(form).filter((field) => field.name === name);

function valuesOf(form, name) {
  return named(form, name).filter((field) => !isBox(field) || field.checked).map((field) => field.value);
}

export class Entered {
  #values = new Map();
  #followed = new Set();

  // Fields that are bound to the same data show the same thing.
  record(field) {
    const { form, name, type, dataset } = field;
    if (type === "range" && field.step === "any") round(field);
    const values = valuesOf(form, name);
    this.#values.set(name, values);
    if (!dataset.binding) return;
    this.#followed.add(dataset.binding);
    for (const twin of form.querySelectorAll(`[data-binding="${dataset.binding}"]`)) {
      if (twin.type === type || !(isBox(twin) || isBox(field))) this.#values.set(twin.name, values);
    }
  }

  snapshot() {
    return new Map(this.#values);
  }

  // What was sent is the surface's own from now on, but for secrets, which it never holds.
  forget(form, sent) {
    for (const [name, values] of sent) {
      const keeps = named(form, name)[0]?.type === "password" && !("closed" in form.dataset);
      if (!keeps && this.#values.get(name) === values) this.#values.delete(name);
    }
    const focused = document.activeElement;
    const { selectionStart, selectionEnd } = focused;
    form.reset();
    this.show(form);
    if (form.contains(focused) && selectionStart != null) focused.setSelectionRange(selectionStart, selectionEnd);
  }

  show(form) {
    for (const field of fieldsOf(form)) {
      const values = this.#values.get(field.name);
      if (values) fill(field, values);
      if (field.type === "range") write(field.nextElementSibling, field.value);
    }
    for (const binding of this.#followed) {
      const field = form.querySelector(`[data-binding="${binding}"]`);
      const texts = field ? form.querySelectorAll(`[data-follows="${binding}"]`) : [];
      for (const text of texts) write(text, wordsOf(field));
    }
    for (const filter of form.querySelectorAll("[data-filters]")) {
      for (const option of filter.nextElementSibling.children) {
        option.hidden = !option.textContent.toLowerCase().includes(filter.value.trim().toLowerCase());
      }
    }
  }
}

// A slider without steps stops at about a thousandth of its range.
function round(slider) {
  const decimals = 2 - Math.floor(Math.log10(slider.max - slider.min));
  slider.value = slider.valueAsNumber.toFixed(Math.min(Math.max(decimals, 0), 20));
}

function fill(field, values) {
  if (isBox(field)) field.checked = values.includes(field.value);
  else if (field.options && ![...field.options].some((option) => option.value === values[0])) return;
  else if (field.value !== values[0]) field.value = values[0] ?? "";
}

function wordsOf(field) {
  if (isBox(field) && !field.hasAttribute("value")) return String(field.checked);
  return valuesOf(field.form, field.name).join(", ");
}

function write(element, text) {
  if (element.textContent.trim() !== text.trim()) element.textContent = text;
}
