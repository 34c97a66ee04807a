// The page's tables, and the order in which it is drawn.

// As soak_findings in soak_history.cpp.
const soakFindings = (entry) =>
  [
    entry.soak.drifted && "its time drifted",
    entry.soak.stalls > 0 && `${entry.soak.stalls} of ${entry.soak.passes} passes stalled`,
    throttlingReasons(entry).some((reason) => reason !== "power_cap") && "it met hardware throttling",
  ].filter(Boolean);

function drawProblems() {
  const rows = [
    ...runs.filter((run) => run.report.status !== "ok").map((run) => ({ run, id: "(the whole run)", status: run.report.status, reason: run.report.reason })),
    ...allEntries.filter((entry) => entry.status !== "ok" && entry.status !== "skipped"),
    ...allEntries.filter((entry) => entry.missed).map((entry) => ({ ...entry, status: "missed", reason: entry.missed.join("; ") })),
    ...allEntries.filter((entry) => entry.soak && soakFindings(entry).length > 0).map((entry) => ({ ...entry, status: "failed soak", reason: soakFindings(entry).join("; ") })),
    ...allEntries.filter((entry) => entry.status === "skipped"),
  ];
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
  const columns = [
    textColumn("run", (run) => run.label, checkbox),
    textColumn("status", (run) => run.report.status),
    textColumn("started", (run) => run.info.started),
    numberColumn("launches", (run) => run.launches),
    numberColumn("ranks", (run) => run.info.ranks),
    numberColumn("hosts", (run) => run.info.hosts.length || NaN),
    textColumn("GPUs", (run) => run.gpus),
    textColumn("versions", (run) => fieldTexts(run.info.versions).join("; ")),
  ];
  const leftOut = findings.runs_left_out > 0 && html("p", {}, `To stay small, the page holds these in full, and leaves out the cases of ${counted(findings.runs_left_out, "other run")}.`);
  show("runs", runs.length > 0 && [html("h2", {}, "Runs"), table(columns, runs), leftOut]);
}

function drawJobs() {
  const rows = runs.flatMap((run) => (run.report.step_costs ? [] : run.report.jobs ?? []).map((job) => ({ ...job, run })));
  const columns = [
    runColumn,
    textColumn("job", (job) => job.id),
    numberColumn("time (µs)", (job) => job.time_us),
    numberColumn("calls", (job) => job.calls),
    numberColumn("calls with no time", (job) => job.untimed_calls),
  ];
  showTable("jobs", "Weighted jobs", columns, rows);
}

function drawSteps() {
  const partsOf = (cost) => [...Object.entries(cost.by_parallelism), ["GEMMs", cost.compute]];
  const rows = runs.flatMap((run) =>
    (run.report.step_costs ?? []).flatMap((cost) => partsOf(cost).map(([part, share]) => ({ ...share, part, cost, run }))),
  );
  const timed = (row, us) => (row.untimed_calls < row.calls ? us / 1000 : NaN);
  const columns = [
    runColumn,
    textColumn("step", (row) => row.cost.id),
    textColumn("part", (row) => row.part),
    numberColumn("alone (ms)", (row) => timed(row, row.alone_us)),
    numberColumn("exposed (ms)", (row) => timed(row, row.exposed_us)),
    numberColumn("of the step (%)", (row) => (100 * row.exposed_us) / (row.cost.time_us ?? NaN)),
    numberColumn("calls with no time", (row) => row.untimed_calls),
  ];
  showTable("steps", "A model's step", columns, rows);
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

function drawShownRuns() {
  drawCliffs();
  drawCurves();
  drawCases();
}

function drawCharts() {
  drawTrendCase();
  drawCurves();
  drawDetail();
  drawLinks();
}

let drawnWidth = pageWidth();
addEventListener("resize", () => {
  if (drawnWidth === pageWidth()) return;
  drawnWidth = pageWidth();
  drawCharts();
});
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    printing = event === "beforeprint";
    for (const details of document.querySelectorAll("#verdict details")) details.open = printing;
    drawCharts();
  });
}
addEventListener("popstate", drawDetail);

drawComparison();
drawTrend();
drawProblems();
drawRuns();
drawJobs();
drawSteps();
drawSoaks();
drawLateRanks();
drawCliffs();
drawCases();
drawTopology();
drawCharts();
if (location.hash) document.getElementById("detail").scrollIntoView();
