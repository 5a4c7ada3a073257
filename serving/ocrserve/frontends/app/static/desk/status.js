// How a reading stands, in words.

import { counted, figure } from "../words.js";

const PASSWORD_ERROR = /(the PDF is encrypted|the password is wrong)\. Give its password \([^()]*\)\.$/;
// In pixels. A line of 24 points at 300 DPI has 100.
const TALLEST_LINE = 150;

export const needsPassword = (reading) => Boolean(reading.file) && PASSWORD_ERROR.test(reading.error ?? "");

/** Without the file's name, which stands beside it. */
export function errorOf({ error, name }) {
  const cause = error?.startsWith(`${name}: `) ? error.slice(name.length + 2) : error;
  return cause?.replace(PASSWORD_ERROR, "$1. Type its password to open it.").replace(/^./, (first) => first.toUpperCase());
}

export function progressOf({ state, job, pages, pageCount, stopping }) {
  const done = job ? job.pages_done : pages.length;
  if (stopping) return { text: "Stopping…", share: null };
  if (state === "waiting") return { text: "Waiting", share: 0 };
  if (job?.state === "queued" && !done) return { text: "Waiting on the server", share: 0 };
  if (state === "done") return { text: "Opening…", share: null };
  return pageCount > 1 ? { text: `Read ${figure(done)} of ${counted(pageCount, "page")}`, share: done / pageCount } : { text: "Reading…", share: null };
}

/** As "6 of 150 pages", if some of the file's pages were not read. */
export function partOf({ busy, pages, about }) {
  return !busy && pages.length && pages.length < about.page_count ? `${figure(pages.length)} of ${counted(about.page_count, "page")}` : null;
}

/** What the reading lacks. It goes with the file wherever that is shown or downloaded. */
export function gapsOf(reading) {
  const { state, pages, busy, unfinished, options } = reading;
  const part = partOf(reading);
  const cause = state === "done" ? `Only the chosen pages were read: ${part}.` : `Stopped after ${part}.`;
  return [
    state === "stopped" && !pages.length && `Stopped before the first page. ${reading.file ? "Read again starts over." : ""}`,
    part && `${cause} Copies and downloads have only their text.`,
    !busy && unfinished && "Its tables have not been joined, and their balances have not been checked yet.",
    ...(busy || !pages.length ? [] : [hintFor(options.task, pages)]),
  ].filter(Boolean);
}

function hintFor(task, pages) {
  if (task === "det") return "Boxes only finds where the text is, and does not read it. For the text, read it again as Tables and text.";
  if (task === "rec" && pages.some(({ content }) => content.height > TALLEST_LINE || !content.text.trim())) {
    return "One line takes a picture of a single line. For a whole page, read it again as Tables and text.";
  }
  const without = task === "ser" ? pages.filter((page) => !page.txt && page.content.text).length : 0;
  const where = pages.length > 1 ? ` on ${counted(without, "page")}` : "";
  return without && `No question with an answer was found${where}, so Copy text and the text file give the plain lines.`;
}
