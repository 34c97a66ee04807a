// Time and bandwidth against size for each operation.

const AMOUNT_AXES = {
  tokens: { title: "tokens on each rank" },
  size_bytes: { title: "size (bytes)", text: sizeText },
  count: { title: "count (elements)" },
};

const pointOf = (entry, x) => ({ x, ...quartiles(entry.time_us), text: entryText(entry), open: () => openDetail(entry) });

function ratePoint(point, rate) {
  return { ...point, y: rate ?? NaN, low: (rate * point.y) / point.high, high: (rate * point.y) / point.low };
}

// A curve is the entries, of every run, that differ only in their amount. More lines than this cover each other.
const MOST_LINES = 6;
const linesOf = (curve) => Math.min(RUNS_SHOWN_AT_FIRST, new Set(curve.map((entry) => entry.run)).size);
const linesIn = (curves) => curves.reduce((sum, curve) => sum + linesOf(curve), 0);

// Curves that differ only in their backend stay on one panel where they fit.
function splitIntoPanels(entries) {
  const curves = [...groupBy(entries, (entry) => entry.curve.join("/")).values()];
  const families = [...groupBy(curves, ([entry]) => entry.curve.slice(2).join("/")).values()];
  const panels = [];
  for (const family of families.flatMap((each) => (linesIn(each) > MOST_LINES ? each.map((curve) => [curve]) : [each]))) {
    if (panels.length === 0 || linesIn([...panels.at(-1), ...family]) > MOST_LINES) panels.push([]);
    panels.at(-1).push(...family);
  }
  return panels;
}

// They are made once, from all the runs, so that ticking a run moves and recolours nothing. Latency and
// throughput never share one.
const curvePanels = [
  ...groupBy(allEntries.filter((entry) => isTimed(entry) && amountOf(entry) > 0), (entry) => `${entry.curve[0]} ${entry.params.mode} ${amountName(entry)}`).values(),
].flatMap(splitIntoPanels);

// One series for each curve and shown run, labelled by what sets it apart. Also gives what all have in common.
function seriesOf(curves) {
  const parts = curves.map(([entry]) => entry.curve.slice(1));
  const common = parts[0].filter((part) => parts.every((each) => each.includes(part)));
  const itsRuns = runs.filter((run) => curves.some((curve) => curve.some((entry) => entry.run === run)));
  const series = curves.flatMap((curve, i) =>
    [...groupBy(curve, (entry) => entry.run)].filter(([run]) => run.shown).map(([run, entries]) => ({
      label: [runs.length > 1 && run.label, ...parts[i].filter((part) => !common.includes(part))].filter(Boolean).join(" ") ||
        (curves.length > 1 ? "defaults" : run.label),
      pen: penOf(i, itsRuns.length - 1 - itsRuns.indexOf(run)),
      entries: entries.sort((a, b) => amountOf(a) - amountOf(b)),
    })));
  return { series, common };
}

function operationPanel(curves) {
  const { series, common } = seriesOf(curves);
  if (series.length === 0) return null;
  const entries = curves.flat();
  const xAxis = { scale: "binary", ...AMOUNT_AXES[amountName(entries[0])] };
  const draw = (yAxis, reshape) => {
    const point = (entry) => reshape({ ...pointOf(entry, amountOf(entry)), cliff: entry.cliff }, entry);
    return chart(xAxis, yAxis, series.map(({ pen, entries }) => ({ pen, points: entries.map(point) })));
  };
  const [rate, rateTitle] = entries.some((entry) => entry.busbw_gb_s > 0) ? ["busbw_gb_s", "bus"] : ["algbw_gb_s", "algorithm"];
  const charts = [
    draw({ title: "time (µs)", scale: "log" }, (point) => point),
    draw({ title: `${rateTitle} bandwidth (GB/s)`, scale: "linear" }, (point, entry) => ratePoint(point, entry[rate])),
  ];
  const title = `${entries[0].curve[0]} (${common.join(", ")})`.replace(" ()", "");
  return html("div", { class: "panel" }, html("h3", {}, title), legend(series), html("div", { class: "charts" }, charts));
}

function drawCurves() {
  const panels = curvePanels.map(operationPanel).filter(Boolean);
  show("curves", panels.length > 0 && [
    html("h2", {}, "Time and bandwidth"),
    html("p", {}, "Points are medians, bars span the quartiles and a ring marks a cliff. Choose a point for its kernels and ranks."),
    panels,
  ]);
}
