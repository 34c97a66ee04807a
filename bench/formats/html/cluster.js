// The suspects and late ranks of each run, and a picture of each kind of host.

function drawLinks() {
  const columns = [textColumn("suspect", (s) => s.name), textColumn("kind", (s) => s.kind), textColumn("where", (s) => s.places.join("; ")), textColumn("evidence", (s) => s.evidence.join(". "))];
  const hasSuspects = (run) => run.diagnosis?.suspects.length > 0;
  const title = ({ label, diagnosis, is_links }) => (!diagnosis ? `Pairs in the stage ${label}` : is_links ? `Links of ${label}` : `Suspects in ${label}`);
  show("links", runs.filter((run) => hasSuspects(run) || run.heat_maps.length > 0).map((run) => [
    html("h2", {}, title(run)),
    hasSuspects(run) && table(columns, run.diagnosis.suspects),
    run.heat_maps.map(heatMap),
  ]));
}

function drawLateRanks() {
  const rows = allEntries.filter((entry) => Number.isInteger(entry.late_rank));
  const columns = [
    runColumn,
    caseColumn,
    numberColumn("rank", (entry) => entry.late_rank),
    textColumn("host", (entry) => hostOfRank(entry.run, entry.late_rank)),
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
  const picture = svg("svg", { class: "chart", width, viewBox: `0 0 ${width} ${ROW * rows}`, role: "img", "aria-label": `Devices of ${host.name}` }, lines, boxes);
  return html("div", { class: "wide" }, picture);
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
