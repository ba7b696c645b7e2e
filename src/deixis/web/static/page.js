// The page: its tabs, the model's status, the photograph, and running a panel.

import { $, make, showError } from "./dom.js";
import * as panels from "./panels.js";
import * as review from "./review.js";
import * as results from "./results.js";
import { failure, json, request } from "./server.js";
import { Editor } from "./stage.js";

const MAX_FILE = 24e6;
const HINT = "Click a box to select it, and drag to move it. Drag anywhere else to draw a new one.";
const bench = { image: null, editor: new Editor($("#stage"), boxesChanged, results.marks) };
/** The requests under way, by what they are for. Aborting one also stops the server's work on it. */
const underWay = new Map();

function begin(purpose) {
  underWay.get(purpose)?.abort();
  return underWay.set(purpose, new AbortController()).get(purpose).signal;
}

function boxesChanged() {
  const { selected, removed } = bench.editor;
  [$("#remove").hidden, $("#restore").hidden] = [!selected, !removed.length];
  const box = selected && `box ${selected.number}`;
  $("#describe .go").textContent = `Describe ${box ?? "every box"}`;
  for (const scope of document.querySelectorAll(".scope")) {
    $("span", scope).textContent = box ? `About ${box}, which is selected.` : "About the things that the text names.";
    $("button", scope).hidden = !selected;
  }
  results.refresh();
}

function showTab(name) {
  for (const tab of document.querySelectorAll("[data-tab]")) {
    tab.ariaSelected = tab.dataset.tab === name;
    $(`#${tab.dataset.tab}`).hidden = tab.dataset.tab !== name;
  }
  sessionStorage.setItem("tab", name);
  $("#workbench").hidden = name === "review";
  if (name === "review") review.open().catch(showError);
  else if (bench.image) bench.editor.render();
}

async function watchStatus(first = false) {
  const status = await json("status");
  if (first) furnish(status);
  Object.assign($("#status"), { className: status.state, textContent: status.model.split("/").pop() });
  $("#loading").hidden = status.state !== "loading";
  $("#loading span").textContent =
    `Loading the ${status.loading}, ${status.seconds} s so far. The first start also downloads it.`;
  if (status.error) showError(failure(status.error));
  if (status.state === "loading") setTimeout(() => watchStatus().catch(showError), 700);
}

function furnish({ aspects, examples }) {
  for (const value of aspects) {
    const box = Object.assign(make("input"), { type: "checkbox", name: "by", value });
    $("#aspects").append(make("label", "", box, ` ${value}`));
  }
  for (const name of examples) {
    const src = `static/examples/${name}`;
    const button = make("button", "", Object.assign(make("img"), { src, alt: name }));
    button.addEventListener("click", () => open(request(src).then((response) => response.blob())));
    $("#examples").append(button);
  }
}

function dataUrl(file) {
  if (file.size > MAX_FILE) throw new Error("The file is over 24 MB; scale the picture down");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error("The file cannot be read; choose a picture"));
    reader.readAsDataURL(file);
  });
}

/** Shows what is going on below the picture, for as long as it is. */
async function busy(text, work) {
  const note = $("#doing").appendChild(make("p", "hint busy", text));
  try {
    return await work();
  } finally {
    note.remove();
  }
}

/** The picture that is open, and all work on it, stay until the new one has proved to be one. */
async function open(file) {
  const [opening, { editor }] = [begin("open"), bench];
  showError(null);
  try {
    const [image, { picture, width, height }] = await busy("Opening the photograph", async () => {
      const image = await dataUrl(await file);
      return [image, await json("look", { image }, opening)];
    });
    for (const name of Object.keys(panels)) underWay.get(name)?.abort();
    for (const out of document.querySelectorAll(".results")) out.replaceChildren();
    bench.image = image;
    editor.show(picture, width, height);
    [$("#drop").hidden, $("#open").hidden, $("#hint").textContent] = [true, false, ""];
    const detecting = begin("detect");
    try {
      const { objects } = await busy("Looking for objects", () => json("detect", { image }, detecting));
      objects.forEach((own) => editor.add(own));
      editor.render();
    } finally {
      if (!detecting.aborted) $("#hint").textContent = HINT;
    }
  } catch (error) {
    showError(error);
  }
}

/** Work in another tab goes on, and this takes its turn. */
async function run(form) {
  if (!bench.image) return showError(new Error("Open a photograph first, or pick an example"));
  const [out, note] = [$(".results", form), make("p", "hint busy", "Working")];
  showError(null);
  out.replaceChildren(note);
  await panels[form.id](form, bench, out, begin(form.id)).catch(showError);
  note.remove();
}

for (const tab of document.querySelectorAll("[data-tab]")) {
  tab.addEventListener("click", () => showTab(tab.dataset.tab));
}
for (const name of Object.keys(panels)) {
  $(`#${name}`).addEventListener("submit", (event) => {
    event.preventDefault();
    run(event.target);
  });
}
const { alpha, shown, text } = $("#ask").elements;
alpha.addEventListener("input", () => (shown.value = alpha.valueAsNumber.toFixed(1)));
alpha.addEventListener("change", () => text.value && $("#ask").requestSubmit());

$("#remove").addEventListener("click", () => bench.editor.remove());
$("#restore").addEventListener("click", () => bench.editor.restore());
for (const button of document.querySelectorAll(".scope button")) {
  button.addEventListener("click", () => bench.editor.select(null));
}
document.addEventListener("keydown", (event) => {
  const undoes = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (undoes && !$("#workbench").hidden && !event.target.matches("input, textarea")) bench.editor.restore();
});
$("#open").addEventListener("click", () => $("#file").click());
$("#file").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0]);
  target.value = "";
});
for (const name of ["dragover", "dragleave", "drop", "paste"]) {
  document.addEventListener(name, (event) => {
    const [file] = (event.dataTransfer ?? event.clipboardData).files;
    document.body.classList.toggle("dropping", name === "dragover");
    if (file || name !== "paste") event.preventDefault();
    if (!file) return;
    if ($("#workbench").hidden) showTab("describe");
    open(file);
  });
}

// Pasting the printed address into an open page changes only its ending, and loads nothing anew.
addEventListener("hashchange", () => location.reload());

boxesChanged();
showTab(sessionStorage.getItem("tab") ?? "describe");
watchStatus(true).catch(showError);
