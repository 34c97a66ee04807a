// A chart of points with ranges. A series is {label, points}, and a point {x, y, low, high, text, cliff, open}.

// Okabe and Ito's colours, less their yellow. Shapes and dashes repeat the distinction without colour.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-5l4.8 8.4h-9.6z",
  "M0-5l5 5l-5 5l-5-5z",
  "M0 5l4.8-8.4h-9.6z",
];
const DASHES = ["none", "6 3", "2 3"];
const pen = (i) => ({
  stroke: COLOURS[i % COLOURS.length],
  "stroke-dasharray": DASHES[Math.floor(i / COLOURS.length) % DASHES.length],
});
const marker = (i, x, y) => ({ d: SHAPES[i % SHAPES.length], fill: pen(i).stroke, transform: `translate(${x} ${y})` });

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
  binary(least, most) {
    const [from, to] = [Math.log2(least), Math.log2(most)];
    const margin = Math.max(0.6, (to - from) / 30);
    const powers = steps(Math.round(from), Math.round(to), Math.max(1, Math.ceil((to - from) / 6)));
    return { warp: Math.log2, from: from - margin, to: to + margin, ticks: powers.map((power) => 2 ** power) };
  },
  index(least, most, count = 12) {
    return { warp: (v) => v, from: least - 0.5, to: most + 0.5, ticks: steps(least, most, Math.ceil((most - least + 1) / count)) };
  },
};

function place(axis, values, start, end) {
  const usable = values.filter((v) => Number.isFinite(v) && (axis.scale !== "log" || v > 0));
  const least = usable.reduce((a, b) => Math.min(a, b));
  const { warp, from, to, ticks } = SCALES[axis.scale](least, usable.reduce((a, b) => Math.max(a, b)), axis.ticks);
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

function drawSeries({ points, joined = true }, i, x, y) {
  const path = (list, value) => list.map((p) => `${x.at(p.x)},${y.at(value(p))}`).join(" ");
  return svg(
    "g",
    { class: "series" },
    joined && svg("polyline", { points: path(points, (p) => p.y), fill: "none", "stroke-width": 1.6, ...pen(i) }),
    points.map((p) => [
      p.high > p.low &&
        svg("path", { class: "spread", d: `M${x.at(p.x)} ${y.at(p.low)}h-4h8h-4V${y.at(p.high)}h-4h8`, stroke: pen(i).stroke, fill: "none" }),
      p.cliff && svg("circle", { class: "cliff", cx: x.at(p.x), cy: y.at(p.y), r: 9 }),
      svg("path", { class: "point", ...marker(i, x.at(p.x), y.at(p.y)), ...hover(p.text), click: () => p.open?.() }),
    ]),
  );
}

// An axis is {title, scale}, and may have `text` for its ticks. Null where there is nothing to draw.
function chart(xAxis, yAxis, series) {
  const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [600, 290, 70, 580, 10, 245];
  const drawable = (p) => Number.isFinite(p.y) && (yAxis.scale !== "log" || p.y > 0);
  series = series.map((s) => ({ ...s, points: s.points.filter(drawable) }));
  const points = series.flatMap((s) => s.points);
  if (points.length === 0) return null;
  const x = place(xAxis, points.map((p) => p.x), LEFT, RIGHT);
  const y = place(yAxis, points.flatMap((p) => [p.y, p.low, p.high]), BOTTOM, TOP);
  const label = (attributes, text) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": `${yAxis.title} against ${xAxis.title}` },
    x.ticks.map((v) => [svg("path", { class: "grid", d: `M${x.at(v)} ${TOP}V${BOTTOM}` }), label({ x: x.at(v), y: BOTTOM + 16 }, x.text(v))]),
    y.ticks.map((v) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y.at(v)}H${RIGHT}` }),
      label({ x: LEFT - 6, y: y.at(v) + 4, "text-anchor": "end" }, y.text(v)),
    ]),
    svg("path", { class: "frame", d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` }),
    label({ class: "title", x: (LEFT + RIGHT) / 2, y: HEIGHT - 8 }, xAxis.title),
    label({ class: "title", transform: `translate(13 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, yAxis.title),
    series.map((s, i) => drawSeries(s, i, x, y)),
  );
}

function legend(series) {
  const key = (i) => svg("svg", { width: 28, height: 14 }, svg("path", { d: "M0 7H28", ...pen(i) }), svg("path", marker(i, 14, 7)));
  return html("ul", { class: "legend" }, series.map((s, i) => html("li", {}, key(i), s.label)));
}
