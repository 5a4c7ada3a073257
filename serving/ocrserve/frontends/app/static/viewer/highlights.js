// Boxes and their text light each other up, by pointer and by keyboard. What is clicked stays lit.

import { byId } from "../dom.js";

const MARGIN_PIXELS = 24;

const [picture, texts] = [byId("picture"), byId("texts")];
const partners = new Map();
let units = [];
const lit = { pointed: [], chosen: [] };

/** Takes pairs of a unit of text and its shape, if it has one. The text is one stop for Tab. */
export function linkAll(links) {
  partners.clear();
  lit.pointed = lit.chosen = [];
  for (const [unit, shape] of links) {
    partners.set(unit, shape ? [shape] : []);
    if (shape) partners.set(shape, [...(partners.get(shape) ?? []), unit]);
  }
  units = [...texts.querySelectorAll(".unit")];
  units.forEach((unit, index) => (unit.tabIndex = index ? -1 : 0));
}

export function chooseUnit(unit) {
  for (const each of texts.querySelectorAll('.unit[tabindex="0"]')) each.tabIndex = -1;
  unit.tabIndex = 0;
  light("pointed", null);
  light("chosen", unit);
  reveal(unit);
}

function light(how, source) {
  const others = partners.get(source);
  const before = lit[how];
  lit[how] = others ? [source, ...others] : [];
  for (const node of [...before, ...lit[how]]) node.classList.toggle("lit", lit.pointed.includes(node) || lit.chosen.includes(node));
  if (others?.length) reveal(others[0]);
}

/** Scrolls only the pane. scrollIntoView would also move the window, and with it what is under the pointer. */
export function reveal(node) {
  const pane = node.closest("#picture, #texts");
  const [inner, { left, top }] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  const outer = { left, top, right: left + pane.clientWidth, bottom: top + pane.clientHeight };
  const shift = (start, end) => {
    if (inner[start] >= outer[start] && inner[end] <= outer[end]) return 0;
    const margin = Math.max(0, Math.min(MARGIN_PIXELS, (outer[end] - outer[start] - inner[end] + inner[start]) / 2));
    const toStart = inner[start] - outer[start] - margin;
    return inner[start] < outer[start] ? toStart : Math.min(toStart, inner[end] - outer[end] + margin);
  };
  pane.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

/** In a table, up and down keep to the column. */
function neighbour(unit, step, vertical) {
  const ahead = step > 0 ? units.slice(units.indexOf(unit) + 1) : units.slice(0, units.indexOf(unit)).reverse();
  const table = vertical && unit.closest("table");
  return ahead.find((other) => !table || !table.contains(other) || other.dataset.column === unit.dataset.column);
}

function moveFocus(event) {
  const unit = event.target;
  const move = {
    ArrowDown: () => neighbour(unit, 1, true),
    ArrowUp: () => neighbour(unit, -1, true),
    ArrowRight: () => neighbour(unit, 1, false),
    ArrowLeft: () => neighbour(unit, -1, false),
    Home: () => units[0],
    End: () => units.at(-1),
  }[event.key];
  if (!move || !partners.has(unit) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  move()?.focus();
}

for (const pane of [picture, texts]) {
  // Not pointerover, which a list that scrolls under a resting pointer would send too.
  pane.addEventListener("pointermove", (event) => light("pointed", event.target.closest("polygon, .unit")));
  pane.addEventListener("pointerleave", () => light("pointed", null));
}

picture.addEventListener("click", (event) => partners.get(event.target)?.[0].focus({ preventScroll: true }));
texts.addEventListener("focusin", (event) => partners.has(event.target) && chooseUnit(event.target));
texts.addEventListener("keydown", moveFocus);
