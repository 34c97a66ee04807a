// Two runs against each other: before, after and change, and what else differs.

function comparedCases({ cases, baseline, candidate }) {
  // Failures come first, as in the comparison, and the rest by their change.
  const byTime = (each) => ["slower", "inconclusive", "faster", "same"].includes(each.verdict);
  const matched = cases.filter((each) => each.baseline && each.candidate);
  const rows = [...matched.filter((each) => !byTime(each) && each.verdict !== "skipped"), ...matched.filter(byTime).sort((a, b) => b.ratio - a.ratio)];
  const note = (each) =>
    [
      each.candidate.id !== each.id && `against ${each.candidate.id}`,
      each.interval && `95% interval ${each.interval.map((ratio) => percentText(ratio - 1)).join(" to ")}`,
      ...[each.phase, each.kernel].map((part) => part && `${part.name} grew from ${figure(part.baseline_us)} to ${figure(part.candidate_us)} µs`),
      each.detail,
    ].filter(Boolean).join("; ");
  const columns = [
    textColumn("case", (each) => each.id, (each) => caseLink(each.id, entryOf(candidate.path, each.candidate.id) ?? entryOf(baseline.path, each.id))),
    numberColumn("change", (each) => (each.ratio ?? NaN) - 1, percentText),
    numberColumn("before (µs)", (each) => each.baseline.time_us),
    numberColumn("after (µs)", (each) => each.candidate.time_us),
    numberColumn("before (GB/s)", (each) => each.baseline.gb_s),
    numberColumn("after (GB/s)", (each) => each.candidate.gb_s),
    textColumn("verdict", (each) => each.verdict),
    textColumn("note", note),
  ];
  return rows.length > 0 && table(columns, rows);
}

function comparedLinks({ links }) {
  const columns = [
    textColumn("figure", (link) => link.what),
    numberColumn("change", (link) => (link.candidate ?? NaN) / (link.baseline ?? NaN) - 1, percentText),
    numberColumn("before", (link) => link.baseline),
    numberColumn("after", (link) => link.candidate),
    textColumn("unit", (link) => link.unit),
  ];
  return links.length > 0 && table(columns, links);
}

function loneCases({ cases, baseline, candidate }) {
  const rows = cases.filter((each) => !each.baseline || !each.candidate).map((each) => ({ ...each, side: each.baseline ? baseline : candidate }));
  const columns = [
    textColumn("case", (each) => each.id, (each) => caseLink(each.id, entryOf(each.side.path, each.id))),
    textColumn("only in", (each) => each.side.path),
    numberColumn("time (µs)", (each) => (each.baseline ?? each.candidate).time_us),
  ];
  return rows.length > 0 && [html("h3", {}, `Cases that one side lacks (${rows.length})`), table(columns, rows)];
}

function differingSettings({ differences }) {
  const LONGEST = 300; // a list of hosts may be far longer
  const brief = (text) => (text.length > LONGEST ? html("details", {}, html("summary", {}, `${text.slice(0, 80)}…`), text) : text || "(none)");
  const side = (title, name) => textColumn(title, (each) => each[name], (each) => brief(each[name]));
  const columns = [textColumn("setting", (each) => each.name), side("before", "baseline"), side("after", "candidate")];
  return [html("h3", {}, "What else differs"), differences.length > 0 ? table(columns, differences) : html("p", {}, "No recorded version, host or setting.")];
}

function drawComparison() {
  const { comparison } = findings;
  if (!comparison) return;
  show(
    "comparison",
    html("h2", {}, "Before and after"),
    html("p", {}, `Before is ${comparison.baseline.path}, and after is ${comparison.candidate.path}.`, comparison.cases.length > 0 && " The change is that of the time, so above zero is slower."),
    comparedCases(comparison),
    comparedLinks(comparison),
    loneCases(comparison),
    differingSettings(comparison),
  );
}
