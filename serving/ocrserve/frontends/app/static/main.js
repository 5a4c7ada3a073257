// The frame: the views that the key's role may see, kept up to date.

import { KeyRefused, Unreachable, connection, explained, getJson } from "./api.js";
import * as read from "./desk/read.js";
import * as device from "./device.js";
import { byId, say } from "./dom.js";
import { onKey, showKeyForm } from "./key.js";
import * as models from "./models.js";
import { serverIsBack } from "./notices.js";

const REFRESH_MS = 2000;
const VIEWS = { read, models, device };
const VIEWS_OF_ROLE = { read: ["read", "models"], metrics: ["models"], admin: ["read", "models", "device"] };
const RETRYING =
  "The server cannot be reached, so what you see may be out of date. " +
  "Check the network and that ocrserve serve is running. This page keeps trying.";

let allowed = [];
let timer;
let turn = 0;

const currentView = () => allowed.find((name) => location.hash === `#${name}`) ?? allowed[0];

function showView() {
  for (const name of Object.keys(VIEWS)) {
    const [shown, link] = [name === currentView(), document.querySelector(`nav a[href="#${name}"]`)];
    byId(`${name}-view`).hidden = !shown;
    link.ariaCurrent = shown ? "page" : null;
    link.hidden = !allowed.includes(name);
  }
  if (!allowed.length) byId("views").hidden = true;
}

async function refresh() {
  clearTimeout(timer);
  const own = ++turn;
  let fault = null;
  try {
    const caller = await getJson("access");
    // That answer may be to an earlier key.
    if (own !== turn) return;
    allowed = VIEWS_OF_ROLE[caller.role] ?? [];
    showView();
    showKeyForm(caller);
    if (caller.role) await refreshViews(caller);
  } catch (error) {
    if (!(error instanceof KeyRefused)) fault = error instanceof Unreachable ? RETRYING : explained(error);
  }
  if (own !== turn) return;
  say("connection", fault);
  document.body.classList.toggle("offline", Boolean(fault));
  // Files that wait for the server go on in a tab that is not in front.
  if (!document.hidden || read.isBusy()) refreshSoon();
}

async function refreshViews(caller) {
  // Asked each time, as a restarted server may have other ports and limits.
  const server = await getJson("server");
  say("about", [caller.name && `${caller.name} (${caller.role})`, `ocrserve ${server.version}`, server.frontend].filter(Boolean).join(" · "));
  // Files are read whichever view is shown.
  const names = allowed.filter((name) => name === "read" || name === currentView());
  await Promise.all(names.map((name) => VIEWS[name].refresh(server, caller)));
  byId("views").hidden = !allowed.length;
  serverIsBack();
}

function refreshSoon() {
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

onKey(refresh);
connection.addEventListener("interrupted", () => document.hidden && refreshSoon());
addEventListener("hashchange", () => {
  showView();
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
