// Draws the profile. Whatever comes from the data reaches the page as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("data").textContent);
const pes = profile.pes;
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const largest = (items, value) => items.reduce((best, item) => (value(item) > value(best) ? item : best));

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}

const showTime = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const showBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const showCount = (count) =>
  count < 1e9 ? count.toLocaleString("en-US") : scaled(count / 1e9, 1000, ["billion", "trillion"]);
const showShare = (part, whole) => `${whole ? ((100 * part) / whole).toFixed(1) : 0}%`;
const plural = (count, noun) => `${showCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const tableRow = (cells) => element("tr", "", ...cells.map((cell) => element("td", "", cell)));

function segment(className, dimension, fraction) {
  const node = element("div", className);
  node.style[dimension] = `${100 * fraction}%`;
  return node;
}

function tick(label, side, fraction) {
  const node = element("span", "tick", label);
  node.style[side] = `${100 * fraction}%`;
  return node;
}

// At most 16 labels, at powers of two. `slots` is how many PEs the axis has room for.
function drawPeAxis(id, side, slots) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(pes.length / 16)));
  for (let pe = 0; pe < pes.length; pe += step) byId(id).append(tick(pe, side, (pe + 0.5) / slots));
}

function attachTip(node, describe) {
  const tip = byId("tip");
  node.addEventListener("mouseleave", () => (tip.hidden = true));
  node.addEventListener("mousemove", (event) => {
    tip.textContent = describe(event);
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  });
}

function drawSummary() {
  const program = (profile.command[0] ?? "").split("/").pop();
  document.title = `${program}: Quietus profile`;
  byId("program").textContent = program;
  for (const word of profile.command) byId("command").append(element("bdi", "", word));
  const elapsed = sum(pes, "elapsed_ns");
  const facts = [
    [`On ${plural(new Set(pes.map((pe) => pe.host).filter(Boolean)).size, "host")}`, plural(pes.length, "PE")],
    ["Elapsed", showTime(largest(pes, (pe) => pe.elapsed_ns).elapsed_ns)],
    ["In the library", showShare(sum(pes, "ns"), elapsed)],
    ["Waiting", showShare(sum(pes, "waited_ns"), elapsed)],
    ["Calls", showCount(sum(pes, "calls"))],
    ["Moved", showBytes(sum(pes, "bytes"))],
  ];
  for (const [name, value] of facts) {
    byId("summary").append(element("div", "", element("dt", "", name), element("dd", "", value)));
  }
  byId("footer").textContent =
    `Quietus ${profile.library}, profile format ${profile.version}. ` +
    "The times of a PE's threads are added up, so they can exceed the elapsed time.";
}

function describeWaiting() {
  const most = largest(pes, (pe) => pe.waited_ns);
  const least = largest(pes, (pe) => -pe.waited_ns);
  if (most.waited_ns === 0) return "No PE waited.";
  if (most === least) return `Every PE waited ${showTime(most.waited_ns)}.`;
  const uneven = most.waited_ns - least.waited_ns > 0.1 * most.elapsed_ns;
  return (
    `PE ${most.pe} waited longest (${showTime(most.waited_ns)}) and PE ${least.pe} least ` +
    `(${showTime(least.waited_ns)}).${uneven ? " The PE that waits least is often the one the others wait for." : ""}`
  );
}

function drawPes() {
  const span = (pe) => Math.max(pe.elapsed_ns, pe.ns, 1);
  const top = span(largest(pes, span));
  document.body.style.setProperty("--chart-width", `${Math.max(280, 70 * pes.length)}px`);
  for (const pe of pes) {
    const parts = { waiting: pe.waited_ns, working: pe.ns - pe.waited_ns, outside: span(pe) - pe.ns };
    const bar = element("div", "bar", ...Object.entries(parts).map(([kind, ns]) => segment(kind, "height", ns / top)));
    attachTip(
      bar,
      () =>
        `PE ${pe.pe} on ${pe.host}\nwaiting: ${showTime(parts.waiting)}\n` +
        `working in the library: ${showTime(parts.working)}\nin the program: ${showTime(parts.outside)}\n` +
        "Click to see it alone in the tables",
    );
    bar.addEventListener("click", () => {
      byId("scope").value = pe.pe;
      drawTables();
    });
    byId("pes").append(bar);
  }
  for (const part of [0, 0.5, 1]) byId("time-axis").append(tick(part ? showTime(top * part) : 0, "top", 1 - part));
  drawPeAxis("pe-axis", "left", pes.length);
  byId("waiting-note").textContent = describeWaiting();
}

const orDash = (show) => (value) => (value ? show(value) : "–");
const nameColumn = (title, key) => ({ title, value: (row) => row[key], show: String, isText: true });
const column = (title, key, show) => ({ title, value: (row) => row[key], show });
const callColumns = [
  column("Calls", "calls", showCount),
  column("Bytes", "bytes", orDash(showBytes)),
  { title: "Per call", value: (row) => row.ns / row.calls, show: orDash(showTime) },
  column("Waiting", "waited_ns", orDash(showTime)),
  column("Time", "ns", showTime),
];

// Returns the function that draws it. `rowsOf` is given a PE, or nothing for the whole job.
function sortableTable(id, columns, rowsOf) {
  const table = byId(id);
  const order = { column: columns.at(-1), descending: true };
  let limit = 25;
  const headers = columns.map((column) => {
    const button = element("button", "", column.title);
    button.addEventListener("click", () => {
      order.descending = order.column === column ? !order.descending : !column.isText;
      order.column = column;
      draw();
    });
    return element("th", column.isText ? "text" : "", button);
  });
  const more = element("button");
  more.addEventListener("click", () => {
    limit = Infinity;
    draw();
  });
  table.append(element("thead", "", element("tr", "", ...headers, element("th"))), element("tbody"));
  table.after(element("p", "", more));

  function linesOf(row, top) {
    const cells = columns.map((column) => {
      const cell = element("td", column.isText ? "text" : "", column.show(column.value(row), row));
      if (column.isText) cell.title = column.tip?.(row) ?? column.value(row);
      return cell;
    });
    const parts = { waiting: row.waited_ns, working: row.ns - row.waited_ns, outside: (row.elapsed_ns ?? row.ns) - row.ns };
    const bar = Object.entries(parts).map(([kind, ns]) => segment(kind, "width", ns / top));
    const line = element("tr", "", ...cells, element("td", "", element("div", "share", ...bar)));
    if (!row.advice) return [line];
    const advice = element("td", "", element("p", "notice", row.advice));
    advice.colSpan = line.cells.length;
    return [line, element("tr", "advice", advice)];
  }

  function draw() {
    const rows = [...rowsOf(pes[byId("scope").value])];
    const { value } = order.column;
    rows.sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (order.descending ? -1 : 1));
    const top = rows.reduce((most, row) => Math.max(most, row.elapsed_ns ?? row.ns), 1);
    const shown = rows.filter((row, index) => index < limit || row.advice);
    table.tBodies[0].replaceChildren(...shown.flatMap((row) => linesOf(row, top)));
    table.closest("section").hidden = rows.length === 0;
    more.parentNode.hidden = shown.length === rows.length;
    more.textContent = `Show all ${showCount(rows.length)}`;
    columns.forEach((column, index) => {
      headers[index].ariaSort = column !== order.column ? null : order.descending ? "descending" : "ascending";
    });
  }
  return draw;
}

// Profiles of earlier releases have no sites, regions or paths.
const sites = profile.sites ?? [];

// A site's calls count for the line that is `steps` callers up, or for the outermost that is known.
function sitesByCaller(pe, steps) {
  const rows = new Map();
  for (const site of sites) {
    for (const way of site.callers) {
      const place = way.places.slice(0, steps).at(-1) ?? site.place;
      const key = JSON.stringify([place, site.routine, site.region]);
      for (const [, calls, bytes, ns, waited_ns] of way.pes.filter(([number]) => !pe || number === pe.pe)) {
        const { routine, region } = site;
        if (!rows.has(key)) rows.set(key, { place, routine, region, via: new Set(), calls: 0, bytes: 0, ns: 0, waited_ns: 0 });
        const row = rows.get(key);
        for (const [name, amount] of Object.entries({ calls, bytes, ns, waited_ns })) row[name] += amount;
        if (place !== site.place) row.via.add(site.place);
      }
    }
  }
  return [...rows.values()].map((row) => ({ ...row, function: row.via.size ? `through ${[...row.via].join(", ")}` : "" }));
}

function sitesOf(pe) {
  const steps = Number(byId("steps").value);
  if (steps > 0) return sitesByCaller(pe, steps);
  if (!pe) return sites;
  return sites.flatMap((site) =>
    site.pes
      .filter(([number]) => number === pe.pe)
      .map(([, calls, bytes, ns, waited_ns]) => ({ ...site, calls, bytes, ns, waited_ns })),
  );
}

const placeColumn = {
  ...nameColumn("Line", "place"),
  show: (place, site) => element("div", "", place || "–", element("small", "", site.function)),
  tip: (site) => `${site.file || site.place}\n${site.function}`,
};
const regionColumns = [
  nameColumn("Region", "name"),
  column("Passes", "passes", showCount),
  ...callColumns.slice(0, 2),
  column("Waiting", "waited_ns", orDash(showTime)),
  column("In the library", "ns", orDash(showTime)),
  column("Time", "elapsed_ns", showTime),
];
const siteColumns = [
  placeColumn,
  nameColumn("Routine", "routine"),
  ...(sites.some((site) => site.region) ? [nameColumn("Region", "region")] : []),
  ...callColumns,
];
const tables = [
  sortableTable("sites", siteColumns, sitesOf),
  sortableTable("regions", regionColumns, (pe) => (pe ?? profile).regions ?? []),
  sortableTable("routines", [nameColumn("Routine", "name"), ...callColumns], (pe) => (pe ?? profile).routines),
];
const drawTables = () => tables.forEach((draw) => draw());

function setUpTables() {
  byId("scope").append(new Option("all PEs, added up", "all"));
  for (const pe of pes) byId("scope").append(new Option(`PE ${pe.pe}`, pe.pe));
  byId("scope").addEventListener("change", drawTables);
  const mostSteps = sites.flatMap((site) => site.callers ?? []).reduce((most, way) => Math.max(most, way.places.length), 0);
  for (let steps = 0; steps <= mostSteps; steps++) {
    byId("steps").append(new Option(["its own line", "the caller's line"][steps] ?? `the line ${steps} callers up`, steps));
  }
  byId("steps").addEventListener("change", drawTables);
  byId("steps-choice").hidden = mostSteps === 0;
  byId("sites-note").textContent = sites.some((site) => site.place && !site.line)
    ? "Where a line is missing, compile with -g."
    : "";
  drawTables();
}

// "0–3, 8"
function showRanges(some) {
  const ranges = [];
  for (const { pe } of some) {
    if (ranges.at(-1)?.last === pe - 1) ranges.at(-1).last = pe;
    else ranges.push({ first: pe, last: pe });
  }
  return ranges.map(({ first, last }) => (first === last ? first : `${first}–${last}`)).join(", ");
}

function drawPaths() {
  const alike = new Map();
  for (const pe of pes.filter((pe) => pe.path)) {
    const key = JSON.stringify([pe.path, pe.device || "–", pe.atomics === "ucx" ? "by UCX" : "by CPUs"]);
    if (!alike.has(key)) alike.set(key, []);
    alike.get(key).push(pe);
  }
  for (const [key, some] of alike) byId("paths").tBodies[0].append(tableRow([showRanges(some), ...JSON.parse(key)]));
  byId("paths").closest("section").hidden = alike.size === 0;
}

function drawEnding() {
  const silent = pes.filter((pe) => !pe.host);
  byId("timeout").hidden = profile.ending !== "timeout";
  byId("timeout").textContent =
    "The job timed out. Calls that had not returned count as waiting until then." +
    (silent.length ? ` Nothing came from PE${silent.length > 1 ? "s" : ""} ${showRanges(silent)}.` : "");
}

// Above 256 PEs, a cell of the map stands for a square of them.
const pesPerCell = Math.ceil(pes.length / 256);
const side = Math.ceil(pes.length / pesPerCell);
const cells = new Map();
const ramp = [[253, 231, 160], [120, 198, 163], [42, 143, 189], [45, 60, 150]];
// The busiest cells are those that stand out most from the page.
if (matchMedia("(prefers-color-scheme: dark)").matches) ramp.reverse();

function colour(fraction) {
  const position = fraction * (ramp.length - 1);
  const low = Math.min(Math.floor(position), ramp.length - 2);
  return `rgb(${ramp[low].map((from, i) => Math.round(from + (ramp[low + 1][i] - from) * (position - low)))})`;
}

function pesOfCell(index) {
  const first = index * pesPerCell;
  const last = Math.min(first + pesPerCell, pes.length) - 1;
  return first === last ? `PE ${first}` : `PEs ${first}–${last}`;
}

const pairName = (row, column) => `${pesOfCell(row)} → ${pesOfCell(column)}`;

function drawTraffic() {
  const measure = byId("measure").value;
  const show = measure === "bytes" ? showBytes : showCount;
  const busy = [...cells.values()].filter((cell) => cell[measure] > 0).sort((a, b) => b[measure] - a[measure]);
  const [high, low] = busy.length ? [busy[0][measure], busy.at(-1)[measure]] : [0, 0];
  // A linear scale from zero shows even traffic as even; only a wide range needs logarithms.
  const logarithmic = high > 50 * low;
  const fraction = (value) => (logarithmic ? Math.log(value / low) / Math.log(high / low) : value / high);
  const canvas = byId("heat");
  canvas.width = canvas.height = side;
  const pen = canvas.getContext("2d");
  for (const cell of busy) {
    pen.fillStyle = colour(fraction(cell[measure]));
    pen.fillRect(cell.column, cell.row, 1, 1);
  }
  byId("scale-low").textContent = show(logarithmic ? low : 0);
  byId("scale-kind").textContent = logarithmic ? "logarithmic" : "linear";
  byId("scale-high").textContent = show(high);
  const row = (cell) => tableRow([pairName(cell.row, cell.column), showCount(cell.calls), showBytes(cell.bytes)]);
  byId("pairs").tBodies[0].replaceChildren(...busy.slice(0, 12).map(row));
}

function setUpTraffic() {
  for (const pe of pes) {
    for (const [target, calls, bytes] of pe.targets) {
      const [row, column] = [pe.pe, target].map((index) => Math.floor(index / pesPerCell));
      const cell = cells.get(row * side + column) ?? { row, column, calls: 0, bytes: 0 };
      cell.calls += calls;
      cell.bytes += bytes;
      cells.set(row * side + column, cell);
    }
  }
  byId("traffic").hidden = cells.size === 0;
  byId("traffic-note").textContent = cells.size
    ? "Puts, gets, atomics and signals, without collectives. An empty cell means none."
    : "No PE made a put, a get or an atomic.";
  document.body.style.setProperty("--map-width", `${side * Math.min(Math.floor(640 / side), side > 4 ? 48 : 80)}px`);
  document.body.style.setProperty("--cell", `${100 / side}%`);
  byId("plot").classList.toggle("ruled", side <= 32);
  byId("scale").style.background = `linear-gradient(to right, ${ramp.map((rgb) => `rgb(${rgb})`)})`;
  drawPeAxis("target-axis", "left", side * pesPerCell);
  drawPeAxis("caller-axis", "top", side * pesPerCell);
  attachTip(byId("heat"), (event) => {
    const box = byId("heat").getBoundingClientRect();
    const index = (offset) => Math.max(0, Math.min(side - 1, Math.floor((offset / box.width) * side)));
    const [row, column] = [index(event.clientY - box.top), index(event.clientX - box.left)];
    const cell = cells.get(row * side + column);
    return `${pairName(row, column)}\n${cell ? `${plural(cell.calls, "call")}, ${showBytes(cell.bytes)}` : "nothing"}`;
  });
  byId("measure").addEventListener("change", drawTraffic);
  drawTraffic();
}

drawSummary();
drawPes();
drawEnding();
setUpTables();
drawPaths();
setUpTraffic();
