// The suspects and heat maps of a run of `links`, the late ranks of any run, and a picture of each kind of host.

// Noise stays pale, so that one slow pair shows among a million.
function heatColour(share) {
  if (share <= 0) return "#000";
  if (share > 0.9) return "#dcebf5";
  return share > 0.75 ? "#e69f00" : share > 0.5 ? "#d55e00" : "#7a1f00";
}

function heatMap(map) {
  const [MARGIN, SIDE, MOST_LABELS] = [120, 512, 32];
  const count = Math.ceil(map.labels.length / map.block);
  const step = Math.min(48, SIDE / count);
  const cell = ([row, column, from, to, share]) => {
    const rate = share > 0 ? `${figure(share * map.typical_gb_s)} GB/s, ${Math.round(100 * share)}% of typical` : "failed";
    const place = { x: MARGIN + column * step, y: MARGIN + row * step, width: step - 0.5, height: step - 0.5 };
    return svg("rect", { ...place, class: "pair", fill: heatColour(share) }, svg("title", {}, `${map.labels[from]} → ${map.labels[to]}: ${rate}`));
  };
  const labels = [];
  for (let i = 0; i < count; i += Math.ceil(count / MOST_LABELS)) {
    const label = map.labels[i * map.block].replace(/^.+(.{17})$/, "…$1");
    const at = MARGIN + (i + 0.5) * step + 4;
    labels.push(svg("text", { x: MARGIN - 6, y: at, "text-anchor": "end" }, label));
    labels.push(svg("text", { transform: `translate(${at} ${MARGIN - 6}) rotate(-90)` }, label));
  }
  const key = ([share, text]) => html("li", {}, svg("svg", { width: 12, height: 12 }, svg("rect", { width: 12, height: 12, fill: heatColour(share) })), text);
  const size = MARGIN + count * step;
  return [
    html("h3", {}, `${map.test}: typically ${figure(map.typical_gb_s)} GB/s`),
    html("p", {}, "Rows send and columns receive.", map.block > 1 && ` A cell shows the worst of ${map.block} × ${map.block} pairs; point at it for the names.`),
    html("ul", { class: "legend" }, [[1, "above 90% of typical"], [0.8, "75 to 90%"], [0.6, "50 to 75%"], [0.1, "below 50%"], [0, "failed"]].map(key)),
    svg("svg", { class: "chart heat", viewBox: `0 0 ${size} ${size}`, style: `max-width: ${size}px`, role: "img", "aria-label": "Bandwidth of each pair" }, map.cells.map(cell), labels),
  ];
}

function drawLinks() {
  const columns = [textColumn("suspect", (s) => s.name), textColumn("kind", (s) => s.kind), textColumn("where", (s) => s.places.join("; ")), textColumn("evidence", (s) => s.evidence.join(". "))];
  const findings = (diagnosis) => [
    diagnosis.tests.filter((test) => test.reason).map((test) => html("p", {}, `${test.test}, ${test.metric}: ${test.reason}`)),
    diagnosis.suspects.length > 0 && table(columns, diagnosis.suspects),
    diagnosis.exclude.length > 0 && html("p", {}, `Exclude: ${diagnosis.exclude.join(",")}`),
    diagnosis.notes.map((note) => html("p", {}, `Note: ${note}`)),
    diagnosis.not_judged.length > 0 && [html("h3", {}, "Not judged"), html("ul", { class: "not-judged" }, diagnosis.not_judged.map((gap) => html("li", {}, gap)))],
  ];
  // A stage of `accept` has no verdict of its own.
  show("links", runs.filter((run) => run.diagnosis || run.heat_maps.length > 0).map(({ label, diagnosis, heat_maps }) => [
    html("h2", {}, diagnosis ? `Links of ${label}: ${diagnosis.verdict}` : `Pairs in the stage ${label}`),
    diagnosis ? findings(diagnosis) : [],
    heat_maps.map(heatMap),
  ]));
}

function drawLateRanks() {
  const rows = allEntries.filter((entry) => Number.isInteger(entry.late_rank));
  const columns = [
    runColumn,
    caseColumn,
    numberColumn("rank", (entry) => entry.late_rank),
    textColumn("host", (entry) => entry.run.info.hosts.find((host) => host.ranks.includes(entry.late_rank))?.name),
    numberColumn("late by (µs)", (entry) => entry.ranks.find((rank) => rank.rank === entry.late_rank)?.late_us),
    numberColumn("clock error (µs)", (entry) => entry.clock_error_us),
  ];
  showTable("late", `Late ranks (${rows.length})`, columns, rows);
}

// A tree that grows to the right: NUMA nodes, PCIe switches, devices. NVLinks are arcs beyond the devices.
function hostPicture(host) {
  const [COLUMN, ROW, BOX] = [150, 26, 120];
  const root = new Map(host.numa_nodes.map((node) => [`NUMA ${node.id}`, new Map()]));
  const devices = [...host.gpus, ...host.nics];
  for (const device of devices) {
    let level = root;
    for (const name of [`NUMA ${device.numa}`, ...device.switches]) level = level.get(name) ?? level.set(name, new Map()).get(name);
    level.set(device, null);
  }
  const deviceX = COLUMN * (1 + Math.max(0, ...devices.map((device) => device.switches.length)));
  const [lines, boxes, heights] = [[], [], new Map()];
  const box = (x, y, text, fill, tip) =>
    boxes.push(svg("g", { class: "part" }, svg("title", {}, tip), svg("rect", { x, y: y - 10, width: BOX, height: 20, rx: 3, fill }), svg("text", { x: x + 6, y: y + 4 }, text)));
  let rows = 0;
  const place = (item, below, x) => {
    const children = [...(below ?? [])].map(([child, further]) => place(child, further, further ? x + COLUMN : deviceX));
    const y = children.length > 0 ? (children[0].y + children.at(-1).y) / 2 : ROW * (rows++ + 0.5);
    for (const child of children) lines.push(svg("path", { class: "frame", d: `M${x + BOX} ${y}h15V${child.y}H${child.x}` }));
    if (below) box(x, y, item, "#e8eaed", x > 0 ? `PCIe switch ${item}` : item);
    else box(x, y, item.name + (item.pcie.width ? ` x${item.pcie.width}` : ""), host.gpus.includes(item) ? "#bfe6d8" : "#cfe4f5", `${item.model} at ${item.bus_id}`);
    heights.set(item, y);
    return { x, y };
  };
  for (const [name, below] of root) place(name, below, 0);
  const [edge, middle] = [deviceX + BOX, (ROW * rows) / 2];
  for (const gpu of host.gpus) {
    for (const { target, count } of gpu.links) {
      const [y, peer] = [heights.get(gpu), heights.get(host.gpus.find((other) => other.bus_id === target))];
      const d = peer ? `M${edge} ${y}Q${edge + 30 + Math.abs(peer - y) / 2} ${(y + peer) / 2} ${edge} ${peer}` : `M${edge} ${y}L${edge + 90} ${middle}`;
      if (peer || target === "switch") lines.push(svg("path", { d, fill: "none", stroke: "#009e73" }, svg("title", {}, `${gpu.name}: ${count} NVLinks to ${target}`)));
    }
  }
  if (host.gpus.some((gpu) => gpu.links.some((link) => link.target === "switch"))) box(edge + 90, middle, "NVSwitch", "#bfe6d8", "NVSwitch");
  const width = edge + 100 + BOX;
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${ROW * rows}`, style: `max-width: ${width}px`, role: "img", "aria-label": `Devices of ${host.name}` }, lines, boxes);
}

// Each kind once, under the latest run that has it.
function drawTopology() {
  const kinds = new Map(runs.flatMap((run) => run.info.topology.map((host) => [JSON.stringify(host.summary), { run, host }])));
  show("topology", kinds.size > 0 && html("h2", {}, "Topology"), [...kinds.values()].map(({ run, host }) => [
    html("h3", {}, `${run.label}: ${host.name}`, host.alike.length > 0 && `, and ${host.alike.length} more like it`),
    html("p", {}, Object.entries(host.summary).filter(([, value]) => value !== "none").map((pair) => pair.join(" ")).join("; ")),
    hostPicture(host),
  ]));
}

drawLinks();
drawLateRanks();
drawTopology();
