// Describe, locate, ask and score. Each takes its form, the bench and a signal, and fills `out`.

import { bar, make } from "./dom.js";
import { result, unchanged } from "./results.js";
import { json, streamed } from "./server.js";

const STRONG = 3; // Nats that get the full color.
const VERDICTS = {
  found: "Found.",
  ambiguous: "Ambiguous: another box fits about as well.",
  absent: "Absent: no box seems to show this.",
};

function boxed(objects) {
  return objects.length ? { boxes: objects.map((o) => o.box), labels: objects.map((o) => o.label) } : {};
}

/** The request's region, and a result that holds while that is selected and unmoved. */
function aboutTheSelection(editor) {
  const { selected } = editor;
  const about = selected ? `box ${selected.number}` : "the whole picture";
  const gone = `The last result was about ${about}${selected ? " as it then was" : ""}.`;
  const tied = result({ holds: unchanged(() => [editor.selected]), gone }, make("h3", "", `About ${about}`));
  return [selected ? { boxes: [selected.box] } : {}, tied];
}

function views({ views }) {
  const figures = Object.entries(views).map(([name, src]) => {
    const alt = name.startsWith("shown") ? "What the model is shown" : "Blacked out, to guide away from";
    return make("figure", "", Object.assign(make("img"), { src, alt }), make("figcaption", "", alt));
  });
  return make("div", "pair", ...figures);
}

function described({ object_id, label, expressions, declined }) {
  const said = expressions.flatMap(({ text, confidence, facts }) => {
    const judged = facts.filter(({ kind }) => kind !== "class");
    const told = judged.map(({ text, kind, probability }) => `${text} (${kind}, ${probability.toFixed(2)})`);
    return [bar(text, confidence), ...(told.length ? [make("p", "hint", told.join(" · "))] : [])];
  });
  const reasons = [...new Set(declined.map(({ reason }) => reason))].map((own) => make("p", "", own));
  const summary = make("summary", "", expressions.length ? "Why not more" : "No expression");
  const details = Object.assign(make("details", "", summary, ...reasons), { open: !expressions.length });
  const title = make("p", "", make("strong", "", `${object_id} ${label}`));
  return [title, ...said, ...(reasons.length ? [details] : [])];
}

export async function describe(form, { image, editor }, out, signal) {
  const by = new FormData(form).getAll("by");
  const objects = [...editor.objects];
  const chosen = editor.selected ? [editor.selected] : objects;
  if (!chosen.length) throw new Error("There is no box to describe; draw one on the picture");
  const asked = { image, ...boxed(objects), ids: objects.map((own) => own.number), by: by.length ? by : null };
  const current = unchanged(() => editor.objects);
  const ties = chosen.map((own) => unchanged(() => editor.objects.filter((other) => other === own)));
  // One at a time, so that each shows as soon as it is done.
  for (const [n, own] of chosen.entries()) {
    const { objects: [found] } = await json("describe", { ...asked, only: objects.indexOf(own) }, signal);
    const marks = (found.unboxed_rivals ?? []).map(({ box }) => ({ box, caption: "unboxed", look: "faint" }));
    const gone = `Box ${own.number} was moved or removed.`;
    out.lastChild.before(result({ holds: ties[n], current, gone, marks }, ...described(found)));
    editor.render();
  }
}

export async function locate(form, { image, editor }, out, signal) {
  const among = form.elements.among.checked ? [...editor.objects] : [];
  const untouched = unchanged(() => editor.objects);
  const found = await json("locate", { image, text: form.elements.text.value, ...boxed(among) }, signal);
  if (!untouched()) throw new Error("The boxes changed during the search; search again");
  // What the detector found becomes a box like any other.
  const objects = found.candidates.map(
    (own, n) => among[n] ?? editor.objects.find(({ box }) => `${box}` === `${own.box}`) ?? editor.add(own),
  );
  const ranked = objects.map((object, n) => ({ object, ...found.candidates[n], n }));
  ranked.sort((a, b) => b.probability - a.probability);
  const matches = ranked.filter(({ n }) => found.indices.includes(n));
  const name = ({ object }) => `${object.number} ${object.label ?? "box"}`;
  const lines = matches.length === 1
    ? ranked.filter((own) => own.probability > 0).map((own) => bar(name(own), own.probability))
    : matches.map((own) => make("p", "", name(own)));
  const why = found.failed ? ` The best box does not show \u201c${found.failed}\u201d.` : "";
  const verdict = make("p", "", make("strong", "", VERDICTS[found.verdict]), why);
  const marks = matches.map(({ object }) => ({ object, caption: "✓", look: "match" }));
  out.prepend(result({ current: unchanged(() => editor.objects), marks }, verdict, ...lines));
  editor.select(matches.length === 1 ? matches[0].object : null);
}

let lastPlain = {};

export async function ask(form, { image, editor }, out, signal) {
  const [text, alpha] = [form.elements.text.value, form.elements.alpha.valueAsNumber];
  const [[region, tied], plain, guided] = [aboutTheSelection(editor), make("p", "busy"), make("p", "busy")];
  const title = make("h3", "", `Guided, alpha ${alpha.toFixed(1)}`);
  const whole = make("div", "", make("h3", "", "Plain, whole picture"), plain);
  tied.body.append(make("div", "pair", whole, make("div", "guided", title, guided)));
  out.replaceChildren(tied);
  editor.render();
  async function fill(element, more) {
    try {
      const asked = { image, text, ...more };
      const answer = await streamed("ask", asked, signal, (piece) => element.append(piece));
      element.textContent = answer.answer + (answer.complete ? "" : "…");
      return answer;
    } finally {
      element.className = "";
    }
  }
  const known = lastPlain.image === image && lastPlain.text === text;
  if (known) Object.assign(plain, { className: "", textContent: lastPlain.answer });
  const guiding = fill(guided, { alpha, views: true, ...region }).then((answer) => {
    if (alpha && !answer.alpha) title.textContent = "Unguided, from an endpoint";
    if (answer.regions.length) tied.body.append(views(answer));
    else if (alpha) tied.body.append(make("p", "hint", "No region was found, so select a box to point at one."));
    tied.marks = region.boxes ? [] : answer.regions.map((box) => ({ box, caption: "from the question", look: "match" }));
    editor.render();
  });
  await Promise.all([guiding, known || fill(plain, { alpha: 0 })]);
  lastPlain = { image, text, answer: plain.textContent };
}

function colored({ text, weight }) {
  const word = make("span", weight > 0 ? "for" : weight < 0 ? "against" : "", text);
  word.style.setProperty("--strength", 0.2 + 0.5 * Math.min(Math.abs(weight) / STRONG, 1));
  return [word, " "];
}

export async function score(form, { image, editor }, out, signal) {
  const texts = form.elements.texts.value.split("\n").filter((text) => text.trim());
  const [region, tied] = aboutTheSelection(editor);
  const scores = await json("score", { image, texts, explain: false, views: true, ...region }, signal);
  const lines = scores.texts.toSorted((a, b) => b.score - a.score).flatMap((fit) => [
    make("div", "line scored", make("span", "", ...fit.words.flatMap(colored)), make("span", "number", fit.score.toFixed(2))),
    ...(fit.note ? [make("p", "hint", fit.note)] : []),
  ]);
  tied.body.append(...lines, ...(scores.regions.length ? [views(scores)] : []));
  out.prepend(tied);
  editor.render();
}
