// Keeping the desk in step with the jobs that the server stores under the caller's name.

import { Interrupted, explained, getJson } from "../api.js";
import { say } from "../dom.js";
import { tell } from "../notices.js";
import { figure } from "../words.js";
import { add, choose, current, forget, readings } from "./desk.js";

const IDLE_MS = 20_000;
// A script may have sent thousands under the same name.
const MOST_LISTED = 100;
const MOST_LOADED_UNASKED = 20;

let nextLook = 0;
let lastOwner;
let loading = false;

export async function followJobs({ name: owner }) {
  const stored = readings.filter((reading) => reading.job);
  if (owner === lastOwner && Date.now() < nextLook && !stored.some((reading) => reading.busy)) return loadResults();
  const known = new Set(stored.map((reading) => reading.job.id));
  let jobs;
  try {
    jobs = (await getJson("jobs")).jobs.filter((job) => job.owner === owner);
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    return say("jobs-note", `Stored files cannot be listed. ${explained(error)}`);
  }
  [lastOwner, nextLook] = [owner, Date.now() + IDLE_MS];
  const byId = new Map(jobs.map((job) => [job.id, job]));
  for (const reading of stored.filter((each) => each.job && !each.stopping && readings.includes(each))) {
    if (byId.has(reading.job.id)) reading.follow(byId.get(reading.job.id));
    else dropErased(reading);
  }
  adopt(jobs.slice(0, MOST_LISTED).filter((job) => !known.has(job.id)));
  say("jobs-note", jobs.length > MOST_LISTED ? `These are the newest ${MOST_LISTED} of ${figure(jobs.length)} stored files.` : null);
  loadResults();
}

function dropErased(reading) {
  tell(`${reading.name} is no longer stored on the server for you.`);
  forget(reading);
}

function adopt(jobs) {
  // The list can know of a job before the upload that made it has its answer.
  const isOwn = (job) => readings.some((each) => (each.job ? each.job.id === job.id : each.state === "reading" && each.name === nameOf(job)));
  for (const job of jobs.filter((each) => !isOwn(each))) {
    const [reading] = add([{ name: nameOf(job), file: null }], { task: job.task }, readings.length);
    reading.follow(job);
  }
  if (!current() && readings.length) choose(readings[0]);
}

/** A browser escapes these three in the name of an upload. */
const nameOf = (job) => job.source.replace(/%(22|0A|0D)/g, decodeURIComponent);

/** So that each row can count its places to check. */
async function loadResults() {
  if (loading) return;
  loading = true;
  for (const reading of readings.filter((each, index) => each.file || each === current() || index < MOST_LOADED_UNASKED)) {
    if (!reading.error) await reading.load();
  }
  loading = false;
}
