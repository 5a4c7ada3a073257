// One file's reading: its request, and the pages that have come so far.

import { Problem, postForEvents, postForFile } from "./api.js";
import { fileSize } from "./words.js";

export class Reading {
  /** Each has `content` as in the JSON document, its `txt`, and its `picture`. */
  pages = [];
  pageCount = null;
  about = null;
  timings = {};

  /** `fields` are the form fields of /read that are not empty. */
  constructor(file, task, model, fields) {
    Object.assign(this, { file, task, model, fields });
  }

  /** The file is uploaded once, and `changed` is called as each page comes back. */
  async run(server, signal, changed) {
    const { file, task, model } = this;
    if (file.size > server.max_upload_mib * 2 ** 20) {
      throw new Problem(
        `${file.name} has ${fileSize(file.size)}, and the server takes ${server.max_upload_mib} MiB. ` +
          "Send a smaller file, or raise --max-upload-mib.",
      );
    }
    const query = new URLSearchParams({ task, model, pictures: true, stream: true });
    for await (const event of postForEvents(`read?${query}`, await this.#form(), signal)) {
      if (event.event === "start") {
        this.pageCount = event.page_count;
        this.about = { source: file.name, device: event.device, models: event.models, warnings: event.warnings };
      } else if (event.event === "page") {
        const { picture, ...content } = event.page;
        this.pages.push({ content, txt: event.txt, picture: jpegOf(picture) });
      } else if (event.event === "end") {
        this.timings = event.time_profile;
        this.about.page_count = event.page_count;
      }
      changed();
    }
  }

  get txt() {
    return this.pages.map((page) => page.txt).join("\f");
  }

  get json() {
    const pages = this.pages.map((page) => page.content);
    return `${JSON.stringify({ ...this.about, time_profile: this.timings, pages })}\n`;
  }

  async searchablePdf(signal) {
    const form = await this.#form();
    form.append("document", new Blob([this.json]), "document.json");
    return postForFile("searchable", form, signal);
  }

  async #form() {
    try {
      // fetch would report a file that cannot be opened as a network failure.
      await (this.file.size ? this.file.slice(0, 1) : this.file).arrayBuffer();
    } catch {
      throw new Problem(`${this.file.name} cannot be opened: it is a folder, or has changed or moved. Choose a file again.`);
    }
    const form = new FormData();
    form.append("file", this.file);
    for (const [name, value] of Object.entries(this.fields)) form.append(name, value);
    return form;
  }
}

/** A browser can move blobs to its disk, which the pictures of a long PDF need. */
function jpegOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Blob([bytes], { type: "image/jpeg" });
}
