// What `history` found, and any case's time over all the nights.

const trend = findings.history;
const nightOf = new Map(trend?.runs.map((night, i) => [night.name, i]));
const STATES = ["stands", "unconfirmed", "accepted", "over", "faster"];
const trendChanges = trend ? [...trend.changes, ...trend.lost, ...trend.unconfirmed].sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state)) : [];
let trendId = trendChanges[0]?.id ?? trend?.cases[0]?.id;

const changeTitle = (change) => `${change.kind} ${percentText((change.ratio ?? NaN) - 1)}`.trim();

// The fitted stretches, and a line at the first night of each change.
function trendOverlay(series, changes) {
  return (x, y, { left, right, top, bottom }) => [
    series.stretches.map(([first, last, from, to]) => svg("path", { class: "fit", d: `M${x.at(first)} ${y.at(from)}L${x.at(last)} ${y.at(to)}` })),
    changes.map((change, i) => {
      const at = x.at(nightOf.get(change.first_run));
      const leftward = at > (left + right) / 2;
      const place = { x: at + (leftward ? -5 : 5), y: top + 12 + 15 * i, "text-anchor": leftward ? "end" : "start" };
      return svg("g", { class: "mark" }, svg("path", { d: `M${at} ${top}V${bottom}` }), i < 4 && svg("text", place, `${change.first_run}: ${changeTitle(change)}`));
    }),
  ];
}

function trendChart(series, changes) {
  const point = (time, night) => {
    const { name } = trend.runs[night];
    const [entry, hollow] = [entryOf(name, series.id), series.strays.includes(night)];
    const text = `${name}\n${figure(time)} µs${hollow ? "\nleft out as a bad night" : ""}`;
    return { x: night, y: time || NaN, hollow, text, open: entry && (() => openDetail(entry)) };
  };
  const text = (night) => trend.runs[night].name.replace(/^.{2,}(.{14})$/u, "…$1");
  const xAxis = { title: "run", scale: "index", tickWidth: 115, text, span: [0, trend.runs.length - 1] };
  const points = { pen: penOf(0), joined: series.stretches.length === 0, scale: trend.runs.length > 100 ? 0.5 : 0.8, points: series.times_us.map(point) };
  return chart(xAxis, { title: "time (µs)", scale: "close" }, [points], { width: pageWidth(), overlay: trendOverlay(series, changes) });
}

function changeNotes(change) {
  const differences = change.differences.map(({ name, before, after }) => `${name}: ${before || "(none)"} → ${after || "(none)"}`);
  const lead = `${changeTitle(change)} at ${change.first_run} (${change.state}). `;
  const span = change.run_before === change.last_run ? "" : `From ${change.run_before} to ${change.last_run}: ${differences.join("; ") || "no recorded version, host or setting changed"}.`;
  return html("li", {}, lead, change.detail && `${change.detail}. `, span);
}

function drawTrendCase() {
  const series = trend?.cases.find((each) => each.id === trendId);
  if (!series) return;
  const changes = trendChanges.filter((change) => change.id === trendId);
  document.getElementById("trend-choice").value = trendId;
  show("trend-case", html("h3", {}, breakable(trendId)), trendChart(series, changes), html("ul", {}, changes.map(changeNotes)));
}

function drawTrend() {
  if (!trend || trend.cases.length === 0) return;
  const choose = (id) => {
    trendId = id;
    drawTrendCase();
    document.getElementById("trend-case").scrollIntoView({ block: "nearest" });
  };
  const columns = [
    textColumn("case", (change) => change.id, (change) => html("button", { click: () => choose(change.id) }, breakable(change.id))),
    numberColumn("change", (change) => (change.ratio ?? NaN) - 1, percentText),
    textColumn("first run", (change) => change.first_run),
    textColumn("kind", (change) => change.kind),
    textColumn("state", (change) => change.state),
    numberColumn("before (µs)", (change) => change.before_us),
    numberColumn("after (µs)", (change) => change.after_us),
    textColumn("note", (change) => change.detail),
  ];
  const options = trend.cases.map(({ id }) => html("option", { value: id }, id));
  show(
    "trend",
    html("h2", {}, "Trend"),
    html("label", { class: "control" }, "Case ", html("select", { id: "trend-choice", change: ({ target }) => choose(target.value) }, options)),
    html("div", { id: "trend-case" }),
    html("p", {}, "The black lines are the fitted levels. Hollow points were left out as bad nights."),
    trendChanges.length > 0 ? table(columns, trendChanges, 10) : html("p", {}, "No step or drift was found, and no case vanished or fails."),
  );
}
