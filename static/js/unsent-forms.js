// A form's fields as JSON, and back. Passwords, files and fields marked data-private are left out.

// These differ at each drawing of the same form.
const ONE_TIME = ["csrfmiddlewaretoken", "key"];
const NOT_TYPED = ["hidden", "file", "submit", "button"];

const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const isSecret = (field) => field.type === "password" || "private" in field.dataset;
const isText = (field) => !isBox(field) && !field.options;
const namedFields = (form) => [...form.querySelectorAll(":is(input, select, textarea)[name]")];
const idOf = (field) => JSON.stringify([field.name, isBox(field) && field.value]);
const fieldsOf = (form) => namedFields(form).filter((field) => !NOT_TYPED.includes(field.type) && !isSecret(field));
const fieldsById = (form) => new Map(fieldsOf(form).map((field) => [idOf(field), field]));

export const sendingForms = () => [...document.querySelectorAll("form[method=post], form[hx-post]")];
export const keyOf = (form) => ["id", "action", "hx-post"].map((name) => form.getAttribute(name)).join();

function valueOf(field) {
  if (!field.options) return isBox(field) ? field.checked : field.value;
  // Django admin's list of chosen items selects them only as its form is sent.
  const chosen = field.closest(".selector-chosen") ? field.options : field.selectedOptions;
  return [...chosen].map((option) => option.value);
}

// What a form is about: an approval's revision, a question, a version of the conversation.
function subjectOf(form) {
  const hidden = namedFields(form).filter(({ type, name }) => type === "hidden" && !ONE_TIME.includes(name));
  const version = document.getElementById("live")?.dataset.version;
  return [`version=${version}`, ...hidden.map(({ name, value }) => `${name}=${value}`)];
}

export function recordOf(form) {
  // A surface may repeat a password in a plain field.
  const secrets = namedFields(form).filter(isSecret).map(valueOf).filter(Boolean);
  const fields = fieldsOf(form)
    .filter((field) => !field.closest("details:not([open])") && !secrets.includes(field.value))
    .map((field) => ({
      id: idOf(field),
      value: valueOf(field),
      label: field.labels[0]?.textContent.trim() ?? field.name,
      isText: isText(field),
    }));
  return { key: keyOf(form), subject: subjectOf(form), fields };
}

// The composer restores its own draft, which alone knows the question that it answers.
export const isAsItWas = (form, record) =>
  !form.matches("#composer") && subjectOf(form).every((part) => record.subject.includes(part));

export function fill(form, record) {
  const fields = fieldsById(form);
  for (const { id, value } of record.fields) {
    const field = fields.get(id);
    if (!field || field.disabled || String(valueOf(field)) === String(value)) continue;
    if (field.options) for (const option of field.options) option.selected = value.includes(option.value);
    else field[isBox(field) ? "checked" : "value"] = value;
    field.closest("details")?.setAttribute("open", "");
    field.closest("dialog:not([open])")?.showModal();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

export function textsMissingFrom(form, record) {
  const fields = form && fieldsById(form);
  return record.fields.filter(({ id, value, isText }) => isText && value && fields?.get(id)?.value !== value);
}
