// The clipboard.

import { onPress } from "../dom.js";
import { tell } from "../notices.js";

const CONFIRM_MS = 1500;

/** `contents` returns the text for each media type. */
export function onCopy(target, contents) {
  onPress(target, (button) => {
    if (!copy(contents())) return tell("The browser does not let this page copy. Select the text, and copy it yourself.", "error");
    button.dataset.label ??= button.textContent;
    button.style.minWidth = `${button.offsetWidth}px`;
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = button.dataset.label), CONFIRM_MS);
  });
}

/** By command, since a page that comes over plain HTTP from another host has no navigator.clipboard. */
function copy(contents) {
  const listening = new AbortController();
  let copied = false;
  const fill = (event) => {
    copied = true;
    for (const [type, text] of Object.entries(contents)) event.clipboardData.setData(type, text);
    event.preventDefault();
  };
  // Nothing is copied while the caret is still in a password field.
  getSelection().removeAllRanges();
  document.addEventListener("copy", fill, { signal: listening.signal });
  document.execCommand("copy");
  listening.abort();
  return copied;
}
