// A form of read options. There is one for new files, and one for reading a file again.

import { byId, element, update } from "../dom.js";

export const TASKS = { structure: "Tables and text", sys: "Lines of text", ser: "Form fields", det: "Boxes only", rec: "One line" };
const TYPED = ["pages", "dpi", "password"];

export class OptionsForm {
  #versions = [];

  constructor(form) {
    form.prepend(byId("option-fields").content.cloneNode(true));
    this.fields = form.elements;
    this.fields.task.addEventListener("change", () => this.offer(this.#versions));
    form.addEventListener("submit", (event) => event.preventDefault());
  }

  /** A bare name follows swaps, and NAME:VERSION does not. */
  offer(versions) {
    this.#versions = versions;
    const served = versions.filter((entry) => entry.digest);
    const tasks = Object.entries(TASKS).filter(([task]) => served.some((entry) => entry.task === task));
    fill(this.fields.task, tasks);
    const fitting = served.filter((entry) => entry.task === this.fields.task.value);
    const models = [...new Set(fitting.map((entry) => entry.name))].flatMap((name) => {
      const own = fitting.filter((entry) => entry.name === name);
      const latest = own.filter((entry) => entry.default).map(({ version }) => [name, `${name}, latest (${version})`]);
      const pinned = own.map(({ version, state }) => [`${name}:${version}`, `${name}, version ${version}${state === "live" ? "" : ` (${state})`}`]);
      return [...latest, ...(own.length > latest.length ? pinned : [])];
    });
    fill(this.fields.model, models, this.fields.task.value);
  }

  /** `fields` are the form fields of /read that are not empty. */
  get chosen() {
    const { task, model, scanned, keep } = this.fields;
    const given = [...TYPED.map((name) => [name, this.fields[name].value]), ["text_layer", scanned.checked && "ignore"]];
    return { task: task.value, model: model.value, keep: keep.checked, fields: Object.fromEntries(given.filter(([, value]) => value)) };
  }

  set chosen({ task, model, keep, fields }) {
    this.fields.task.value = task;
    this.offer(this.#versions);
    this.fields.model.value = model;
    this.offer(this.#versions);
    for (const name of TYPED) this.fields[name].value = fields[name] ?? "";
    this.fields.scanned.checked = "text_layer" in fields;
    this.fields.keep.checked = keep;
  }
}

/** The choice stays while it is on offer. */
function fill(select, choices, preferred) {
  const values = choices.map(([value]) => value);
  const chosen = [select.value, preferred, values[0]].find((value) => values.includes(value)) ?? "";
  update(select, (choices.length ? choices : [["", "None is live"]]).map(([value, text]) => element("option", { value }, text)));
  if (select.value !== chosen) select.value = chosen;
}
