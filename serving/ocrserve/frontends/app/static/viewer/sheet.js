// One page: its picture with boxes, and its text beside it.

import { explained, patiently } from "../api.js";
import { byId, element, svgElement } from "../dom.js";
import { shortestLink } from "./geometry.js";
import { linkAll } from "./highlights.js";
import { markDoubts, toneOf } from "./marks.js";
import { textsOf } from "./texts.js";

let pictureUrl;

/** Returns, for each doubt, the elements that show it in the text and on the picture. */
export function showSheet(reading, page) {
  const { content, doubts } = page;
  const { nodes, units } = textsOf(content, reading);
  const shapes = new Map(units.map(({ box, colour }) => [box, polygon(box, colour)]));
  const links = units.map(({ node, box }) => [node, shapes.get(box)]);

  const shownBy = markDoubts(content, doubts, units);
  const [marks, notes] = [[], []];
  for (const [doubt, shown] of shownBy) {
    const mark = doubt.box && polygon(doubt.box, `doubt ${toneOf(doubt)}`);
    if (!shown.length) {
      notes.push(element("li", { class: `unit doubted ${toneOf(doubt)}` }, doubt.word ? `${doubt.word.text}: ${doubt.message}` : doubt.message));
      shown.push(notes.at(-1));
      links.push([notes.at(-1), mark]);
    }
    if (mark) for (const list of [marks, shown]) list.push(mark);
  }

  const image = svgElement("image", { width: content.width, height: content.height, preserveAspectRatio: "none" });
  byId("picture").replaceChildren(drawing(content, image, [...largestFirst(shapes), ...pairLines(content), ...marks]));
  byId("texts").replaceChildren(...(notes.length ? [element("ul", { id: "warnings", "aria-label": "To check" }, ...notes)] : []), ...nodes);
  linkAll(links);
  loadPicture(image, () => reading.picture(page));
  return shownBy;
}

export const polygon = (box, classes) => svgElement("polygon", { points: box.join(" "), class: classes });

/** So that a box inside another can be pointed at. */
function largestFirst(shapes) {
  const area = ([a, b, c]) => Math.hypot(a[0] - b[0], a[1] - b[1]) * Math.hypot(b[0] - c[0], b[1] - c[1]);
  return [...shapes].sort(([one], [other]) => area(other) - area(one)).map(([, shape]) => shape);
}

/** The page is turned upright, with its boxes. */
function drawing({ width, height, rotation }, image, shapes) {
  const [across, down] = rotation % 180 ? [height, width] : [width, height];
  const transform = `translate(${across / 2} ${down / 2}) rotate(${rotation}) translate(${-width / 2} ${-height / 2})`;
  const layers = [svgElement("g", { id: "paper", transform }, image), svgElement("g", { transform }, ...shapes)];
  return svgElement("svg", { viewBox: `0 0 ${across} ${down}` }, ...layers);
}

function pairLines({ entities, pairs }) {
  const boxOf = (id) => entities.find((entity) => entity.id === id).box;
  return (pairs ?? []).map(({ question, answer }) => {
    const [[x1, y1], [x2, y2]] = shortestLink(boxOf(question), boxOf(answer));
    return svgElement("line", { x1, y1, x2, y2, class: "link" });
  });
}

/** A stored file's picture comes from the server, perhaps after the page has been turned again. */
async function loadPicture(image, fetchPicture) {
  try {
    const picture = await patiently(fetchPicture, () => image.isConnected);
    if (!image.isConnected) return;
    URL.revokeObjectURL(pictureUrl);
    image.setAttribute("href", (pictureUrl = URL.createObjectURL(picture)));
  } catch (error) {
    if (image.isConnected) byId("texts").prepend(element("p", { class: "notice warning" }, `The page's picture cannot be shown. ${explained(error)}`));
  }
}
