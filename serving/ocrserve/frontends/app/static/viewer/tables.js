// A table with its parts on other pages, and as a spreadsheet takes it from the clipboard.

import { patiently, postJson } from "../api.js";

const FORMULA = /^[=+\-@\uff1d\uff0b\uff0d\uff20]/;
const SIGNED_AMOUNT = /^[+-] ?\p{Sc}? ?[.,]?\d[\d.,'’ ]*[\p{Sc}%]?$/u;
const DASHES = /^[- ]+$/;
// A spreadsheet would drop a code's zeros, or round it to 15 digits.
const CODE = /^(0\d|\+?\d{12})[\d ]*$/;
const AMOUNT = /^[^\p{L}\d]*\d[\d.,'’ ]*[^\p{L}\d]*(CR|DR)?$/iu;

const joined = new WeakMap();

export const isAmount = (text) => AMOUNT.test(text);

/** Returns the cells that start in each row, from the left. */
export function rowsOf(cells) {
  const rows = Array.from({ length: Math.max(0, ...cells.map((cell) => cell.row + cell.row_span)) }, () => []);
  for (const cell of cells.toSorted((a, b) => a.column - b.column)) rows[cell.row].push(cell);
  return rows;
}

/** Returns the blocks of the table that this one is a part of, each with its page. */
export function partsOf(block, pages) {
  const tables = [];
  for (const { content } of pages) {
    for (const each of content.blocks.filter(({ cells }) => cells)) {
      if (!(each.continues && tables.at(-1)?.at(-1).content.page < content.page)) tables.push([]);
      tables.at(-1).push({ content, block: each });
    }
  }
  return tables.find((parts) => parts.some((part) => part.block === block));
}

/** The server joins them, so that a copy has the same rows as a download. It is asked once for each table. */
export function joinedRows(parts, about) {
  const [{ block: first }] = parts;
  if (!joined.has(first)) joined.set(first, askToJoin(parts, about));
  return joined.get(first);
}

async function askToJoin(parts, about) {
  const pages = parts.map(({ content: { page, width, height }, block }) => ({ page, width, height, blocks: [block] }));
  const body = new FormData();
  body.append("document", new Blob([JSON.stringify({ ...about, pages })]));
  return (await patiently(() => postJson("tables", body))).tables[0];
}

/** What a spreadsheet would take for a formula gets an apostrophe, as in the format csv. */
function harmless(text) {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return FORMULA.test(line) && !SIGNED_AMOUNT.test(line) && !DASHES.test(line) ? `'${line}` : line;
}

export function tabSeparated(rows) {
  const width = rows.flat().reduce((most, cell) => Math.max(most, cell.column + cell.column_span), 0);
  const lines = rows.map((row) => {
    const texts = Array(width).fill("");
    // A spreadsheet takes quotes off, which could bare a formula, and may start a cell at a semicolon.
    for (const cell of row) texts[cell.column] = harmless(cell.text).replace(/^.*[";].*$/, (text) => `"${text.replaceAll('"', '""')}"`);
    return `${texts.join("\t")}\n`;
  });
  return lines.join("");
}

export function htmlTable(rows) {
  const cellOf = ({ header, text, row_span: down, column_span: across }) => {
    const tag = header ? "th" : "td";
    const asText = CODE.test(text) ? ` style='mso-number-format:"\\@"' sdnum="1033;0;@"` : "";
    const escaped = harmless(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
    return `<${tag} rowspan="${Number(down)}" colspan="${Number(across)}"${asText}>${escaped}</${tag}>`;
  };
  return `<meta charset="utf-8"><table>${rows.map((row) => `<tr>${row.map(cellOf).join("")}</tr>`).join("")}</table>`;
}

/** Whole text may be pasted into a spreadsheet too, where each line and each tab starts a cell. */
export const harmlessText = (text) => text.replace(/[^\t\n]+/g, (cell) => (/^"+\s*[=+\-@]/.test(cell.trim()) ? `'${cell}` : harmless(cell)));
