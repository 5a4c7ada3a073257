// The Models view: every version, its state and its requests.

import { getJson } from "./api.js";
import { badge, byId, element, say, update } from "./dom.js";
import { counted, duration, figure } from "./words.js";

const COLUMNS = 7;
// At phone width these stand in for the table's head.
const FIGURES = ["Requests", "Failed", "Mean", "Recent"];
const NONE = "–";
const TASKS = { sys: "reads text", ser: "extracts fields", det: "finds lines", rec: "reads lines", bucket: "width bucket" };

/** By NAME:VERSION: the totals at the last refresh, and the mean of the requests that came last. */
const history = new Map();

export async function refresh() {
  const [{ device, models }, statistics] = await Promise.all([getJson("models"), getJson("v2/models/stats")]);
  const figures = new Map(statistics.model_stats.map((entry) => [addressOf(entry), entry.inference_stats]));
  update(byId("versions"), models.sort(inOrder).flatMap((entry) => rowsOf(entry, figures.get(addressOf(entry)))));
  const live = models.filter((entry) => entry.state === "live").length;
  const faulty = models.filter((entry) => entry.reason).length;
  const faults = faulty ? `, ${figure(faulty)} with a fault` : "";
  say("models-summary", `${figure(live)} of ${counted(models.length, "version")} live on ${device}${faults}.`);
}

const addressOf = ({ name, version }) => `${name}:${version}`;

/** The many buckets come last. */
function inOrder(a, b) {
  const rank = (entry) => Object.keys(TASKS).indexOf(entry.task);
  return rank(a) - rank(b) || addressOf(a).localeCompare(addressOf(b), "en", { numeric: true });
}

function rowsOf(entry, figures) {
  const row = element(
    "tr",
    { "data-model": addressOf(entry) },
    element("th", { scope: "row" }, entry.name, element("span", { class: "quiet" }, TASKS[entry.task] ?? "")),
    element("td", { class: "version" }, entry.version ?? NONE),
    element("td", { class: "state" }, badge(entry.state), element("span", { class: "quiet" }, entry.note === entry.state ? "" : entry.note)),
    ...figureTexts(addressOf(entry), figures).map((text, index) => element("td", { class: "figure", "data-name": FIGURES[index] }, text)),
  );
  if (!entry.reason) return [row];
  return [row, element("tr", { class: "reason" }, element("td", { colspan: COLUMNS }, element("p", {}, entry.reason)))];
}

function figureTexts(address, figures) {
  if (!figures) return [NONE, NONE, NONE, NONE];
  const { count, ns } = figures.success;
  const before = history.get(address) ?? { count, ns, recent: NONE };
  let { recent } = before;
  // A count that falls means a restart.
  if (count !== before.count) recent = count > before.count ? mean(ns - before.ns, count - before.count) : NONE;
  history.set(address, { count, ns, recent });
  return [figure(count + figures.fail.count), figure(figures.fail.count), mean(ns, count), recent];
}

const mean = (nanoseconds, count) => (count ? duration(nanoseconds / 1e9 / count) : NONE);
