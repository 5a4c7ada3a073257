// The bar that steps through the places to check, and shows each one enlarged.

import { byId, element, svgElement, update } from "../dom.js";
import { counted, figure } from "../words.js";
import { boundsOf, upright } from "./geometry.js";
import { chooseUnit, reveal } from "./highlights.js";
import { toneOf } from "./marks.js";
import { polygon } from "./sheet.js";

// Around an enlarged place, as a share of its height.
const MARGIN = 0.25;

const placesOf = (reading) => reading.pages.flatMap((page) => page.doubts.map((doubt) => ({ reading, page, doubt })));

/** Returns the place after or before the present one, or else from the page that is shown. Other files follow. */
export function nextPlace(readings, { reading, page, doubt }, step) {
  const at = readings.indexOf(reading);
  const places = [...readings.slice(at), ...readings.slice(0, at)].flatMap(placesOf);
  const present = places.findIndex((place) => place.doubt === doubt);
  const before = reading.pages.slice(0, Math.max(0, reading.pages.indexOf(page))).reduce((sum, each) => sum + each.doubts.length, 0);
  return places.at((present >= 0 ? present + step : before + Math.min(step, 0)) % places.length);
}

export function drawReview({ reading, doubt }, anywhere) {
  const count = reading.doubtCount;
  byId("review").className = `review ${count ? (doubt ? toneOf(doubt) : "weak") : ""}`;
  byId("steps").hidden = !anywhere;
  byId("loupe").hidden = !doubt?.box;
  let words = [`${counted(count, "place")} to check.`, "Next, or a click on a mark, shows it enlarged."];
  if (!count) words = [reading.busy ? "Nothing to check so far." : "Nothing is marked to check.", "An unmarked figure can still be wrong."];
  if (doubt) {
    const number = placesOf(reading).findIndex((place) => place.doubt === doubt) + 1;
    words = [`${figure(number)} of ${figure(count)}${doubt.word ? `, read as “${doubt.word.text}”` : ""}.`, doubt.message];
  }
  update(byId("doubt"), [element("b", {}, `${words[0]} `), element("span", {}, words[1])]);
}

/** Returns the doubt that is marked where a click fell. Of several, it is the one with the smallest mark. */
export function doubtAt({ currentTarget: pane, clientX: x, clientY: y }, marks) {
  const places = [...marks].flatMap(([doubt, nodes]) => nodes.filter((node) => pane.contains(node)).map((node) => [doubt, node.getBoundingClientRect()]));
  const hit = places.filter(([, { left, right, top, bottom }]) => left <= x && x <= right && top <= y && y <= bottom);
  return hit.sort(([, a], [, b]) => a.width * a.height - b.width * b.height)[0]?.[0];
}

/** `shown` are the doubt's elements in the text, and last its shape. */
export function goToDoubt(shown) {
  const unit = shown[0].closest(".unit");
  chooseUnit(unit);
  // A button that steps keeps the focus, so that it can be pressed again.
  if (!byId("steps").contains(document.activeElement)) unit.focus({ preventScroll: true });
  for (const node of [shown[0], shown.at(-1)]) reveal(node);
}

export function enlargeDoubt(page, doubt, shown) {
  for (const node of byId("result").querySelectorAll(".current")) node.classList.remove("current");
  for (const node of shown) node.classList.add("current");
  if (!doubt.box) return;
  const corners = doubt.box.map((corner) => upright(corner, page));
  const { left, top, width, height } = boundsOf(corners);
  const margin = MARGIN * height;
  const viewBox = [left - margin, top - margin, width + 2 * margin, height + 2 * margin].join(" ");
  byId("loupe").classList.toggle("long", width > 8 * height);
  byId("loupe").replaceChildren(svgElement("svg", { viewBox }, svgElement("use", { href: "#paper" }), polygon(corners, toneOf(doubt))));
}
