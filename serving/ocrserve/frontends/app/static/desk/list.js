// The list of files, with each one's progress, result or error.

import { byId, element, onPress, say, setProgress, setUsable } from "../dom.js";
import { counted, figure } from "../words.js";
import { current, readings } from "./desk.js";
import { TASKS } from "./options.js";
import { errorOf, partOf, progressOf } from "./status.js";

/** A row is changed in place, so that it keeps the focus. */
const rows = new Map();
let marked = null;

export function drawList(open, remove) {
  const list = byId("files");
  const present = new Set(readings);
  for (const [reading, { item }] of rows) {
    if (present.has(reading)) continue;
    if (item.contains(document.activeElement)) ((item.nextElementSibling ?? item.previousElementSibling)?.firstElementChild ?? byId("choose")).focus();
    item.remove();
    rows.delete(reading);
  }
  readings.forEach((reading, index) => {
    if (!rows.has(reading)) {
      rows.set(reading, rowOf(reading, open, remove));
      list.insertBefore(rows.get(reading).item, list.children[index] ?? null);
    }
    fill(rows.get(reading), reading);
  });
  if (current() !== marked) rows.get((marked = current()))?.item.scrollIntoView({ block: "nearest" });
  say("files-summary", summary());
  setUsable(byId("download-all"), readings.some((reading) => !reading.busy && (reading.pages.length || reading.state === "done")));
}

export const focusRow = (reading) => rows.get(reading)?.opener.focus();

function rowOf(reading, open, remove) {
  const [status, doubts, stored] = ["status", "badge warning", "badge"].map((kind) => element("span", { class: kind }));
  const bar = element("progress", { "aria-hidden": true });
  const name = element("bdi", { class: "name" }, reading.name);
  const opener = element("button", { type: "button", class: "open" }, name, element("span", { class: "about" }, status, " ", doubts, " ", stored), bar);
  const remover = element("button", { type: "button", class: "remove" }, "×");
  onPress(opener, () => open(reading));
  onPress(remover, () => remove([reading]));
  return { item: element("li", {}, opener, remover), opener, remover, status, doubts, stored, bar };
}

function fill({ item, opener, remover, status, doubts, stored, bar }, reading) {
  const { busy, job, doubtCount } = reading;
  item.className = reading.error ? "failed" : "";
  opener.ariaCurrent = reading === current() ? "true" : null;
  remover.ariaLabel = remover.title = `${job ? "Erase" : "Remove"} ${reading.name}`;
  say(status, statusOf(reading));
  say(doubts, doubtCount ? `${figure(doubtCount)} to check` : null);
  say(stored, job && reading.state !== "failed" ? "stored" : null);
  bar.hidden = reading.state !== "reading";
  if (busy) setProgress(bar, progressOf(reading).share);
}

function statusOf(reading) {
  if (reading.busy) return progressOf(reading).text;
  if (reading.error) return errorOf(reading);
  if (reading.state === "stopped") return reading.pages.length ? `Stopped after ${partOf(reading) ?? "the last page"}` : "Stopped";
  const { options: { task }, pages } = reading;
  const blank = task !== "det" && pages.length > 0 && !pages.some(({ content }) => content.text.trim());
  const facts = [partOf(reading) ?? counted(reading.pageCount, "page"), task !== "structure" && TASKS[task], blank && "No text"];
  // A stored file has no count until it is fetched, and must not look as if it had nothing to check.
  return [...facts, !pages.length && "Open it to see what to check"].filter(Boolean).join(" · ");
}

function summary() {
  const count = (fits) => readings.filter(fits).length;
  const parts = {
    "to go": count((reading) => reading.busy),
    "to check": count((reading) => !reading.busy && reading.doubtCount),
    stopped: count((reading) => reading.state === "stopped"),
    failed: count((reading) => reading.error),
  };
  const some = Object.entries(parts).filter(([, number]) => number);
  return [counted(readings.length, "file"), ...some.map(([kind, number]) => `${figure(number)} ${kind}`)].join(" · ");
}
