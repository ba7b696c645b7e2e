// Going through a folder by keyboard. A decision is about the card that is shown, as it is shown.

import { $, bar, make, showError } from "./dom.js";
import { json, request } from "./server.js";
import { Stage } from "./stage.js";

const DECIDED = { accept: "accepted", reject: "rejected", edit: "edited" };
const UNDONE = 100;
const stage = new Stage($("#review-stage"));
const input = $("#editor input");
/** `shown` has the `folder` and `queue` that its `card` came from, and is null while one loads. */
let [shown, pictured, loading, saving] = [null, {}, new AbortController(), false];

const remembered = (name) => JSON.parse(sessionStorage.getItem(name));
const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
const stateOf = ({ decision, edited }) => ({ decision, edited });
const isEditing = () => !$("#editor").hidden;
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);

export async function open() {
  let folders;
  try {
    ({ folders } = await json("reviews"));
  } catch (error) {
    $("#choices").hidden = $("#card").hidden = stage.element.hidden = true;
    $("#review-note").textContent = `${error.message}.`;
    return;
  }
  const options = folders.map(({ id, name }) => Object.assign(make("option", "", name), { value: id }));
  $("#folders").replaceChildren(...options);
  const last = remembered("place");
  const known = folders.some(({ id }) => id === last?.folder);
  if (known) [$("#folders").value, $("#queue").value] = [last.folder, last.queue];
  $("#choices").hidden = !folders.length;
  if (folders.length) return isEditing() || start(known ? last.key : null);
  $("#review-note").textContent =
    "There is nothing to review yet. Run `deixis label` or `deixis audit`, and then `deixis serve FOLDER`.";
}

function start(key = null) {
  $("#card").hidden = $("#quality").hidden = stage.element.hidden = true;
  const source = { folder: $("#folders").value, queue: $("#queue").value };
  return go(source, key, key ? "here" : "undecided").catch(showError);
}

/** Every card is fetched anew, so that what others have decided shows. The latest call wins. */
async function go({ folder, queue }, at, step) {
  loading.abort();
  const [{ signal }, before] = [(loading = new AbortController()), shown];
  shown = null;
  try {
    const query = new URLSearchParams({ queue, step, count: 1, ...(at ? { at } : {}) });
    const { items: [card], ...about } = await json(`reviews/${folder}?${query}`, null, signal);
    if (about.problems.length) showError(new Error(`Skipped: ${about.problems.join("; ")}`));
    $("#review-note").textContent = card ? card.image : "This folder has no expression.";
    if (!card) return;
    const seen = await picture(folder, card, signal);
    signal.throwIfAborted();
    shown = { folder, queue, card, seen, ...about };
    remember("place", { folder, queue, key: card.key });
    render(before?.folder === folder && before.queue === queue ? before : null, step);
  } catch (error) {
    if (!signal.aborted) $("#card").hidden = stage.element.hidden = true;
    throw error;
  }
}

/** Whether it can be seen. */
async function picture(folder, { image, targets, rivals, masks, verdict }, signal) {
  if (pictured.folder !== folder || pictured.image !== image) {
    URL.revokeObjectURL(pictured.url);
    [pictured, stage.element.hidden] = [{}, true]; // Never one picture under another's boxes.
    try {
      const response = await request(`reviews/${folder}/picture?${new URLSearchParams({ image })}`, null, signal);
      pictured = { folder, image, url: URL.createObjectURL(await response.blob()) };
      stage.show(pictured.url, ...response.headers.get("X-Size").split("x").map(Number));
    } catch (error) {
      signal.throwIfAborted();
      $("#review-note").textContent = `Nothing can be decided here: ${error.message}.`;
      return false;
    }
  }
  const caption = verdict && verdict !== "ok" && rivals.length === 1 ? "rival" : "";
  const lit = targets.map(({ id, box }) => ({ box, look: "lit", caption: `${id}` }));
  stage.element.hidden = false;
  stage.draw([...rivals.map((box) => ({ box, look: "faint", caption })), ...lit], masks);
  return true;
}

function question({ targets, changed }) {
  if (targets.length === 1) return "Is it true of the yellow box, and of nothing else?";
  if (targets.length) return `Does it fit the ${targets.length} yellow boxes, and nothing else?`;
  const why = changed ? ` It has “${changed.false}” in place of “${changed.true}”.` : "";
  return `This is a negative: accept it if it fits nothing in the picture.${why}`;
}

function render(before, step) {
  const { card, seen, start, total, decided } = shown;
  const sureness = `${card.calibrated ? "confidence" : "score"} ${card.confidence.toFixed(2)}`;
  const about = [card.label, ...(card.aspects ?? []), card.verdict, sureness, DECIDED[card.decision]];
  $("#about").textContent = about.filter(Boolean).join(" · ");
  $("#question").textContent = question(card);
  Object.assign($("#text"), { textContent: card.edited ?? card.text, className: card.decision ?? "" });
  const facts = card.facts.filter(({ kind }) => kind !== "class" && card.targets.length);
  $("#facts").replaceChildren(...facts.map(({ text, kind, probability }) => bar(`${text} (${kind})`, probability)));
  for (const button of document.querySelectorAll(".deciding button")) button.disabled = !seen;
  $("#clear").hidden = !card.decision;
  Object.assign($("#done"), { max: total, value: sum(decided) });
  const tally = Object.entries(DECIDED).filter(([own]) => decided[own]).map(([own, word]) => `${decided[own]} ${word}`);
  $("#counts").textContent = [`${start + 1} of ${total}`, ...tally].join(" · ");
  $("#news").textContent = news(before, step);
  $("#card").hidden = false;
  editing(false);
  quality();
}

function news(before, step) {
  const { start, total, decided } = shown;
  const left = total - sum(decided);
  const told = [];
  if (before && before.total !== total) told.push(`The folder has changed, and now has ${total} expressions.`);
  if (before && sum(before.decided) !== sum(decided)) told.push("Decisions were changed elsewhere.");
  if (!left) told.push("Every expression is decided.");
  else if (before && step === "undecided" && start < before.start) told.push(`Back to the ${left} that you skipped.`);
  else if (start === total - 1 && left > 1) told.push(`This is the last. N leads to the ${left} that are undecided.`);
  return told.join(" ");
}

function quality() {
  const { quality, queue } = shown;
  const row = (name, { text }) => make("p", "", `${name}: ${text}`);
  const how = queue === "sample" ? "It counts up to the first that you skip." : "Review the random sample to find out.";
  $("#quality div").replaceChildren(
    ...(quality ? [make("strong", "", row("Right", quality.overall))] : []),
    ...Object.entries(quality?.by_kind ?? {}).map(([kind, own]) => row(kind, own)),
    make("p", "hint", quality && queue !== "sample" ? "From the random sample alone." : how),
  );
  $("#quality").hidden = false;
}

function editing(on) {
  if (on && isEditing()) return input.focus();
  [$("#editor").hidden, $("#text").hidden] = [!on, on];
  input.value = $("#text").textContent;
  if (on) input.focus();
  else input.blur();
}

/** Saves a state for a card, unless another than `seen` stands by now. Returns the saved state. */
async function save(from, card, state, seen) {
  const { image, object_id, box, objects, text, occurrence } = card;
  try {
    const body = { image, object_id, box, objects, text, occurrence, ...state, seen };
    const { edited, decided } = await json(`reviews/${from.folder}`, body);
    // Its own change is no news.
    from.decided = { all: sum(from.decided) + Boolean(state.decision) - Boolean(seen.decision) };
    return { decision: state.decision, edited, decided };
  } catch (error) {
    if (error.status === 409 && shown === from) await showAnew(from, card);
    throw error;
  }
}

/** What was typed is kept. */
async function showAnew(from, card) {
  const typed = isEditing() ? input.value : null;
  await go(from, card.key, "here");
  if (typed === null) return;
  editing(true);
  input.value = typed;
}

async function decide(wanted) {
  const [from, { card, queue, seen }] = [shown, shown];
  if (!seen && wanted) return;
  const wording = (isEditing() ? input.value : (card.edited ?? card.text)).trim();
  const edited = wanted && wording !== card.text ? wording : null;
  const decision = wanted === "accept" && edited !== null ? "edit" : wanted;
  const saved = await save(from, card, { decision, edited, queue }, stateOf(card));
  const done = remembered(`done ${from.folder}`) ?? [];
  remember(`done ${from.folder}`, [...done.slice(-UNDONE), { card: { ...card, masks: [] }, saved: stateOf(saved) }]);
  if (shown === from) await go(from, card.key, wanted ? "undecided" : "here");
}

async function undo() {
  const [from, done] = [shown, remembered(`done ${shown.folder}`) ?? []];
  if (!done.length) throw new Error("There is no decision of yours to undo");
  const { card, saved } = done.pop();
  try {
    await save(from, card, { ...stateOf(card), queue: card.queue }, saved);
  } catch (error) {
    if (error.status) remember(`done ${from.folder}`, done); // It was refused, and will be again.
    throw error;
  }
  remember(`done ${from.folder}`, done);
  if (shown === from) await go(from, card.key, "here");
}

const ACTIONS = {
  a: () => decide("accept"),
  r: () => decide("reject"),
  e: () => shown.seen && editing(true),
  u: undo,
  n: () => go(shown, shown.card.key, "undecided"),
  ArrowLeft: () => go(shown, shown.card.key, "previous"),
  ArrowRight: () => go(shown, shown.card.key, "next"),
  clear: () => decide(null),
};

/** What is pressed meanwhile is dropped, so that nobody decides on what they have not seen. */
async function act(name) {
  if (saving || !shown) return;
  if (isEditing() && !["a", "r", "e"].includes(name) && input.value !== $("#text").textContent) {
    return showError(new Error("Your wording is not saved yet; press Enter to save it, or Escape to drop it"));
  }
  saving = true;
  showError(null);
  try {
    await ACTIONS[name]();
  } catch (error) {
    showError(error);
  }
  saving = false;
}

document.addEventListener("keydown", (event) => {
  if ($("#review").hidden || $("#card").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("select")) return;
  if (isEditing()) {
    if (event.key === "Escape") editing(false);
    else if (/^\S$/u.test(event.key)) input.focus(); // Typing goes on in the editor.
    return;
  }
  const name = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (!Object.hasOwn(ACTIONS, name)) return;
  event.preventDefault();
  if (!event.repeat || name.startsWith("Arrow")) act(name);
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => act(button.dataset.key));
}
$("#editor").addEventListener("submit", (event) => {
  event.preventDefault();
  act("a");
});
for (const list of [$("#folders"), $("#queue")]) {
  let byPointer = false; // Someone who types in the list keeps the focus there.
  list.addEventListener("pointerdown", () => (byPointer = true));
  list.addEventListener("keydown", () => (byPointer = false));
  list.addEventListener("change", () => {
    if (byPointer) list.blur();
    showError(null);
    start();
  });
}
