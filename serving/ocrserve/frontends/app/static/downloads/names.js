// The names of downloads. A file's name may be anything, and must not become a path out of the archive.

import { partOf } from "../desk/status.js";

const SCAN_SUFFIX = /\.(pdf|tiff?|png|jpe?g|jp2|webp|gif|bmp|p[nbgp]m|hei[cf]|avif)$/i;
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Cs}\\:*?"<>|]/gu;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i;
// With room for a suffix, within the 255 that file systems allow.
const MOST_BYTES = 200;

/** five.pdf gives five.xlsx, and a part of it "five (2 of 5 pages).xlsx". */
export function pathOf(reading, suffix, taken = new Set()) {
  const stem = reading.name.replace(SCAN_SUFFIX, "").split("/").map(safe).join("/");
  const part = partOf(reading) ? ` (${partOf(reading)})` : "";
  for (let number = 1; ; number++) {
    const path = `${stem}${part}${number > 1 ? ` (${number})` : ""}.${suffix}`;
    // Many file systems tell neither case nor the two ways to write an accent apart.
    const key = path.normalize().toLowerCase();
    if (!taken.has(key)) {
      taken.add(key);
      return path;
    }
  }
}

function safe(name) {
  const characters = [...name.replace(UNSAFE, "_")].slice(0, MOST_BYTES);
  while (new TextEncoder().encode(characters.join("")).length > MOST_BYTES) characters.pop();
  return characters.join("").replace(/^[.\s]+|[.\s]+$/g, "_").replace(WINDOWS_DEVICE, "_$1") || "_";
}
