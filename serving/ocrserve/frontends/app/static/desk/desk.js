// The files on the desk: their order, the one that is shown, and reading them one after another.

import { report } from "../notices.js";
import { Reading } from "./reading.js";

export const readings = [];

const listeners = [];
/** From a new reading to the one that it replaces once it is complete. */
const replaces = new Map();
let chosen = null;
let server = null;
let running = false;
let announced = false;

export const current = () => chosen;
export const onChange = (listener) => listeners.push(listener);

/** The changes of one step are drawn together. */
export function changed() {
  if (announced) return;
  announced = true;
  queueMicrotask(() => {
    announced = false;
    dropReplaced();
    for (const listener of listeners) listener();
  });
}

export function choose(reading) {
  chosen = reading;
  reading?.load();
  changed();
}

/** New files come first, so that they are in sight. */
export function add(files, options, place = 0) {
  const added = files.map((file) => new Reading(file, options, changed));
  readings.splice(place, 0, ...added);
  changed();
  queueMicrotask(work);
  return added;
}

export function readAgain(old, options) {
  const [fresh] = add([old], options, readings.indexOf(old));
  if (old.pages.length || old.job?.pages_done) replaces.set(fresh, old);
  else remove(old).catch(report);
  if (replaces.has(old) && !replaces.has(fresh)) replaces.set(fresh, replaces.get(old));
  choose(fresh);
}

/** A stored one leaves the desk only once the server has erased it. */
export async function remove(reading) {
  await reading.discard();
  forget(reading);
}

export function forget(reading) {
  const index = readings.indexOf(reading);
  if (index < 0) return;
  readings.splice(index, 1);
  replaces.delete(reading);
  choose(reading === chosen ? (readings[index] ?? readings.at(-1) ?? null) : chosen);
}

/** Call this whenever the server has answered. Once it has failed to, nothing is sent until then. */
export function resume(about) {
  server = about;
  work();
}

async function work() {
  if (running || !server) return;
  running = true;
  for (const reading of readings.filter((each) => !each.busy)) await reading.finish();
  for (let next; server && (next = waiting()); ) {
    await next.run(server);
    if (next.state === "waiting") server = null;
  }
  running = false;
}

/** The one that is looked at comes first. */
const waiting = () => (chosen?.state === "waiting" ? chosen : readings.find((reading) => reading.state === "waiting"));

function dropReplaced() {
  for (const [fresh, old] of replaces) {
    if (fresh.state !== "done") continue;
    replaces.delete(fresh);
    remove(old).catch(report);
  }
}
