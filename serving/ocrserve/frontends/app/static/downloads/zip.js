// A ZIP archive, without compression. Its entries stay blobs, which a browser can keep on its disk.

import { Problem } from "../api.js";

const [MOST_BYTES, MOST_ENTRIES] = [2 ** 32 - 1, 2 ** 16 - 1];
const [LOCAL, CENTRAL, END] = [0x04034b50, 0x02014b50, 0x06054b50];
const [VERSION, MADE_ON_UNIX, UTF_8, READABLE_FILE] = [20, 3 << 8, 1 << 11, 0o100644 * 2 ** 16];

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

/** Takes pairs of a name and a blob. */
export async function zipOf(entries) {
  const [files, directory, now] = [[], [], new Date()];
  const time = (now.getHours() << 11) | (now.getMinutes() << 5) | (now.getSeconds() >> 1);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  let offset = 0;
  for (const [text, content] of entries) {
    const name = new TextEncoder().encode(text);
    const shared = [...short(VERSION, UTF_8, 0, time, date), ...long(await crcOf(content), content.size, content.size), ...short(name.length, 0)];
    const head = Uint8Array.of(...long(LOCAL), ...shared, ...name);
    files.push(head, content);
    directory.push(Uint8Array.of(...long(CENTRAL), ...short(MADE_ON_UNIX | VERSION), ...shared, ...short(0, 0, 0), ...long(READABLE_FILE, offset), ...name));
    offset += head.length + content.size;
  }
  const size = directory.reduce((sum, entry) => sum + entry.length, 0);
  if (offset + size >= MOST_BYTES || entries.length >= MOST_ENTRIES) throw new Problem("That is too much for one archive. Download the largest files alone, and remove them.");
  const end = Uint8Array.of(...long(END), ...short(0, 0, entries.length, entries.length), ...long(size, offset), ...short(0));
  return new Blob([...files, ...directory, end], { type: "application/zip" });
}

const short = (...numbers) => numbers.flatMap((number) => [number & 255, (number >>> 8) & 255]);
const long = (...numbers) => numbers.flatMap((number) => short(number, number >>> 16));

async function crcOf(blob) {
  const reader = blob.stream().getReader();
  let crc = -1;
  for (let piece; (piece = (await reader.read()).value); ) {
    for (let index = 0; index < piece.length; index++) crc = CRC_TABLE[(crc ^ piece[index]) & 255] ^ (crc >>> 8);
  }
  return ~crc;
}
