// A page's places to check: its warnings, and the weak words that no warning covers.

import { boundsOf, centreOf, contains, upright } from "./geometry.js";

// Numbers have the server's own, stricter test.
const WEAK = 0.6;
const WEAK_WORD = "This word may be misread. Compare it with the page.";

export const wordsOf = (page) => page.lines.flatMap((line) => line.words ?? []);

/** Each has a `message`, a `box` or null, and the `word` if it is about one. They come from the top down. */
export function doubtsOf(page) {
  const words = wordsOf(page);
  const warnings = page.warnings.map(({ kind, message, box }) => {
    const word = kind === "doubtful_number" ? words.find((each) => String(each.box) === String(box)) : undefined;
    return { kind, message, box, word };
  });
  const covers = (word) => (warning) => warning.word === word || (warning.kind === "unread_text" && warning.box && contains(warning.box, centreOf(word.box)));
  const weak = words.filter((word) => word.score < WEAK && !warnings.some(covers(word)));
  const doubts = [...warnings, ...weak.map((word) => ({ kind: "weak_word", message: WEAK_WORD, box: word.box, word }))];
  const top = ({ box }) => (box ? boundsOf(box.map((corner) => upright(corner, page))).top : -1);
  return doubts.sort((a, b) => top(a) - top(b));
}
