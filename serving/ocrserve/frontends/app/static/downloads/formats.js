// The server's formats in a clerk's words, and one reading in one of them.

import { Problem } from "../api.js";
import { TASKS } from "../desk/options.js";

/** In the order in which they are offered. Any other format of the server follows under its own name. */
const WORDS = {
  xlsx: ["Excel", "A sheet for each table"],
  csv: ["CSV", "The tables, as printed"],
  pdf: ["Searchable PDF", "The pages, with text to search"],
  pdfa: ["PDF/A", "The same, for an archive"],
  txt: ["Text", "Without any layout"],
  html: ["Web page", "Headings, text and tables"],
  md: ["Markdown", "Headings, text and tables"],
  overlay: ["Pictures", "Each page with its boxes"],
  json: ["JSON", "Everything, for a program"],
  hocr: ["hOCR", "Words and their places"],
};
const ONLY_TABLES = ["xlsx", "csv"];
const WITHOUT_TEXT = ["json", "overlay"];
// The header goes on with the document's own warnings, which the page marks.
const DOCUMENT_WARNINGS = /(^| )[a-z]+_[a-z_]+: .*/;

export function inWords(formats) {
  const order = [...Object.keys(WORDS), ...formats.map((format) => format.name)];
  const named = formats.map((format) => ({ ...format, title: WORDS[format.name]?.[0] ?? format.name, about: WORDS[format.name]?.[1] ?? "" }));
  return named.sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name));
}

/** Says why that file would be empty or cannot be made, if so. */
export function obstacle(reading, format) {
  const pages = reading.pages.map((page) => page.content);
  if (format.task && format.task !== reading.options.task) return `It must be read as ${TASKS[format.task] ?? format.task}`;
  if (format.needs_file && !reading.file && !reading.job) return "The file is no longer here";
  if (!pages.length) return null;
  if (!WITHOUT_TEXT.includes(format.name) && !pages.some((page) => page.text.trim())) return "No text was read";
  if (ONLY_TABLES.includes(format.name) && !pages.some((page) => page.blocks.some((block) => block.cells))) return "No table was found";
  return null;
}

/** A form's pairs, or the lines of a page that has none. */
export const txtOf = ({ txt, content }) => txt || (content.text && `${content.text}\n`);

export async function fileOf(reading, format, upright, signal) {
  await reading.load();
  signal.throwIfAborted();
  if (!reading.pages.length) throw new Problem(reading.error ?? "Its pages could not be fetched. Try again.");
  if (obstacle(reading, format)) throw new Problem(`${obstacle(reading, format)}.`);
  if (format.name === "txt") return { content: new Blob([reading.pages.map(txtOf).join("\f")], { type: "text/plain" }), suffix: "txt", warning: "" };
  const { content, warning } = await reading.exported(format, upright, signal);
  const suffix = content.type === "application/zip" ? format.suffix.replace(/\w+$/, "zip") : format.suffix;
  return { content, suffix, warning: warning.replace(DOCUMENT_WARNINGS, "") };
}
