// A result is tied to the boxes that it was made for, and says so when they are no longer those.

import { make } from "./dom.js";

const placed = (objects) => JSON.stringify(objects.map((own) => own && [own.number, own.box]));

/** Returns a function that tells whether `objects()` are still as they are now. */
export function unchanged(objects) {
  const before = placed(objects());
  return () => placed(objects()) === before;
}

/**
 * `holds` tells whether the result is still about its box, and `current` whether the other boxes
 * are still those that it was checked against. Its `marks` are drawn while both are true.
 */
export function result({ holds = () => true, current = () => true, gone = "", marks = [] }, ...children) {
  const [body, note] = [make("div", "result", ...children), make("p", "hint stale")];
  return Object.assign(make("div", "tied", note, body), { holds, current, gone, marks, body, note });
}

export function refresh() {
  for (const own of document.querySelectorAll(".tied")) {
    const [holds, current] = [own.holds(), own.current()];
    own.body.hidden = !holds;
    own.note.hidden = holds && current;
    own.note.textContent = holds ? "Out of date: the boxes have changed since." : own.gone;
    own.classList.toggle("outdated", !current);
  }
}

export function marks() {
  const shown = [...document.querySelectorAll("form:not([hidden]) .tied")];
  return shown.filter((own) => own.holds() && own.current()).flatMap((own) => own.marks);
}
