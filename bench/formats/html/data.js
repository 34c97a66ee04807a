// The runs that the page holds in full, and what the analysis found across runs. Each case is an entry: its
// result, its run, its curve and its cliff.

const RUNS_SHOWN_AT_FIRST = 4;
const runs = JSON.parse(document.getElementById("data").textContent);
const findings = JSON.parse(document.getElementById("findings").textContent);

runs.forEach((run, position) => {
  const cliffs = new Map(run.cliffs.map((cliff) => [cliff.id, cliff]));
  run.position = position;
  run.shown = position >= runs.length - RUNS_SHOWN_AT_FIRST || run.label === findings.comparison?.baseline.path;
  run.info = run.report.run;
  run.entries = run.report.cases.map((result, i) => ({ ...result, run, curve: run.curves[i], cliff: cliffs.get(result.id) }));
});

const allEntries = runs.flatMap((run) => run.entries);
const shownEntries = () => allEntries.filter((entry) => entry.run.shown);
const isTimed = (entry) => entry.status === "ok" && entry.time_us?.p50 > 0;
const amountName = (entry) => ["tokens", "size_bytes", "count"].find((name) => name in entry.params);
const amountOf = (entry) => entry.params[amountName(entry)];

// The middle half of the samples, or of the launches where several are pooled.
const quartiles = ({ p25, p50, p75 }) => ({ y: p50, low: p25 || p50, high: p75 || p50 });

function spreadText(time) {
  const span = (name, low, high) => Number.isFinite(low) && Number.isFinite(high) && `${name} ${figure(low)} to ${figure(high)}`;
  const spans = [span("quartiles", time.p25, time.p75), span("range", time.min, time.max)].filter(Boolean);
  return `${figure(time.p50 ?? time.mean)} µs${spans.length ? ` (${spans.join(", ")})` : ""}`;
}

// An imported case of one sample names the figures that its log does not give.
const knownTime = ({ time_us, samples, resolved }) =>
  time_us && Object.fromEntries(Object.entries(time_us).filter(([name]) => samples > 1 || !`${resolved.unknown}`.split(",").includes(name)));
const cliffText = (cliff) => `${Math.round(100 * cliff.drop)}% below the rate of the next smaller case`;

function entryText(entry) {
  return [
    `${entry.run.label}: ${entry.id}`,
    spreadText(knownTime(entry)),
    entry.busbw_gb_s > 0 && `bus bandwidth ${figure(entry.busbw_gb_s)} GB/s`,
    entry.tflop_s > 0 && `${figure(entry.tflop_s)} TFLOP/s`,
    entry.cliff && `cliff: ${cliffText(entry.cliff)}`,
  ].filter(Boolean).join("\n");
}

const runColumn = textColumn("run", (entry) => entry.run.label);
const caseLink = (id, entry) => (entry && isTimed(entry) ? html("button", { click: () => openDetail(entry) }, breakable(id)) : breakable(id));
const caseColumn = textColumn("case", (entry) => entry.id, (entry) => caseLink(entry.id, entry));
const entryOf = (label, id) => runs.find((run) => run.label === label)?.entries.find((entry) => entry.id === id);
const hostOfRank = (run, rank) => run.info.hosts.find((host) => host.ranks.includes(rank))?.name;
