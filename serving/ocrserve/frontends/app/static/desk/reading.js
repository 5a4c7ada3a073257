// One file's reading: streamed while the page waits, or as a job if the file is long.

import { Busy, Interrupted, Problem, erase, explained, fetchEvents, fetchFile, postJson } from "../api.js";
import { doubtsOf } from "../viewer/doubts.js";
import { fileSize } from "../words.js";

export const MOST_PAGES_UNSTORED = 10;
// A file may itself be what ends the connection, and a server may stay full.
const MOST_TRIES = 5;
const ONE_PAGE = /^image\/(?!tiff)/;
const JOB_STATES = { queued: "reading", running: "reading", done: "done", failed: "failed" };
const CUT_OFF = "The connection ended before the last page. Read it again.";

export class Reading {
  /** waiting, reading, done, stopped or failed. */
  state = "waiting";
  /** Each has `content` as in the JSON document, its `txt`, its `doubts`, and perhaps its `picture`. */
  pages = [];
  /** Those that were chosen. */
  pageCount = null;
  /** The document without its pages. */
  about = {};
  error = null;
  /** While the server stores it. */
  job = null;
  stopping = false;
  downloaded = false;

  #changed;
  #work = new AbortController();
  #tries = 0;
  #loading = null;
  #unfinishable = false;

  /** `file` is null for a job that was sent before this visit. */
  constructor({ name, file }, options, changed) {
    Object.assign(this, { name, file, options });
    this.#changed = changed;
  }

  get busy() {
    return this.state === "waiting" || this.state === "reading";
  }

  get doubtCount() {
    return this.pages.reduce((sum, page) => sum + page.doubts.length, 0);
  }

  /** Whether its tables still wait to be joined and checked. */
  get unfinished() {
    return this.pages.some((page) => page.content.unfinished);
  }

  async run(server) {
    this.#set({ state: "reading" });
    try {
      await this.#send(server, this.#work.signal);
    } catch (error) {
      const again = (error instanceof Interrupted || error instanceof Busy) && !this.pages.length && ++this.#tries < MOST_TRIES;
      await this.finish();
      if (this.#work.signal.aborted) this.#set({ state: "stopped" });
      else if (again) this.#set({ state: "waiting" });
      else this.#set({ state: "failed", error: error instanceof Interrupted ? CUT_OFF : explained(error) });
    }
  }

  /** Takes the server's word on its job. */
  follow(job) {
    this.#set({ job, state: JOB_STATES[job.state], pageCount: job.page_count, error: job.error ?? this.error });
  }

  /** Fetches a finished job's pages, once. */
  load() {
    if (!this.job || this.state !== "done" || this.pages.length) return Promise.resolve();
    this.#loading ??= this.#fetchPages({ pictures: false })
      .then((fetched) => this.#set({ ...fetched, error: null }))
      .catch((error) => error instanceof Interrupted || this.#set({ error: explained(error) }))
      .finally(() => (this.#loading = null));
    return this.#loading;
  }

  /** The pages that have been read stay. A job's come to the browser, and the server erases it. */
  async stop() {
    this.#work.abort();
    if (this.state === "waiting") this.#set({ state: "stopped" });
    if (!this.job || this.stopping) return;
    this.#set({ stopping: true });
    try {
      const fetched = await this.#fetchPages({ pictures: true, so_far: true });
      await erase(`jobs/${this.job.id}`);
      this.#set({ ...fetched, job: null, state: fetched.pages.length < this.pageCount ? "stopped" : "done" });
    } finally {
      this.#set({ stopping: false });
    }
  }

  async discard() {
    this.#work.abort();
    if (this.job) await erase(`jobs/${this.job.id}`);
  }

  /** Streamed pages come before the step over all of them, which joins tables and checks balances. */
  async finish() {
    if (!this.unfinished || this.#unfinishable) return;
    try {
      const { pages, ...about } = await postJson("export?format=json", await this.#form({ document: true }));
      this.#set({ about, pages: pages.map((content, index) => pageOf({ ...this.pages[index], content })) });
    } catch (error) {
      this.#unfinishable = !(error instanceof Interrupted);
      if (this.#unfinishable) this.#set({ error: explained(error) });
    }
  }

  async picture(page) {
    return page.picture ?? (await fetchFile(`jobs/${this.job.id}/pages/${page.content.page}/picture`)).content;
  }

  /** Nothing is read again. */
  async exported(format, upright, signal) {
    const query = new URLSearchParams({ format: format.name, upright });
    if (this.job) return fetchFile(`jobs/${this.job.id}/result?${query}&pictures=false`, { signal });
    return fetchFile(`export?${query}`, { body: await this.#form({ document: true, file: format.needs_file }), signal });
  }

  async #send(server, signal) {
    const { task, model, keep } = this.options;
    if (!model) throw new Problem("No model is live. The Models view says why.");
    const body = await this.#form({ file: true });
    if (this.file.size > server.max_upload_mib * 2 ** 20) {
      throw new Problem(`It has ${fileSize(this.file.size)}, and the server takes ${server.max_upload_mib} MiB. Send a smaller file, or raise --max-upload-mib.`);
    }
    if (!ONE_PAGE.test(this.file.type)) {
      const { page_count, pages } = await postJson("pages", body, signal);
      this.#set({ about: { page_count }, pageCount: pages.length });
    }
    const query = new URLSearchParams({ task, model });
    if (keep && this.pageCount > MOST_PAGES_UNSTORED) return this.follow(await postJson(`jobs?${query}`, body, signal));
    // Or the pages of a task with a step over all of them would come only at the end.
    body.append("ocrserve_part", true);
    for await (const event of fetchEvents(`read?${query}&pictures=true&stream=true`, { body, signal })) {
      this.#note(event, this);
      this.#changed();
    }
    await this.finish();
    this.#set({ state: "done" });
  }

  async #fetchPages(asked) {
    const fetched = { about: {}, pages: [] };
    const query = new URLSearchParams({ format: "json", stream: true, ...asked });
    for await (const event of fetchEvents(`jobs/${this.job.id}/result?${query}`)) this.#note(event, fetched);
    return fetched;
  }

  #note({ event, ...told }, into) {
    if (event === "page") {
      const { picture, ...content } = told.page;
      into.pages.push(pageOf({ content, txt: told.txt, picture: picture && jpegOf(picture) }));
    } else if (event === "start") {
      // Its page_count is that of the chosen pages, and not yet the file's.
      this.pageCount ??= told.page_count;
      into.about = { ...told, time_profile: {}, ...into.about, source: this.name };
    } else {
      Object.assign(into.about, told);
    }
  }

  async #form({ file = false, document = false }) {
    const form = new FormData();
    if (document) form.append("document", new Blob([JSON.stringify({ ...this.about, pages: this.pages.map((page) => page.content) })]));
    if (!file) return form;
    try {
      // fetch would report a file that cannot be opened as a network failure.
      await (this.file.size ? this.file.slice(0, 1) : this.file).arrayBuffer();
    } catch {
      throw new Problem("It cannot be opened: it is locked, or has changed or moved. Choose it again.");
    }
    form.append("file", this.file, this.name);
    for (const [name, value] of Object.entries(this.options.fields)) form.append(name, value);
    return form;
  }

  #set(changes) {
    Object.assign(this, changes);
    this.#changed();
  }
}

const pageOf = (page) => ({ ...page, doubts: doubtsOf(page.content) });

/** A browser can move blobs to its disk, which the pictures of a long PDF need. */
function jpegOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Blob([bytes], { type: "image/jpeg" });
}
