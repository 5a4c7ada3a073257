// The chosen file: how it stands, and which of its pages and places is shown.

import { choose, readings } from "../desk/desk.js";
import { errorOf, gapsOf, needsPassword, progressOf } from "../desk/status.js";
import { byId, onPress, onToggle, say, setProgress, setUsable } from "../dom.js";
import { txtOf } from "../downloads/formats.js";
import { figure, moment } from "../words.js";
import { onCopy } from "./clipboard.js";
import { doubtAt, drawReview, enlargeDoubt, goToDoubt, nextPlace } from "./review.js";
import { showSheet } from "./sheet.js";
import { harmlessText } from "./tables.js";

const STORED_AND_RUNNING =
  "Stored on the server, which goes on reading if you close this tab. " +
  "Its pages appear at the end. Stop brings those read so far into this tab, and erases the file from the server.";

const chooser = byId("page");
/** The page that each file was left at. */
const bookmarks = new WeakMap();
let shown = {};

/** Call this whenever anything may have changed. */
export function drawViewer(reading) {
  const { pages, busy } = reading;
  if (reading !== shown.reading || pages !== shown.pages) chooser.replaceChildren();
  chooser.append(...pages.slice(chooser.length).map(optionOf));
  byId("result").hidden = !pages.length;
  drawState(reading);
  const page = pages[bookmarks.get(reading) ?? 0];
  if (reading !== shown.reading || page !== shown.page || busy !== shown.busy) showPage(reading, page);
  Object.assign(shown, { pages, busy });

  setUsable(byId("copy-text"), !busy && pages.some(({ content }) => content.text.trim()));
  setUsable(byId("download"), !busy && pages.length > 0);
  setUsable(byId("read-again"), !busy && Boolean(reading.file));
  byId("read-again").title = reading.file ? "" : "Choose the file again to read it with other options.";
  setUsable(byId("show-details"), pages.length > 0);
  if (!page) return;
  const index = pages.indexOf(page);
  // Setting it again would move an open list.
  if (chooser.selectedIndex !== index) chooser.selectedIndex = index;
  say("page-total", `of ${figure(reading.about.page_count)}`);
  setUsable(byId("previous"), index > 0);
  setUsable(byId("next"), index < pages.length - 1);
  drawReview(shown, readings.some((each) => each.doubtCount));
}

/** A page is drawn again once its file is finished, which must not lose the user's place on it. */
function showPage(reading, page) {
  const same = reading === shown.reading && page?.content.page === shown.page?.content.page;
  const scrolls = ["picture", "texts"].map(byId).map((pane) => [pane, same ? pane.scrollLeft : 0, same ? pane.scrollTop : 0]);
  const doubt = same ? page?.doubts.find(({ kind, box }) => kind === shown.doubt?.kind && String(box) === String(shown.doubt.box)) : undefined;
  shown = { reading, page, marks: page && showSheet(reading, page) };
  for (const [pane, left, top] of scrolls) pane.scrollTo(left, top);
  if (!doubt) return;
  showDoubt(doubt);
  goToDoubt(shown.marks.get(doubt));
}

function showDoubt(doubt) {
  shown.doubt = doubt;
  drawReview(shown, true);
  enlargeDoubt(shown.page.content, doubt, shown.marks.get(doubt));
}

const optionOf = ({ content, doubts }) => new Option(`Page ${content.page}${doubts.length ? " •" : ""}`);

function drawState(reading) {
  const { job, busy, state, pages, error } = reading;
  say("file-name", reading.name);
  const working = busy || (state === "done" && !pages.length && !error);
  if (!busy && document.activeElement === byId("stop")) byId("read-again").focus();
  byId("working").hidden = !working;
  byId("stop").hidden = !busy;
  say("progress-text", progressOf(reading).text);
  setProgress(byId("progress"), progressOf(reading).share);
  say("read-error", errorOf(reading));
  say("read-note", gapsOf(reading).join(" "));

  const asksNow = needsPassword(reading) && (byId("unlock").hidden || reading !== shown.reading);
  byId("unlock").hidden = !needsPassword(reading);
  if (asksNow) byId("password").value = "";
  if (asksNow && !document.activeElement.matches("input, select")) byId("password").focus();

  byId("stored").hidden = !job || state === "failed";
  say("stored-text", job?.expires ? `Stored on the server until ${moment(job.expires)}.` : STORED_AND_RUNNING);
}

function turnTo(reading, index) {
  bookmarks.set(reading, index);
  drawViewer(reading);
}

function stepThroughDoubts(step) {
  const place = nextPlace(readings, shown, step);
  if (!place) return;
  choose(place.reading);
  turnTo(place.reading, place.reading.pages.indexOf(place.page));
  showDoubt(place.doubt);
  goToDoubt(shown.marks.get(place.doubt));
}

/** A table's text has a line for each row. */
function textOf(page) {
  return page.content.blocks ? page.content.blocks.map((block) => `${block.text}\n`).join("\n") : txtOf(page);
}

chooser.addEventListener("change", () => turnTo(shown.reading, chooser.selectedIndex));
onPress("previous", () => turnTo(shown.reading, chooser.selectedIndex - 1));
onPress("next", () => turnTo(shown.reading, chooser.selectedIndex + 1));
onToggle("zoom", (pressed) => byId("picture").classList.toggle("zoomed", pressed));
onToggle("boxes", (pressed) => byId("picture").classList.toggle("plain", !pressed));
onCopy("copy-text", () => ({ "text/plain": harmlessText(shown.reading.pages.map(textOf).join("\n")) }));
onPress("previous-doubt", () => stepThroughDoubts(-1));
onPress("next-doubt", () => stepThroughDoubts(1));

for (const pane of ["picture", "texts"].map(byId)) {
  pane.addEventListener("click", (event) => {
    const doubt = doubtAt(event, shown.marks);
    if (doubt) showDoubt(doubt);
  });
}

addEventListener("keydown", (event) => {
  const step = { n: 1, p: -1 }[event.key?.toLowerCase()];
  const typing = event.target.closest("input, select:not(#page), dialog") || event.ctrlKey || event.metaKey || event.altKey;
  if (!step || typing || !byId("viewer").checkVisibility()) return;
  // The list of pages would take P for the start of a name.
  event.preventDefault();
  stepThroughDoubts(step);
});
