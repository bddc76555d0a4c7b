"use strict";
// A kernel is an index into the columns. Text from the file only ever goes into `textContent` and `title`.
const { title, damage, savings, libraries, files, targets, names, limits, columns, sums } = JSON.parse(document.getElementById("data").textContent);
// After the listed kernels come the sums, each of which stands for `count` kernels that did not fit the page.
const listed = columns.name.length;
const unlistedName = names.push("not listed") - 1;
columns.count = columns.name.map(() => 1);
sums.name = sums.count.map(() => unlistedName);
for (const [name, values] of Object.entries(sums)) columns[name] = columns[name].concat(values);
const everyKernel = Uint32Array.from(columns.name.keys());
const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString("en");
const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const shortName = (name) => names[name].replace(/^void /, "");
const countOf = (kernels) => kernels.reduce((sum, kernel) => sum + columns.count[kernel], 0);
const sizeOf = (kernels) => kernels.reduce((sum, kernel) => sum + columns.code[kernel], 0);

function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return power ? `${(size / 1024 ** power).toFixed(1)} ${"KMG"[power - 1]}iB` : `${size} B`;
}

/** The distinct texts in order, and for each text its index among them. */
function numbered(texts) {
  const distinct = [...new Set(texts)].sort();
  const indices = new Map(distinct.map((text, index) => [text, index]));
  return [distinct, texts.map((text) => indices.get(text))];
}

// The instances of a template, and the overloads of a name, are a family.
const [families, familyOf] = numbered(names.map((_, name) => shortName(name).split(/<|\((?!anonymous)/)[0]));
columns.family = columns.name.map((name) => familyOf[name]);

// A library is a file, or the loose files of a folder, as `rocblas/library/*`. Its folder is the one around that.
const libraryParts = libraries.map((library) => /^(?:(.*?)[/\\(])??((?:[^/\\(]*[/\\(]){0,2}\*|[^/\\(]*?)\)*$/s.exec(library));
const [folders, folderOf] = numbered(libraryParts.map((parts) => parts[1] ?? "."));
columns.folder = columns.library.map((library) => folderOf[library]);

// A processor has one colour, whatever its features.
const processorOf = (target) => target.split(":")[0];
const processors = [...new Set(targets.map(processorOf))].sort((a, b) => a.length - b.length || a.localeCompare(b));
const gpuColour = (target) => {
  const index = processors.indexOf(processorOf(target));
  return `oklch(${[0.78, 0.68, 0.87][index % 3]} 0.12 ${(250 + 137.5 * index) % 360})`;
};
const isByGpu = () => byId("colour").selectedIndex === 1;

/** The kernels by their value in a column. */
function grouped(kernels, column) {
  const groups = new Map();
  for (const kernel of kernels) groups.get(column[kernel])?.push(kernel) ?? groups.set(column[kernel], [kernel]);
  return groups;
}

// Filters

/** Those that a click in a chart has set, each with a `label` and a test, `keeps`. */
const chips = new Map();
const lowerNames = names.map((name) => name.toLowerCase());
let shown = everyKernel;

function toggle(kind, label, keeps) {
  if (chips.get(kind)?.label === label) chips.delete(kind);
  else chips.set(kind, { label, keeps });
  update();
}

function filtered() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = lowerNames.map((name) => words.every((word) => name.includes(word)));
  matches[unlistedName] = words.every((word) => !word);
  const tests = [(kernel) => matches[columns.name[kernel]], ...[...chips.values()].map((chip) => chip.keeps)];
  for (const column of ["library", "target"]) {
    const chosen = byId(column).selectedIndex - 1;
    if (chosen >= 0) tests.push((kernel) => columns[column][kernel] === chosen);
  }
  return everyKernel.filter((kernel) => tests.every((test) => test(kernel)));
}

function update() {
  shown = filtered();
  const distinct = (column) => new Set(shown.map((kernel) => column[kernel])).size;
  const spilling = shown.filter((kernel) => columns.vgprSpills[kernel] || columns.sgprSpills[kernel]);
  byId("summary").textContent = [
    (shown.length < everyKernel.length ? `${count(countOf(shown))} of ` : "") + counted(countOf(everyKernel), "kernel"),
    counted(distinct(columns.target), "target"),
    counted(distinct(columns.library), "library", "libraries"),
    `${bytes(sizeOf(shown))} of code`,
    `${count(countOf(spilling))} with spills`,
  ].join(" · ");
  const chip = ([kind, { label }]) => element("button", { type: "button", onclick: () => toggle(kind, label) }, `${label} ×`);
  byId("chips").replaceChildren(...[...chips].map(chip));
  drawOccupancy();
  drawSpills();
  drawTreemap();
  sortTable();
}

// The treemap

const HEADING_HEIGHT = 17;
/** Kernels with fewer square pixels than this are drawn as one. That bounds the number of elements. */
const SMALLEST_AREA = 60;
/** The colour of kernels whose mean occupancy, by size, is at most this share of the processor's. */
const SHADES = [[0.25, "#e8875a", "≤ ¼"], [0.5, "#f0c987", "≤ ½"], [0.999, "#b9d3ea", "more"], [Infinity, "#7fb0de", "full"]];
const GREY = "#c3c9d2";

/** Gives each of `parts`, largest first, a `box` inside the given one: in strips, and as square as can be. */
function squarify(parts, [x, y, width, height]) {
  let left = parts.reduce((sum, part) => sum + part.size, 0);
  for (let start = 0, end = 0; start < parts.length; start = end) {
    const [side, scale] = [Math.min(width, height), (width * height) / left];
    let [sum, best] = [0, Infinity];
    for (; end < parts.length; sum += parts[end++].size) {
      const squared = (((sum + parts[end].size) * scale) / side) ** 2;
      const aspect = Math.max((parts[start].size * scale) / squared, squared / (parts[end].size * scale));
      if (aspect > best) break;
      best = aspect;
    }
    const [depth, isUpright] = [(sum * scale) / side, width >= height];
    let along = 0;
    for (const part of parts.slice(start, end)) {
      const length = (side * part.size) / sum;
      part.box = isUpright ? [x, y + along, depth, length] : [x + along, y, length, depth];
      along += length;
    }
    [x, y, width, height] = isUpright ? [x + depth, y, width - depth, height] : [x, y + depth, width, height - depth];
    left -= sum;
  }
}

function tile(className, [x, y, width, height], label, properties) {
  const made = element("div", { className, title: label, ...properties }, width > 44 && height > 15 ? label : "");
  made.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  return made;
}

function choose(column, value) {
  byId(column).selectedIndex = value + 1;
  update();
}

/** The mean occupancy by size, as a shade. */
function occupancyColour(kernels) {
  const weighed = (sum, kernel) => sum + (columns.code[kernel] * columns.occupancy[kernel]) / columns.maxOccupancy[kernel];
  const share = kernels.reduce(weighed, 0) / sizeOf(kernels);
  return SHADES.find(([most]) => share <= most)?.[1] ?? GREY;
}

function partsBy(kernels, level) {
  return [...grouped(kernels, columns[level])].map(([value, members]) => ({ value, members, size: sizeOf(members) }));
}

/** Tiles that are parted no further: one, or one for each target where those have the colours. */
function* leaves(kernels, box, label, onclick) {
  const parts = isByGpu() ? partsBy(kernels, "target").filter((part) => part.size) : [{ members: kernels, size: 1 }];
  squarify(parts.sort((a, b) => b.size - a.size), box);
  for (const { value, members, box } of parts) {
    const title = `${label}\n${bytes(sizeOf(members))} in ${counted(countOf(members), "kernel")}${isByGpu() ? ` for ${targets[value]}` : ""}`;
    yield shaded(tile("leaf", box, label, { title, onclick }), isByGpu() ? gpuColour(targets[value]) : occupancyColour(members));
  }
}

/** The label of a tile, and what a click on it does. */
function described(level, value) {
  if (level === "library" || level === "target") return [level === "target" ? targets[value] : libraryParts[value][2], () => choose(level, value)];
  const label = level === "folder" ? folders[value] : level === "name" ? shortName(value) : families[value];
  return [label, () => toggle(level, label.slice(0, 60), (kernel) => columns[level][kernel] === value)];
}

/** The tiles for some kernels, parted by each of `levels` in turn. `narrow` shows only these kernels. */
function* tiles(kernels, box, [level, ...deeper], narrow) {
  const total = sizeOf(kernels);
  const isLarge = (part) => (part.size / total) * box[2] * box[3] >= SMALLEST_AREA;
  const all = partsBy(kernels, level);
  const parts = all.filter(isLarge);
  const others = all.filter((part) => !isLarge(part)).flatMap((part) => part.members);
  const rest = { members: others, size: sizeOf(others) };
  if (rest.size > 0) parts.push(rest);
  squarify(parts.sort((a, b) => b.size - a.size), box);
  for (const part of parts) {
    const { value, members, size, box: [x, y, width, height] } = part;
    const [label, onclick] = part === rest ? [counted(countOf(members), "other kernel"), narrow] : described(level, value);
    if (part === rest || !deeper.length || Math.min(width, height) < 12) {
      yield* leaves(members, part.box, label, onclick);
    } else {
      const top = height > 2 * HEADING_HEIGHT ? HEADING_HEIGHT : 2;
      yield tile("group", part.box, `${label} · ${bytes(size)}`, { onclick });
      yield* tiles(members, [x + 2, y + top, width - 4, height - top - 2], deeper, onclick);
    }
  }
}

function shaded(made, colour) {
  made.style.background = colour;
  return made;
}

function drawTreemap() {
  const map = byId("treemap");
  const varies = (level) => shown.some((kernel) => columns[level][kernel] !== columns[level][shown[0]]);
  const levels = [...["folder"].filter(varies), ...(libraries.length > 1 ? ["library"] : []), "target", varies("family") ? "family" : "name"];
  const key = isByGpu() ? processors.map((gpu) => [gpuColour(gpu), gpu]) : SHADES.map(([, colour, label]) => [colour, label]);
  byId("legend").replaceChildren(...key.flatMap(([colour, label]) => [shaded(element("i"), colour), label]));
  map.replaceChildren(...tiles(shown, [0, 0, map.clientWidth, map.clientHeight], levels, null));
}

function drawSavings() {
  byId("pruning").hidden = savings.length < 2;
  byId("stored").textContent = bytes(savings[0]?.size ?? 0);
  for (const { gpu, size, saved, lacking } of savings) {
    const bar = shaded(element("div"), gpuColour(gpu));
    bar.style.width = `${(100 * saved) / size}%`;
    const note = lacking ? [element("small", { className: "bad" }, `no code for it in ${counted(lacking, "library", "libraries")}`)] : [];
    const text = `saves ${bytes(saved)} (${Math.round((100 * saved) / size)}%)`;
    byId("savings").append(element("div", {}, element("b", {}, gpu), text, element("div", { className: "share" }, bar), ...note));
  }
}

// The charts

/** A bucket has a `tick`, a `label`, a test that `keeps` its kernels, and a count for each of the `series`. */
function drawChart(id, series, buckets, whenEmpty) {
  const most = Math.max(0, ...buckets.flatMap((bucket) => bucket.counts));
  const bar = (number, index) => {
    const made = element("div", { className: `bar ${series[index]}` }, element("span", {}, number ? compact(number) : ""));
    made.style.height = number ? `max(1px, ${(100 * number) / most}%)` : 0;
    return made;
  };
  const column = ({ tick, label, keeps, counts }) => {
    const properties = { title: `${label}: ${counts.map(count).join(" and ")}`, onclick: () => toggle(id, label, keeps) };
    const bars = element("div", { className: "bars" }, ...counts.map(bar));
    return element("button", { ...properties, ariaPressed: chips.get(id)?.label === label }, bars, tick);
  };
  byId(id).replaceChildren(...(most ? buckets.map(column) : [element("p", {}, whenEmpty)]));
}

function drawOccupancy() {
  const groups = grouped(shown, columns.occupancy);
  const most = shown.reduce((most, kernel) => Math.max(most, columns.maxOccupancy[kernel]), 0);
  const bucket = (_, index) => ({
    tick: index + 1,
    label: `occupancy ${index + 1}`,
    keeps: (kernel) => columns.occupancy[kernel] === index + 1,
    counts: [countOf(groups.get(index + 1) ?? [])],
  });
  drawChart("occupancy", [""], Array.from({ length: most }, bucket), "No kernels");
}

function drawSpills() {
  const kinds = [columns.vgprSpills, columns.sgprSpills];
  const bucket = (least, index, bounds) => {
    const end = bounds[index + 1] ?? Infinity;
    const tick = end === Infinity ? `${least}+` : `${least}–${end - 1}`;
    const has = (column, kernel) => column[kernel] >= least && column[kernel] < end;
    const counts = kinds.map((column) => countOf(shown.filter((kernel) => has(column, kernel))));
    return { tick, label: `${tick} spills`, keeps: (kernel) => kinds.some((column) => has(column, kernel)), counts };
  };
  drawChart("spills", ["vgpr", "sgpr"], [1, 4, 16, 64, 256, 1024].map(bucket), "No spills");
}

// The table. Only the rows in view are elements.

const ROW_HEIGHT = 24;
/** Browsers cannot make an element much taller. Beyond it, a pixel of scrolling passes more than a pixel of rows. */
const TALLEST = 8e6;
/** A column with `texts` holds indices into them. */
const TABLE = [
  { label: "Kernel", column: "name", texts: names.map((_, name) => shortName(name)) },
  { label: "Target", column: "target", texts: targets },
  { label: "VGPRs", column: "vgprs" },
  { label: "AGPRs", column: "agprs" },
  { label: "SGPRs", column: "sgprs" },
  { label: "V spills", column: "vgprSpills", isBad: true },
  { label: "S spills", column: "sgprSpills", isBad: true },
  { label: "Scratch", column: "scratch", after: (kernel) => (columns.dynamicStack[kernel] ? "+" : "") },
  { label: "LDS", column: "lds" },
  { label: "Code", column: "code" },
  { label: "Wave", column: "wave" },
  { label: "Occ.", column: "occupancy", risesFirst: true, after: (kernel) => `/${columns.maxOccupancy[kernel] ?? "?"}` },
  { label: "Limit", column: "limit", texts: limits },
];
let order = { by: TABLE.find((field) => field.column === "code"), rises: false };
let rows = shown;

function sortTable() {
  const { by, rises } = order;
  const ranked = by.texts && numbered(by.texts)[1];
  const [keys, sign] = [ranked ? columns[by.column].map((text) => ranked[text]) : columns[by.column], rises ? 1 : -1];
  rows = Array.from(shown).filter((kernel) => kernel < listed).sort((a, b) => sign * (keys[a] - keys[b]));
  TABLE.forEach((field) => (field.button.ariaSort = field !== by ? "none" : rises ? "ascending" : "descending"));
  byId("body").style.height = `${Math.min(rows.length * ROW_HEIGHT, TALLEST)}px`;
  byId("table").ariaRowCount = rows.length + 1;
  byId("table").scrollTop = 0;
  drawRows();
}

function drawRows() {
  const { scrollTop, scrollHeight, clientHeight } = byId("table");
  const excess = Math.max(0, rows.length * ROW_HEIGHT - TALLEST);
  const skipped = excess && (excess * scrollTop) / (scrollHeight - clientHeight);
  const first = Math.max(0, Math.floor((scrollTop + skipped) / ROW_HEIGHT) - 4);
  const row = (kernel, index) => {
    const cell = ({ column, texts, isBad, after }) => {
      const value = columns[column][kernel];
      const className = texts ? "text" : !value ? "zero" : isBad ? "bad" : "";
      const text = texts ? texts[value] : `${value ?? "?"}${after?.(kernel) ?? ""}`;
      return element("span", { className, role: "cell", title: texts ? text : "" }, text);
    };
    const onclick = () => (byId("detail").textContent = `${names[columns.name[kernel]]}\nin ${files[columns.file[kernel]]}`);
    const made = element("div", { className: "row", role: "row", onclick }, ...TABLE.map(cell));
    made.style.top = `${(first + index) * ROW_HEIGHT - skipped}px`;
    return made;
  };
  byId("body").replaceChildren(...rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 8).map(row));
}

// The start

document.title = byId("title").textContent = title;
byId("damage").hidden = !damage.length;
for (const message of damage) byId("damage").append(element("li", {}, `Left out: ${message}`));
for (const [id, all, texts] of [["library", "All libraries", libraries], ["target", "All targets", targets]]) {
  for (const text of [all, ...texts]) byId(id).append(new Option(text));
  byId(id).hidden = texts.length < 2;
}
// In an install the question is which GPU takes the room, and in one library how well its kernels run.
Object.assign(byId("colour"), { selectedIndex: Number(libraries.length > 1 && processors.length > 1), oninput: drawTreemap });
byId("unlisted").hidden = listed === everyKernel.length;
byId("unlisted").textContent =
  `The table and the filter by name have ${count(listed)} of the kernels: for each library and target, those that spill and then the largest. ` +
  "For all of them, make the page for one library or GPU.";
drawSavings();
for (const field of TABLE) {
  const onclick = () => {
    order = { by: field, rises: order.by === field ? !order.rises : Boolean(field.texts || field.risesFirst) };
    sortTable();
  };
  field.button = element("button", { className: field.texts ? "text" : "", role: "columnheader", onclick }, field.label);
  byId("head").append(field.button);
}
Object.assign(byId("filters"), {
  oninput: update,
  onsubmit: (event) => event.preventDefault(),
  // The fields are emptied only after this event.
  onreset: () => setTimeout(() => { chips.clear(); update(); }),
});
byId("table").onscroll = drawRows;
window.onresize = () => { drawTreemap(); drawRows(); };
update();
