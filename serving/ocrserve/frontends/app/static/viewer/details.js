// The dialog with a reading's timings and models, and the same call from a script.

import { byId, element, say } from "../dom.js";
import { duration } from "../words.js";
import { curlCall, tritonCall } from "./calls.js";
import { onCopy } from "./clipboard.js";

const STAGES = { decode: "Decode", det: "Detect", rec: "Recognise", ser: "Fields", structure: "Tables", all: "Total" };

export function showDetails(reading, server) {
  const { device, models, time_profile: seconds } = reading.about;
  const facts = [
    ...Object.entries(STAGES).flatMap(([stage, name]) => (stage in seconds ? [[name, duration(seconds[stage])]] : [])),
    ["Device", device],
    ["Models", Object.entries(models).map((model) => model.join(":")).join(", ")],
  ];
  byId("timings").replaceChildren(...facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  // The server does not tell the options of a job from an earlier visit.
  byId("calls").hidden = !reading.file;
  say("curl", reading.file && curlCall(reading, server));
  say("triton", reading.file && tritonCall(reading, server));
  byId("details").showModal();
}

for (const name of ["curl", "triton"]) onCopy(`copy-${name}`, () => ({ "text/plain": byId(name).textContent }));
