// The line below the header, which is in sight from every view.

import { Interrupted, explained } from "./api.js";
import { byId, onPress, say } from "./dom.js";

let awaitsServer = false;

export function tell(message, tone = "warning") {
  awaitsServer = false;
  byId("notice").hidden = !message;
  byId("notice").className = `notice ${tone}`;
  say("notice-text", message);
}

export const dismiss = () => tell(null);

export function report(error) {
  tell(explained(error), "error");
  awaitsServer = error instanceof Interrupted;
}

export function serverIsBack() {
  if (awaitsServer) tell("The server answers again. Your last action was not done, so repeat it.");
}

onPress("dismiss", dismiss);
