// Time and bandwidth against size for each operation, and the trend over runs.

const AMOUNT_AXES = {
  tokens: { title: "tokens on each rank" },
  size_bytes: { title: "size (bytes)", text: sizeText },
  count: { title: "count (elements)" },
};

const pointOf = (entry, x) => ({ x, ...quartiles(entry.time_us), text: entryText(entry), open: () => openDetail(entry) });

function ratePoint(point, rate) {
  return { ...point, y: rate ?? NaN, low: (rate * point.y) / point.high, high: (rate * point.y) / point.low };
}

// One series for each run and curve, labelled by what sets it apart. Also gives what all have in common.
function seriesOf(entries) {
  const groups = [...groupBy(entries, (entry) => `${entry.run.position}/${entry.curve.join("/")}`).values()];
  const curves = groups.map(([entry]) => entry.curve.slice(1));
  const common = curves[0].filter((part) => curves.every((curve) => curve.includes(part)));
  const series = groups.map((group, i) => ({
    label: [runs.length > 1 && group[0].run.label, ...curves[i].filter((part) => !common.includes(part))].filter(Boolean).join(" ") ||
      (groups.length > 1 ? "defaults" : group[0].run.label),
    entries: group.sort((a, b) => amountOf(a) - amountOf(b)),
  }));
  return { series, common };
}

function operationPanel(entries) {
  const { series, common } = seriesOf(entries);
  const xAxis = { scale: "binary", ...AMOUNT_AXES[amountName(entries[0])] };
  const draw = (yAxis, reshape) => {
    const point = (entry) => reshape({ ...pointOf(entry, amountOf(entry)), cliff: entry.cliff }, entry);
    return chart(xAxis, yAxis, series.map((each) => ({ points: each.entries.map(point) })));
  };
  const [rate, rateTitle] = entries.some((entry) => entry.busbw_gb_s > 0) ? ["busbw_gb_s", "bus"] : ["algbw_gb_s", "algorithm"];
  const charts = [
    draw({ title: "time (µs)", scale: "log" }, (point) => point),
    draw({ title: `${rateTitle} bandwidth (GB/s)`, scale: "linear" }, (point, entry) => ratePoint(point, entry[rate])),
  ];
  const title = `${entries[0].curve[0]} (${common.join(", ")})`.replace(" ()", "");
  return html("div", { class: "panel" }, html("h3", {}, title), legend(series), html("div", { class: "charts" }, charts));
}

// Latency and throughput never share a chart.
function drawCurves() {
  const entries = shownEntries().filter((entry) => isTimed(entry) && amountOf(entry) > 0);
  const panels = groupBy(entries, (entry) => `${entry.curve[0]} ${entry.params.mode} ${amountName(entry)}`);
  show("curves", entries.length > 0 && [
    html("h2", {}, "Time and bandwidth"),
    html("p", {}, "Points are medians, bars span the quartiles and a ring marks a cliff. Click a point for its kernels and ranks."),
    [...panels.values()].map(operationPanel),
  ]);
}

const histories = groupBy(allEntries.filter(isTimed), (entry) => entry.id);

function trendChart(history) {
  const text = (position) => runs[position].label.replace(/^.{2,}(.{14})$/u, "…$1");
  return chart({ title: "run", scale: "index", ticks: 5, text }, { title: "time (µs)", scale: "linear" }, [
    { points: history.map((entry) => pointOf(entry, entry.run.position)) },
  ]);
}

// The last time of a case over the median of its earlier ones.
function lastChange(history) {
  const earlier = history.slice(0, -1).map((entry) => entry.time_us.p50).sort((a, b) => a - b);
  const median = (earlier[earlier.length >> 1] + earlier[(earlier.length - 1) >> 1]) / 2;
  return history.at(-1).time_us.p50 / median - 1;
}

function drawTrend() {
  const rows = [...histories.values()].filter((history) => history.length >= 3).map((history) => ({ history, change: lastChange(history) }));
  if (rows.length === 0) return;
  rows.sort((a, b) => b.change - a.change);
  const plot = html("div");
  const choose = ({ history }) => plot.replaceChildren(html("h3", {}, history[0].id), trendChart(history));
  const columns = [
    textColumn("case", (row) => row.history[0].id, (row) => html("button", { click: () => choose(row) }, row.history[0].id)),
    numberColumn("runs", (row) => row.history.length),
    numberColumn("last (µs)", (row) => row.history.at(-1).time_us.p50),
    numberColumn("change (%)", (row) => 100 * row.change, (change) => (change > 0 ? "+" : "") + change.toFixed(1)),
  ];
  choose(rows[0]);
  show(
    "trend",
    html("h2", {}, "Trend"),
    html("p", {}, "The change is that of a case's last time from the median of its earlier ones. Click a case to draw it."),
    html("div", { class: "charts" }, plot, html("div", {}, table(columns, rows))),
  );
}
