// The files that go with the next message: picked, dropped or pasted.

const UNITS = ["bytes", "KB", "MB", "GB"];
// Room for the boundaries and the other fields of the request.
const OVERHEAD = 64 * 1024;

function sizeOf(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power]}`;
}

export class Attachments {
  files = [];

  constructor(form, { changed, explain }) {
    Object.assign(this, { form, changed, explain, list: form.querySelector(".attachments") });
    const picker = form.querySelector("[type=file]");
    form.querySelector("[data-attach]").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.add(picker.files);
      picker.value = "";
    });
    form.addEventListener("paste", (event) => {
      // Spreadsheets put a picture of the cells beside their text.
      const { files, types } = event.clipboardData;
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.add(files);
    });
    // Anywhere on the page, since a near miss would open the file in its place.
    for (const name of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(name, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        form.classList.toggle("dropping", name === "dragover");
        if (name === "drop") this.add(event.dataTransfer.files);
      });
    }
  }

  add(files) {
    const { maxBytes, maxFiles } = this.form.dataset;
    let problem = "";
    for (const file of files) {
      const total = this.files.reduce((sum, { size }) => sum + size, file.size);
      if (total + OVERHEAD > maxBytes) problem = `${file.name} was not attached: a message and its files must stay under ${maxBytes / 2 ** 20} MiB.`;
      else if (this.files.length >= maxFiles) problem = `${file.name} was not attached: a message takes at most ${maxFiles} files.`;
      else this.files.push(file);
    }
    this.explain(problem);
    this.draw();
  }

  remove(files) {
    this.files = this.files.filter((file) => !files.includes(file));
    this.draw();
  }

  draw() {
    this.list.replaceChildren(...this.files.map((file) => this.chip(file)));
    this.list.hidden = !this.files.length;
    this.changed();
  }

  chip(file) {
    const chip = this.form.querySelector("template").content.firstElementChild.cloneNode(true);
    const [name, size, button] = chip.children;
    name.textContent = file.name;
    size.textContent = sizeOf(file.size);
    button.ariaLabel = `Remove ${file.name}`;
    button.addEventListener("click", () => {
      this.remove([file]);
      this.explain("");
      this.form.elements.text.focus();
    });
    return chip;
  }
}
