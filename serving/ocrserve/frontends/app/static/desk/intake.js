// The ways to give files: picking them or a folder, dropping and pasting.

import { byId, onPress } from "../dom.js";
import { tell } from "../notices.js";
import { counted } from "../words.js";

// As in a batch.
const HIDDEN_OR_UNFINISHED = /\/(\.|~\$)|\/.*\.(part|partial|filepart|tmp|crdownload|download)$/i;

/** `receive` takes a list of `{name, file}`. Inside a folder, the name is a path. */
export function onFiles(isOpen, receive) {
  const take = (found) => {
    const files = found.filter(({ inFolder, name }) => !(inFolder && HIDDEN_OR_UNFINISHED.test(name)));
    const left = found.length - files.length;
    if (!isOpen()) return;
    tell(left ? `Left out: ${counted(left, "hidden or unfinished file")}.` : files.length ? null : "That folder has no files.");
    if (files.length) receive(files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true })));
  };
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  const markDrag = (dragged) => byId("drop").classList.toggle("dragged", dragged);

  for (const [button, picker] of [["choose", byId("file")], ["choose-folder", byId("folder")]]) {
    onPress(button, () => picker.click());
    picker.addEventListener("change", () => {
      take([...picker.files].map(named));
      // Or picking the same file again would change nothing.
      picker.value = "";
    });
  }

  // The whole window takes a drop, since the browser would leave the page for a file that misses.
  addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    markDrag(true);
  });
  addEventListener("dragleave", () => markDrag(false));
  addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    markDrag(false);
    filesOf(event.dataTransfer).then(take);
  });

  addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    filesOf(event.clipboardData).then(take);
  });
}

const named = (file) => ({ name: file.webkitRelativePath || file.name, file, inFolder: Boolean(file.webkitRelativePath) });

/** The items can be asked only while their event lasts, so before any wait. */
async function filesOf(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => (item.webkitGetAsEntry()?.isDirectory ? walk(item.webkitGetAsEntry()) : named(item.getAsFile())));
  return (await Promise.all(found)).flat();
}

/** What cannot be opened comes without a file, and so gets its row and its error. */
async function walk(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ name, inFolder: true, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
    const [reader, entries] = [entry.createReader(), []];
    // They come a hundred at a time.
    for (let more; (more = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) entries.push(...more);
    return (await Promise.all(entries.map(walk))).flat();
  } catch {
    return [{ name, inFolder: true, file: null }];
  }
}
