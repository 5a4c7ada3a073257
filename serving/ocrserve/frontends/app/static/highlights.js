// Boxes and rows of text light each other up, by pointer and by keyboard.

import { byId } from "./dom.js";

const MARGIN_PIXELS = 24;

const partners = new Map();
let lit = [];

export function unlinkAll() {
  partners.clear();
  lit = [];
}

export function link(row, boxes) {
  partners.set(row, boxes);
  for (const box of boxes) partners.set(box, [...(partners.get(box) ?? []), row]);
}

/** Makes a list one stop for Tab. The arrow keys move within it. */
export function offerRows(list, rows) {
  rows.forEach((row, index) => row.setAttribute("tabindex", index ? -1 : 0));
  list.replaceChildren(...rows);
}

function light(target) {
  for (const node of lit) node.classList.remove("lit");
  const source = target?.closest("polygon, li, tr");
  const others = partners.get(source);
  lit = others ? [source, ...others] : [];
  for (const node of lit) node.classList.add("lit");
  if (others) reveal(others.at(-1));
}

/** Scrolls only the pane. scrollIntoView would also move the window, and with it what is under the pointer. */
function reveal(node) {
  const pane = node.closest("#picture, #texts");
  const [inner, outer] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  const shift = (start, end) => {
    if (inner[start] >= outer[start] && inner[end] <= outer[end]) return 0;
    const toStart = inner[start] - outer[start] - MARGIN_PIXELS;
    return inner[start] < outer[start] ? toStart : Math.min(toStart, inner[end] - outer[end] + MARGIN_PIXELS);
  };
  pane.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

function moveFocus(event) {
  const [row, list] = [event.target, event.currentTarget];
  const next = {
    ArrowDown: row.nextElementSibling,
    ArrowUp: row.previousElementSibling,
    Home: list.firstElementChild,
    End: list.lastElementChild,
  }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  next?.focus();
}

const focusedRow = () => (byId("texts").contains(document.activeElement) ? document.activeElement : null);

for (const pane of [byId("picture"), byId("texts")]) {
  // Not pointerover, which a list that scrolls under a resting pointer would send too.
  pane.addEventListener("pointermove", (event) => light(event.target));
  pane.addEventListener("pointerleave", () => light(focusedRow()));
}

byId("picture").addEventListener("click", (event) => partners.get(event.target)?.at(-1).focus({ preventScroll: true }));

for (const list of [byId("items"), byId("pairs"), byId("warnings")]) {
  list.addEventListener("keydown", moveFocus);
  list.addEventListener("focusout", () => light(null));
  list.addEventListener("focusin", (event) => {
    list.querySelector('[tabindex="0"]').setAttribute("tabindex", -1);
    event.target.setAttribute("tabindex", 0);
    reveal(event.target);
    light(event.target);
  });
}
