// The three ways to give a file: picking, dropping and pasting.

import { byId, onPress } from "./dom.js";

export function onFiles(receive) {
  const picker = byId("file");
  const take = (files) => {
    if (files.length && !byId("views").hidden) receive([...files]);
  };
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  const markDrag = (dragged) => byId("drop").classList.toggle("dragged", dragged);

  onPress("choose", () => picker.click());
  picker.addEventListener("change", () => {
    take(picker.files);
    // Or picking the same file again would change nothing.
    picker.value = "";
  });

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
    take(event.dataTransfer.files);
  });

  addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    take(event.clipboardData.files);
  });
}
