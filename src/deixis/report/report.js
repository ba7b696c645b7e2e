"use strict";
// Only one page of pictures is ever in the document, however large the run.
const PER_PAGE = 20;
const [REGIONS, TEXT, ASPECTS, VERDICT, CONFIDENCE, OTHERS, NOTE, KEY] = [0, 1, 2, 3, 4, 5, 6, 7];
const DECIDED = { accept: "accepted", reject: "rejected", edit: "edited" };
const SVG = "http://www.w3.org/2000/svg";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
byId("data").remove();
let matching = [];

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children); // Strings become text nodes, never markup.
  return element;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function offer(id, counts) {
  for (const [name, count] of counts) {
    byId(id).add(new Option(`${name} (${count.toLocaleString("en")})`, name));
  }
}

const about = (entry) => ["no object", "one object"][entry[REGIONS].length] ?? "several objects";

/** A reviewer's decision takes the place of a line's verdict, and their wording that of its text. */
function applyReview({ decided, quality }) {
  for (const entry of data.sheets.flatMap((sheet) => sheet.entries)) {
    const [decision, edited] = decided[entry[KEY]] ?? [];
    if (decision) entry[VERDICT] = DECIDED[decision];
    if (decision === "edit") [entry[TEXT], entry[NOTE]] = [edited, `was "${entry[TEXT]}"`];
  }
  if (!quality) return;
  byId("quality").hidden = false;
  byId("quality").firstChild.textContent = `Right in a random sample: ${quality.overall.text}`;
  byId("quality").append(...Object.entries(quality.by_kind).map(([kind, own]) => make("p", "", `${kind}: ${own.text}`)));
}

function showTotals() {
  const [aspects, verdicts, kinds] = [new Map(), new Map(), new Map()];
  const add = (counts, name) => counts.set(name, (counts.get(name) ?? 0) + 1);
  let objects = 0, described = 0, expressions = 0;
  for (const sheet of data.sheets) {
    const said = sheet.entries.filter((entry) => entry[CONFIDENCE] !== null && entry[VERDICT] !== "rejected");
    objects += sheet.regions.length;
    expressions += said.length;
    described += new Set(said.flatMap((entry) => (entry[REGIONS].length === 1 ? entry[REGIONS] : []))).size;
    for (const entry of sheet.entries) {
      add(verdicts, entry[VERDICT]);
      add(kinds, about(entry));
      entry[ASPECTS].forEach((name) => add(aspects, name));
    }
  }
  offer("aspect", aspects);
  offer("verdict", verdicts);
  offer("about", kinds);
  byId("about").parentElement.hidden = kinds.size < 2;
  document.title = byId("title").textContent = data.title;
  byId("totals").textContent =
    `${counted(expressions, "expression")} for ${described.toLocaleString("en")} of ` +
    `${counted(objects, "object")} in ${counted(data.sheets.length, "image")}: ` +
    [...verdicts].map(([name, count]) => `${count.toLocaleString("en")} ${name}`).join(", ") +
    (data.leftOut ? `. Left out for size: ${counted(data.leftOut, "more image")}` : "");
}

function filter() {
  const [aspect, verdict, kind] = ["aspect", "verdict", "about"].map((id) => byId(id).value);
  const least = Number(byId("least").value), most = Number(byId("most").value || 1);
  const words = byId("search").value.trim().toLowerCase();
  const has = (text) => (text ?? "").toLowerCase().includes(words);
  let count = 0;
  matching = [];
  for (const sheet of data.sheets) {
    const named = has(sheet.name);
    const entries = sheet.entries.filter((entry) =>
      (!verdict || entry[VERDICT] === verdict) &&
      (!kind || about(entry) === kind) &&
      (!aspect || entry[ASPECTS].includes(aspect)) &&
      least <= (entry[CONFIDENCE] ?? 0) && (entry[CONFIDENCE] ?? 0) <= most &&
      (named || has(entry[TEXT]) || entry[REGIONS].some((n) => has(sheet.regions[n][1]))));
    if (entries.length) matching.push([sheet, entries]);
    count += entries.length;
  }
  if (byId("order").value) {
    const sureness = (entry) => entry[CONFIDENCE] ?? 2; // What is no expression comes last.
    for (const [, entries] of matching) entries.sort((a, b) => sureness(a) - sureness(b));
    matching.sort(([, a], [, b]) => sureness(a[0]) - sureness(b[0]));
  }
  byId("matches").textContent =
    `Matching: ${counted(count, "line")} in ${counted(matching.length, "image")}`;
  turnTo(1);
}

function turnTo(wanted) {
  const pages = Math.max(Math.ceil(matching.length / PER_PAGE), 1);
  const page = Math.min(Math.max(Math.round(wanted) || 1, 1), pages);
  byId("page").value = page;
  byId("pages").textContent = `of ${pages.toLocaleString("en")}`;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  const shown = matching.slice((page - 1) * PER_PAGE, page * PER_PAGE);
  byId("sheets").replaceChildren(...shown.map(([sheet, entries]) => section(sheet, entries)));
  scrollTo(0, 0);
}

function section(sheet, entries) {
  const [width, height] = sheet.size;
  const figure = make("figure", "");
  figure.style.aspectRatio = `${width} / ${height}`;
  figure.style.maxWidth = `${480 * width / height}px`;
  if (sheet.source) {
    figure.append(Object.assign(new Image(), { src: sheet.source, alt: sheet.name }));
  }
  const placed = (look, caption, [x1, y1, x2, y2]) => {
    const box = make("div", look, make("span", "", caption));
    const share = (length, side) => `${100 * length / side}%`;
    box.style.inset = [share(y1, height), share(width - x2, width),
                       share(height - y2, height), share(x1, width)].join(" ");
    return box;
  };
  const boxes = sheet.regions.map(([id, label, box]) =>
    Object.assign(placed("box", id, box), { title: `#${id} ${label ?? ""}` }));
  // Small boxes go last, where a pointer reaches them.
  const area = (index) => (([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1))(sheet.regions[index][2]);
  figure.append(masks(sheet), ...sheet.unboxed.map((box) => placed("box unboxed", "unboxed", box)));
  figure.append(...[...boxes.keys()].sort((a, b) => area(b) - area(a)).map((i) => boxes[i]));
  const rows = entries.map((entry, index) =>
    row(entry, sheet, boxes, `${entries[index - 1]?.[REGIONS]}` !== `${entry[REGIONS]}`));
  boxes.forEach((box, region) => whilePointedAt(box, (on) => {
    rows.forEach((own, index) => own.classList.toggle("lit", on && entries[index][REGIONS].includes(region)));
  }));
  const remark = sheet.remark ? [make("p", "remark", sheet.remark)] : [];
  return make("section", "", make("h2", "", sheet.name), ...remark, figure, make("ul", "", ...rows));
}

function masks({ size, masks }) {
  const all = document.createElementNS(SVG, "svg");
  all.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  for (const points of masks.flat()) {
    all.appendChild(document.createElementNS(SVG, "polygon")).setAttribute("points", points.join(" "));
  }
  return all;
}

function row(entry, sheet, boxes, first) {
  const named = entry[REGIONS].map((n) => sheet.regions[n]);
  const whose = named.length ? `${named.map(([id]) => `#${id}`).join(" ")} ${named[0][1] ?? ""}` : "fits nothing";
  const notes = [whose, ...entry[ASPECTS], entry[NOTE]].filter(Boolean).join(" · ");
  const line = make("li", first ? "first" : "",
    make("span", "", entry[CONFIDENCE]?.toFixed(2) ?? ""),
    make("span", entry[VERDICT].replace(" ", "-"), entry[VERDICT]),
    make("span", "", make("bdi", "", entry[TEXT]), " ", make("small", "", notes)));
  line.tabIndex = 0;
  whilePointedAt(line, (on) => {
    entry[REGIONS].forEach((n) => boxes[n].classList.toggle(named.length > 1 ? "member" : "lit", on));
    entry[OTHERS].forEach((n) => boxes[n].classList.toggle("other", on));
  });
  return line;
}

function whilePointedAt(element, light) {
  for (const name of ["mouseenter", "focus"]) element.addEventListener(name, () => light(true));
  for (const name of ["mouseleave", "blur"]) element.addEventListener(name, () => light(false));
}

for (const id of ["order", "about", "aspect", "verdict", "least", "most", "search"]) {
  byId(id).addEventListener("input", filter);
}
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("page").addEventListener("change", () => turnTo(Number(byId("page").value)));
byId("previous").addEventListener("click", () => turnTo(Number(byId("page").value) - 1));
byId("next").addEventListener("click", () => turnTo(Number(byId("page").value) + 1));
// The decisions are the last thing in the file.
addEventListener("DOMContentLoaded", () => {
  applyReview(JSON.parse(byId("review").textContent));
  showTotals();
  filter();
});
