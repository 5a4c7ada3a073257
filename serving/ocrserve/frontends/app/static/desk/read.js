// The Read view: what its controls do with the desk.

import { getJson } from "../api.js";
import { byId, onPress, say } from "../dom.js";
import { offerDownloads } from "../downloads/dialog.js";
import { report } from "../notices.js";
import { showDetails } from "../viewer/details.js";
import { drawViewer } from "../viewer/viewer.js";
import { counted } from "../words.js";
import { add, choose, current, onChange, readAgain, readings, remove, resume } from "./desk.js";
import { onFiles } from "./intake.js";
import { drawList, focusRow } from "./list.js";
import { OptionsForm } from "./options.js";
import { MOST_PAGES_UNSTORED } from "./reading.js";
import { followJobs } from "./stored.js";

const view = byId("read-view");
const [options, again] = ["options", "again-options"].map((id) => new OptionsForm(byId(id)));
let server;

export const isBusy = () => readings.some((reading) => reading.busy && !reading.job);

export async function refresh(about, caller) {
  server = about;
  const { models } = await getJson("models");
  for (const form of [options, again]) form.offer(models);
  resume(server);
  await followJobs(caller);
}

/** A phone shows the list or one file. */
function open(reading) {
  choose(reading);
  view.classList.add("opened");
  if (byId("back").checkVisibility()) byId("file-name").focus();
}

/** What a reload would lose. */
const isAtRisk = (reading) => !reading.job && (reading.busy || (reading.pages.length > 0 && !reading.downloaded));

async function removeAfterAsking(chosen) {
  const [stored, unsaved] = [chosen.filter((reading) => reading.job && reading.state !== "failed"), chosen.filter(isAtRisk)];
  const named = (some) => (chosen.length > 1 ? counted(some.length, "file") : some[0].name);
  const losses = [
    stored.length && `${named(stored)} will be erased from the server, with the text.`,
    unsaved.length && `The reading of ${named(unsaved)} has not been downloaded, and will be lost.`,
  ].filter(Boolean);
  if (losses.length && !confirm(`${losses.join(" ")} Go on?`)) return;
  await Promise.all(chosen.map(remove)).catch(report);
}

function sayStorage() {
  const stored = `Files of over ${MOST_PAGES_UNSTORED} pages are stored on the server, so you can close this tab. It keeps no others.`;
  say("storage", options.chosen.keep ? stored : "The server keeps no copy, so leave this tab open.");
}

onChange(() => {
  view.classList.toggle("empty", !readings.length);
  if (!readings.length) view.classList.remove("opened");
  drawList(open, removeAfterAsking);
  if (current()) drawViewer(current());
});

onFiles(
  () => !byId("views").hidden && !document.querySelector('nav a[href="#read"]').hidden,
  (files) => {
    location.hash = "read";
    for (const dialog of document.querySelectorAll("#again, #details")) dialog.close();
    const [first] = add(files, options.chosen);
    // A range is meant for these files, and would drop pages of the next.
    options.fields.pages.value = "";
    if (files.length === 1) open(first);
    else choose(first);
  },
);

onPress("back", () => {
  view.classList.remove("opened");
  focusRow(current());
});
onPress("stop", () => current().stop().catch(report));
onPress("erase", () => removeAfterAsking([current()]));
onPress("clear", () => removeAfterAsking([...readings]));
onPress("download", () => offerDownloads(server.formats, [current()], false));
onPress("download-all", () => offerDownloads(server.formats, [...readings], true));
onPress("show-details", () => showDetails(current(), server));

onPress("read-again", () => {
  again.chosen = current().options;
  byId("again").showModal();
  again.fields.task.focus();
});
byId("again-options").addEventListener("submit", () => {
  byId("again").close();
  readAgain(current(), again.chosen);
});
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  const { options: before } = current();
  readAgain(current(), { ...before, fields: { ...before.fields, password: byId("password").value } });
  byId("password").value = "";
  byId("file-name").focus();
});

addEventListener("beforeunload", (event) => readings.some(isAtRisk) && event.preventDefault());
options.fields.keep.addEventListener("change", sayStorage);
byId("again-options").querySelector("details").open = true;
byId("again-options").querySelector("label span").textContent = "Read as";
sayStorage();
