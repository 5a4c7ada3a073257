// A page's text as elements: its blocks and tables, its fields, or its lines.

import { explained } from "../api.js";
import { element, setUsable } from "../dom.js";
import { counted } from "../words.js";
import { onCopy } from "./clipboard.js";
import { boundsOf } from "./geometry.js";
import { htmlTable, isAmount, joinedRows, partsOf, rowsOf, tabSeparated } from "./tables.js";

const USUAL_LABELS = ["header", "question", "answer", "other"];
const OWN_LABEL_COLOURS = 6;
// The file's name is a heading of level 2.
const LEVELS_ABOVE = 2;
const NO_TEXT = "No text was found on this page. For small print in a PDF, read it again with a higher resolution.";

const ownLabels = [];

/** Returns the `nodes` to show, and among them the `units` that have a place on the picture. */
export function textsOf(page, reading) {
  const units = [];
  const unit = (item, tag, attributes, ...children) => {
    const node = element(tag, { dir: "auto", ...attributes }, ...(children.length ? children : [item.text]));
    units.push({ node, box: item.box, text: item.text, colour: colourOf(item) });
    node.classList.add("unit", colourOf(item));
    return node;
  };
  const nodes = page.blocks ? page.blocks.map((block) => blockOf(block, unit, reading)) : page.entities ? fieldsOf(page, unit) : linesOf(page, unit, reading);
  return { nodes: units.length ? nodes : [element("p", { id: "no-text", class: "quiet" }, NO_TEXT)], units };
}

function blockOf(block, unit, reading) {
  if (block.cells) return tableOf(block, unit, reading);
  const tag = block.type === "heading" ? `h${Math.min(LEVELS_ABOVE + (block.level ?? 1), 6)}` : "p";
  return unit(block, tag, { class: `block ${block.type.replace("heading", "title")}` });
}

function tableOf(block, unit, reading) {
  const rows = rowsOf(block.cells);
  const ofAmounts = (column) => {
    const texts = block.cells.filter((cell) => cell.column === column && !cell.header && cell.text).map((cell) => cell.text);
    return texts.filter(isAmount).length * 2 > texts.length;
  };
  const right = new Set([...new Set(block.cells.map((cell) => cell.column))].filter(ofAmounts));
  const cellOf = (cell) => {
    const kind = cell.column_span === 1 && right.has(cell.column) ? "figure" : cell.text.length < 13 ? "short" : "";
    return unit(cell, cell.header ? "th" : "td", { rowspan: cell.row_span, colspan: cell.column_span, class: kind, "data-column": cell.column });
  };
  const parts = partsOf(block, reading.pages);
  const title = parts.length > 1 ? `Table, pages ${parts[0].content.page} to ${parts.at(-1).content.page}` : "Table";
  const button = element("button", { type: "button" }, "Copy table");
  const caption = element("span", { class: "quiet" }, title);
  setUsable(button, false);
  // Until then it may go on over pages that are still to come.
  if (!reading.busy) offerCopy(button, caption, joinedRows(parts, reading.about));
  const table = element("table", { "aria-label": title }, element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cellOf)))));
  return element("div", { class: "table" }, element("div", { class: "heading" }, caption, button), table);
}

/** The rows are fetched ahead, as a browser lets a page copy only right after a click. */
async function offerCopy(button, caption, coming) {
  try {
    const rows = await coming;
    onCopy(button, () => ({ "text/plain": tabSeparated(rows), "text/html": htmlTable(rows) }));
    setUsable(button, true);
    caption.append(` · ${counted(rows.length, "row")}`);
  } catch (error) {
    caption.append(` · It cannot be copied. ${explained(error)}`);
  }
}

function fieldsOf({ entities, pairs }, unit) {
  const byId = new Map(entities.map((entity) => [entity.id, entity]));
  const head = element("tr", {}, ...["Question", "Answer"].map((name) => element("th", { scope: "col" }, name)));
  const cellsOf = ({ question, answer }) => [question, answer].map((id, column) => unit(byId.get(id), "td", { "data-column": column }));
  const rows = (pairs ?? []).map((pair) => element("tr", {}, ...cellsOf(pair)));
  const table = element("div", { class: "table" }, element("table", {}, element("thead", {}, head), element("tbody", { id: "pairs" }, ...rows)));
  const items = entities.map((entity) => itemOf(entity, unit, element("span", { class: "badge" }, entity.label), textOf(entity.text)));
  return [...(rows.length ? [element("h3", {}, "Pairs"), table] : []), element("h3", {}, "All fields"), element("ul", { id: "items" }, ...items)];
}

function linesOf({ lines }, unit, { options }) {
  const boxesOnly = options.task === "det";
  const items = lines.map((line, index) => {
    const { width, height } = boundsOf(line.box);
    return itemOf(line, unit, textOf(boxesOnly ? `Box ${index + 1}, ${width} × ${height} pixels` : line.text));
  });
  return [element("h3", {}, boxesOnly ? "Boxes" : counted(lines.length, "line")), element("ul", { id: "items" }, ...items)];
}

function itemOf(item, unit, ...children) {
  return unit(item, "li", { dir: "ltr" }, ...children, element("span", { class: "score", title: "Confidence" }, `${Math.round(item.score * 100)}%`));
}

const textOf = (text) => element("span", { class: "text", dir: "auto" }, text);

function colourOf({ label = "question" }) {
  if (USUAL_LABELS.includes(label)) return `label-${label}`;
  if (!ownLabels.includes(label)) ownLabels.push(label);
  return `label-own-${ownLabels.indexOf(label) % OWN_LABEL_COLOURS}`;
}
