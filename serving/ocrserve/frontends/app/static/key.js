// Asking for the key, and forgetting it.

import { hasKey, setKey } from "./api.js";
import { byId, onPress, say } from "./dom.js";

const WRONG_KEY = "The server does not take that key. Enter its OCRSERVE_API_KEY, or a key from ocrserve keys add.";

/** `caller` is the server's answer to the key that the page has, if any. */
export function showKeyForm(caller) {
  const [form, wanted] = [byId("key-form"), !caller.role];
  byId("forget-key").hidden = wanted || !caller.needs_key;
  if (wanted && hasKey()) say("key-error", WRONG_KEY);
  if (wanted) setKey("");
  if (form.hidden !== wanted) return;
  form.hidden = !wanted;
  if (!wanted) return say("key-error", null);
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  byId("key").focus();
}

export function onKey(entered) {
  byId("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const key = byId("key").value.trim();
    byId("key").value = "";
    // No header can carry any other character, so no server has such a key.
    const possible = /^[!-~]+$/.test(key);
    say("key-error", possible ? null : WRONG_KEY);
    if (!possible) return;
    setKey(key);
    entered();
  });
}

onPress("forget-key", () => {
  setKey("");
  // This also drops the documents that are shown.
  location.reload();
});
