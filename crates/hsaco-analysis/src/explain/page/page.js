"use strict";
// Text from the file only ever becomes a text node. `state` says what is chosen, and each view draws itself from that.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { kernel, graph } = data;
const rows = data.rows.map(([address, text, kind, target, reads, writes, live, source]) =>
  ({ address, text, kind, target, reads, writes, live, source, mark: "" }));
const mainPeak = kernel.peaks.findLast((peak) => peak.registers.startsWith("vgprs"));
const state = { row: 0, register: null };

const ROW_HEIGHT = 18;
const MOST_LISTED = 50;
const REGISTER = /(\b[vas](?:\d+\b|\[\d+:\d+\])(?:\.[lh])?(?: \/\*.*?\*\/)?|\b(?:vcc|exec)(?:_lo|_hi)?\b|\bm0\b)/;

const hex = (address) => `0x${address.toString(16)}`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const frameText = (frame) => `${frame.file.split(/[/\\]/).pop()}:${frame.line}`;
const sourceText = (frames) => frames.filter((_, index) => !index || index === frames.length - 1).map(frameText).join(" via ");
const sourceOf = (row) => kernel.sources[row.source] ?? [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(byId("graph").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** The index of the last item whose `key` is not above `value`. */
function lastAtMost(items, key, value) {
  let [low, high] = [0, items.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle;
    else high = middle;
  }
  return low;
}

const rowAt = (address) => lastAtMost(rows, (row) => row.address, address);
const blockAt = (address) => lastAtMost(kernel.blocks, (block) => block.address, address);

function choose(row, { keepsListing = false, keepsGraph = false } = {}) {
  state.row = Math.max(0, Math.min(rows.length - 1, row));
  if (!keepsListing) byId("listing").scrollTop = state.row * ROW_HEIGHT - byId("listing").clientHeight / 3;
  drawListing();
  drawChart();
  markNode(keepsGraph);
  const frames = sourceOf(rows[state.row]).map((it) => `${it.file}:${it.line}${it.function ? ` in ${it.function}` : ""}`);
  byId("detail").textContent = [rows[state.row].text, frames.join(", inlined at ")].filter(Boolean).join(" — ");
}

// Registers

/** `v[4:7]` is its file and the numbers 4 and 7. With a comment, as in `v1 /*v257*\/`, that has the true number. */
function parseRegister(name) {
  const numbered = /([vas])\[?(\d+)(?::(\d+))?\]?(?:\.[lh])?(?:\*\/)?$/.exec(name);
  if (!numbered || name.startsWith("ttmp")) return { file: name.replace(/_(lo|hi)$/, ""), first: 0, last: 0 };
  return { file: numbered[1], first: +numbered[2], last: +(numbered[3] ?? numbered[2]) };
}

const overlaps = (a, b) => a.file === b.file && a.first <= b.last && b.first <= a.last;

function chooseRegister(name) {
  const wanted = parseRegister(name);
  const known = new Map();
  function isAmong(names) {
    if (!known.has(names)) known.set(names, names.split(" ").some((other) => overlaps(parseRegister(other), wanted)));
    return known.get(names);
  }
  const using = (field) => new Set([...rows.keys()].filter((index) => isAmong(rows[index][field])));
  const lives = data.lives.filter(([other]) => overlaps(parseRegister(other), wanted)).flatMap(([, ranges]) => ranges);
  state.register = { ...wanted, writes: using("writes"), reads: using("reads"), lives };
  const link = (index) => ({ address: rows[index].address, text: `${hex(rows[index].address)} ${rows[index].text}` });
  byId("register").replaceChildren(
    ...list(`${name} is written`, nearestFirst(state.register.writes).map(link), true),
    ...list(`${name} is read`, nearestFirst(state.register.reads).map(link), true),
    element("button", { onclick: clearRegister }, element("small", {}, "Clear (Esc)")));
  byId("notes").scrollTop = 0;
}

/** Those around the chosen row come first, in the order of the code, since a long list is cut short. */
function nearestFirst(indices) {
  const all = [...indices].sort((a, b) => Math.abs(a - state.row) - Math.abs(b - state.row));
  return [...all.slice(0, MOST_LISTED).sort((a, b) => a - b), ...all.slice(MOST_LISTED)];
}

function clearRegister() {
  state.register = null;
  byId("register").replaceChildren();
  choose(state.row, { keepsListing: true, keepsGraph: true });
}

// The listing. Only the rows in view exist.

function drawListing() {
  const first = Math.max(0, Math.floor(byId("listing").scrollTop / ROW_HEIGHT) - 4);
  const end = Math.min(rows.length, first + Math.ceil(byId("listing").clientHeight / ROW_HEIGHT) + 8);
  byId("rows").replaceChildren(...Array.from({ length: end - first }, (_, index) => rowElement(first + index)));
}

function rowElement(index) {
  const row = rows[index];
  const block = kernel.blocks[blockAt(row.address)];
  const use = ["writes", "reads"].filter((field) => state.register?.[field].has(index)).map((field) => field[0]).join("");
  const cells = [hex(row.address), ...row.live.map((count) => count || ""), use.toUpperCase() || row.mark];
  const made = element("div", { className: "row" }, ...cells.map((cell) => element("span", {}, cell)),
    element("span", {}, ...instructionParts(row)), element("span", {}, sourceOf(row).slice(0, 1).map(frameText).join("")));
  made.classList.toggle("first", block.address === row.address);
  made.classList.toggle("looping", block.loop_header !== null);
  made.classList.toggle("faulty", row.mark === "error");
  made.classList.toggle("chosen", index === state.row);
  made.style.top = `${index * ROW_HEIGHT}px`;
  made.onclick = (event) => clickRow(index, event.target.dataset);
  return made;
}

function instructionParts(row) {
  const [mnemonic] = row.text.split(" ", 1);
  const parts = [element("span", { className: row.kind ?? "" }, mnemonic)];
  for (const [index, text] of row.text.slice(mnemonic.length).split(REGISTER).entries()) {
    const isChosen = index % 2 && state.register && overlaps(parseRegister(text), state.register);
    parts.push(index % 2 ? element("a", { className: isChosen ? "chosen" : "" }, text) : text);
    if (index % 2) parts.at(-1).dataset.register = text;
  }
  if (row.target !== null) {
    parts.push(" ", element("a", { className: "global" }, `→ ${hex(row.target)}`));
    parts.at(-1).dataset.target = row.target;
  }
  return parts;
}

function clickRow(index, { register, target }) {
  if (target) return choose(rowAt(+target));
  state.row = index;
  if (register) chooseRegister(register);
  choose(index, { keepsListing: true });
}

// The chart

const SERIES = [
  { name: "VGPRs + AGPRs", style: "total", count: (live) => live[0] + live[1], isShown: data.shares_registers && kernel.peak_agprs > 0 },
  { name: "VGPRs", style: "vgprs", count: (live) => live[0], isShown: true },
  { name: "AGPRs", style: "agprs", count: (live) => live[1], isShown: kernel.peak_agprs > 0 },
  { name: "SGPRs", style: "sgprs", count: (live) => live[2], isShown: true },
].filter((series) => series.isShown);
const MARGIN = { left: 34, right: 62, top: 6, bottom: 18 };

function chartScale() {
  const { clientWidth: width, clientHeight: height } = byId("chart");
  const [span, floor] = [width - MARGIN.left - MARGIN.right, height - MARGIN.bottom];
  const highest = Math.max(8, kernel.vgprs, kernel.peak_vgprs, kernel.peak_sgprs) * 1.06;
  return {
    width, height, span, floor, highest,
    x: (row) => MARGIN.left + (row / rows.length) * span,
    y: (count) => floor - (count / highest) * (floor - MARGIN.top),
  };
}

/** A canvas cannot read the page's colours, which depend on light and dark. */
function colour(name) {
  byId("chart").style.color = `var(--${name})`;
  return getComputedStyle(byId("chart")).color;
}

function drawChart() {
  const scale = chartScale();
  Object.assign(byId("chart"), { width: scale.width * devicePixelRatio, height: scale.height * devicePixelRatio });
  const pen = byId("chart").getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  drawLoopBands(pen, scale);
  drawSteps(pen, scale);
  for (const series of SERIES.toReversed()) drawSeries(pen, scale, series);
  drawMarks(pen, scale);
  pen.fillStyle = colour("text");
  pen.fillRect(scale.x(state.row + 0.5) - 0.75, 0, 1.5, scale.height);
}

function drawLoopBands(pen, { x, floor }) {
  const depths = new Map(kernel.loops.map((loop) => [loop.header, loop.depth]));
  pen.fillStyle = colour("blue");
  let start = 0;
  for (const { instructions, loop_header } of kernel.blocks) {
    const [left, right] = [x(start), x((start += instructions))].map(Math.round);
    pen.globalAlpha = 0.07 * Math.min(4, depths.get(loop_header) ?? 0);
    pen.fillRect(left, MARGIN.top, right - left, floor - MARGIN.top);
  }
  pen.globalAlpha = 1;
}

function drawSteps(pen, { y, span, floor, highest }) {
  const [faint, line] = [colour("faint"), colour("line")];
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", fillStyle: faint });
  pen.fillRect(MARGIN.left, floor, span, 1);
  let lastLabel = -Infinity;
  for (const { waves, vgprs } of kernel.occupancy_steps.filter((step) => step.vgprs <= highest).toReversed()) {
    pen.fillStyle = line;
    pen.fillRect(MARGIN.left, Math.round(y(vgprs)), span, 1);
    if (y(vgprs) - lastLabel < 12) continue;
    lastLabel = y(vgprs);
    Object.assign(pen, { fillStyle: faint, textAlign: "right" }).fillText(vgprs, MARGIN.left - 5, lastLabel);
    Object.assign(pen, { textAlign: "left" }).fillText(counted(waves, "wave"), MARGIN.left + span + 5, lastLabel);
  }
}

/** Where instructions share a pixel, it shows the highest of their counts. */
function drawSeries(pen, { x, y, span }, series) {
  const size = Math.max(1, Math.floor(rows.length / span));
  pen.beginPath();
  for (let first = 0; first < rows.length; first += size) {
    const end = Math.min(rows.length, first + size);
    let most = 0;
    for (let row = first; row < end; row++) most = Math.max(most, series.count(rows[row].live));
    pen.lineTo(x(first), y(most));
    pen.lineTo(x(end), y(most));
  }
  const strokeStyle = getComputedStyle(byId("key").querySelector(`.${series.style}`)).color;
  Object.assign(pen, { strokeStyle, lineWidth: series.style === "sgprs" ? 1 : 1.6 }).stroke();
}

/** Below the axis: the spills, or the chosen register's life with its writes above its reads. */
function drawMarks(pen, { x, floor }) {
  function ticks(indices, name, top, height) {
    pen.fillStyle = colour(name);
    for (const index of indices) pen.fillRect(x(index), floor + top, Math.max(1.5, x(1) - x(0)), height);
  }
  if (!state.register) return ticks(kernel.spills.map((spill) => rowAt(spill.address)), "orange", 4, 8);
  pen.fillStyle = colour("faint");
  for (const [first, last] of state.register.lives) pen.fillRect(x(rowAt(first)), floor + 9, x(rowAt(last) + 1) - x(rowAt(first)), 2);
  ticks(state.register.writes, "red", 3, 6);
  ticks(state.register.reads, "blue", 11, 6);
}

// The graph

const nodeElements = [];

function drawGraph() {
  const boxes = [...graph.nodes, ...graph.frames].map((item) => item.bounds);
  const corners = [...boxes.map(([x, y, width, height]) => [x + width, y + height]), ...graph.edges.flatMap((edge) => edge.points)];
  const [width, height] = [0, 1].map((axis) => Math.max(...corners.map((corner) => corner[axis])) + 24);
  byId("graph").setAttribute("viewBox", `0 0 ${width} ${height}`);
  Object.assign(byId("graph").style, { width: `clamp(${width * 0.7}px, 100%, ${width}px)`, aspectRatio: `${width} / ${height}` });
  const spilling = new Set(kernel.spills.map((spill) => nodeAt(spill.address)));
  nodeElements.push(...graph.nodes.map((node, index) => nodeElement(node, spilling.has(index))));
  byId("graph").append(...graph.frames.map(frameElement), ...graph.edges.map(edgeElement), ...nodeElements);
}

const nodeAt = (address) => lastAtMost(graph.nodes, (node) => node.blocks.start, blockAt(address));
const rectangle = ([x, y, width, height], attributes, ...children) => shape("rect", { x, y, width, height, rx: 5, ...attributes }, ...children);

function frameElement({ index, bounds }) {
  const loop = kernel.loops[index];
  const made = rectangle(bounds, { class: "frame" }, shape("title", {}, `loop ${hex(loop.header)}: ${loopText(loop)}`));
  made.onclick = () => choose(rowAt(loop.header), { keepsGraph: true });
  return made;
}

function edgeElement({ from, to, leads_back, points }) {
  const [x, y, width, height] = graph.nodes[from].bounds;
  const path = from === to ? `M${x + width} ${y + height - 7}c16 4 16 ${10 - height} 0 ${14 - height}` : curve(points);
  return shape("path", { d: path, class: leads_back ? "edge back" : "edge" });
}

/** Rounds each corner off. */
function curve(points) {
  const bends = points.slice(1, -1).map(([x, y], index) => `Q${x} ${y} ${(x + points[index + 2][0]) / 2} ${(y + points[index + 2][1]) / 2}`);
  return `M${points[0]}${bends.join("")}L${points.at(-1)}`;
}

function nodeElement({ blocks: { start, end }, bounds }, isSpilling) {
  const blocks = kernel.blocks.slice(start, end);
  const instructions = blocks.reduce((sum, block) => sum + block.instructions, 0);
  const peak = blocks.reduce((most, block) => Math.max(most, block.peak_vgprs), 0);
  const [x, y] = [bounds[0] + bounds[2] / 2, bounds[1]];
  const made = shape("g", { class: isSpilling ? "node spilling" : "node" }, rectangle(bounds, {}),
    shape("text", { x, y: y + 14 }, hex(blocks[0].address) + (blocks.length > 1 ? ` ${blocks.length} blocks` : "")),
    shape("text", { x, y: y + 27 }, `${instructions} ins, ${peak} VGPR`));
  made.onclick = () => choose(rowAt(blocks[0].address), { keepsGraph: true });
  return made;
}

function markNode(keepsGraph) {
  const chosen = nodeElements[nodeAt(rows[state.row].address)];
  for (const node of nodeElements) node.classList.toggle("chosen", node === chosen);
  const [pane, box] = [byId("pane"), chosen].map((item) => item.getBoundingClientRect());
  if (!keepsGraph) byId("pane").scrollBy((box.left + box.right - pane.left - pane.right) / 2, (box.top + box.bottom - pane.top - pane.bottom) / 2);
}

// The lists

function loopText(loop) {
  const counts = Object.entries({ ...loop.mix, spill: loop.spills, reload: loop.reloads, "live VGPRs": loop.peak_vgprs });
  return counts.filter(([, count]) => count).map(([name, count]) => `${count} ${name}`).join(", ");
}

/** Each item has an `address` and a `text`, and may have a `note`, a `depth`, a `register` and a `style`. */
function list(title, items, showsNone = false) {
  if (!items.length && !showsNone) return [];
  const more = element("button", { onclick: () => more.replaceWith(...items.slice(MOST_LISTED).map(listButton)) },
    element("small", {}, `and ${items.length - MOST_LISTED} more`));
  const heading = element("h2", {}, title, element("small", {}, items.length || "none"));
  return [heading, ...items.slice(0, MOST_LISTED).map(listButton), ...(items.length > MOST_LISTED ? [more] : [])];
}

function listButton({ address, text, note, depth = 1, register, style = "" }) {
  const made = element("button", {}, element("span", { className: style }, text), element("small", {}, note ?? ""));
  made.style.paddingLeft = `${Math.min(depth, 8) * 12 - 8}px`;
  made.onclick = () => {
    if (address === null) return;
    state.row = rowAt(address);
    if (register) chooseRegister(register);
    choose(state.row);
  };
  return made;
}

/** One in a function that the kernel calls, or about the whole file, has no row. */
function hasRow(address) {
  return address !== null && rows[rowAt(address)]?.address === address;
}

/** The worst come first. What was not checked is among them, so that an empty list means a clean kernel. */
function findingItems() {
  const rank = (finding) => ["error", "warning", "note"].indexOf(finding.severity);
  const found = data.lint.findings.toSorted((a, b) => rank(a) - rank(b)).map((finding) => ({
    address: finding.kernel === kernel.name && hasRow(finding.address) ? finding.address : null,
    text: `${finding.severity} ${finding.rule}${finding.address === null ? "" : ` at ${hex(finding.address)}`}`,
    note: [finding.message, finding.help].filter(Boolean).join("; "), style: finding.severity,
  }));
  const unchecked = [...data.lint.unchecked.map((it) => it.reason), ...data.lint.damage];
  return [...found, ...unchecked.map((note) => ({ address: null, text: "not checked", note }))];
}

function drawLists() {
  const at = (place) => `${hex(place.address)} ${sourceText(place.source)}`;
  const inLoops = (places) => places.filter((place) => place.loop_header !== null);
  const values = mainPeak?.values.slice(0, 6) ?? [];
  byId("lists").append(
    ...list("Findings of lint", findingItems(), true),
    ...list("Loops", kernel.loops.map((loop) =>
      ({ address: loop.header, text: at({ ...loop, address: loop.header }), note: loopText(loop), depth: loop.depth }))),
    ...list("Most live registers", kernel.peaks.map((peak) =>
      ({ address: peak.address, text: `${peak.count} ${peak.registers.replace(/.gpr/g, (file) => file.toUpperCase())} at ${at(peak)}` }))),
    ...list("Longest lives at the peak", values.map(({ registers, length, written }) => ({
      address: written?.address ?? rows[0].address, register: registers,
      text: `${registers} for ${counted(length, "instruction")}`, note: written && `written at ${at(written)}`,
    }))),
    ...list("Spills and reloads in loops", inLoops(kernel.spills).map((spill) =>
      ({ address: spill.address, text: `${spill.is_reload ? "reload" : "spill"} ${at(spill)}` }))),
    ...list("Waits right after a load, in loops", inLoops(kernel.early_waits).map((wait) =>
      ({ address: wait.address, text: `${wait.class} ${at(wait)}` }))),
    ...list("Not in these figures", kernel.caveats.map((text) => ({ address: null, text }))));
}

function drawHeader() {
  document.title = byId("title").title = byId("title").textContent = data.title;
  const limits = kernel.limits.map((limit) => limit.resource).join(" and ");
  const spills = (kernel.vgpr_spills ?? 0) + (kernel.sgpr_spills ?? 0);
  byId("facts").textContent = [
    kernel.target, counted(rows.length, "instruction"), counted(kernel.vgprs, "VGPR"),
    kernel.sgprs !== null && counted(kernel.sgprs, "SGPR"), spills && counted(spills, "spill"),
    `${kernel.scratch_bytes} B of scratch`, `${kernel.lds_bytes + (kernel.dynamic_lds_bytes ?? 0)} B of LDS`,
    `occupancy ${kernel.occupancy} of ${kernel.max_occupancy}${limits && `, limited by ${limits}`}`,
  ].filter(Boolean).join(" · ");
  const keys = [...SERIES, ...(kernel.spills.length ? [{ name: "spills and reloads", style: "spill" }] : [])];
  byId("key").append(...keys.flatMap(({ name, style }) => [element("i", { className: style }), name]));
}

function start() {
  drawHeader();
  drawLists();
  if (!rows.length) return;
  for (const wait of kernel.early_waits) rows[rowAt(wait.address)].mark = "drains";
  for (const spill of kernel.spills) rows[rowAt(spill.address)].mark = spill.is_reload ? "reload" : "spill";
  for (const { address, style } of findingItems().toReversed()) if (address !== null) rows[rowAt(address)].mark = style;
  byId("rows").style.height = `${rows.length * ROW_HEIGHT}px`;
  drawGraph();
  byId("listing").onscroll = drawListing;
  byId("listing").onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(state.row + step);
  };
  byId("chart").onclick = (event) => {
    const offset = event.clientX - byId("chart").getBoundingClientRect().left - MARGIN.left;
    choose(Math.floor((offset / chartScale().span) * rows.length));
  };
  addEventListener("keydown", (event) => event.key === "Escape" && clearRegister());
  addEventListener("resize", () => choose(state.row, { keepsListing: true, keepsGraph: true }));
  matchMedia("(prefers-color-scheme: dark)").onchange = drawChart;
  choose(mainPeak ? rowAt(mainPeak.address) : 0);
}

start();
