// The clipboard and downloads.

import { Problem } from "./api.js";
import { element } from "./dom.js";

const CONFIRM_MS = 1500;
const DOWNLOAD_START_MS = 60_000;

export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    copyByCommand(text);
  }
  button.dataset.label ??= button.textContent;
  button.style.minWidth = `${button.offsetWidth}px`;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), CONFIRM_MS);
}

export function download(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}

/** A page that comes over plain HTTP from another host has no navigator.clipboard. */
function copyByCommand(text) {
  let copied = false;
  const fill = (event) => {
    copied = true;
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  // Nothing is copied while the caret is still in a password field.
  getSelection().removeAllRanges();
  document.addEventListener("copy", fill);
  document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Problem("The browser does not let this page copy. Select the text, and copy it yourself.");
}
