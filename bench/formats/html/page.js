// The page's tables, and the order in which it is drawn.

const throttlingReasons = ({ clocks }) => [...new Set((clocks?.throttled ?? []).flatMap((gpu) => gpu.reasons))];

// As soak_findings in soak_history.cpp.
const soakFindings = (entry) =>
  [
    entry.soak.drifted && "its time drifted",
    entry.soak.stalls > 0 && `${entry.soak.stalls} of ${entry.soak.passes} passes stalled`,
    throttlingReasons(entry).some((reason) => reason !== "power_cap") && "it met hardware throttling",
  ].filter(Boolean);

const throttlingColumn = textColumn("throttled by", (entry) => [...throttlingReasons(entry), ...(entry.clocks?.throttling_unknown ? ["unknown"] : [])].join(", "));

function drawProblems() {
  const rows = [
    ...runs.filter((run) => run.report.status !== "ok").map((run) => ({ run, id: "(the whole run)", status: run.report.status, reason: run.report.reason })),
    ...allEntries.filter((entry) => entry.status !== "ok" && entry.status !== "skipped"),
    ...allEntries.filter((entry) => entry.missed).map((entry) => ({ ...entry, status: "missed", reason: entry.missed.join("; ") })),
    ...allEntries.filter((entry) => entry.soak && soakFindings(entry).length > 0).map((entry) => ({ ...entry, status: "failed soak", reason: soakFindings(entry).join("; ") })),
    ...allEntries.filter((entry) => entry.status === "skipped"),
  ];
  if (rows.length === 0) return show("problems", html("p", {}, "No case failed or was skipped."));
  const columns = [textColumn("status", (row) => row.status), runColumn, caseColumn, textColumn("reason", (row) => row.reason)];
  showTable("problems", `Failed and skipped (${rows.length})`, columns, rows);
}

function drawRuns() {
  const checkbox = (run) => {
    const change = ({ target }) => {
      run.shown = target.checked;
      drawShownRuns();
    };
    return html("label", {}, html("input", { type: "checkbox", change, ...(run.shown && { checked: "" }) }), " ", run.label);
  };
  const gpus = (run) =>
    [...groupBy(run.info.gpus, (gpu) => gpu.name)].map(([name, same]) => `${same.length} × ${name}`).join(", ") +
    (run.info.shared_gpu ? ", shared by ranks" : "");
  const columns = [
    textColumn("run", (run) => run.label, checkbox),
    textColumn("status", (run) => run.report.status),
    textColumn("started", (run) => run.info.started),
    numberColumn("launches", (run) => run.launches),
    numberColumn("ranks", (run) => run.info.ranks),
    numberColumn("hosts", (run) => run.info.hosts.length || NaN),
    textColumn("GPUs", gpus),
    textColumn("versions", (run) => fieldTexts(run.info.versions).join("; ")),
  ];
  showTable("runs", "Runs", columns, runs);
}

function drawJobs() {
  const rows = runs.flatMap((run) => (run.report.jobs ?? []).map((job) => ({ ...job, run })));
  const columns = [
    runColumn,
    textColumn("job", (job) => job.id),
    numberColumn("time (µs)", (job) => job.time_us),
    numberColumn("calls", (job) => job.calls),
    numberColumn("calls with no time", (job) => job.untimed_calls),
  ];
  showTable("jobs", "Weighted jobs", columns, rows);
}

function drawSoaks() {
  const rows = allEntries.filter((entry) => entry.soak);
  const columns = [
    runColumn,
    caseColumn,
    numberColumn("passes", ({ soak }) => soak.passes),
    numberColumn("stalls", ({ soak }) => soak.stalls),
    numberColumn("drift (%)", ({ soak }) => 100 * (soak.drift ?? NaN), (drift) => drift.toFixed(1)),
    textColumn("drifted", ({ soak }) => (soak.drifted ? "yes" : soak.drift === null ? "too few passes" : "")),
    numberColumn("throttled passes", ({ soak }) => soak.throttled_passes),
    throttlingColumn,
  ];
  showTable("soaks", "Soaks", columns, rows);
}

function drawCliffs() {
  const rows = shownEntries().filter((entry) => entry.cliff);
  const columns = [runColumn, caseColumn, numberColumn("rate lost from the next smaller case (%)", (entry) => 100 * entry.cliff.drop, Math.round)];
  showTable("cliffs", `Cliffs (${rows.length})`, columns, rows);
}

function drawCases() {
  const columns = [
    runColumn,
    caseColumn,
    textColumn("status", (entry) => entry.status),
    numberColumn("size", (entry) => entry.params.size_bytes, sizeText),
    ...["p50", "min", "p99"].map((name) => numberColumn(`${name} (µs)`, (entry) => knownTime(entry)?.[name])),
    numberColumn("algbw (GB/s)", (entry) => entry.algbw_gb_s),
    numberColumn("busbw (GB/s)", (entry) => entry.busbw_gb_s),
    ...(allEntries.some((entry) => entry.tflop_s) ? [numberColumn("TFLOP/s", (entry) => entry.tflop_s)] : []),
    numberColumn("skew (µs)", (entry) => entry.skew_us),
    ...(allEntries.some((entry) => entry.clocks) ? [throttlingColumn] : []),
  ];
  const holder = html("div");
  const draw = (words) => refill(holder, table(columns, shownEntries().filter((entry) => words.every((word) => entry.id.includes(word)))));
  const input = ({ target }) => draw(target.value.split(/\s+/));
  draw([]);
  show("cases", html("h2", {}, "Cases"), html("input", { type: "search", placeholder: "Filter by parts of the id", "aria-label": "Filter", input }), holder);
}

function drawShownRuns() {
  drawCliffs();
  drawCurves();
  drawCases();
}

drawProblems();
drawRuns();
drawJobs();
drawSoaks();
drawShownRuns();
drawTrend();
const timedEntries = shownEntries().filter(isTimed).reverse();
const firstDetail = timedEntries.find((entry) => entry.kernels.length > 0) ?? timedEntries.find((entry) => entry.ranks.length > 0);
if (firstDetail) drawDetail(firstDetail);
