// One page: its picture with boxes, and its text beside it.

import { byId, element, svgElement } from "./dom.js";
import { link, offerRows, unlinkAll } from "./highlights.js";
import { counted } from "./words.js";

const USUAL_LABELS = ["header", "question", "answer", "other"];
const OWN_LABEL_COLOURS = 6;

const ownLabels = [];
let pictureUrl;

export function showSheet({ content: page, picture }) {
  const items = page.entities ?? page.lines;
  const boxes = items.map((item) => svgElement("polygon", { points: item.box.join(" "), class: colourOf(item) }));
  const rows = items.map(itemRow);
  const places = new Map(items.map((item, index) => [item.id, index]));
  const pairs = (page.pairs ?? []).map((pair) => [places.get(pair.question), places.get(pair.answer)]);
  const pairRows = pairs.map((pair) => element("tr", {}, ...pair.map((index) => textElement("td", items[index].text))));
  const marks = page.warnings.map(({ box }) => box && svgElement("polygon", { points: box.join(" "), class: "label-warning" }));
  const warningRows = page.warnings.map(({ message }) => element("li", { class: "label-warning" }, textElement("span", message)));

  unlinkAll();
  warningRows.forEach((row, index) => marks[index] && link(row, [marks[index]]));
  rows.forEach((row, index) => link(row, [boxes[index]]));
  pairRows.forEach((row, index) => link(row, pairs[index].map((place) => boxes[place])));

  const links = pairs.map(([question, answer]) => linkLine(items[question].box, items[answer].box));
  byId("picture").replaceChildren(drawing(page, picture, [...boxes, ...links, ...marks.filter(Boolean)]));
  offerRows(byId("items"), rows);
  offerRows(byId("pairs"), pairRows);
  offerRows(byId("warnings"), warningRows);
  byId("warnings-part").hidden = !warningRows.length;
  byId("pairs-part").hidden = !pairs.length;
  byId("items-title").textContent = page.entities ? "Entities" : counted(items.length, "line");
  byId("no-text").hidden = items.length > 0;
  for (const pane of ["picture", "texts"]) byId(pane).scrollTo(0, 0);
}

/** The page is turned upright, with its boxes. */
function drawing({ width, height, rotation }, picture, shapes) {
  URL.revokeObjectURL(pictureUrl);
  pictureUrl = URL.createObjectURL(picture);
  const [across, down] = rotation % 180 ? [height, width] : [width, height];
  const transform = `translate(${across / 2} ${down / 2}) rotate(${rotation}) translate(${-width / 2} ${-height / 2})`;
  const image = svgElement("image", { href: pictureUrl, width, height, preserveAspectRatio: "none" });
  return svgElement("svg", { viewBox: `0 0 ${across} ${down}` }, svgElement("g", { transform }, image, ...shapes));
}

function itemRow(item, index) {
  const label = item.label ? [element("span", { class: "badge" }, item.label)] : [];
  const text = item.text ? textElement("span", item.text) : element("span", { class: "text quiet" }, `Line ${index + 1}, not read`);
  const score = element("span", { class: "score", title: "Confidence" }, `${Math.round(item.score * 100)}%`);
  return element("li", { class: colourOf(item) }, ...label, text, score);
}

const textElement = (tag, text) => element(tag, { class: "text", dir: "auto" }, text);

function colourOf({ label = "question" }) {
  if (USUAL_LABELS.includes(label)) return `label-${label}`;
  if (!ownLabels.includes(label)) ownLabels.push(label);
  return `label-own-${ownLabels.indexOf(label) % OWN_LABEL_COLOURS}`;
}

/** Joins the two sides that are nearest, so that the line crosses little text. */
function linkLine(question, answer) {
  const length = ([[x1, y1], [x2, y2]]) => Math.hypot(x2 - x1, y2 - y1);
  const lines = middles(question).flatMap((start) => middles(answer).map((end) => [start, end]));
  const [[x1, y1], [x2, y2]] = lines.reduce((best, line) => (length(line) < length(best) ? line : best));
  return svgElement("line", { x1, y1, x2, y2, class: "link" });
}

function middles(box) {
  return box.map(([x, y], index) => [(x + box.at(index - 1)[0]) / 2, (y + box.at(index - 1)[1]) / 2]);
}
