// The Models view: every version, its state and its requests.

import { getJson } from "./api.js";
import { badge, byId, element, onPress, say, update } from "./dom.js";
import { counted, duration, figure } from "./words.js";

const COLUMNS = 7;
// At phone width these stand in for the table's head.
const FIGURES = ["Requests", "Failed", "Mean", "Recent"];
const NONE = "–";
const TASKS = { sys: "reads text", ser: "extracts fields", det: "finds lines", rec: "reads lines", bucket: "width bucket" };

/** By row: the totals at the last refresh, and the mean of the requests that came last. */
const history = new Map();

let shown = { models: [], figures: new Map() };

export async function refresh() {
  const [{ device, models }, statistics] = await Promise.all([getJson("models"), getJson("v2/models/stats")]);
  const figures = new Map(statistics.model_stats.map((entry) => [addressOf(entry), entry.inference_stats]));
  shown = { models: models.sort(inOrder), figures };
  draw();
  const live = models.filter((entry) => entry.state === "live").length;
  const faulty = models.filter((entry) => entry.reason).length;
  const faults = faulty ? `, ${figure(faulty)} with a fault` : "";
  say("models-summary", `${figure(live)} of ${counted(models.length, "version")} live on ${device}${faults}.`);
}

onPress("all-buckets", (button) => {
  button.setAttribute("aria-pressed", !showsAll());
  draw();
});

const showsAll = () => byId("all-buckets").getAttribute("aria-pressed") === "true";

function draw() {
  const groups = showsAll() ? [] : bucketGroups(shown.models);
  const rows = shown.models.map((entry) => groups.find((group) => group.includes(entry)) ?? [entry]);
  update(byId("versions"), [...new Set(rows)].flatMap(rowsOf));
}

/** A recogniser's buckets are one row, and those that differ keep their own. `models list` has the same rule. */
function bucketGroups(models) {
  const buckets = models.filter((entry) => entry.task === "bucket");
  const alike = new Map();
  for (const entry of buckets) {
    const key = JSON.stringify([entry.version, entry.state, entry.note, entry.reason]);
    alike.set(key, [...(alike.get(key) ?? []), entry]);
  }
  const groups = [...alike.values()].filter((group) => group.length > 1).sort((a, b) => b.length - a.length);
  // Only a live bucket's note names its recogniser. Others are the rule, and no exception, from half of all.
  const recogniserOf = ([entry]) => entry.state === "live" && entry.note.split(" ")[0];
  const half = new Set(buckets.map((entry) => entry.name)).size / 2;
  return groups.filter((group) =>
    recogniserOf(group) ? group === groups.find((other) => recogniserOf(other) === recogniserOf(group)) : group.length >= half,
  );
}

const addressOf = ({ name, version }) => `${name}:${version}`;

/** The many buckets come last. */
function inOrder(a, b) {
  const rank = (entry) => Object.keys(TASKS).indexOf(entry.task);
  return rank(a) - rank(b) || addressOf(a).localeCompare(addressOf(b), "en", { numeric: true });
}

/** For one version, or for buckets that are alike. */
function rowsOf(group) {
  const several = group.length > 1;
  const entry = several ? { ...group[0], name: `${group[0].name} to ${group.at(-1).name}` } : group[0];
  const task = several ? counted(group.length, TASKS.bucket) : (TASKS[entry.task] ?? "");
  const figures = group.map((member) => shown.figures.get(addressOf(member))).filter(Boolean);
  const row = element(
    "tr",
    { "data-model": addressOf(entry) },
    element("th", { scope: "row" }, entry.name, element("span", { class: "quiet" }, task)),
    element("td", { class: "version" }, entry.version ?? NONE),
    element("td", { class: "state" }, badge(entry.state), element("span", { class: "quiet" }, entry.note === entry.state ? "" : entry.note)),
    ...figureTexts(`${addressOf(entry)}:${group.length}`, figures).map((text, index) => element("td", { class: "figure", "data-name": FIGURES[index] }, text)),
  );
  if (!entry.reason) return [row];
  return [row, element("tr", { class: "reason" }, element("td", { colspan: COLUMNS }, element("p", {}, entry.reason)))];
}

function figureTexts(address, figures) {
  if (!figures.length) return [NONE, NONE, NONE, NONE];
  const total = (outcome, key) => figures.reduce((sum, each) => sum + each[outcome][key], 0);
  const [count, ns, failed] = [total("success", "count"), total("success", "ns"), total("fail", "count")];
  const before = history.get(address) ?? { count, ns, recent: NONE };
  let { recent } = before;
  // A count that falls means a restart.
  if (count !== before.count) recent = count > before.count ? mean(ns - before.ns, count - before.count) : NONE;
  history.set(address, { count, ns, recent });
  return [figure(count + failed), figure(failed), mean(ns, count), recent];
}

const mean = (nanoseconds, count) => (count ? duration(nanoseconds / 1e9 / count) : NONE);
