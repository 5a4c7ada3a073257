// Downloading one file, or all in one archive.

import { Interrupted, Problem, explained } from "../api.js";
import { errorOf, gapsOf } from "../desk/status.js";
import { byId, element, onPress, say, setUsable } from "../dom.js";
import { report, tell } from "../notices.js";
import { counted, figure } from "../words.js";
import { fileOf, inWords, obstacle } from "./formats.js";
import { pathOf } from "./names.js";
import { zipOf } from "./zip.js";

const DOWNLOAD_START_MS = 60_000;
const NOTES = "_notes.txt";

const dialog = byId("downloads");
let work;

export function offerDownloads(formats, readings, all) {
  const ready = readings.filter((reading) => !whyNot(reading));
  say("downloads-title", all ? `Download ${counted(ready.length, "file")} as one ZIP` : `Download ${readings[0].name}`);
  say("downloads-note", (all ? cautionsForAll(readings, ready) : cautionsFor(readings[0])).filter(Boolean).join(" "));
  for (const id of ["downloads-progress", "downloads-error"]) say(id, null);
  const items = inWords(formats).map((format) => {
    const hindered = ready.every((reading) => obstacle(reading, format)) && obstacle(ready[0], format);
    const button = element("button", { type: "button", "data-format": format.name }, element("b", {}, format.title), " ");
    button.append(element("span", { class: "quiet" }, hindered || format.about));
    setUsable(button, !hindered);
    onPress(button, () => perform((signal) => (all ? saveAll(readings, format, signal) : saveOne(readings[0], format, signal))));
    return element("li", {}, button);
  });
  byId("formats").replaceChildren(...items);
  dialog.showModal();
  dialog.querySelector('[aria-disabled="false"]')?.focus();
}

/** A spreadsheet shows no marks, so this is the last place to say so. */
const cautionsFor = (reading) => [...gapsOf(reading), doubtsNote(reading)];

function cautionsForAll(readings, ready) {
  const [missing, doubted] = [readings.length - ready.length, ready.filter((reading) => reading.doubtCount).length];
  return [missing && `Left out, as unfinished or failed: ${counted(missing, "file")}.`, doubted && `There are places to check in ${counted(doubted, "file")}.`];
}

function whyNot(reading) {
  if (reading.busy) return "It is still being read.";
  return reading.pages.length || reading.state === "done" ? null : (errorOf(reading) ?? "It was stopped before its first page.");
}

async function perform(save) {
  work?.abort();
  const { signal } = (work = new AbortController());
  say("downloads-error", null);
  say("downloads-progress", "Preparing the download…");
  try {
    tell(await save(signal));
    dialog.close();
  } catch (error) {
    if (signal.aborted) return;
    say("downloads-progress", null);
    if (!(error instanceof Interrupted)) return say("downloads-error", explained(error));
    dialog.close();
    report(error);
  }
}

async function saveOne(reading, format, signal) {
  const { content, suffix, warning } = await fileOf(reading, format, byId("upright").checked, signal);
  download(content, pathOf(reading, suffix).split("/").at(-1));
  reading.downloaded = true;
  return warning && `${reading.name}: ${warning}`;
}

/** Whoever gets the archive also learns what is missing from it, and what was left to check. */
async function saveAll(readings, format, signal) {
  const [entries, notes, saved, taken] = [[], [], [], new Set([NOTES])];
  for (const [index, reading] of readings.entries()) {
    say("downloads-progress", `Preparing ${figure(index + 1)} of ${counted(readings.length, "file")}…`);
    try {
      if (whyNot(reading)) throw new Problem(whyNot(reading));
      const { content, suffix, warning } = await fileOf(reading, format, byId("upright").checked, signal);
      const remarks = [errorOf(reading), warning, ...cautionsFor(reading)].filter(Boolean);
      entries.push([pathOf(reading, suffix, taken), content]);
      saved.push(reading);
      if (remarks.length) notes.push(`${entries.at(-1)[0]}: ${remarks.join(" ")}`);
    } catch (error) {
      if (error instanceof Interrupted || !(error instanceof Problem)) throw error;
      notes.push(`Left out: ${reading.name}: ${error.message}`);
    }
  }
  const text = notes.map((note) => `${note.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ")}\n`).join("");
  if (!saved.length) throw new Problem(text);
  const archive = await zipOf(notes.length ? [[NOTES, new Blob([text])], ...entries] : entries);
  signal.throwIfAborted();
  download(archive, `ocrserve-${format.name}.zip`);
  for (const reading of saved) reading.downloaded = true;
  const left = readings.length - saved.length;
  return notes.length > 0 && `The archive has ${counted(saved.length, "file")}${left ? `, and lacks ${figure(left)}` : ""}. See ${NOTES} in it.`;
}

function doubtsNote({ pages, doubtCount }) {
  const numbers = pages.filter((page) => page.doubts.length).map((page) => page.content.page);
  return doubtCount > 0 && `${counted(doubtCount, "place")} to check, on page${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}.`;
}

function download(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}

dialog.addEventListener("close", () => dialog.open || work?.abort());
