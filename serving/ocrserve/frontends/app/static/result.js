// The result's card: which page is shown, how, and the timings.

import { byId, element, onPress, say, setUsable, update } from "./dom.js";
import { showSheet } from "./sheet.js";
import { counted, duration } from "./words.js";

const STAGES = { decode: "Decode", det: "Detect", rec: "Recognise", ser: "Fields", all: "Total" };

const chooser = byId("page");
let reading;

/** Call this again whenever the reading has grown. */
export function showResult(shown) {
  if (shown !== reading) chooser.replaceChildren();
  reading = shown;
  byId("result").hidden = !reading.pages.length;
  sayWarnings();
  if (!reading.pages.length) return;
  const first = !chooser.length;
  chooser.append(...reading.pages.slice(chooser.length).map((page) => new Option(`Page ${page.content.page}`)));
  byId("pager").hidden = reading.pageCount === 1 && reading.pages[0].content.page === 1;
  if (first) turnTo(0);
  else showArrows();
  showTimings();
}

/** For the whole file, as only one page is shown at a time. */
function sayWarnings() {
  const pages = reading.pages.map((page) => page.content).filter((page) => page.warnings.length);
  const count = pages.reduce((sum, page) => sum + page.warnings.length, 0);
  const numbers = pages.map((page) => page.page).join(", ");
  say("read-doubts", count ? `${counted(count, "place")} to check, on page${pages.length > 1 ? "s" : ""} ${numbers}.` : null);
}

function turnTo(index) {
  chooser.selectedIndex = index;
  showSheet(reading.pages[index]);
  showArrows();
}

function showArrows() {
  setUsable(byId("previous"), chooser.selectedIndex > 0);
  setUsable(byId("next"), chooser.selectedIndex < chooser.length - 1);
}

function showTimings() {
  const { device, models } = reading.about;
  const facts = [
    ...Object.entries(STAGES).flatMap(([stage, name]) => (stage in reading.timings ? [[name, duration(reading.timings[stage])]] : [])),
    ["Device", device],
    ["Models", Object.entries(models).map((model) => model.join(":")).join(", ")],
  ];
  update(byId("timings"), facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

function onToggle(id, changed) {
  onPress(id, (button) => {
    const pressed = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", pressed);
    changed(pressed);
  });
}

chooser.addEventListener("change", () => turnTo(chooser.selectedIndex));
onPress("previous", () => turnTo(chooser.selectedIndex - 1));
onPress("next", () => turnTo(chooser.selectedIndex + 1));
onToggle("zoom", (pressed) => byId("picture").classList.toggle("zoomed", pressed));
onToggle("boxes", (pressed) => byId("picture").classList.toggle("plain", !pressed));
