// The Device view: what runs and why, the mode for the next start, and calibration.

import { getJson, postJson } from "./api.js";
import { badge, byId, element, onPress, say, setUsable, update } from "./dom.js";
import { dismiss, report } from "./notices.js";
import { duration } from "./words.js";

const SOURCES = { option: "from --device or OCRSERVE_DEVICE", settings: "stored", default: "the default" };

let changes = Promise.resolve();
let asked = 0;
let answered = 0;

export async function refresh() {
  const before = answered;
  const status = await getJson("device");
  // An answer that has crossed a change would undo it on the screen.
  if (asked === before) show(status);
}

/** One at a time, so that the last choice is the one that stays stored. */
function change(path, fields) {
  asked++;
  dismiss();
  changes = changes.then(async () => {
    try {
      const status = await postJson(path, new URLSearchParams(fields));
      if (asked === answered + 1) show(status);
    } catch (error) {
      report(error);
    }
    answered++;
  });
}

function show(status) {
  say("device-in-use", status.device);
  say("fallback", status.fallback_reason && `Fell back to ${status.device}: ${status.fallback_reason}`);
  say("settings-error", status.settings_error);
  const facts = { mode: `${status.mode} (${SOURCES[status.mode_source]})`, ...status.engine };
  update(byId("engine"), Object.entries(facts).flatMap(factTerms));
  update(byId("trace"), status.trace.map(traceStep));
  for (const radio of byId("modes").querySelectorAll("input")) radio.checked = radio.value === (status.stored_mode ?? "auto");
  say("mode-note", modeNote(status));
  say("calibration", calibrationNote(status.last_calibration));
  const { state, error } = status.calibration ?? {};
  say("recalibration", { running: "Calibrating…", failed: `The last try failed: ${error}` }[state]);
  byId("recalibration").classList.toggle("error", state === "failed");
  setUsable(byId("calibrate"), state !== "running");
}

function factTerms([key, value]) {
  const name = key[0].toUpperCase() + key.slice(1).replaceAll("_", " ");
  return [element("dt", {}, name), element("dd", {}, inWords(value))];
}

function inWords(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null) return "none";
  return typeof value === "object" ? JSON.stringify(value, null, 1) : String(value);
}

function traceStep({ device, status, reason, detail }) {
  const why = [detail, reason && `(${reason})`].filter(Boolean).join(" ");
  return element("li", {}, element("b", {}, device), badge(status), element("p", { class: "quiet" }, why));
}

function modeNote({ mode, mode_source: source, stored_mode: stored }) {
  const kept = stored ? `${stored} is stored` : "No mode is stored, which means auto";
  if (source === "option") return `${kept}. This start was given ${mode} by --device or OCRSERVE_DEVICE, which goes first.`;
  return (stored ?? "auto") === mode ? `${kept}. A change takes effect at the next start.` : `${kept}, and takes effect at the next start.`;
}

function calibrationNote(calibration) {
  if (!calibration) return "This host and these models have not been calibrated.";
  const { cpu_seconds: cpu, accelerator, accelerator_seconds: other, winner, date } = calibration;
  const rival = accelerator ? ` and ${duration(other)} on ${accelerator}, so auto takes ${winner}` : ", and there is no accelerator";
  return `A page takes ${duration(cpu)} on the CPU${rival}. Measured ${new Date(date).toLocaleString()}.`;
}

// Not change, which the mode that is already ticked would not send. The arrow keys click too.
byId("modes").addEventListener("click", ({ target }) => target.name === "mode" && change("device/mode", { mode: target.value }));
onPress("calibrate", () => change("device/calibrate"));
