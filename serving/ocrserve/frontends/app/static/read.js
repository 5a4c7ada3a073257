// The Read view: its options, one piece of work at a time, and the result's outputs.

import { Problem, explained, getJson } from "./api.js";
import { curlCall, tritonCall } from "./calls.js";
import { byId, element, onPress, say, setUsable, update } from "./dom.js";
import { onFiles } from "./intake.js";
import { Reading } from "./reading.js";
import { showResult } from "./result.js";
import { copy, download } from "./saving.js";
import { counted, figure, fileSize } from "./words.js";

const PASSWORD_ERROR = /(the PDF is encrypted|the password is wrong)\. Give its password \([^()]*\)\.$/;
const NO_LINE = "Nothing was read. Line (rec) takes a picture of one line; for a page, choose Text (sys).";

let server, file, reading, work;
let versions = [];

export async function refresh(about) {
  server = about;
  versions = (await getJson("models")).models;
  offerModels();
}

/** A bare name follows swaps, and NAME:VERSION does not. */
function offerModels() {
  const [task, select] = [byId("task").value, byId("model")];
  const live = versions.filter((entry) => entry.task === task && entry.state === "live");
  const options = [...new Set(live.map((entry) => entry.name))].flatMap((name) => {
    const numbers = live.filter((entry) => entry.name === name).map((entry) => entry.version);
    const pinned = numbers.length > 1 ? numbers.map((number) => new Option(`${name}, version ${number}`, `${name}:${number}`)) : [];
    return [new Option(`${name}, latest (${numbers.at(-1)})`, name), ...pinned];
  });
  const chosen = [select.value, task].find((value) => options.some((option) => option.value === value));
  update(select, options.length ? options : [element("option", { value: "" }, "None is live")]);
  if (chosen && select.value !== chosen) select.value = chosen;
}

function choose(files) {
  location.hash = "read";
  [file] = files;
  byId("drop").classList.add("filled");
  byId("read-again").disabled = false;
  say("file-name", file.name);
  say("file-hint", `${fileSize(file.size)} · Drop or paste another at any time.`);
  read();
  if (files.length > 1) say("read-note", "This page reads one file, so it took the first. For many, use ocrserve read.");
}

function read() {
  if (!file) return;
  const given = ["pages", "dpi", "password"].map((name) => [name, byId(name).value]).filter(([, value]) => value);
  const started = (reading = new Reading(file, byId("task").value, byId("model").value, Object.fromEntries(given)));
  showResult(started);
  byId("calls").hidden = true;
  perform("Sending the file…", () => stoppedNote(started), async (signal) => {
    if (!started.model) throw new Problem(`No model for the task ${started.task} is live. The Models view says why.`);
    await started.run(server, signal, () => showReading(started));
    if (started.task === "rec" && !started.txt.trim()) say("read-note", NO_LINE);
  });
}

function showReading(shown) {
  const { pages, pageCount } = shown;
  say("progress-text", `Read ${figure(pages.length)} of ${counted(pageCount, "page")}`);
  if (pageCount > 1) Object.assign(byId("progress"), { max: pageCount, value: pages.length });
  showResult(shown);
  if (pages.length === 1) {
    say("curl", curlCall(shown, server));
    say("triton", tritonCall(shown, server));
    byId("calls").hidden = false;
  }
}

function stoppedNote({ pages, pageCount }) {
  if (!pages.length) return "Cancelled. Read again starts over.";
  return `Stopped after ${figure(pages.length)} of ${counted(pageCount, "page")}. Copies and downloads have only their text.`;
}

/** Runs `job` in place of any other, with a progress bar and a way to cancel. */
async function perform(title, cancelledNote, job) {
  work?.abort();
  const own = (work = new AbortController());
  for (const id of ["read-error", "read-warning", "read-note"]) say(id, null);
  say("progress-text", title);
  byId("progress").removeAttribute("value");
  setBusy(true);
  try {
    await job(own.signal);
  } catch (error) {
    if (own !== work) return;
    if (own.signal.aborted) say("read-note", cancelledNote());
    else showFailure(error);
  }
  if (own === work) setBusy(false);
}

function setBusy(busy) {
  if (!busy && document.activeElement === byId("cancel")) byId("read-again").focus();
  byId("working").hidden = !busy;
  // det finds boxes and no text, so only its JSON holds anything.
  const offered = (button) => reading.task !== "det" || button.id === "save-json";
  for (const button of byId("outputs").querySelectorAll("button")) setUsable(button, !busy && offered(button));
}

function showFailure(error) {
  const message = explained(error);
  say("read-error", message.replace(PASSWORD_ERROR, "$1. Type it under PDF password, and press Enter."));
  if (PASSWORD_ERROR.test(message)) {
    byId("password").focus();
    byId("password").select();
  }
  if (reading.pages.length && reading.pages.length < reading.pageCount) say("read-note", stoppedNote(reading));
}

function savePdf() {
  const saved = reading;
  perform("Making the searchable PDF…", () => "The download was cancelled.", async (signal) => {
    const { content, warning } = await saved.searchablePdf(signal);
    download(content, `${saved.file.name}.pdf`);
    say("read-warning", warning && `${saved.file.name}: ${warning}`);
  });
}

function onCopy(id, text) {
  onPress(id, (button) => copy(text(), button).catch((error) => say("read-error", explained(error))));
}

onFiles(choose);
byId("read-form").addEventListener("submit", (event) => {
  event.preventDefault();
  read();
});
byId("task").addEventListener("change", () => {
  offerModels();
  read();
});
byId("model").addEventListener("change", read);
onPress("cancel", () => work.abort());
onPress("save-txt", () => download(new Blob([reading.txt], { type: "text/plain" }), `${reading.file.name}.txt`));
onPress("save-json", () => download(new Blob([reading.json], { type: "application/json" }), `${reading.file.name}.json`));
onPress("save-pdf", savePdf);
onCopy("copy-text", () => reading.txt.replaceAll("\f", "\n"));
onCopy("copy-curl", () => byId("curl").textContent);
onCopy("copy-triton", () => byId("triton").textContent);
