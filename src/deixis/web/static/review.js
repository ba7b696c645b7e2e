// Going through a folder by keyboard. A decision is saved before the next expression shows.

import { $, make, showError } from "./dom.js";
import { json, request } from "./server.js";
import { Stage } from "./stage.js";

const STRETCH = 50;
const DECIDED = { accept: "accepted", reject: "rejected", edit: "edited" };
const stage = new Stage($("#review-stage"));
const input = $("#editor input");
let [stretch, at, pictured, busy] = [null, 0, {}, false];

const path = () => `reviews/${$("#folders").value}`;
const current = () => stretch.items[at - stretch.start];

export async function open() {
  const before = $("#folders").value;
  let folders;
  try {
    ({ folders } = await json("reviews"));
  } catch (error) {
    $("#folders").hidden = $("#card").hidden = stage.element.hidden = true;
    $("#review-note").textContent = `${error.message}.`;
    return;
  }
  const options = folders.map(({ id, name }) => Object.assign(make("option", "", name), { value: id }));
  $("#folders").replaceChildren(...options);
  if (folders.some(({ id }) => id === before)) $("#folders").value = before;
  $("#folders").hidden = !folders.length;
  if (folders.length) return exclusively(start);
  $("#review-note").textContent =
    "There is nothing to review yet. Run `deixis label` or `deixis audit`, and then `deixis serve FOLDER`.";
}

async function start() {
  $("#card").hidden = stage.element.hidden = true;
  [stretch, pictured] = [await json(`${path()}?count=${STRETCH}`), {}];
  if (stretch.problems.length) showError(new Error(`Skipped: ${stretch.problems.join("; ")}`));
  if (stretch.total) await go(stretch.start);
  else $("#review-note").textContent = "This folder has no expression.";
}

async function go(place) {
  const next = Math.min(Math.max(place, 0), stretch.total - 1);
  if (!stretch.items[next - stretch.start]) {
    stretch = await json(`${path()}?start=${Math.max(next - 5, 0)}&count=${STRETCH}`);
  }
  at = next;
  const item = current();
  try {
    await picture(item);
  } finally {
    card(item);
  }
}

async function picture({ image, box, rivals, verdict }) {
  if (pictured.image !== image) {
    URL.revokeObjectURL(pictured.url);
    [pictured, stage.element.hidden] = [{}, true]; // Never one picture under another's boxes.
    const response = await request(`${path()}/picture?${new URLSearchParams({ image })}`);
    pictured = { image, url: URL.createObjectURL(await response.blob()) };
    stage.show(pictured.url, ...response.headers.get("X-Size").split("x").map(Number));
  }
  const caption = verdict && verdict !== "ok" && rivals.length === 1 ? "rival" : "";
  stage.draw([...rivals.map((own) => ({ box: own, look: "faint", caption })), { box, look: "lit" }]);
}

function card(item) {
  const sureness = `${item.calibrated ? "confidence" : "score"} ${item.confidence.toFixed(2)}`;
  const facts = [item.label, ...item.aspects, item.verdict, sureness];
  $("#about").textContent = [...facts, DECIDED[item.decision]].filter(Boolean).join(" · ");
  Object.assign($("#text"), { textContent: item.edited ?? item.text, className: item.decision ?? "" });
  $("#review-note").textContent = `${item.image}, object ${item.object_id}`;
  const counts = Object.entries(stretch.decided);
  Object.assign($("#done"), { max: stretch.total, value: counts.reduce((sum, [, n]) => sum + n, 0) });
  const tally = counts.map(([decision, n]) => `${n} ${DECIDED[decision]}`);
  $("#counts").textContent = [`${at + 1} of ${stretch.total}`, ...tally].join(" · ");
  $("#card").hidden = false;
  editing(false);
}

function editing(on) {
  [$("#editor").hidden, $("#text").hidden] = [!on, on];
  input.value = $("#text").textContent;
  if (on) input.focus();
  else input.blur();
}

async function decide(decision, edited = null) {
  const item = current();
  // Accepting an edit accepts the new wording.
  if (decision === "accept" && item.edited) [decision, edited] = ["edit", item.edited];
  const { image, object_id, box, text } = item;
  const saved = await json(path(), { image, object_id, box, text, decision, edited });
  Object.assign(item, { decision, edited: saved.edited });
  stretch.decided = saved.decided;
  await go(decision ? at + 1 : at);
}

/** Keys pressed meanwhile are dropped, so that nobody decides on what they have not seen. */
async function exclusively(action) {
  if (busy) return;
  busy = true;
  showError(null);
  try {
    await action();
  } catch (error) {
    showError(error);
  }
  busy = false;
}

const KEYS = {
  a: () => decide("accept"),
  r: () => decide("reject"),
  u: () => decide(null),
  e: () => editing(true),
  ArrowLeft: () => go(at - 1),
  ArrowRight: () => go(at + 1),
};

document.addEventListener("keydown", (event) => {
  if ($("#review").hidden || $("#card").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === input) return event.key === "Escape" && editing(false);
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) exclusively(action);
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => exclusively(KEYS[button.dataset.key]));
}
$("#editor").addEventListener("submit", (event) => {
  event.preventDefault();
  exclusively(() => decide("edit", input.value));
});
$("#folders").addEventListener("change", () => exclusively(start));
