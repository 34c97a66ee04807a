// A chart of points with ranges. A series is {label, pen, points}, and a point {x, y, low, high, text, cliff, open}.
// Charts are drawn at the size that they are shown at, so that their text never shrinks.

// Okabe and Ito's colours, less their yellow. Shapes and dashes repeat the distinction without colour.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-5l4.8 8.4h-9.6z",
  "M0-5l5 5l-5 5l-5-5z",
  "M0 5l4.8-8.4h-9.6z",
];
const DASHES = ["none", "6 3", "2 3", "9 3 2 3", "12 4", "1 5", "4 6"];

// A curve has one colour in every run. `age` is 0 for the newest run, and the others are dashed and hollow.
const penOf = (curve, age = 0) => ({
  colour: COLOURS[curve % COLOURS.length],
  shape: SHAPES[(curve + age) % SHAPES.length],
  dashes: DASHES[age % DASHES.length],
  hollow: age > 0,
});
const line = (pen) => ({ stroke: pen.colour, "stroke-dasharray": pen.dashes, "stroke-width": 1.6, fill: "none" });
const marker = (pen, x, y, scale = 1) => ({
  d: pen.shape,
  stroke: pen.colour,
  fill: pen.hollow ? "#fff" : pen.colour,
  transform: `translate(${x} ${y}) scale(${scale})`,
});

const PAPER_WIDTH = 680; // of A4 and Letter, within the margins
let printing = false;
const pageWidth = () => (printing ? PAPER_WIDTH : document.getElementById("verdict").clientWidth);

// Two charts stand side by side where there is room.
const chartWidth = () => (printing || pageWidth() >= 900 ? Math.floor((pageWidth() - 20) / 2) : pageWidth());

const steps = (from, to, step) => Array.from({ length: Math.floor((to - from) / step + 1e-9) + 1 }, (_, i) => from + i * step);

// Each scale takes the least and greatest value, and gives its ends and ticks after `warp`.
const SCALES = {
  linear(least, most) {
    const rough = (most || 1) / 5;
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough * 0.999);
    const to = Math.max(1, Math.ceil(most / step)) * step;
    return { warp: (v) => v, from: 0, to, ticks: steps(0, to, step) };
  },
  log(least, most) {
    const [from, to] = [Math.log10(least) - 0.12, Math.log10(most) + 0.12];
    const multiples = to - from > 3 ? [1] : to - from > 0.9 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
    const ticks = steps(Math.floor(from), Math.ceil(to), 1).flatMap((power) => multiples.map((m) => m * 10 ** power));
    return { warp: Math.log10, from, to, ticks };
  },
  binary(least, most, count) {
    const [from, to] = [Math.log2(least), Math.log2(most)];
    const margin = Math.max(0.6, (to - from) / 30);
    const powers = steps(Math.round(from), Math.round(to), Math.max(1, Math.ceil((to - from + 1) / count)));
    return { warp: Math.log2, from: from - margin, to: to + margin, ticks: powers.map((power) => 2 ** power) };
  },
  // For changes of a few percent, which a scale from zero would hide.
  close(least, most) {
    const margin = Math.max(most - least, 0.2 * most) / 8;
    const { ticks } = SCALES.linear(0, most - least + 2 * margin);
    const from = Math.max(0, Math.floor((least - margin) / ticks[1]) * ticks[1]);
    return { warp: (v) => v, from, to: most + margin, ticks: steps(from, most + margin, ticks[1]) };
  },
  index(least, most, count) {
    return { warp: (v) => v, from: least - 0.5, to: most + 0.5, ticks: steps(least, most, Math.ceil((most - least + 1) / count)) };
  },
};

function place(axis, values, start, end) {
  const usable = values.filter((v) => Number.isFinite(v) && (axis.scale !== "log" || v > 0));
  const least = usable.reduce((a, b) => Math.min(a, b));
  const count = Math.max(1, Math.floor(Math.abs(end - start) / (axis.tickWidth ?? 62)));
  const { warp, from, to, ticks } = SCALES[axis.scale](least, usable.reduce((a, b) => Math.max(a, b)), count);
  return {
    at: (v) => start + ((Math.max(warp(v), from) - from) / (to - from)) * (end - start),
    ticks: ticks.filter((v) => warp(v) >= from && warp(v) <= to * (1 + 1e-9) + 1e-9),
    text: axis.text ?? figure,
  };
}

function hover(text) {
  const tooltip = document.getElementById("tooltip");
  const open = ({ target }) => {
    const box = target.getBoundingClientRect();
    tooltip.textContent = text;
    tooltip.hidden = false;
    tooltip.style.left = `${Math.max(0, Math.min(box.right + 8, innerWidth - tooltip.offsetWidth - 24))}px`;
    const below = box.bottom + 8 + tooltip.offsetHeight < innerHeight;
    tooltip.style.top = `${below ? box.bottom + 8 : box.top - 8 - tooltip.offsetHeight}px`;
  };
  const close = () => (tooltip.hidden = true);
  return { mouseenter: open, focus: open, mouseleave: close, blur: close, "aria-label": text };
}

// Tab stops once in each series. The arrows then move along it, and Enter opens a point.
function pointKeys(event, point) {
  const points = [...event.target.parentNode.querySelectorAll(".point")];
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move) points[points.indexOf(event.target) + move]?.focus();
  else if (event.key === "Enter" || event.key === " ") point.open?.();
  else return;
  event.preventDefault();
}

function drawSeries({ points, pen, joined = true, scale = 1 }, x, y) {
  const drawPoint = (p, i) => [
    p.high > p.low &&
      svg("path", { class: "spread", d: `M${x.at(p.x)} ${y.at(p.low)}h-4h8h-4V${y.at(p.high)}h-4h8`, stroke: pen.colour, fill: "none" }),
    p.cliff && svg("circle", { class: "cliff", cx: x.at(p.x), cy: y.at(p.y), r: 9 }),
    svg("path", {
      class: "point",
      role: p.open ? "button" : "img",
      tabindex: i === 0 ? 0 : -1,
      ...marker({ ...pen, hollow: pen.hollow || p.hollow }, x.at(p.x), y.at(p.y), scale),
      ...hover(p.text),
      click: () => p.open?.(),
      keydown: (event) => pointKeys(event, p),
    }),
  ];
  const path = points.map((p) => `${x.at(p.x)},${y.at(p.y)}`).join(" ");
  return svg("g", { class: "series" }, joined && svg("polyline", { points: path, ...line(pen) }), points.map(drawPoint));
}

// An axis is {title, scale}. It may have `text` and `tickWidth` for its ticks, and values that it must `span`.
// `overlay` takes the two placed axes and the frame, and gives more to draw. Null where there is nothing to draw.
function chart(xAxis, yAxis, series, { width = chartWidth(), overlay } = {}) {
  const height = width < 400 ? 240 : 290;
  const frame = { left: 62, right: width - 22, top: 10, bottom: height - 45 };
  const { left, right, top, bottom } = frame;
  const drawable = (p) => Number.isFinite(p.y) && (yAxis.scale !== "log" || p.y > 0);
  series = series.map((s) => ({ ...s, points: s.points.filter(drawable) }));
  const points = series.flatMap((s) => s.points);
  if (points.length === 0) return null;
  const x = place(xAxis, [...points.map((p) => p.x), ...(xAxis.span ?? [])], left, right);
  const y = place(yAxis, points.flatMap((p) => [p.y, p.low, p.high]), bottom, top);
  const label = (attributes, text) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  return svg(
    "svg",
    { class: "chart", width, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": `${yAxis.title} against ${xAxis.title}` },
    x.ticks.map((v) => [svg("path", { class: "grid", d: `M${x.at(v)} ${top}V${bottom}` }), label({ x: x.at(v), y: bottom + 16 }, x.text(v))]),
    y.ticks.map((v) => [
      svg("path", { class: "grid", d: `M${left} ${y.at(v)}H${right}` }),
      label({ x: left - 6, y: y.at(v) + 4, "text-anchor": "end" }, y.text(v)),
    ]),
    svg("path", { class: "frame", d: `M${left} ${top}V${bottom}H${right}` }),
    label({ class: "title", x: (left + right) / 2, y: height - 8 }, xAxis.title),
    label({ class: "title", transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, yAxis.title),
    series.map((s) => drawSeries(s, x, y)),
    overlay?.(x, y, frame),
  );
}

function legend(series) {
  const key = (pen) => svg("svg", { width: 40, height: 14 }, svg("path", { d: "M0 7H40", ...line(pen) }), svg("path", marker(pen, 20, 7)));
  return html("ul", { class: "legend" }, series.map((s) => html("li", {}, key(s.pen), s.label)));
}
