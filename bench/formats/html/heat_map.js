// The bandwidth of each pair, in a square. A cell is [row, column, from, to, share, GB/s].

// Noise stays pale, so that one slow pair shows among a million.
function heatColour(share) {
  if (share <= 0) return "#000";
  if (share > 0.9) return "#dcebf5";
  return share > 0.75 ? "#e69f00" : share > 0.5 ? "#d55e00" : "#7a1f00";
}

// The parts of the names that tell them apart: without a domain, and then without what all begin or end with.
function shortNames(names) {
  const LONGEST = 14;
  const bare = names.map((name) => name.replace(/\.[a-z][^:]*/i, ""));
  let short = new Set(bare).size === new Set(names).size ? bare : names;
  const tooLong = () => short.some((name) => name.length > LONGEST);
  const allShare = (letterOf) => short.every((name) => name.length > 1 && letterOf(name) === letterOf(short[0]));
  while (tooLong() && allShare((name) => name[0])) short = short.map((name) => name.slice(1));
  while (tooLong() && allShare((name) => name.at(-1))) short = short.map((name) => name.slice(0, -1));
  return short.map((name) => (name.length > LONGEST ? `${name.slice(0, 7)}…${name.slice(-6)}` : name));
}

const rateText = (cell) => (cell[4] > 0 ? String(cell[5]) : "failed");
const pairName = (map, [, , from, to]) => `${map.labels[from]} → ${map.labels[to]}`;
const pairText = (map, cell) => `${pairName(map, cell)}: ${cell[4] > 0 ? `${cell[5]} GB/s, ${Math.round(100 * cell[4])}% of typical` : "failed"}`;

// The nearest cell that lies in an arrow key's direction, on the same row or column.
function nextCell(cells, [row, column], key) {
  const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[key];
  const distance = (cell) => down * (cell[0] - row) + right * (cell[1] - column);
  const inLine = cells.filter((cell) => distance(cell) > 0 && (down ? cell[1] === column : cell[0] === row));
  return inLine.sort((a, b) => distance(a) - distance(b))[0];
}

// A tap, the mouse or the arrow keys choose the cell whose figure `readout` gives.
function heatSquare(map, slowest, readout) {
  const names = shortNames(map.labels);
  const margin = 10 + 7 * names.reduce((most, name) => Math.max(most, name.length), 0);
  const count = Math.ceil(map.labels.length / map.block);
  const step = Math.min(58, (Math.min(pageWidth(), printing ? 560 : 800) - margin) / count);
  const placeOf = ([row, column]) => ({ x: margin + column * step, y: margin + row * step, width: step - 0.5, height: step - 0.5 });
  const cursor = svg("rect", { class: "cursor" });
  let chosen;
  const choose = (cell) => {
    chosen = cell;
    fill(cursor, placeOf(cell), []);
    readout.textContent = pairText(map, cell);
  };
  const hasRoom = map.cells.every((cell) => step >= 7 * rateText(cell).length);
  const drawCell = (cell) => {
    const [place, share] = [placeOf(cell), cell[4]];
    const middle = { class: share > 0.75 ? "" : "light", x: place.x + step / 2, y: place.y + step / 2 + 4, "text-anchor": "middle" };
    return [
      svg("rect", { ...place, class: "pair", fill: heatColour(share), pointerenter: () => choose(cell), click: () => choose(cell) }, svg("title", {}, pairText(map, cell))),
      hasRoom && svg("text", middle, rateText(cell)),
    ];
  };
  const labels = steps(0, count - 1, Math.ceil(14 / step)).map((i) => {
    const [name, at] = [names[i * map.block], margin + (i + 0.5) * step + 4];
    return [svg("text", { class: "end", x: margin - 6, y: at, "text-anchor": "end" }, name), svg("text", { transform: `translate(${at} ${margin - 6}) rotate(-90)` }, name)];
  });
  const keydown = (event) => {
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    choose(nextCell(map.cells, chosen, event.key) ?? chosen);
  };
  if (slowest) choose(slowest);
  const size = margin + count * step;
  const attributes = { class: "chart heat", width: size, viewBox: `0 0 ${size} ${size}`, tabindex: 0, role: "application", "aria-label": "Bandwidth of each pair" };
  return svg("svg", { ...attributes, keydown }, map.cells.map(drawCell), labels, cursor);
}

function heatMap(map) {
  const slowest = [...map.cells].sort((a, b) => a[4] - b[4] || a[5] - b[5]).slice(0, 8);
  const readout = html("p", { class: "readout control", role: "status" });
  const key = ([share, text]) => html("li", {}, svg("svg", { width: 12, height: 12 }, svg("rect", { width: 12, height: 12, fill: heatColour(share) })), text);
  const columns = [
    textColumn(map.block > 1 ? "slowest cells' pairs" : "slowest pairs", (cell) => pairName(map, cell)),
    { ...numberColumn("GB/s", (cell) => (cell[4] > 0 ? cell[5] : 0)), cell: rateText },
    numberColumn("of typical (%)", (cell) => 100 * cell[4], Math.round),
  ];
  return [
    html("h3", {}, `${map.test}: typically ${map.typical_gb_s} GB/s`),
    html("p", {}, "Rows send and columns receive.", map.block > 1 && ` A cell shows the worst of ${map.block} × ${map.block} pairs.`),
    html("ul", { class: "legend" }, [[1, "above 90% of typical"], [0.8, "75 to 90%"], [0.6, "50 to 75%"], [0.1, "below 50%"], [0, "failed"]].map(key)),
    heatSquare(map, slowest[0], readout),
    readout,
    table(columns, slowest),
  ];
}
