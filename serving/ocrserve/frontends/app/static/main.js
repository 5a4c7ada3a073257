// The frame: the key, the three views, and keeping the one that is shown up to date.

import { KeyRefused, Unreachable, access, explained, getJson, hasKey, setKey } from "./api.js";
import * as device from "./device.js";
import { byId, onPress, say } from "./dom.js";
import * as models from "./models.js";
import * as read from "./read.js";

const REFRESH_MS = 2000;
const VIEWS = new Map(Object.entries({ read, models, device }));
const WRONG_KEY = "That key is wrong. Enter the value of OCRSERVE_API_KEY that the server was started with.";
const RETRYING = "The server cannot be reached. Check the network and that ocrserve serve is running. This page keeps trying.";

let timer;

function currentView() {
  const name = location.hash.slice(1);
  return VIEWS.has(name) ? name : "read";
}

function showView() {
  for (const name of VIEWS.keys()) {
    const shown = name === currentView();
    byId(`${name}-view`).hidden = !shown;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = shown ? "page" : null;
  }
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  try {
    // Asked each time, as a restarted server may have other ports and limits.
    const server = await getJson("server");
    say("about", `ocrserve ${server.version} · ${server.frontend} front end`);
    byId("forget-key").hidden = !server.needs_key;
    byId("key-form").hidden = true;
    await VIEWS.get(currentView()).refresh(server);
    byId("views").hidden = false;
    say("connection", null);
  } catch (error) {
    if (error instanceof KeyRefused) return;
    say("connection", error instanceof Unreachable ? RETRYING : explained(error));
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function askForKey() {
  if (hasKey()) say("key-error", WRONG_KEY);
  setKey("");
  say("connection", null);
  byId("views").hidden = byId("forget-key").hidden = true;
  byId("key-form").hidden = false;
  byId("key").focus();
}

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = byId("key").value.trim();
  byId("key").value = "";
  // No header can carry any other character, so no server has such a key.
  const possible = /^[!-~]+$/.test(key);
  say("key-error", possible ? null : WRONG_KEY);
  if (possible) {
    setKey(key);
    refresh();
  }
});

onPress("forget-key", () => {
  setKey("");
  // This also drops the document that is shown.
  location.reload();
});

access.addEventListener("refused", askForKey);
addEventListener("hashchange", showView);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
showView();
