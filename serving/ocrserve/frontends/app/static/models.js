// The Models view: every version, its state and its requests, as far as the key's role may see them.

import { getJson } from "./api.js";
import { badge, byId, element, onToggle, say, update } from "./dom.js";
import { counted, duration, figure } from "./words.js";

const FIGURES = ["Requests", "Failed", "Cancelled", "Mean", "Recent"];
const NONE = "–";
const TASKS = {
  structure: "finds tables",
  sys: "reads text",
  ser: "extracts fields",
  det: "finds lines",
  rec: "reads lines",
  bucket: "width bucket",
};
const NOTES = {
  admin:
    "Mean and Recent are latencies: since the server started, and of the last 20 answers. " +
    "A request counts for the model that it names, not for that model's parts. Jobs are not counted.",
  read: "Requests and latencies need a key with the role metrics or admin.",
  metrics: "The versions' states need a key with the role read or admin.",
};

let shown = { models: [], figures: null };
let showsAll = false;

export async function refresh(_, { role }) {
  const [listing, statistics] = await Promise.all([role !== "metrics" && getJson("models"), role !== "read" && getJson("models/stats")]);
  const [listed, counts] = [listing.models ?? [], statistics.versions ?? []];
  const known = new Set(listed.map(addressOf));
  const others = counts.filter((entry) => !known.has(addressOf(entry)) && (entry.requests || entry.task !== "bucket"));
  const models = [...listed, ...others.map((entry) => ({ ...entry, state: listing ? "removed" : null, note: "" }))];
  const fault = listing.repository_error;
  shown = { models: models.sort(inOrder), figures: statistics && new Map(counts.map((entry) => [addressOf(entry), entry])), fault };
  draw();
  byId("all-buckets").hidden = !listing;
  say("models-summary", listing ? summary(listing) : null);
  say("models-note", NOTES[role]);
  say("repository-error", fault);
}

onToggle("all-buckets", (pressed) => {
  showsAll = pressed;
  draw();
});

function summary({ device, models, repository_error: shared }) {
  const count = (fits) => models.filter(fits).length;
  const more = { staged: count((entry) => entry.state === "staged"), "with a fault": count((entry) => entry.reason && entry.reason !== shared) };
  const rest = Object.entries(more).map(([kind, number]) => (number ? `, ${figure(number)} ${kind}` : ""));
  return `${figure(count((entry) => entry.state === "live"))} of ${counted(models.length, "version")} live on ${device}${rest.join("")}.`;
}

function draw() {
  const head = (name) => element("th", { scope: "col", class: FIGURES.includes(name) ? "figure" : "" }, name);
  update(byId("columns"), ["Model", "Version", "State", ...(shown.figures ? FIGURES : [])].map(head));
  const groups = showsAll ? [] : bucketGroups(shown.models);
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
  const figures = shown.figures ? figureTexts(group.map((member) => shown.figures.get(addressOf(member))).filter(Boolean)) : [];
  const row = element(
    "tr",
    { "data-model": addressOf(entry) },
    element("th", { scope: "row" }, entry.name, element("span", { class: "quiet" }, task)),
    element("td", { class: "version" }, entry.version ?? NONE),
    element("td", { class: "state" }, entry.state ? badge(entry.state) : NONE, element("span", { class: "quiet" }, noteOf(entry))),
    // At phone width the names stand in for the table's head.
    ...figures.map((text, index) => element("td", { class: "figure", "data-name": FIGURES[index] }, text)),
  );
  if (!entry.reason || entry.reason === shown.fault) return [row];
  return [row, element("tr", { class: "reason" }, element("td", { colspan: row.children.length }, element("p", {}, entry.reason)))];
}

function noteOf({ name, version, state, note }) {
  if (state === "staged") return `Answers only as ${name}:${version}, until it is promoted`;
  return note === state ? "" : note;
}

function figureTexts(figures) {
  if (!figures.length) return FIGURES.map(() => NONE);
  const total = (value) => figures.reduce((sum, each) => sum + value(each), 0);
  const answered = ({ requests, failed, cancelled }) => requests - failed - cancelled;
  const mean = (key) => (total(answered) ? duration(total((each) => each[key] * answered(each)) / total(answered)) : NONE);
  const counts = ["requests", "failed", "cancelled"].map((key) => figure(total((each) => each[key])));
  return [...counts, mean("mean_seconds"), mean("recent_seconds")];
}
