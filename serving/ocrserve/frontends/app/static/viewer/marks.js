// Marking a page's places to check in its text.

import { element } from "../dom.js";
import { wordsOf } from "./doubts.js";
import { centreOf, contains } from "./geometry.js";

const MOST_SKIPPED = 40;

export const toneOf = ({ kind }) => (kind === "weak_word" ? "weak" : "warned");

/** Returns the elements that show each doubt, which may be none. A unit has its `node`, its `box` and its `text`. */
export function markDoubts(page, doubts, units) {
  const shownBy = new Map(doubts.map((doubt) => [doubt, []]));
  const byWord = new Map(doubts.filter((doubt) => doubt.word).map((doubt) => [doubt.word, doubt]));
  const centres = new Map(wordsOf(page).map((word) => [word, centreOf(word.box)]));
  for (const unit of units.filter(({ box }) => [...byWord.keys()].some((word) => contains(box, centres.get(word))))) {
    const words = [...centres.keys()].filter((word) => contains(unit.box, centres.get(word)));
    markWords(unit, words, byWord, shownBy);
  }
  // A word that its paragraph has joined to another is marked as a whole area is.
  for (const [doubt, nodes] of shownBy) {
    if (nodes.length || !doubt.box || doubt.kind === "damaged_page") continue;
    const inside = units.filter(({ box }) => !doubt.word && contains(doubt.box, centreOf(box)));
    for (const { node } of inside.length ? inside : units.filter(({ box }) => contains(box, centreOf(doubt.box)))) {
      node.classList.add("doubted", toneOf(doubt));
      node.title = doubt.message;
      nodes.push(node);
    }
  }
  return shownBy;
}

/** It follows all of the unit's words through the text, so that the right one of two alike is marked. */
function markWords({ node, text }, words, byWord, shownBy) {
  const pieces = [];
  let [written, passed] = [0, 0];
  for (const word of words) {
    const start = text.indexOf(word.text, passed);
    // One that lies far ahead is another word that reads the same.
    if (start < 0 || (passed && start - passed > MOST_SKIPPED)) continue;
    passed = start + word.text.length;
    const doubt = byWord.get(word);
    if (!doubt) continue;
    const mark = element("mark", { class: toneOf(doubt), title: doubt.message }, word.text);
    pieces.push(text.slice(written, start), mark);
    shownBy.get(doubt).push(mark);
    written = passed;
  }
  (node.querySelector(".text") ?? node).replaceChildren(...pieces, text.slice(written));
}
